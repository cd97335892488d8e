"""The two-armed Bernoulli bandit, solved layer by layer from the last pull back to the first."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from optlearn.numerics.arrays import Floats, Ints
from optlearn.numerics.compile import struct
from optlearn.numerics.threads import core_count
from optlearn.optimal import bands
from optlearn.optimal.bandit import Bandit
from optlearn.optimal.bands import LANES, Layer, Step, Switches, first_line
from optlearn.optimal.resources import Cost

MAX_HORIZON = 30_000  # twice the horizon must fit a switch
_STATES_PER_THREAD = 100_000
_STATES_PER_CALL = 20_000_000  # between calls, Ctrl-C is heard


@struct
class Thresholds(NamedTuple):
    """The whole policy for cumulative reward, in cubic space.

    Along a line the better arm changes once, from the second to the first. With i successes, the first is
    better if 2 i + 1 is above the line's switch, and as good if it is equal.
    """

    switches: Switches
    layers: Ints  # where each layer's switches start
    symmetric: bool

    def mark_best(self, pulls: Floats, successes: Floats, scores: Floats) -> None:
        """Score 1 for each optimal arm after these pulls and successes, else 0."""
        first = int(self.symmetric and pulls[0] < pulls[1])
        second = 1 - first
        line = first_line(int(pulls[second])) + int(successes[second])
        switch = self.switches[self.layers[int(pulls[0] + pulls[1])] + line]
        scores[first] = 2 * successes[first] + 1 >= switch
        scores[second] = 2 * successes[first] + 1 <= switch


def _symmetric(bandit: Bandit) -> bool:
    alpha, beta, _ = bandit.arms
    return bool(alpha[0] == alpha[1] and beta[0] == beta[1])


def _blocks(pulls: int, symmetric: bool) -> int:
    """Equal priors need only the states in which the first arm has had at least half of the pulls."""
    return (pulls // 2 if symmetric else pulls) + 1


def _widest_layer(bandit: Bandit) -> int:
    """A measured bound on the states in a layer's bands, whose widths grow as the root of the horizon."""
    n = bandit.horizon
    return int((n**2.5 + LANES * (n + 2) ** 2) / (2 if _symmetric(bandit) else 1))


def cost(bandit: Bandit, keep_policy: bool) -> Cost:
    n, symmetric = bandit.horizon, _symmetric(bandit)
    lines, widest = first_line(_blocks(n, symmetric) + 1), _widest_layer(bandit)
    memory = 2 * (8 * widest + 16 * lines) + (2 * lines * (n + 3) / 3 if keep_policy else 0)
    return Cost(memory, n * (0.4e-9 * widest + 5e-9 * lines))


def solve(bandit: Bandit, keep_policy: bool, progress: bool | None) -> tuple[Floats, Thresholds | None]:
    """The value of pulling each arm first, and the policy if it is wanted."""
    horizon, symmetric = bandit.horizon, _symmetric(bandit)
    lines = first_line(_blocks(horizon, symmetric) + 1)
    later, layer = (
        Layer(np.empty(_widest_layer(bandit)), np.empty(lines, np.int64), *np.empty((2, lines), np.int32))
        for _ in range(2)
    )
    starts = np.cumsum([0] + [first_line(_blocks(n, symmetric)) * keep_policy for n in range(horizon)])
    switches = np.empty(starts[-1], np.uint16)
    bands.end_layer(bandit.arms, horizon, _blocks(horizon + symmetric, symmetric), later)
    effort = [n**2 * (horizon - n) ** 0.5 for n in range(horizon)]
    with (
        cost(bandit, keep_policy).bar("Solving", sum(effort), progress) as advance,
        ThreadPoolExecutor(core_count()) as pool,
    ):
        for pulls in reversed(range(horizon)):
            layer = _solve_layer(
                bandit, pulls, later, layer, switches[starts[pulls] : starts[pulls + 1]], pool
            )
            later, layer = layer, later
            advance(effort[pulls])
    return _first_pulls(bandit, layer), Thresholds(switches, starts, symmetric) if keep_policy else None


def _solve_layer(
    bandit: Bandit, pulls: int, later: Layer, layer: Layer, switches: Switches, pool: ThreadPoolExecutor
) -> Layer:
    symmetric = _symmetric(bandit)
    blocks = _blocks(pulls, symmetric)
    edges = np.empty(blocks + 1, np.int64)
    bands.lay_out(later, pulls, edges)
    size = int(edges[-1])
    if size + (blocks + 1) ** 2 > len(layer.values):
        layer = layer._replace(values=np.empty(int(1.2 * size) + (blocks + 1) ** 2))
    step = Step(pulls, float(bandit.cumulative), bandit.discount * bandit.weight(pulls + 1), bandit.discount)

    def work(part: tuple[int, int]) -> None:
        bands.solve_blocks(
            bandit.arms, step, later, layer, edges, part, np.empty(pulls + LANES + 2), switches
        )

    threads = min(core_count(), size // _STATES_PER_THREAD)
    if threads < 2:
        work((0, blocks))
    else:
        count = threads * (1 + size // (threads * _STATES_PER_CALL))
        cuts = np.searchsorted(edges, np.arange(1, count) * (size / count)).tolist()
        list(pool.map(work, itertools.pairwise([0, *cuts, blocks])))
    if symmetric and pulls % 2:
        bands.mirror_block(layer, blocks, size)
    return layer


def _first_pulls(bandit: Bandit, after_one: Layer) -> Floats:
    alpha, beta, _ = bandit.arms
    means = alpha / (alpha + beta)
    values = means * bandit.cumulative
    for x, success in itertools.product(range(2), repeat=2):
        best = max((alpha[x] + success) / (alpha[x] + beta[x] + 1), means[1 - x])
        learning = bands.learning_value(after_one, *((1 + success, 0) if x else (0, success)))
        chance = means[x] if success else 1 - means[x]
        values[x] += chance * bandit.discount * (bandit.weight(1) * best + learning)
    return values
