"""The prior covariance of two settings x and y.

    k(x, y) = level + sum_j main_j k_j + joint prod_j (1 - share_j + share_j k_j) + own [x = y]

k_j is [x_j = y_j] for a category, and the Matern 5/2 function (1 + r + r^2/3) e^-r of r = rate_j |x_j - y_j|
for a number. The sum holds main effects; the product, multiplied out, holds interactions of every order.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from optlearn.numerics.arrays import Floats, Ints
from optlearn.numerics.compile import NO_ALLOCATION, VECTORISE, compiled

# A hyperparameter vector holds these variances, then d values each of main, share and rate.
NOISE, OWN, JOINT, LEVEL, SCALARS = range(5)
MAIN, SHARE, RATE = range(3)
# These keep exp(rate * position) within range. Categories have rate 0.
MAX_RATE, MAX_POSITION = 100.0, 3.0


class Points(NamedTuple):
    """Settings, one per column of `coordinates`. Equal settings have equal `labels`."""

    coordinates: Floats
    labels: Floats

    @classmethod
    def at(cls, coordinates: Floats) -> Self:
        labels = np.zeros(coordinates.shape[1])
        for weight, row in zip(np.random.default_rng(0).random(len(coordinates)), coordinates, strict=True):
            labels += weight * row
        return cls(np.ascontiguousarray(coordinates), labels)

    def take(self, columns: Ints | slice) -> "Points":
        return Points(*(np.ascontiguousarray(part[..., columns]) for part in self))


def per_factor(hyper: Floats, which: int) -> Floats:
    """The `MAIN`, `SHARE` or `RATE` of each factor, for one vector or a stack of them."""
    factors = (hyper.shape[-1] - SCALARS) // 3
    return hyper[..., SCALARS + which * factors : SCALARS + (which + 1) * factors]


def prior_variance(hyper: Floats) -> float:
    """k(x, x)."""
    return float(hyper[OWN] + hyper[JOINT] + hyper[LEVEL] + per_factor(hyper, MAIN).sum())


def scratch_for(points: Points) -> Floats:
    """The work space that `fill_covariance` needs when these are its columns."""
    return np.empty((2 * len(points.coordinates) + 1, len(points.labels)))


def covariance(hyper: Floats, rows: Points, columns: Points) -> Floats:
    """k(rows, columns)."""
    out = np.empty((len(rows.labels), len(columns.labels)))
    fill_covariance(hyper, rows, columns, False, scratch_for(columns), out)
    return out


@compiled(**NO_ALLOCATION, **VECTORISE)
def fill_covariance(
    hyper: Floats, rows: Points, columns: Points, upper: bool, scratch: Floats, out: Floats
) -> None:
    """Write k(rows, columns), or little more than its `upper` triangle, into the top left of `out`.

    e^-|a - b| is the smaller of e^a e^-b and e^-a e^b, so the inner loops need no exponential.
    """
    factors, count = columns.coordinates.shape
    for f in range(factors):
        rate = hyper[SCALARS + RATE * factors + f]
        for j in range(count if rate > 0.0 else 0):
            scratch[2 * f, j] = math.exp(rate * columns.coordinates[f, j])
            scratch[2 * f + 1, j] = 1 / scratch[2 * f, j]
    for i in range(len(rows.labels)):
        start = i & ~7 if upper else 0
        total, product = out[i, start:count], scratch[-1, start:]
        labels, label = columns.labels[start:], rows.labels[i]
        level, own, joint = hyper[LEVEL], hyper[OWN], hyper[JOINT]
        for j in range(len(total)):
            total[j] = level + (own if labels[j] == label else 0.0)
            product[j] = joint
        for f in range(factors):
            main, share = hyper[SCALARS + MAIN * factors + f], hyper[SCALARS + SHARE * factors + f]
            rate, here, there = (
                hyper[SCALARS + RATE * factors + f],
                rows.coordinates[f, i],
                columns.coordinates[f, start:],
            )
            if rate == 0.0:
                for j in range(len(total)):
                    total[j] += main if there[j] == here else 0.0
                    product[j] *= 1.0 if there[j] == here else 1 - share
                continue
            rises, falls = scratch[2 * f, start:], scratch[2 * f + 1, start:]
            rise = scratch[2 * f, i] if upper else math.exp(rate * here)
            fall = 1 / rise
            for j in range(len(total)):
                r = rate * abs(there[j] - here)
                alike = (1 + r * (1 + r / 3)) * (rise * falls[j] if there[j] > here else fall * rises[j])
                total[j] += main * alike
                product[j] *= 1 - share + share * alike
        for j in range(len(total)):
            total[j] += product[j]


def draw_prior(hyper: Floats, points: Points, rng: np.random.Generator, terms: int = 128) -> Floats:
    """Values at `points` with covariance k, as a sum of random features: time and memory stay linear.

    A feature of factor j has covariance k_j: a random sign per category, or sqrt(2) cos(w x + phase) with
    w drawn from Matern's spectrum, a Student t.
    """
    distinct, which = np.unique(points.labels, return_inverse=True)
    values = (
        math.sqrt(hyper[LEVEL]) * rng.normal() + math.sqrt(hyper[OWN]) * rng.normal(size=len(distinct))[which]
    )
    factors = [np.unique(row, return_inverse=True) for row in points.coordinates]
    at_once = max(1, min(terms, 2**20 // len(which)))
    for _ in range(rounds := terms // at_once):
        weight = 1 / math.sqrt(rounds * at_once)
        product = weight * math.sqrt(hyper[JOINT]) * rng.normal(size=at_once)
        for (levels, codes), main, share, rate in zip(factors, *hyper[SCALARS:].reshape(3, -1), strict=True):
            if rate == 0.0:
                features = rng.choice([-1.0, 1.0], (len(levels), at_once))
            else:
                frequencies = rng.standard_t(5, at_once) * rate / math.sqrt(5)
                features = math.sqrt(2) * np.cos(
                    np.outer(levels, frequencies) + 2 * math.pi * rng.random(at_once)
                )
            values += (features @ (weight * math.sqrt(main) * rng.normal(size=at_once)))[codes]
            blend = math.sqrt(1 - share) * rng.choice([-1.0, 1.0], at_once) + math.sqrt(share) * features
            product = product * blend[codes]
        values += product.sum(axis=-1)
    return values
