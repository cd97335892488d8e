"""Quantiles of any belief that knows its tails."""

import math
from typing import Any, NamedTuple

from optlearn.numerics.compile import kernel, struct
from optlearn.numerics.roots import find_root


@kernel
def typical_step(belief: Any, x: int) -> float:
    """The sd of `x`, or a stand-in while heavy tails make that infinite."""
    sd: float = belief.sd[x]
    return sd if sd < math.inf else 1 + abs(belief.mean[x])


@struct
class _TailAbove(NamedTuple):
    belief: Any
    x: int
    log_tail: float

    def at(self, level: float) -> float:
        tail = self.belief.tail(self.x, level)
        return math.log(tail) - self.log_tail if tail > 0.0 else -math.inf


@kernel
def find_quantile(belief: Any, x: int, probability: float, tolerance: float) -> float:
    """The `probability` quantile of the value of `x`, within `tolerance` standard deviations."""
    step, tail = typical_step(belief, x), 1 - min(max(probability, 1e-15), 1 - 1e-15)
    if step == 0.0:
        return float(belief.mean[x])
    guess = belief.mean[x] + step * 4.91 * ((1 - tail) ** 0.14 - tail**0.14)  # Tukey's normal quantile
    return find_root(_TailAbove(belief, x, math.log(tail)), guess, 0.25 * step, tolerance * step)
