"""The best policy that we have measured for a belief and task."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from optlearn.beliefs import Belief
from optlearn.beliefs.compiled import CompiledBelief
from optlearn.policies.base import Policy, Task
from optlearn.policies.bounds import IntervalEstimation
from optlearn.policies.break_even import AnytimeKG, HorizonKG
from optlearn.policies.gradient import FarsightedKG, KGStar, KnowledgeGradient
from optlearn.policies.heuristics import EpsilonGreedy
from optlearn.policies.history import History
from optlearn.policies.online import OnlineKG
from optlearn.policies.sampling import Thompson, TopTwoThompson


@dataclass(frozen=True)
class Auto(Policy):
    """The first of a ranked list of policies that the belief can support. `prepare` says which."""

    kind = "DLA"

    def prepare(self, belief: Belief, task: Task) -> Policy:
        ranked = (policy for policy in _ranking(belief, task) if all(map(belief.can, policy.needs)))
        return next(ranked, EpsilonGreedy(c=len(belief))).prepare(belief, task)

    def score(self, belief: Belief, history: History, rng: np.random.Generator) -> ArrayLike:
        return self.scores(belief, history, rng=rng)


def _ranking(belief: Belief, task: Task) -> list[Policy]:
    if task.objective == "final":
        several_ahead = KGStar() if isinstance(belief, CompiledBelief) else FarsightedKG()
        return [several_ahead, KnowledgeGradient(), TopTwoThompson(), Thompson(), IntervalEstimation()]
    bounded = task.horizon < math.inf or task.discount < 1
    looking_ahead = [HorizonKG(), OnlineKG()] if bounded else [AnytimeKG()]
    return [*looking_ahead, Thompson(), IntervalEstimation()]
