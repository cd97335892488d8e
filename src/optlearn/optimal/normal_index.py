"""Gittins indices of a normal arm with unit noise, for a whole chain of beliefs in one backward pass.

A belief worth k results has variance 1/k, and one more moves its mean by s Z, with s^2 = 1/(k (k + 1)).
With a sure reward of 0 and R discounted pulls left, the value per pull is

    u_k(m) = max(0, m/R + (1 - 1/R) E u_k+1(m + s Z))

and the index's bonus is minus the m at which the second term is 0. Each u is held on an even grid that starts
at that kink, so the expectation is a smooth integral, for which a corrected trapezoid rule is very accurate.
"""

import math
from typing import NamedTuple

import numpy as np

from optlearn.numerics.arrays import Floats
from optlearn.numerics.compile import VECTORISE, compiled, kernel, struct
from optlearn.numerics.normal import LOG_SQRT_2PI, excess
from optlearn.numerics.roots import find_root
from optlearn.numerics.threads import in_background
from optlearn.optimal.retirement import Outlook

_REACH = 7.0  # standard deviations of a move that are integrated over
_END_ORDER = 8
_SHORT_CHAIN = 5_000  # a longer one runs on another thread, so that this one hears Ctrl-C
DIFFUSE = 1e-4  # below this strength, a bonus in units of s is linear in the strength


def _end_weights() -> Floats:
    """Gregory's weights for the first nodes: they cancel the Euler-Maclaurin terms of every low power."""
    bernoulli = [1.0]
    for n in range(1, _END_ORDER + 1):
        bernoulli.append(-sum(math.comb(n + 1, k) * b for k, b in enumerate(bernoulli)) / (n + 1))
    powers = np.vander(np.arange(float(_END_ORDER)), increasing=True).T
    return 1 + np.linalg.solve(powers, np.divide(bernoulli[1:], range(1, _END_ORDER + 1)))


_END_WEIGHTS = _end_weights()


@kernel
def move_sd(strength: float) -> float:
    return 1 / math.sqrt(strength * (strength + 1))


@kernel
def _bell(first: float, step: float, out: Floats) -> None:
    """step phi(first + i step), by a recurrence that needs three exponentials in all."""
    value = step * math.exp(-0.5 * first * first - LOG_SQRT_2PI)
    ratio, bend = math.exp(-step * (first + 0.5 * step)), math.exp(-step * step)
    for i in range(len(out)):
        out[i] = value
        value, ratio = value * ratio, ratio * bend


class _Grid(NamedTuple):
    """u(kink + i spacing) = values[i]. Beyond the last of them nobody would retire, and u(m) = m."""

    kink: float
    spacing: float
    values: Floats


@kernel
def _weighted(grid: _Grid, before: int, count: int) -> Floats:
    """`before` zeros, then the first `count` nodes' values times their quadrature weights."""
    out = np.zeros(before + max(count, _END_ORDER))
    nodes, known = out[before:], min(len(grid.values), len(out) - before)
    for i in range(known):
        nodes[i] = grid.values[i]
    for i in range(known, len(nodes)):
        nodes[i] = grid.kink + i * grid.spacing
    for i in range(_END_ORDER):
        nodes[i] *= _END_WEIGHTS[i]
    return out


@struct
class _Retiring(NamedTuple):
    """Positive while an arm of mean `level` is worse than retiring."""

    grid: _Grid
    nodes: Floats
    spread: float
    share: float  # 1/R
    bell: Floats

    def at(self, level: float) -> float:
        start = (self.grid.kink - level) / self.spread
        _bell(start, self.grid.spacing / self.spread, self.bell)
        expected = 0.0
        for i in range(len(self.bell)):
            expected += self.bell[i] * self.nodes[i]
        return -(self.share * level + (1 - self.share) * expected)


