"""One step of the two-armed program, on the states where learning is still worth something.

It solves for W, what the optimal policy adds to keeping to the arm that looks best now:

    W = max_x (future KG_x - price gap_x + gamma E[W after pulling x])

A layer holds the states after n pulls, at least half of them on the first arm, since long lines are the
quickest; the rest are a second layer with the arms exchanged. Block b has b pulls of the second arm. Its
line j has j successes among them, and runs along the first arm's successes. W falls off like a normal tail on
both sides of where the two means cross, so a line keeps only the band in which W is above rounding error.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optlearn.numerics.arrays import Floats, Ints
from optlearn.numerics.compile import NO_ALLOCATION, VECTORISE, compiled, kernel
from optlearn.numerics.prefetching import prefetch
from optlearn.optimal.bandit import TIE, Arms, first_line

NEGLIGIBLE = 1e-15  # dropping this much a step costs the value about as much as rounding it does
LANES = 8  # lines are padded to whole vectors, since a scalar remainder would cost more than the rest
_LEAD = 256  # how many states ahead of their use they are fetched

Switches = NDArray[np.uint16]
_Band = tuple[np.uint64, np.uint64, np.uint64]


class Layer(NamedTuple):
    """Line k's band is its states `low[k]` up to `high[k]`, stored from `values[start[k]]`.

    The second arm leads in every state below a band, and the first in every state above it.
    """

    values: Floats
    start: Ints
    low: NDArray[np.int32]
    high: NDArray[np.int32]


class Step(NamedTuple):
    pulls: int
    price: float  # 1 where a pull's own reward counts, else 0
    later: float  # the future: how many times over the best mean after this pull is earned
    discount: float


@kernel
def _band(layer: Layer, line: int, origin: int) -> _Band:
    """A band's start and width, and how far into it state `origin` is. Unsigned: one test bounds a read."""
    low = layer.low[line]
    return np.uint64(layer.start[line]), np.uint64(layer.high[line] - low), np.uint64(origin - low)


@kernel
def _read(values: Floats, band: _Band, ahead: np.uint64) -> float:
    start, width, offset = band
    return values[start + offset + ahead] if offset + ahead < width else 0.0


@kernel
def _span(later: Layer, block: int, successes: int, length: int) -> tuple[int, int]:
    """The first state of a line that one pull can bring into a band, and the padded count of such states."""
    line, failed = first_line(block) + successes, first_line(block + 1) + successes
    low = max(min(later.low[line] - 1, later.low[failed], later.low[failed + 1]), 0)
    high = min(max(later.high[line], later.high[failed], later.high[failed + 1]), length)
    return low, (high - low + LANES - 1) & -LANES


@compiled(**NO_ALLOCATION)
def end_layer(arms: Arms, pulls: int, blocks: int, layer: Layer) -> None:
    """Nothing is left to learn: every band is empty, and lies where the means cross."""
    for block in range(blocks):
        total = arms.alpha[0] + arms.beta[0] + (pulls - block)
        for j in range(block + 1):
            rival = (arms.alpha[1] + j) / (arms.alpha[1] + arms.beta[1] + block)
            crossing = min(max(np.ceil(rival * total - arms.alpha[0]), 0.0), pulls - block + 1.0)
            line = first_line(block) + j
            layer.low[line] = layer.high[line] = int(crossing)
            layer.start[line] = 0


@compiled(**NO_ALLOCATION)
def lay_out(later: Layer, pulls: int, edges: Ints) -> None:
    """Where each block of the layer before `later` will start, and where the last will end."""
    edges[0] = 0
    for block in range(len(edges) - 1):
        size = 0
        for j in range(block + 1):
            size += _span(later, block, j, pulls - block + 1)[1]
        edges[block + 1] = edges[block] + size


class _Line(NamedTuple):
    """What is fixed along a line. A success raises a mean m by move (1 - m)."""

    move: float
    rival: float
    rival_move: float
    own: _Band  # of the line that a pull of the first arm leads to
    loses: _Band
    wins: _Band


