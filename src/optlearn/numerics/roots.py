"""One root finder for every index and quantile."""

import math
from typing import Protocol

from optlearn.numerics.compile import kernel


class Falling(Protocol):
    """A struct that stands for a decreasing function, which may be infinite outside its domain."""

    def at(self, level: float) -> float: ...


@kernel
def find_root(function: Falling, guess: float, step: float, tolerance: float) -> float:
    """Where `function` crosses zero, to within `tolerance`; `step` is how far off `guess` may well be.

    Secant steps, held inside the bracket that is known so far. Bisection takes over where they stray.
    """
    low, high = -math.inf, math.inf
    level, last, last_value = guess, guess, math.nan
    for attempt in range(200):
        value = function.at(level)
        if value == 0.0:
            break
        low, high = (level, high) if value > 0.0 else (low, level)
        usable = math.isfinite(value) and math.isfinite(last_value) and value != last_value
        proposal = level - value * (level - last) / (value - last_value) if usable else math.nan
        if high - low == math.inf:
            if not (low < proposal < high and abs(proposal - level) < 16 * step):
                proposal = level + math.copysign(step, value)
                usable, step = False, 4 * step
        elif not low < proposal < high or (attempt > 8 and attempt % 2 == 0):
            proposal, usable = 0.5 * (low + high), False
        last, last_value, level = level, value, proposal
        if high - low <= tolerance or (usable and abs(level - last) <= tolerance):
            break
    return level
