"""The Bayes-optimal policy for Bernoulli arms, read from the solved dynamic program."""

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optlearn.beliefs import Belief
from optlearn.beliefs.compiled import State, copy_into
from optlearn.numerics.arrays import Floats, positive
from optlearn.numerics.compile import struct
from optlearn.numerics.random import Stream
from optlearn.optimal.bandit import Arms, Bandit, successes_of
from optlearn.optimal.program import Table, bandit_of, solve_bandit
from optlearn.optimal.resources import MAX_HOURS
from optlearn.policies.base import Task
from optlearn.policies.history import History
from optlearn.policies.planning import PlanningPolicy, Prepared

_MOST_REMEMBERED = 8
_BYTES_REMEMBERED = 5e8
_solved: list[tuple[Bandit, Table]] = []  # the latest first
_solving = threading.Lock()


@struct
class _Reading(NamedTuple):
    """Reads the state from `history.counts`, which must count from the start of `bandit`."""

    table: Table
    bandit: Bandit
    rows: int = 1

    def fill(self, belief: State, history: History, rng: Stream, scores: Floats) -> None:
        successes, pulls = history.memory[0], 0.0
        for x in range(len(scores)):
            successes[x] = successes_of(self.bandit.arms, x, history.counts[x], belief.mean[x])
            pulls += history.counts[x]
        if pulls < self.bandit.horizon:
            self.table.mark_best(history.counts, successes, scores)
        else:  # neighbours' results have carried the run past the table's end
            copy_into(scores, belief.mean)


def _pulls_between(start: Bandit, now: Bandit) -> Floats | None:
    """Each arm's pulls on the way from one problem to the other, if there is a way."""
    if start[2:] != now[2:] or start.arms.charge != now.arms.charge or len(start.arms[0]) != len(now.arms[0]):
        return None
    results = np.subtract(now.arms[:2], start.arms[:2])
    counts = np.rint(results)
    whole = np.abs(results - counts) <= 1e-12 * np.array(now.arms[:2])
    reached = whole.all() and counts.min() >= 0 and counts.sum() == start.horizon - now.horizon
    return counts.sum(axis=0) if reached else None


@dataclass(frozen=True)
class Optimal(PlanningPolicy):
    """The policy that no other beats on average over a `BetaBernoulli` belief, for either objective.

    It solves the dynamic program once, and is refused if that needs over `max_gb` or `max_hours`.
    """

    max_gb: float | None = None
    max_hours: float = MAX_HOURS
    kind = "VFA"
    needs = ("independent",)

    def __post_init__(self) -> None:
        positive("max_hours", self.max_hours)
        if self.max_gb is not None:
            positive("max_gb", self.max_gb)

    def check(self, belief: Belief, task: Task) -> None:
        Arms.of(belief, "Optimal")
        self.require_horizon(task, "Under a discount that runs for ever, Gittins is optimal.")

    def plan(self, belief: Belief, task: Task) -> _Reading:
        return self._reading(belief, task, from_the_start=True)[0]

    def decide(self, run: Prepared, history: History, rng: np.random.Generator) -> Floats:
        reading, pulls = self._reading(run.belief, run.task._replace(horizon=history.decisions_left()), False)
        return run.follow(reading, history._replace(counts=pulls), rng)

    def _reading(self, belief: Belief, task: Task, from_the_start: bool) -> tuple[_Reading, Floats]:
        """A table that covers this problem, and the pulls that lead to it from the table's start."""
        problem = (belief, int(task.horizon), task.objective, task.discount)
        now = bandit_of(*problem)
        with _solving:
            for start, table in _solved:
                pulls = _pulls_between(start, now)
                if pulls is not None and not (from_the_start and pulls.any()):
                    return _Reading(table, start), pulls
            solved = solve_bandit(*problem, keep_policy=True, max_gb=self.max_gb, max_hours=self.max_hours)
            assert solved.table is not None
            _solved.insert(0, (now, solved.table))
            sizes = np.cumsum([table[0].nbytes for _, table in _solved[:_MOST_REMEMBERED]])
            del _solved[max(int(np.sum(sizes <= _BYTES_REMEMBERED)), 1) :]
        return _Reading(solved.table, now), np.zeros(len(belief))
