"""The simulator's inner loop. The same function runs compiled, or interpreted for users' own parts."""

from typing import Any, NamedTuple

import numpy as np

from optlearn.beliefs import Belief, Contextual
from optlearn.beliefs.compiled import CompiledBelief, State, top_two
from optlearn.beliefs.view import View
from optlearn.numerics.arrays import Floats, Ints
from optlearn.numerics.compile import NO_ALLOCATION, kernel, specialised
from optlearn.numerics.random import Stream, Words
from optlearn.policies.base import Policy, Task, highest, state_of
from optlearn.policies.history import History, history_of, with_memory
from optlearn.simulation.environment import Restless
from optlearn.simulation.scenes import (
    NOISE,
    POLICY,
    TIES,
    TRUTH,
    Bystander,
)
from optlearn.simulation.staging import Aim, Truth, stage
from optlearn.simulation.worlds import RangeWorld


class Plan(NamedTuple):
    key: int
    cumulative: bool
    random_start: int
    checkpoints: Ints  # the numbers of decisions after which regret is noted; the last is the horizon
    stop: Floats  # set from another thread to end the run


class Tally(NamedTuple):
    """Regret, reward and whether the best was picked, per replication; sums over them at each checkpoint."""

    regret: Floats
    reward: Floats
    correct: Floats
    curve: Floats
    curve_squares: Floats


@kernel
def _still_leads(scores: Floats, last: int) -> bool:
    """Usually true, and the processor can run ahead on that guess where it would have to wait for an argmax."""
    rivals = 0
    for x in range(len(scores)):
        rivals += scores[x] >= scores[last]
    return last >= 0 and rivals == 1


def _replicate(
    policy: Any,
    belief: State,
    prior: State,
    world: State,
    scene: Bystander,
    blank: History,
    plan: Plan,
    first: int,
    words: Words,
    truth: Floats,
    scores: Floats,
    tally: Tally,
) -> None:
    """Replications `first`, `first + 1`, ... The nth result of an alternative is the same for every policy."""
    truth_rng, policy_rng, tie_rng = Stream(words, TRUTH), Stream(words, POLICY), Stream(words, TIES)
    for run in range(len(tally.regret)):
        for slot in range(len(words)):
            Stream(words, slot).place(plan.key, first + run)
        belief.reset(prior)
        history = blank.cleared()
        world.draw(truth_rng, truth)
        best = top_two(truth)[1]
        earned = lost = regret = value = shortfall = 0.0
        weight = 1.0
        for checkpoint in range(len(plan.checkpoints)):
            while history.step < plan.checkpoints[checkpoint]:
                if plan.stop[0]:
                    return
                start, attainable = scene.arrive(belief, world, history, truth, best, truth_rng)
                if history.step < plan.random_start:
                    x = truth_rng.integers(len(scores))
                else:
                    policy.fill(belief, history, policy_rng, scores)
                    scene.bar(scores)
                    x = history.last if _still_leads(scores, history.last) else highest(scores, policy_rng)
                result = world.measure(start + x, truth[start + x], Stream(words, NOISE + start + x))
                belief.observe(x, result)
                history = scene.note(belief, world, history, x, result, truth, words)
                earned += weight * truth[start + x]
                lost += weight * (attainable - truth[start + x])
                weight = weight * history.discount if weight > 1e-200 else 0.0  # subnormal numbers are slow
            if not plan.cumulative or checkpoint == len(plan.checkpoints) - 1:
                value, shortfall = scene.judge(belief, truth, best, tie_rng)
            regret = lost if plan.cumulative else shortfall
            tally.curve[checkpoint] += regret
            tally.curve_squares[checkpoint] += regret * regret
        tally.regret[run] = regret
        tally.reward[run] = earned if plan.cumulative else value
        tally.correct[run] = shortfall == 0.0


class Simulator:
    """One policy on one belief and truth. `run` may be called from several threads at once."""

    def __init__(
        self, belief: Belief, policy: Policy, truth: Truth, aim: Aim, task: Task, plan: Plan
    ) -> None:
        self.belief, self.policy, self.task, self.plan = belief, policy.prepare(belief, task), task, plan
        self._truths = len(belief.pairs if isinstance(belief, Contextual) else belief)
        self.world, self.scene = stage(belief, truth, aim, task.horizon, plan.random_start)
        inner = self.world.likelihood if isinstance(self.world, RangeWorld) else self.world
        compiles = isinstance(belief, CompiledBelief) and belief.compiles(self.policy.needs)
        self._native = compiles and self.policy.has_kernel
        self.compiled = self._native and not isinstance(inner, View | Bystander)

    def run(self, first: int, count: int) -> Tally:
        size, needs = len(self.belief), self.policy.needs
        parts, rows = self.policy.routine(size)
        states: list[Any] = [
            state_of(self.belief, needs) if self._native else View(self.belief) for _ in range(2)
        ]
        history = with_memory(history_of(size, (), self.task.horizon, self.task.discount), rows)
        history = history._replace(every_score=isinstance(self.scene, Restless))
        tally = Tally(*np.zeros((3, count)), *np.zeros((2, len(self.plan.checkpoints))))
        loop = (
            specialised(_replicate, parts, states[0], self.world, self.scene, **NO_ALLOCATION)
            if self.compiled
            else _replicate
        )
        # The most written arrays are padded, so that no other thread's share a cache line with them.
        words = np.zeros(NOISE + self._truths + 32, np.uint64)[16:-16]
        work = np.split(np.zeros(self._truths + size + 32)[16:-16], [self._truths])
        world = _private(self.world), _private(self.scene)
        with np.errstate(all="ignore"):  # as in compiled code, infinities are ordinary scores
            loop(parts, *states, *world, history, self.plan, first, words, *work, tally)  # type: ignore[call-arg]
        return tally


def _private(world: Any) -> Any:
    """A copy for one thread, since drawing a truth may write to a world's arrays."""
    if isinstance(world, tuple):
        return type(world)(*map(_private, world))
    return world.copy() if isinstance(world, np.ndarray) else world
