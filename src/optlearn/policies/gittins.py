"""Policies that choose the highest Gittins index, or an approximation to it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from optlearn.beliefs import Belief
from optlearn.beliefs.compiled import State
from optlearn.errors import InputError
from optlearn.numerics.arrays import Floats, number, positive
from optlearn.numerics.compile import kernel, struct
from optlearn.numerics.random import Stream
from optlearn.optimal.bandit import worth
from optlearn.optimal.gittins import (
    MAX_DISCOUNT,
    chick_gans_bonus,
    gittins_index,
    outlook_of,
    require_indexable,
)
from optlearn.optimal.index_table import IndexTable, bonus_line, index_table
from optlearn.policies.base import CompiledPolicy, Policy, Task
from optlearn.policies.history import History
from optlearn.policies.planning import PlanningPolicy, Prepared

_STAMPS, _FLOORS, _INTERCEPTS, _SLOPES, _ROWS = range(5)  # rows of the policy's memory


@kernel
def _stale(history: History, x: int, left: float) -> bool:
    return bool((history.memory[_STAMPS, x] != history.counts[x] + 1) | (left <= history.memory[_FLOORS, x]))


@struct
class _Lookup(NamedTuple):
    """An alternative's bonus is looked up again only when it has been measured, or its line has run out."""

    table: IndexTable
    finite: bool
    rows: int = _ROWS

    def fill(self, belief: State, history: History, rng: Stream, scores: Floats) -> None:
        stamps, floors = history.memory[_STAMPS], history.memory[_FLOORS]
        intercepts, slopes = history.memory[_INTERCEPTS], history.memory[_SLOPES]
        left = history.decisions_left() if self.finite else math.inf
        future = worth(left, self.table.discount) if self.finite else 1 / (1 - self.table.discount)
        root = math.sqrt(future)
        # Mostly only the last choice is out of date. Starting there saves a branch that is hard to predict.
        last = max(history.last, 0)
        for start, stop in (last, last + 1), (0, len(scores)):
            for x in range(start, stop):
                if _stale(history, x, left):
                    stamps[x] = history.counts[x] + 1
                    intercepts[x], slopes[x], floors[x] = bonus_line(
                        self.table, x, history.counts[x], left, future, belief.mean[x], belief.sd[x]
                    )
            others = False
            for x in range(len(scores)):
                scores[x] = belief.mean[x] + (intercepts[x] + slopes[x] * root)
                others |= _stale(history, x, left)
            if not others:
                return


def _discount_for(name: str, discount: float | None, task: Task) -> float:
    """The policy's own discount, else the task's, else that of a run lasting `horizon` on average."""
    if discount is None and task.endless:
        raise InputError(f"{name} needs a discount or a horizon. AnytimeKG needs neither.")
    if discount is None:
        return task.discount if task.discount < 1 else min(1 - 1 / task.horizon, MAX_DISCOUNT)
    return discount


@dataclass(frozen=True)
class Gittins(PlanningPolicy):
    """The highest Gittins index: optimal for independent arms under a discount that runs for ever.

    `discount` defaults to the task's, or to 1 - 1/horizon where the task has none.
    """

    discount: float | None = None
    kind = "VFA"
    needs = ("independent",)
    scores_rewards = cumulative_only = True

    def __post_init__(self) -> None:
        if self.discount is not None:
            number("discount", self.discount, 0, MAX_DISCOUNT)

    def check(self, belief: Belief, task: Task) -> None:
        require_indexable(belief)
        outlook_of(_discount_for("Gittins", self.discount, task), math.inf)

    def plan(self, belief: Belief, task: Task) -> _Lookup:
        outlook = outlook_of(_discount_for("Gittins", self.discount, task), math.inf)
        return _Lookup(index_table(belief, outlook, task.horizon), False)

    def decide(self, run: Prepared, history: History, rng: np.random.Generator) -> Floats:
        return gittins_index(run.belief, _discount_for("Gittins", self.discount, run.task))


@dataclass(frozen=True)
class FiniteHorizonGittins(PlanningPolicy):
    """The highest Gittins index over the pulls that remain. Not optimal, but very close to it."""

    kind = "VFA"
    needs = ("independent",)
    scores_rewards = cumulative_only = True

    def check(self, belief: Belief, task: Task) -> None:
        require_indexable(belief)
        self.require_horizon(task, "Gittins needs only a discount.")
        outlook_of(task.discount, task.horizon)

    def plan(self, belief: Belief, task: Task) -> _Lookup:
        return _Lookup(index_table(belief, outlook_of(task.discount, task.horizon), task.horizon), True)

    def decide(self, run: Prepared, history: History, rng: np.random.Generator) -> Floats:
        return gittins_index(run.belief, history.discount, int(history.decisions_left()))


class ChickGans(CompiledPolicy):
    """Chick and Gans's closed-form approximation to the normal Gittins index. Its bonus is too high.

    `discount` defaults as it does for `Gittins`.
    """

    discount: float | None = None
    kind = "CFA"
    needs = ("sd", "gaussian")
    scores_rewards = True

    def __post_init__(self) -> None:
        if self.discount is not None:
            number("discount", positive("discount", self.discount), 0, 1 - 1e-12)

    def prepare(self, belief: Belief, task: Task) -> Policy:
        super().prepare(belief, task)
        return replace(self, discount=max(_discount_for("ChickGans", self.discount, task), 1e-300))

    def memory_rows(self, alternatives: int) -> int:
        return 2

    def fill(self, belief: State, history: History, rng: Stream, scores: Floats) -> None:
        sds, bonuses = history.memory[0], history.memory[1]
        for x in range(len(scores)):
            if sds[x] != belief.sd[x]:
                sds[x] = belief.sd[x]
                bonuses[x] = chick_gans_bonus(sds[x] ** 2, belief.noise_sd(x) ** 2, self.discount)  # type: ignore[arg-type]
            scores[x] = belief.mean[x] + bonuses[x]
