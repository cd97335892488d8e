"""One policy, belief and truth, made ready for the inner loop."""

import functools
from typing import Any

import numpy as np

from optlearn.beliefs import Belief, Contextual
from optlearn.beliefs.compiled import CompiledBelief
from optlearn.beliefs.interpreted import Interpreted
from optlearn.numerics.compile import NO_ALLOCATION, specialised
from optlearn.numerics.stacks import stacked
from optlearn.policies.base import Policy, Task, state_of
from optlearn.policies.history import history_of, with_memory
from optlearn.simulation.environment import Restless
from optlearn.simulation.loop import NOTES, PLACES, Lane, Plan, Tally, replicate
from optlearn.simulation.scenes import NOISE, Bystander
from optlearn.simulation.staging import Aim, Truth, stage
from optlearn.simulation.worlds import RangeWorld

_LANES = 8
_CACHE_BYTES = 32_768  # lanes that overflow the nearest cache lose more than they gain


class Simulator:
    """One policy on one belief and truth. If it is `compiled`, several threads may `run` it at once."""

    def __init__(
        self, belief: Belief, policy: Policy, truth: Truth, aim: Aim, task: Task, plan: Plan
    ) -> None:
        self.belief, self.policy, self.task, self.plan = belief, policy.prepare(belief, task), task, plan
        self._truths = len(belief.pairs if isinstance(belief, Contextual) else belief)
        self.world, self.scene = stage(belief, truth, aim, task.horizon, plan.random_start)
        inner = self.world.likelihood if isinstance(self.world, RangeWorld) else self.world
        compiles = isinstance(belief, CompiledBelief) and belief.compiles(self.policy.needs)
        self._native = compiles and self.policy.has_kernel
        self.compiled = self._native and not isinstance(inner, Interpreted | Bystander)

    def run(self, first: int, count: int) -> Tally:
        policy, lane = self.policy.routine(len(self.belief)).packed, self._lane
        tally = Tally(*np.zeros((3, count)), *np.zeros((2, len(self.plan.checkpoints))))
        if self.compiled:
            loop = specialised(replicate, policy, lane.belief, self.world, self.scene, **NO_ALLOCATION)
            width = max(min(_CACHE_BYTES // _bytes_in(lane), _LANES, count), 1)
            loop(policy, lane.belief, stacked(lane, width), width, self.plan, first, tally)
        else:  # one replication at a time, since a user's policy may keep state through a run
            with np.errstate(all="ignore"):  # as in compiled code, infinities are ordinary scores
                replicate(policy, self._prior(), [lane], 1, self.plan, first, tally)
        return tally

    def _prior(self) -> Any:
        return state_of(self.belief, self.policy.needs) if self._native else Interpreted(self.belief)

    @functools.cached_property
    def _lane(self) -> Lane:
        """Compiled runs change only their copies of it."""
        size = len(self.belief)
        rows = self.policy.routine(size).rows
        history = with_memory(history_of(size, (), self.task.horizon, self.task.discount), rows)
        return Lane(
            self._prior(),
            self.world,
            self.scene,
            history._replace(every_score=isinstance(self.scene, Restless)),
            np.zeros(NOISE + self._truths, np.uint64),
            np.zeros(self._truths),
            np.zeros(size),
            np.zeros(NOTES),
            np.zeros(PLACES, np.int64),
        )


def _bytes_in(part: object) -> int:
    return sum(map(_bytes_in, part)) if isinstance(part, tuple) else getattr(part, "nbytes", 0)
