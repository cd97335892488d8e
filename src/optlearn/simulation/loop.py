"""The simulator's inner loop. The same function runs compiled, or interpreted for users' own parts."""

from typing import Any, NamedTuple

import numpy as np

from optlearn.beliefs import Belief, Contextual
from optlearn.beliefs.compiled import CompiledBelief, State, top_two
from optlearn.beliefs.view import View
from optlearn.errors import InputError
from optlearn.numerics.arrays import Floats, Ints
from optlearn.numerics.compile import NO_ALLOCATION, kernel, specialised
from optlearn.numerics.random import Stream, Words, generator_from
from optlearn.policies.base import CompiledPolicy, Policy, Task, highest
from optlearn.policies.history import History, history_of
from optlearn.simulation.scenes import OneChoice, WholeMap, scene_for
from optlearn.simulation.worlds import RangeWorld, Truth, world_for

_TRUTH, _POLICY, _TIES, _NOISE = range(4)  # streams; each alternative has a noise stream of its own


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
    scene: OneChoice,
    blank: History,
    plan: Plan,
    first: int,
    words: Words,
    truth: Floats,
    scores: Floats,
    tally: Tally,
) -> None:
    """Replications `first`, `first + 1`, ... The nth result of an alternative is the same for every policy."""
    truth_rng, policy_rng, tie_rng = Stream(words, _TRUTH), Stream(words, _POLICY), Stream(words, _TIES)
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
                start, attainable = scene.arrive(belief, truth, best, truth_rng)
                if history.step < plan.random_start:
                    x = truth_rng.integers(len(scores))
                else:
                    policy.fill(belief, history, policy_rng, scores)
                    x = history.last if _still_leads(scores, history.last) else highest(scores, policy_rng)
                result = world.measure(start + x, truth[start + x], Stream(words, _NOISE + start + x))
                belief.observe(x, result)
                history = history.after(x, result)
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


class _OwnPolicy(NamedTuple):
    """A user's policy, which sees the belief object and a NumPy generator."""

    policy: Policy

    def fill(self, view: View, history: History, rng: Stream, scores: Floats) -> None:
        scores[:] = self.policy.checked_score(view.belief, history, generator_from(rng))


class Simulator:
    """One policy on one belief and truth. `run` may be called from several threads at once."""

    def __init__(self, belief: Belief, policy: Policy, truth: Truth, task: Task, plan: Plan) -> None:
        self.belief, self.policy, self.task, self.plan = belief, policy.prepare(belief, task), task, plan
        subject = belief.pairs if isinstance(belief, Contextual) else belief
        self.world, self.scene, self._truths = world_for(subject, truth), scene_for(belief), len(subject)
        if isinstance(self.scene, WholeMap) and plan.cumulative:
            raise InputError('A map is judged by its accuracy at the end, so the objective must be "final".')
        inner = self.world.likelihood if isinstance(self.world, RangeWorld) else self.world
        compiles = isinstance(belief, CompiledBelief) and belief.compiles(self.policy.needs)
        self._native = compiles and isinstance(self.policy, CompiledPolicy)
        self.compiled = self._native and not isinstance(inner, View)

    def run(self, first: int, count: int) -> Tally:
        policy, size = self.policy, len(self.belief)
        rows, parts = 0, _OwnPolicy(policy)
        if isinstance(policy, CompiledPolicy):
            rows, parts = policy.memory_rows(size), policy.packed
        states: list[Any] = [View(self.belief), View(self.belief)]
        if self._native and isinstance(self.belief, CompiledBelief):
            states = [self.belief.state(policy.needs) for _ in range(2)]
        history = history_of(size, (), self.task.horizon, self.task.discount)
        history = history._replace(memory=np.zeros((rows, size)), every_score=False)
        tally = Tally(*np.zeros((3, count)), *np.zeros((2, len(self.plan.checkpoints))))
        loop = (
            specialised(_replicate, parts, states[0], self.world, self.scene, **NO_ALLOCATION)
            if self.compiled
            else _replicate
        )
        # The most written arrays are padded, so that no other thread's share a cache line with them.
        words = np.zeros(_NOISE + self._truths + 32, np.uint64)[16:-16]
        work = np.split(np.zeros(self._truths + size + 32)[16:-16], [self._truths])
        world = _private(self.world), self.scene
        with np.errstate(all="ignore"):  # as in compiled code, infinities are ordinary scores
            loop(parts, *states, *world, history, self.plan, first, words, *work, tally)  # type: ignore[call-arg]
        return tally


def _private(world: Any) -> Any:
    """A copy of the world's vectors, which drawing a truth may write to. Its matrices are only read."""
    if isinstance(world, tuple):
        return type(world)(*map(_private, world))
    return world.copy() if isinstance(world, np.ndarray) and min(world.shape[:-1], default=1) <= 2 else world
