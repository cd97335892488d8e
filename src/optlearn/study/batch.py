"""Choosing several experiments at once, each for what it adds to those already running."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from optlearn.beliefs import Belief

_FUTURES = 16
# Log values this close are tied: rounding error must not pick the winner, or a change of units would.
_TIE = 1e-6


class Pick(NamedTuple):
    alternative: int
    gain: float


def by_knowledge_gradient(
    belief: Belief, pending: Sequence[int], count: int, rng: np.random.Generator
) -> list[Pick]:
    """Greedy batch KG (Wang, Reyes, Brown, Mirkin and Powell 2015).

        KG(B + x) - KG(B) = E[KG_x after the results of B]

    The expectation is over a few futures whose results of B are stratified; KG within each is exact.
    """
    futures, picks = [belief], list[Pick]()
    chosen = list(pending)
    for step in range(len(pending) + count):
        if step >= len(pending):
            values = np.logaddexp.reduce([future.log_knowledge_gradient() for future in futures]) - np.log(
                len(futures)
            )
            chosen.append(_best(values, belief, chosen, rng))
            picks.append(Pick(chosen[step], float(np.exp(values[chosen[step]]))))
        if len(picks) < count:
            x, quantiles = chosen[step], (rng.permutation(_FUTURES) + 0.5) / _FUTURES
            futures = futures if len(futures) > 1 else futures * _FUTURES
            futures = [
                future.update(x, future.preview(x).result_at(q))
                for future, q in zip(futures, quantiles, strict=True)
            ]
    return picks


def _best(values: np.ndarray, belief: Belief, chosen: list[int], rng: np.random.Generator) -> int:
    """The highest value; among ties, the least often chosen, then the most uncertain, then any."""
    tied = np.flatnonzero(values >= values.max() - _TIE)
    uses = np.bincount(chosen, minlength=len(values))[tied]
    tied = tied[uses == uses.min()]
    if belief.can("sd"):
        tied = tied[belief.sd[tied] >= belief.sd[tied].max() * (1 - _TIE)]
    return int(rng.choice(tied))
