"""The simulator's inner loop. The same function runs compiled, or interpreted for users' own parts."""

from typing import Any, NamedTuple

import numpy as np

from optlearn.beliefs import Belief, Contextual, Empirical
from optlearn.beliefs.compiled import CompiledBelief, State, top_two
from optlearn.beliefs.view import View
from optlearn.errors import InputError
from optlearn.numerics.arrays import Floats, Ints
from optlearn.numerics.compile import NO_ALLOCATION, kernel, specialised
from optlearn.numerics.random import Stream, Words
from optlearn.policies.base import Policy, Task, highest, state_of
from optlearn.policies.history import History, history_of, with_memory
from optlearn.simulation.environment import Adversary, Contest, Environment, Restless
from optlearn.simulation.scenes import (
    NOISE,
    POLICY,
    TIES,
    TRUTH,
    Bystander,
    Hidden,
    Largest,
    OneChoice,
    WholeMap,
    scene_for,
)
from optlearn.simulation.worlds import Measured, RangeWorld, Truth, world_for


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

    def __init__(self, belief: Belief, policy: Policy, truth: Truth, task: Task, plan: Plan) -> None:
        self.belief, self.policy, self.task, self.plan = belief, policy.prepare(belief, task), task, plan
        self._truths = len(belief.pairs if isinstance(belief, Contextual) else belief)
        self.world, self.scene = _stage(belief, truth, task, plan)
        if isinstance(self.scene, WholeMap) and plan.cumulative:
            raise InputError('A map is judged by its accuracy at the end, so the objective must be "final".')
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


def _stage(belief: Belief, truth: Truth, task: Task, plan: Plan) -> tuple[Any, Any]:
    """The world that gives truths and results, and the scene that says what is on offer and what counts."""
    scene: Any = scene_for(belief)
    largest = task.objective == "cumulative" and not plan.cumulative
    ordinary = type(scene) is OneChoice and not hasattr(belief, "hidden_truth")
    if (isinstance(truth, Environment | Adversary) or largest) and not ordinary:
        raise InputError(
            f"{type(belief).__name__} takes no Environment, Adversary or largest-result objective."
        )
    if largest:
        if not isinstance(truth, Measured):
            raise InputError(
                'The objective "largest" needs a Measured truth alone, to know what the largest could be.'
            )
        return world_for(belief, truth, Empirical([[]], 0, best_of=int(task.horizon)).value_of), Largest(
            np.zeros(1)
        )
    if isinstance(truth, Adversary):
        if not plan.cumulative:
            raise InputError('Against an adversary the objective must be "cumulative".')
        return (Contest(truth, len(belief), task.horizon),) * 2
    if hasattr(belief, "hidden_truth"):
        return (Hidden(belief, belief if truth is None else truth),) * 2
    if isinstance(truth, Environment):
        scene, truth = truth.scene(belief), truth.truth
        if isinstance(truth, Environment | Adversary):
            raise InputError("An Environment's own truth cannot be an Environment or an Adversary.")
        if plan.random_start and (scene.arrivals.max() > 0 or scene.availability.min() < 1):
            raise InputError("random_start cannot be used where some alternatives are not on offer.")
    subject = belief.pairs if isinstance(belief, Contextual) else belief
    return world_for(subject, truth, getattr(belief, "value_of", np.mean)), scene


def _private(world: Any) -> Any:
    """A copy of the world's vectors, which drawing a truth may write to. Its matrices are only read."""
    if isinstance(world, tuple):
        return type(world)(*map(_private, world))
    return world.copy() if isinstance(world, np.ndarray) and min(world.shape[:-1], default=1) <= 2 else world
