"""Choosing several experiments at once, each for what it adds to those already running."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from optlearn.beliefs import Belief, CorrelatedNormal
from optlearn.beliefs.previews import Preview
from optlearn.numerics.arrays import Floats
from optlearn.policies import History, Policy
from optlearn.policies.base import highest

_FUTURES = 16
# Log values this close are tied: rounding error must not pick the winner, or a change of units would.
_TIE = 1e-6


class Pick(NamedTuple):
    """`gain` is the knowledge gradient that it adds; `bonus` what its policy paid for information."""

    alternative: int
    gain: float
    bonus: float | None = None


def by_knowledge_gradient(
    belief: Belief,
    log_values: Callable[[Belief], Floats],
    pending: Sequence[int],
    count: int,
    rng: np.random.Generator,
) -> list[Pick]:
    """Greedy batch KG (Wang and others 2015), ranking by a policy's form of ln KG.

        KG(B + x) - KG(B) = E[KG_x after the results of B]

    The expectation is over a few futures whose results of B are stratified; KG within each is exact.
    """
    futures, picks, chosen = [belief], list[Pick](), list(pending)
    for step in range(len(pending) + count):
        if step >= len(pending):
            chosen.append(
                _best(np.logaddexp.reduce([log_values(future) for future in futures]), belief, chosen, rng)
            )
        x = chosen[step]
        previews = [future.preview(x) for future in futures]
        if step >= len(pending):
            picks.append(Pick(x, float(np.mean([math.exp(preview.log_gain()) for preview in previews]))))
        if len(picks) < count:
            quantiles = (rng.permutation(_FUTURES) + 0.5) / _FUTURES
            futures = _branched(futures, previews, x, quantiles)
    return picks


def _branched(futures: list[Belief], previews: list[Preview], x: int, quantiles: Floats) -> list[Belief]:
    """A future per quantile of the result of `x`, growing from one belief or from as many."""
    parents = list(zip(itertools.cycle(futures), itertools.cycle(previews), quantiles))
    if not isinstance(futures[0], CorrelatedNormal):
        return [future.suppose(x, preview.result_at(quantile)) for future, preview, quantile in parents]
    shared = futures[0].suppose(x, 0.0)  # the covariance is the same whatever the results
    return [shared.centred_on(lines.means_at(quantile)) for _, lines, quantile in parents]  # type: ignore[union-attr]


def _best(values: Floats, belief: Belief, chosen: list[int], rng: np.random.Generator) -> int:
    """The highest value; among ties, the least often chosen, then the most uncertain, then any."""
    tied = np.flatnonzero(values >= values.max() - _TIE)
    uses = np.bincount(chosen, minlength=len(values))[tied]
    tied = tied[uses == uses.min()]
    if belief.can("sd"):
        tied = tied[belief.sd[tied] >= belief.sd[tied].max() * (1 - _TIE)]
    return int(rng.choice(tied))


def by_policy(
    belief: Belief,
    policy: Policy,
    history: History,
    pending: Sequence[int],
    count: int,
    rng: np.random.Generator,
) -> list[Pick]:
    """Any policy's choices, supposing that each run before them gives a result drawn from the belief."""
    picks: list[Pick] = []
    for step in range(len(pending) + count):
        if step < len(pending):
            x = pending[step]
        else:
            scores = policy.checked_score(belief, history, rng)
            x = highest(scores, rng)  # type: ignore[arg-type]
            picks.append(
                Pick(x, math.nan, float(scores[x] - belief.mean[x]) if policy.scores_rewards else None)
            )
        if len(picks) < count:
            if belief.can("sample") and belief.can("measure"):
                result = belief.measure(x, belief.sample(rng)[x], rng)
            else:
                result = (
                    belief.preview(x).result_at(rng.random()) if belief.can("preview") else belief.mean[x]
                )
            belief, history = belief.suppose(x, result), history.after(x, result)
    return picks
