"""Exact dynamic programming on the belief states of Bernoulli arms."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from optlearn.beliefs import Belief
from optlearn.errors import InputError
from optlearn.numerics.arrays import Floats, number, require, vectors, whole
from optlearn.optimal import few_arms, two_arms
from optlearn.optimal.bandit import Arms, Bandit
from optlearn.optimal.resources import MAX_HOURS, Cost

Table = two_arms.Thresholds | few_arms.Actions


@dataclass(frozen=True, eq=False)
class Solution:
    """`first_values[x]` is the expected reward of pulling `x` first and acting optimally from then on."""

    bandit: Bandit
    first_values: Floats
    table: Table | None

    @property
    def value(self) -> float:
        """The optimal expected reward."""
        return float(self.first_values.max())

    def best_arms(self, successes: ArrayLike, failures: ArrayLike) -> list[int]:
        """The optimal arms to pull after these results, counted from the belief that was solved."""
        if self.table is None:
            raise InputError("Only the value was kept. Solve with keep_policy=True.")
        won, lost, scores = vectors(successes=successes, failures=failures, arms=self.first_values)
        for name, counts in (("successes", won), ("failures", lost)):
            require(name, counts, (counts >= 0) & (counts % 1 == 0), "whole numbers of at least 0")
        if (won + lost).sum() >= self.bandit.horizon:
            raise InputError(f"These results leave none of the {self.bandit.horizon} pulls to decide.")
        self.table.mark_best(won + lost, lost if self.bandit.arms.charge else won, scores)
        return np.flatnonzero(scores).tolist()


def checked_aim(objective: str, discount: float) -> tuple[bool, float]:
    """Whether the reward is cumulative, and its discount."""
    if objective not in ("final", "cumulative"):
        raise InputError(f"objective must be 'final' or 'cumulative', not {objective!r}.")
    if number("discount", discount, 0, 1) < 1 and objective == "final":
        raise InputError("A discount applies only to objective='cumulative'.")
    return objective == "cumulative", float(discount)


def bandit_of(belief: Belief, horizon: int, objective: str = "cumulative", discount: float = 1.0) -> Bandit:
    """The problem that these arguments pose, checked."""
    arms = Arms.of(belief, "The exact dynamic program")
    return Bandit(arms, whole("horizon", horizon, 1, two_arms.MAX_HORIZON), *checked_aim(objective, discount))


def _solver(bandit: Bandit, keep_policy: bool) -> ModuleType:
    """Under final reward the better of two arms can change many times along a line, so thresholds fail."""
    return two_arms if len(bandit.arms.alpha) == 2 and (bandit.cumulative or not keep_policy) else few_arms


def cost_of(bandit: Bandit, keep_policy: bool = False) -> Cost:
    """The memory and time that solving will take."""
    cost: Cost = _solver(bandit, keep_policy).cost(bandit, keep_policy)
    return cost


def solve_bandit(
    belief: Belief,
    horizon: int,
    objective: str = "cumulative",
    discount: float = 1.0,
    *,
    keep_policy: bool = False,
    max_gb: float | None = None,
    max_hours: float = MAX_HOURS,
    progress: bool | None = None,
) -> Solution:
    """Solve V_n(S) = max_x (m_x + gamma E[V_n+1(S after pulling x)]) for a `BetaBernoulli` belief.

    Under the `"final"` objective pulls earn nothing, and V_N = max_x m_x. A problem that needs more than
    `max_gb` (by default the free memory) or `max_hours` is refused. `progress` shows on a terminal.
    """
    bandit = bandit_of(belief, horizon, objective, discount)
    cost_of(bandit, keep_policy).check(
        f"Solving {len(belief)} arms to horizon {horizon:,}",
        "Shorten the horizon, or use the Gittins or ApproximateValue policy.",
        max_gb,
        max_hours,
    )
    values, table = _solver(bandit, keep_policy).solve(bandit, keep_policy, progress)
    return Solution(bandit, values - bandit.arms.charge * bandit.weight(0), table)


def optimal_value(
    belief: Belief,
    horizon: int,
    objective: str = "cumulative",
    discount: float = 1.0,
    *,
    max_gb: float | None = None,
    max_hours: float = MAX_HOURS,
    progress: bool | None = None,
) -> float:
    """The highest expected reward that any policy can earn in `horizon` pulls. See `solve_bandit`."""
    return solve_bandit(
        belief, horizon, objective, discount, max_gb=max_gb, max_hours=max_hours, progress=progress
    ).value
