"""Rolling horizon: plan how to share out the remaining budget, run the plan's first step, and plan again."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optlearn.beliefs import Belief
from optlearn.beliefs.compiled import CompiledBelief, State, copy_into, top_two
from optlearn.numerics.arrays import Floats, Ints, whole
from optlearn.numerics.compile import kernel, struct
from optlearn.numerics.random import Stream
from optlearn.policies.base import Objective, Task, state_of
from optlearn.policies.history import History, history_of, with_memory
from optlearn.policies.lookahead import LookaheadPolicy, effective_horizon, stakes

_COUNTS, _GAINS, _RATES, _ROWS = range(4)


class _Draft(NamedTuple):
    """A plan in the making: `used` of `budget` experiments gain `gain`, in units of exp(`log_unit`)."""

    cumulative: bool
    budget: float
    log_unit: float
    used: float
    gain: float


@kernel
def _log_gain(belief: State, x: int, count: float) -> float:
    leader, first, second = top_two(belief.mean)
    return belief.log_gain(x, second if x == leader else first, count)


@kernel
def _best_addition(belief: State, history: History, draft: _Draft, x: int) -> tuple[float, float, float]:
    """The most that more results of `x` add to the plan per result, how many that is, and their gain.

    Trying 1, 2, 4, ... at once looks past the slow start of the S-curve.
    """
    count, gain = history.memory[_COUNTS, x], history.memory[_GAINS, x]
    gap, room = top_two(belief.mean)[1] - belief.mean[x], draft.budget - draft.used
    spent, future = stakes(history, draft.cumulative, 0.0, draft.used)
    best, size = (-math.inf, 0.0, 0.0), min(max(np.floor(count / 4), 1.0), room)
    while True:
        extra = math.exp(_log_gain(belief, x, count + size) - draft.log_unit) - gain
        price, later = stakes(history, draft.cumulative, 0.0, draft.used + size)
        rate = (later * (draft.gain + extra) - future * draft.gain - (price - spent) * gap) / size
        if rate > best[0]:
            best = (rate, size, extra)
        elif gain + extra > 0.0 and rate < 0.5 * best[0]:
            return best
        if size == room:
            return best
        size = min(2 * size, room)


@kernel
def _allocate(belief: State, history: History, cumulative: bool, budget: float) -> float:
    """Plan into the memory, adding the best run of results while one pays. Gives the results used."""
    counts, gains, rates = history.memory[_COUNTS], history.memory[_GAINS], history.memory[_RATES]
    counts[:], gains[:], rates[:] = 0.0, 0.0, math.inf
    log_unit = 0.0 if cumulative else -math.inf  # a final choice's gains may all underflow
    for x in range(0 if cumulative else len(counts)):
        log_unit = max(log_unit, _log_gain(belief, x, budget))
    draft = _Draft(cumulative, budget, log_unit, 0.0, 0.0)
    while draft.used < budget and log_unit > -math.inf:
        x, stale, runner_up = top_two(rates)
        if stale <= 0.0:
            break
        rates[x], size, extra = _best_addition(belief, history, draft, x)
        if rates[x] >= runner_up and rates[x] > 0.0:  # rates only fall, so the others need no fresh look
            counts[x] += size
            gains[x] += extra
            draft = _Draft(cumulative, budget, log_unit, draft.used + size, draft.gain + extra)
    return draft.used


@struct
class _Replanning(NamedTuple):
    cumulative: bool
    window: float
    rows: int = _ROWS

    def fill(self, belief: State, history: History, rng: Stream, scores: Floats) -> None:
        budget = min(self.window, history.decisions_left())
        planned = len(scores) > 1 and _allocate(belief, history, self.cumulative, budget) > 0
        copy_into(scores, history.memory[_COUNTS] if planned else belief.mean)


@dataclass(frozen=True)
class RollingHorizon(LookaheadPolicy):
    """Shares out up to `window` experiments, by default all that remain, as if no result would change that.

        max_n  future(sum n) sum_x KG_x(n_x) - sum_x n_x gap_x

    Under final reward the future is 1 and gaps cost nothing. The largest share goes first.
    """

    window: int | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            whole("window", self.window)

    def compiles(self, belief: Belief) -> bool:
        return isinstance(belief, CompiledBelief)

    def check(self, belief: Belief, task: Task) -> None:
        super().check(belief, task)
        if self.window is None and task.discount == 1:
            self.require_horizon(task, "A window will do instead.")

    def plan(self, belief: Belief, task: Task) -> _Replanning:
        return _Replanning(
            task.objective == "cumulative", float(self.window or effective_horizon(task.discount))
        )

    def allocation(
        self, belief: Belief, budget: int, objective: Objective = "final", discount: float = 1.0
    ) -> Ints:
        """The plan itself: experiments per alternative. The rest go to whichever then looks best."""
        task = Task.checked(objective, budget, discount)
        plan = self.prepare(belief, task).packed
        history = with_memory(history_of(len(belief), (), task.horizon, discount), _ROWS)
        if len(belief) > 1:
            state = state_of(belief, self.needs)
            _allocate(state, history, plan.cumulative, min(plan.window, task.horizon))
        return np.array(history.memory[_COUNTS], np.int64)
