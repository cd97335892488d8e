"""Policies that build a plan for the problem at hand: a table, a solved program or a model to search.

A simulation starts from the belief that was prepared, and plans once. A study asks from wherever it has got
to, so a plan is built only when it is needed, and preparing costs nothing.
"""

import dataclasses
import functools
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from optlearn.beliefs import Belief
from optlearn.beliefs.compiled import CompiledBelief
from optlearn.beliefs.interpreted import Interpreted
from optlearn.errors import InputError
from optlearn.numerics.arrays import Floats
from optlearn.policies.base import Policy, Routine, Task, state_of
from optlearn.policies.history import History


class PlanningPolicy(Policy):
    """A frozen dataclass whose `plan` is a struct with a `fill` kernel, like a `CompiledPolicy`'s fields."""

    cumulative_only: ClassVar[bool] = False

    @abstractmethod
    def plan(self, belief: Belief, task: Task) -> Any:
        """The struct that decides in a run from `belief`. Its `rows` are the memory that it uses."""

    def check(self, belief: Belief, task: Task) -> None:
        """Refuse a pairing that cannot work."""

    def compiles(self, belief: Belief) -> bool:
        return isinstance(belief, CompiledBelief)

    def decide(self, run: "Prepared", history: History, rng: np.random.Generator) -> Floats:
        """The scores for one decision at `run.belief`."""
        return run.follow(run.packed, history, rng)

    def prepare(self, belief: Belief, task: Task) -> "Prepared":
        super().prepare(belief, task)
        if self.cumulative_only and task.objective != "cumulative":
            raise InputError(f"{type(self).__name__} is for objective='cumulative', not {task.objective!r}.")
        self.check(belief, task)
        return Prepared(self, belief, task)

    def score(self, belief: Belief, history: History, rng: np.random.Generator) -> Floats:
        return self.scores(belief, history, "cumulative", rng)


@dataclasses.dataclass(frozen=True, eq=False)
class Prepared(Policy):
    """A planning policy, with the belief and task that it was prepared for."""

    policy: PlanningPolicy
    belief: Belief
    task: Task

    def __post_init__(self) -> None:
        for name in ("kind", "needs", "scores_rewards", "reads_last"):
            object.__setattr__(self, name, getattr(self.policy, name))

    @property
    def name(self) -> str:
        return self.policy.name

    @functools.cached_property
    def packed(self) -> Any:
        return self.policy.plan(self.belief, self.task)

    def prepare(self, belief: Belief, task: Task) -> Policy:
        return self if belief is self.belief and task == self.task else self.policy.prepare(belief, task)

    def score(self, belief: Belief, history: History, rng: np.random.Generator) -> Floats:
        task = Task(self.task.objective, history.horizon, history.discount)
        return self.policy.decide(self.prepare(belief, task), history, rng)  # type: ignore[arg-type]

    @property
    def has_kernel(self) -> bool:
        return self.policy.compiles(self.belief)

    def routine(self, alternatives: int) -> Routine:
        return Routine(self.packed, self.packed.rows) if self.has_kernel else super().routine(alternatives)

    def follow(self, plan: Any, history: History, rng: np.random.Generator) -> Floats:
        """The scores that `plan` gives at this belief."""
        state = state_of(self.belief, self.needs) if self.has_kernel else Interpreted(self.belief)
        return Routine(plan, plan.rows).scores(state, history, rng)

    def __repr__(self) -> str:
        return repr(self.policy)
