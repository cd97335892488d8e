"""The knowledge gradient for continuous parameters, as first published."""

import math
from dataclasses import dataclass

import numpy as np

from optlearn.beliefs import Belief, Lines
from optlearn.numerics.arrays import Floats
from optlearn.policies.base import Policy
from optlearn.policies.history import History


@dataclass(frozen=True)
class KGCP(Policy):
    """ln KG of x when only x and the points measured so far could be chosen (Scott, Frazier and Powell 2011).

        h(mu[A], b[A]),  A = measured points and x

    It misses what a result would teach about a best point that lies elsewhere.
    """

    kind = "DLA"
    needs = ("preview", "gaussian")

    def score(self, belief: Belief, history: History, rng: np.random.Generator) -> Floats:
        measured = np.flatnonzero(history.counts)
        which, among = belief.shortlist(measured.tolist())
        places, scores = np.searchsorted(which, measured), np.full(len(belief), -math.inf)
        for place, x in enumerate(which):
            preview, choices = among.preview(place), np.append(places, place)
            assert isinstance(preview, Lines)
            scores[x] = Lines(preview.intercepts[choices], preview.slopes[choices]).log_gain()
        return scores
