"""Which world and scene a simulation needs, and which combinations are refused."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from optlearn.beliefs import Belief, Contextual, Empirical
from optlearn.errors import InputError
from optlearn.policies.base import Objective
from optlearn.simulation.environment import Adversary, Contest, Environment
from optlearn.simulation.scenes import Hidden, Largest, OneChoice, WholeMap, scene_for
from optlearn.simulation.worlds import Measured, Uniform, world_for

Aim = Objective | Literal["largest"]
Truth = Belief | Measured | Uniform | Environment | Adversary | ArrayLike | None


def stage(belief: Belief, truth: Truth, aim: Aim, horizon: float, random_start: int) -> tuple[Any, Any]:
    """The world that gives truths and results, and the scene that says what is on offer and what counts."""
    scene: Any = scene_for(belief)
    ordinary = type(scene) is OneChoice and not hasattr(belief, "hidden_truth")
    if (isinstance(truth, Environment | Adversary) or aim == "largest") and not ordinary:
        raise InputError(
            f"{type(belief).__name__} takes no Environment, Adversary or largest-result objective."
        )
    if isinstance(scene, WholeMap) and aim != "final":
        raise InputError('A map is judged by its accuracy at the end, so the objective must be "final".')
    if aim == "largest":
        if not isinstance(truth, Measured):
            raise InputError(
                'The objective "largest" needs a Measured truth alone, to know what the largest could be.'
            )
        expected_largest = Empirical([[]], 0, best_of=int(horizon)).value_of
        return world_for(belief, truth, expected_largest), Largest(np.zeros(1))
    if isinstance(truth, Adversary):
        if aim != "cumulative":
            raise InputError('Against an adversary the objective must be "cumulative".')
        return (Contest(truth, len(belief), horizon),) * 2
    if hasattr(belief, "hidden_truth"):
        return (Hidden(belief, belief if truth is None else truth),) * 2
    if isinstance(truth, Environment):
        scene, truth = truth.scene(belief), truth.truth
        if isinstance(truth, Environment | Adversary):
            raise InputError("An Environment's own truth cannot be an Environment or an Adversary.")
        if random_start and (scene.arrivals.max() > 0 or scene.availability.min() < 1):
            raise InputError("random_start cannot be used where some alternatives are not on offer.")
    subject = belief.pairs if isinstance(belief, Contextual) else belief
    return world_for(subject, truth, getattr(belief, "value_of", np.mean)), scene