@kernel
def _pull_values(step: Step, line: _Line, ahead: Floats, k: np.uint64, mean: float) -> tuple[float, float]:
    """What pulling each arm adds, in the line's kth state. KG = E[lead+] - lead+ is exactly 0 far off."""
    lead = mean - line.rival
    surplus = lead if lead > 0.0 else 0.0
    gain = mean * (lead + (1 - mean) * line.move) - surplus
    down, up = _read(ahead, line.own, k), _read(ahead, line.own, k + np.uint64(1))
    first = step.discount * (down + mean * (up - down)) + step.price * (lead - surplus)
    first += step.later * (gain if gain > 0.0 else 0.0)
    gain = (1 - line.rival) * (lead + line.rival * line.rival_move) - surplus
    down, up = _read(ahead, line.loses, k), _read(ahead, line.wins, k)
    second = step.discount * (down + line.rival * (up - down)) - step.price * surplus
    return first, second + step.later * (gain if gain > 0.0 else 0.0)


@kernel
def _switch(step: Step, line: _Line, ahead: Floats, means: Floats, start: int) -> int:
    """Twice the number of states in which the second arm is better, plus 1 if the next is a tie."""
    for k in range(start, len(means)):
        first, second = _pull_values(step, line, ahead, np.uint64(k), means[k])
        if first - second >= -TIE:
            return 2 * k + (first - second <= TIE)
    return 2 * len(means)


@compiled(**NO_ALLOCATION, **VECTORISE)
def solve_blocks(
    arms: Arms,
    step: Step,
    later: Layer,
    layer: Layer,
    edges: Ints,
    blocks: tuple[int, int],
    means: Floats,
    switches: Switches,
) -> None:
    """Fill these blocks, and `switches` unless it is empty: see `two_arms.Thresholds`. `means` is scratch."""
    for block in range(*blocks):
        length, position, switch = step.pulls - block + 1, edges[block], 0
        total, rival_total = arms.alpha[0] + arms.beta[0] + (length - 1), arms.alpha[1] + arms.beta[1] + block
        alpha = arms.alpha[0]
        for i in range(length + LANES):  # the padding's mean of 1 gives it a W of 0
            means[i] = (alpha + i) / total if i < length else 1.0
        for j in range(block + 1):
            at, failed = first_line(block) + j, first_line(block + 1) + j
            low, width = _span(later, block, j, length)
            rival, own = (arms.alpha[1] + j) / rival_total, _band(later, at, low)
            loses, wins = _band(later, failed, low), _band(later, failed + 1, low)
            line = _Line(1 / (total + 1), rival, 1 / (rival_total + 1), own, loses, wins)
            for index in range(
                0, width, LANES
            ):  # the bounded reads below do not set off hardware prefetching
                prefetch(later.values, later.start[failed] + _LEAD + index)
            below = settled = 0
            for index in range(width):
                k = np.uint64(index)
                mean = means[np.uint64(low) + k]
                first, second = _pull_values(step, line, later.values, k, mean)
                best = layer.values[np.uint64(position) + k] = first if first > second else second
                below += (mean < rival) & (best < NEGLIGIBLE)
                settled += best < NEGLIGIBLE
            layer.start[at], layer.low[at] = position + below, low + below
            layer.high[at] = low + width - (settled - below)
            position += width
            if len(switches):  # a better second arm never lowers the switch
                start = max(switch // 2 - low, 0)
                switch = switches[at] = 2 * low + _switch(step, line, later.values, means[low:length], start)


@compiled(**NO_ALLOCATION)
def mirror_block(other: Layer, layer: Layer, block: int, position: int) -> None:
    """The block just past the middle of an odd layer is the other half's last, with the arms exchanged."""
    source, low, high = first_line(block - 1), 0, 0
    for j in range(block + 1):
        while low < block and other.high[source + low] <= j:
            low += 1
        while high < block and (high < low or other.low[source + high] <= j):
            high += 1
        line = first_line(block) + j
        layer.start[line], layer.low[line], layer.high[line] = position, low, high
        for i in range(low, high):
            layer.values[position] = _read(other.values, _band(other, source + i, j), np.uint64(0))
            position += 1


@compiled(**NO_ALLOCATION)
def learning_value(layer: Layer, line: int, successes: int) -> float:
    """W in one state."""
    return _read(layer.values, _band(layer, line, successes), np.uint64(0))
