"""Gittins indices of a Bernoulli arm with a beta belief.

At a sure reward R, let C be what pulling once more and then stopping optimally adds to retiring now, and T
the discounted number of pulls that this takes. R + C/T is that stopping rule's reward per pull: a lower bound
on the index, and a Newton step towards it.
"""

import math

import numpy as np
from numpy.typing import NDArray

from optlearn.numerics.arrays import Floats
from optlearn.numerics.compile import NO_ALLOCATION, VECTORISE, compiled, kernel
from optlearn.optimal.bandit import first_line
from optlearn.optimal.retirement import Outlook

_ROUGH_DEPTH = 12
_DEEPENING = 4
_BOUNDED_ABOVE_EDGE = 3  # how many states past the edge of retirement a sweep's bound is good for


@kernel
def _step_back(values: Floats, start: int, stop: int, alpha: float, share: float, discount: float) -> None:
    for index in range(start, stop):
        s = np.uint64(index)
        mean = (alpha + index) * share
        values[s] = discount * (values[s] + mean * (values[s + np.uint64(1)] - values[s]))


@compiled(**NO_ALLOCATION, **VECTORISE)
def raise_bounds(
    alpha: float,
    beta: float,
    level: float,
    outlook: Outlook,
    depth: int,
    work: Floats,
    bonuses: NDArray[np.floating],
) -> None:
    """One backward pass at sure reward `level`, raising the `bonuses` of the states whose index is near it.

    The state of n pulls and s successes is at n (n + 1)/2 + s. The pass carries what the option to retire
    gains and how many pulls it saves. Both are 0 from state `high` up, and closed forms below state `low`.
    """
    gain, saved = work[0], work[1]
    low = high = int(min(max(np.ceil(level * (alpha + beta + depth) - alpha), 0.0), depth + 1.0))
    left = outlook.worth_after(depth)
    for n in range(depth - 1, -1, -1):
        gain[high] = saved[high] = 0.0
        if low > 0:
            low -= 1
            gain[low], saved[low] = left * (level - (alpha + low) / (alpha + beta + n + 1)), left
        high, share, left = min(high, n + 1), 1 / (alpha + beta + n), 1 + outlook.discount * left
        _step_back(gain, low, high, alpha, share, outlook.discount)
        _step_back(saved, low, high, alpha, share, outlook.discount)
        kept = first_line(n + 1) <= len(bonuses)
        for s in range(low, high):
            lead = (alpha + s) * share - level
            going_on = left * lead + gain[s]
            if kept:
                at = first_line(n) + s
                bonuses[at] = max(bonuses[at], going_on / max(left - saved[s], 1.0) - lead)
            if going_on <= 0.0:
                low = s + 1
            elif s >= low + kept * _BOUNDED_ABOVE_EDGE:
                break
        while high > low and gain[high - 1] < 0.1 * outlook.tolerance and (alpha + high - 1) * share > level:
            high -= 1


@compiled()
def bernoulli_bonus(alpha: float, beta: float, outlook: Outlook) -> float:
    """The index of Beta(alpha, beta) less its mean. Shallow passes, which are cheap, take the first steps."""
    full = max(outlook.reach(alpha + beta, 0.5), int(outlook.pulls > 1))
    work, bonus = np.empty((2, full + 2)), np.zeros(1)
    depth = full
    while depth > _ROUGH_DEPTH * _DEEPENING:
        depth //= _DEEPENING
    while True:
        before = bonus[0]
        raise_bounds(alpha, beta, alpha / (alpha + beta) + before, outlook, depth, work, bonus)
        step = bonus[0] - before
        if depth == full and step <= 0.1 * outlook.tolerance:
            return float(bonus[0])
        if step <= max(0.02 * bonus[0], 0.1 * outlook.tolerance):
            depth = full if 2 * _DEEPENING * depth > full else _DEEPENING * depth


def pass_seconds(depth: int) -> float:
    """Roughly how long `raise_bounds` takes."""
    return depth * (25e-9 + 0.5e-9 * math.sqrt(depth))


def sweep_levels(alpha: float, beta: float, rows: int, outlook: Outlook) -> Floats:
    """Sure rewards that span the indices of `rows` layers, so close that every index has one near it."""
    lowest, highest = alpha / (alpha + beta + rows), (alpha + rows) / (alpha + beta + rows)
    highest = min(highest + bernoulli_bonus(alpha + rows, beta, outlook), 1.0)
    angles = np.linspace(math.asin(math.sqrt(lowest)), math.asin(math.sqrt(highest)), sweep_size(rows))
    levels: Floats = np.sin(angles) ** 2
    return levels


def sweep_size(rows: int) -> int:
    return 400 + rows


@compiled()
def sweep(
    alpha: float, beta: float, levels: Floats, outlook: Outlook, depth: int, bonuses: NDArray[np.float32]
) -> None:
    """Bound every state's bonus from the sure rewards on either side of its index."""
    work = np.empty((2, depth + 2))
    for level in levels:
        raise_bounds(alpha, beta, level, outlook, depth, work, bonuses)
