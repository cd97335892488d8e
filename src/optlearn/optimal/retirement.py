"""The stopping problem behind every Gittins index: pull one arm, or retire on a sure reward for good."""

import math
from typing import NamedTuple

from optlearn.numerics.compile import kernel, struct
from optlearn.optimal.bandit import worth


@struct
class Outlook(NamedTuple):
    """`pulls` remain, perhaps infinitely many. Indices are wanted to within `tolerance`."""

    pulls: float
    discount: float
    tolerance: float

    def worth_after(self, done: int) -> float:
        """The discounted count of the pulls that are left after `done`."""
        return worth(self.pulls - done, self.discount)

    def reach(self, strength: float, noise_sd: float) -> int:
        """How many pulls ahead learning has to be followed, from a belief worth `strength` results.

        Learning nothing after T pulls lowers an index by at most gamma^T E[(value - mean)+] at that point.
        """
        low, high = 0, int(min(self.pulls - 1, 1e9))
        while low < high:
            middle = (low + high) // 2
            lost = self.discount**middle * 0.5 * noise_sd / math.sqrt(strength + middle + 1e-9)
            low, high = (low, middle) if lost <= 0.5 * self.tolerance else (middle + 1, high)
        return low


@kernel
def likely_move(strength: float, future: float) -> float:
    """Roughly what an index's bonus is proportional to: the sd of the mean's move over part of the future."""
    return math.sqrt(0.25 * future / (strength * (strength + 0.25 * future)))