@struct
class _RetiringInformed(NamedTuple):
    """The same where one result tells all, in units of the belief's sd."""

    share: float

    def at(self, level: float) -> float:
        return -(self.share * level + (1 - self.share) * excess(level, 1.0))


@compiled()
def informed_bonus(worth: float) -> float:
    """The bonus, in the belief's sds, of an arm whose first result reveals its value."""
    return -find_root(_RetiringInformed(1 / worth), -1.0, 0.5, 1e-12)


@kernel
def _spacing(spread: float, tolerance: float) -> float:
    """A power of two, so that each grid's nodes are a whole number of the later grid's apart."""
    return 2.0 ** math.floor(math.log2(spread * min(1.6 * tolerance**0.125, 0.5)))


@kernel
def _kink(later: _Grid, spread: float, share: float, drop: float) -> float:
    count = int(_REACH * spread / later.spacing) + _END_ORDER
    equation = _Retiring(later, _weighted(later, 0, count), spread, share, np.empty(count))
    return find_root(equation, later.kink - drop, 0.02 * spread, 1e-8 * spread)


@kernel
def _earlier(later: _Grid, kink: float, spread: float, share: float, tolerance: float) -> _Grid:
    stride = max(int(_spacing(spread, tolerance) / later.spacing), 1)
    half = int(_REACH * spread / later.spacing) + 1
    shift = int((later.kink - kink) / later.spacing)
    bell = np.empty(2 * half + 1)
    _bell((later.kink - kink - (shift + half) * later.spacing) / spread, later.spacing / spread, bell)
    size = (len(later.values) + shift + half) // stride + 1
    nodes, values = _weighted(later, shift + half, size * stride + half), np.zeros(size * stride)
    for tap in range(len(bell)):
        weight, shifted = (1 - share) * bell[tap], nodes[tap:]
        for i in range(len(values)):
            values[i] += weight * shifted[i]
    spacing = stride * later.spacing
    for i in range(size):
        values[i] = values[i * stride] + share * (kink + i * spacing)
    while size > 1 and values[size - 1] - (kink + (size - 1) * spacing) < 0.01 * tolerance * share:
        size -= 1
    return _Grid(kink, spacing, values[:size])


@compiled(**VECTORISE)
def _walk_back(strength: float, outlook: Outlook, depth: int, bonuses: Floats, stop: Floats) -> None:
    grid, drop = _Grid(0.0, _spacing(move_sd(strength + depth), outlook.tolerance), np.zeros(1)), 0.0
    for n in range(depth - 1, -1, -1):
        spread, share = move_sd(strength + n), 1 / outlook.worth_after(n)
        kink = min(_kink(grid, spread, share, drop), grid.kink)
        bonuses[n], drop = -kink, grid.kink - kink
        if n == 0 or stop[0]:
            return
        grid = _earlier(grid, kink, spread, share, outlook.tolerance)


def chain_depth(strength: float, count: int, outlook: Outlook) -> int:
    """How many steps `chain` takes."""
    last = outlook._replace(pulls=outlook.pulls - count + 1)
    return int(min(count + last.reach(strength + count - 1, 1.0), outlook.pulls - 1))


def chain_seconds(depth: int) -> float:
    """Roughly how long `chain` takes."""
    return 50e-6 + depth * (1e-6 + 0.1e-6 * math.sqrt(depth))


def chain(strength: float, count: int, outlook: Outlook, stop: Floats | None = None) -> Floats:
    """The bonuses after 0, 1, ..., `count` - 1 more results, each using up one of the outlook's pulls."""
    depth = chain_depth(strength, count, outlook)
    bonuses = np.zeros(max(depth, count))
    flag = np.zeros(1) if stop is None else stop
    if stop is None and depth > _SHORT_CHAIN:
        list(in_background(lambda _: _walk_back(strength, outlook, depth, bonuses, flag), [0], 1, flag))
    else:
        _walk_back(strength, outlook, depth, bonuses, flag)
    return bonuses[:count]
