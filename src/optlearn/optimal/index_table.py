"""Every Gittins index that a run can reach, for the compiled simulator to look up."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optlearn.beliefs import Belief, Normal
from optlearn.numerics.arrays import Floats, Ints
from optlearn.numerics.compile import kernel
from optlearn.numerics.threads import core_count, in_background
from optlearn.optimal import bernoulli_index
from optlearn.optimal.bandit import Arms, first_line, successes_of, worth
from optlearn.optimal.gittins import ADVICE, strengths_of
from optlearn.optimal.normal_index import DIFFUSE, chain, chain_depth, chain_seconds
from optlearn.optimal.resources import Cost
from optlearn.optimal.retirement import Outlook, likely_move

_MOST_ROWS = {True: 2_048, False: 100_000}  # for Bernoulli arms and for normal ones
_END_RATIO = 1.3
_SECONDS_PER_CALL = 0.1  # between calls, Ctrl-C is heard

Bonuses = NDArray[np.float32]


class IndexTable(NamedTuple):
    """Bonuses after fewer than `rows` pulls: as they are for Bernoulli arms, in the belief's sds for normal.

    A finite-horizon index depends on the pulls made and the pulls left. One backward pass serves all states
    in which those add up to the same end, so each of a few `ends` has a part, to interpolate between.
    """

    bonuses: Bonuses
    starts: Ints  # of each alternative's part for each end
    ends: Floats
    rows: int
    discount: float
    bernoulli: bool
    arms: Arms  # a normal belief's strength is split between the two


@kernel
def _entry(table: IndexTable, x: int, end: int, pulls: int, mean: float) -> float:
    place = first_line(pulls) + successes_of(table.arms, x, pulls, mean) if table.bernoulli else pulls
    return float(table.bonuses[table.starts[x, end] + place])


@kernel
def bonus_line(
    table: IndexTable, x: int, pulls: float, left: float, future: float, mean: float, sd: float
) -> tuple[float, float, float]:
    """(a, b, floor): the bonus is a + b sqrt(`future`, the worth of the pulls `left`), while more than `floor` are.

    Past the table's last row, that row's bonus at the same mean is scaled down.
    """
    row = int(min(pulls, table.rows - 1))
    unit = 1.0 if table.bernoulli else sd
    if row < pulls:
        strength = table.arms.alpha[x] + table.arms.beta[x]
        unit *= likely_move(strength + pulls, future) / likely_move(strength + row, future)
        unit *= 1.0 if table.bernoulli else math.sqrt((strength + pulls) / (strength + row))
    end = len(table.ends) - 1
    while end > 0 and table.ends[end - 1] >= row + left:
        end -= 1
    upper = unit * _entry(table, x, end, row, mean)
    if left == math.inf:
        return upper, 0.0, 0.0
    floor = max(table.ends[end - 1] - row, 0.0) if end else 0.0
    lower = unit * _entry(table, x, end - 1, row, mean) if floor else 0.0
    low = math.sqrt(worth(max(floor, 1.0), table.discount))
    high = math.sqrt(worth(table.ends[end] - row, table.discount))
    slope = (upper - lower) / (high - low) if high - low > 1e-6 else 0.0
    return lower - slope * low, slope, floor


class _Part(NamedTuple):
    """The bonuses of one prior for one end."""

    bernoulli: bool
    alpha: float
    beta: float
    rows: int
    outlook: Outlook

    @property
    def size(self) -> int:
        return first_line(self.rows) if self.bernoulli else self.rows

    @property
    def depth(self) -> int:
        return chain_depth(self.alpha + self.beta, self.rows, self.outlook)

    @property
    def seconds(self) -> float:
        if self.bernoulli:
            return bernoulli_index.sweep_size(self.rows) * bernoulli_index.pass_seconds(self.depth)
        return chain_seconds(self.depth)

    def write(self, out: Bonuses, stop: Floats) -> None:
        if not self.bernoulli:
            out[:] = chain(self.alpha, self.rows, self.outlook, stop) * np.sqrt(
                self.alpha + np.arange(self.rows)
            )
            return
        levels = bernoulli_index.sweep_levels(self.alpha, self.beta, self.rows, self.outlook)
        for some in np.array_split(levels, 1 + int(self.seconds / _SECONDS_PER_CALL)):
            if not stop[0]:
                bernoulli_index.sweep(self.alpha, self.beta, some, self.outlook, self.depth, out)


def _ends(pulls: float) -> list[float]:
    ends = [pulls]
    while 2 < ends[0] < math.inf:
        ends.insert(0, max(float(int(ends[0] / _END_RATIO)), 2.0))
    return ends


def index_table(belief: Belief, outlook: Outlook, horizon: float) -> IndexTable:
    """The table for a run of `horizon` pulls from `belief`."""
    if isinstance(belief, Normal):
        arms = Arms(np.maximum(strengths_of(belief), DIFFUSE), np.zeros(len(belief)), 0.0)
    else:
        arms = Arms.of(belief, "A Gittins index")
    bernoulli, ends = not isinstance(belief, Normal), _ends(outlook.pulls)
    priors, places = np.unique(np.column_stack(arms[:2]), axis=0, return_inverse=True)
    rows = int(min(horizon, _MOST_ROWS[bernoulli]))
    parts = tuple(
        _Part(bernoulli, alpha, beta, int(min(rows, end)), outlook._replace(pulls=end))
        for alpha, beta in priors.tolist()
        for end in ends
    )
    starts = np.cumsum([0, *(part.size for part in parts)])[:-1].reshape(len(priors), -1)[places.ravel()]
    return IndexTable(_filled(parts), starts, np.array(ends), rows, outlook.discount, bernoulli, arms)


@functools.lru_cache(4)
def _filled(parts: tuple[_Part, ...]) -> Bonuses:
    edges = np.cumsum([0, *(part.size for part in parts)])
    cost = Cost(4.0 * edges[-1], sum(part.seconds for part in parts))
    cost.check("Tabulating the Gittins indices", ADVICE)
    bonuses, stop = np.zeros(edges[-1], np.float32), np.zeros(1)

    def write(at: int) -> float:
        parts[at].write(bonuses[edges[at] : edges[at + 1]], stop)
        return parts[at].seconds

    with cost.bar("Tabulating indices", cost.seconds) as advance:
        advance(write(0))  # compiles here, where Ctrl-C is heard
        for seconds in in_background(write, reversed(range(1, len(parts))), core_count(), stop):
            advance(seconds)
    return bonuses
