"""The Bernoulli bandit with any number of arms, solved on every belief state.

A state is its counts: the first arm's successes and failures, then the second's, and so on. With c_j the sum
of the first j + 1 counts, its rank in its layer is sum_j C(c_j + j, j + 1), the last count being left out.
A pull never lowers the rank, so each layer can overwrite the one after it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optlearn.errors import InputError
from optlearn.numerics.arrays import Floats, Ints
from optlearn.numerics.compile import NO_ALLOCATION, compiled, struct
from optlearn.optimal.bandit import TIE, Arms, Bandit
from optlearn.optimal.resources import Cost

_WORK_PER_CALL = 20_000_000  # between calls, Ctrl-C is heard
_MOST_ARMS_KEPT = 16

Masks = NDArray[np.uint16]


@struct
class Actions(NamedTuple):
    """The whole policy: in each state, a bit for every optimal arm."""

    masks: Masks
    layers: Ints  # where each layer's masks start
    ways: Ints  # ways[j, c] = C(c + j - 1, j)

    def mark_best(self, pulls: Floats, successes: Floats, scores: Floats) -> None:
        """Score 1 for each optimal arm after these pulls and successes, else 0."""
        rank = before = 0
        for x in range(len(scores)):
            rank += self.ways[2 * x + 1, before + int(successes[x])]
            before += int(pulls[x])
            rank += self.ways[2 * x + 2, before] if x < len(scores) - 1 else 0
        for x in range(len(scores)):
            scores[x] = (self.masks[self.layers[before] + rank] >> x) & 1


class _Sweep(NamedTuple):
    """A place in a layer, and scratch. A run is the states that differ only in the first arm's successes."""

    sums: Ints  # c_j at the start of the next run
    shifts: Ints  # what one more of each count adds to the rank
    pulled: Floats  # the value of pulling each arm, along a run


@compiled(**NO_ALLOCATION)
def _solve_runs(
    arms: Arms,
    terms: tuple[float, float, float],
    ways: Ints,
    sweep: _Sweep,
    rank: int,
    values: Floats,
    masks: Masks,
) -> int:
    """V = max_x (price m_x + gamma E[V after pulling x]), or at the end `final` max_x m_x.

    Solves some runs from `rank` on, and gives the rank that follows them.
    """
    price, discount, final = terms
    sums, shifts, size = sweep.sums, sweep.shifts, len(arms.alpha)
    stop = rank + _WORK_PER_CALL // size
    while rank < stop:
        length = sums[1] + 1
        for j in range(2 * size - 2, 0, -1):
            shifts[j] = shifts[j + 1] + ways[j, sums[j] + 1]
        shifts[0] = shifts[1] + 1
        for x in range(size):
            before = sums[2 * x - 1] if x else 0
            share = 1 / (arms.alpha[x] + arms.beta[x] + (sums[2 * x + 1] - before))
            start, slope = (arms.alpha[x] + (sums[2 * x] - before)) * share, 0.0 if x else share
            wins, loses, pulled = (
                values[rank + shifts[2 * x] :],
                values[rank + shifts[2 * x + 1] :],
                sweep.pulled[x],
            )
            for i in range(length):
                mean = start + slope * i
                ahead = discount * (loses[i] + mean * (wins[i] - loses[i])) if discount else final * mean
                pulled[i] = price * mean + ahead
        for i in range(length):
            best = 0.0
            for x in range(size):
                best = max(best, sweep.pulled[x, i])
            values[rank + i] = best
            if len(masks):
                mask = 0
                for x in range(size):
                    mask |= (sweep.pulled[x, i] >= best - TIE) << x
                masks[rank + i] = mask
        rank += length
        j = 1
        while j < 2 * size - 1 and sums[j] == sums[j + 1]:
            j += 1
        if j == 2 * size - 1:
            break
        sums[j] += 1
        sums[:j] = 0
    return rank


def _layer_size(bandit: Bandit, pulls: int) -> int:
    return math.comb(pulls + 2 * len(bandit.arms.alpha) - 1, pulls)


def _last_layer(bandit: Bandit) -> int:
    """Cumulative reward ends with the last pull; final reward looks at its result."""
    return bandit.horizon - bandit.cumulative


def cost(bandit: Bandit, keep_policy: bool) -> Cost:
    size = len(bandit.arms.alpha)
    widest, states = (
        min(count, 10**200) for count in (_layer_size(bandit, _last_layer(bandit)), bandit.states)
    )
    runs_per_state = 2 * size / (bandit.horizon + 2 * size)
    seconds = (states + widest) * size * (1e-9 + 8e-9 * runs_per_state)
    return Cost(8.0 * widest + 2.0 * states * keep_policy + 32.0 * size * bandit.horizon, seconds)


def solve(bandit: Bandit, keep_policy: bool, progress: bool | None) -> tuple[Floats, Actions | None]:
    """The value of pulling each arm first, and the policy if it is wanted."""
    size, last = len(bandit.arms.alpha), _last_layer(bandit)
    if keep_policy and size > _MOST_ARMS_KEPT:
        raise InputError(f"The whole policy can be kept for at most {_MOST_ARMS_KEPT} arms, not {size}.")
    ways = np.zeros((2 * size, last + 2), np.int64)
    ways[0, 1:] = 1
    for j in range(1, 2 * size):
        ways[j] = np.cumsum(ways[j - 1])
    sizes = [_layer_size(bandit, pulls) for pulls in range(last + 1)]
    starts = np.cumsum([0, *sizes[: bandit.horizon]]) * keep_policy
    values, masks = np.empty(sizes[-1]), np.empty(starts[-1], np.uint16)
    sweep = _Sweep(np.zeros(2 * size, np.int64), np.zeros(2 * size, np.int64), np.empty((size, last + 1)))
    with cost(bandit, keep_policy).bar("Solving", sum(sizes), progress) as advance:
        for pulls in reversed(range(last + 1)):
            terms = (float(bandit.cumulative), bandit.discount * (pulls < last), float(not bandit.cumulative))
            kept = masks[starts[min(pulls, bandit.horizon)] : starts[min(pulls + 1, bandit.horizon)]]
            sweep.sums[:-1], sweep.sums[-1], rank = 0, pulls, 0
            while rank < sizes[pulls]:
                before, rank = rank, _solve_runs(bandit.arms, terms, ways, sweep, rank, values, kept)
                advance(rank - before)
    return sweep.pulled[:, 0].copy(), Actions(masks, starts, ways) if keep_policy else None
