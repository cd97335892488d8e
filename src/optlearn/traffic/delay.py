"""The share of a day's conversions that have arrived so far.

    F(age) = q + (1 - q) (1 - exp(-(age/scale)^shape))

Of the conversions counted at one age, those already counted at an earlier age are binomial with chance
F(earlier)/F(later), whatever the rate. So restatements give the curve, and the rates do not enter.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from optlearn.numerics.arrays import Floats, Ints
from optlearn.traffic.constraints import per_variant
from optlearn.traffic.counts import Counts, Growth

# The prior of logit q, ln scale and ln shape. It decides how a curve goes on past the oldest count.
_USUAL, _PRIOR_SD = np.array([0.0, 0.7, 0.0]), np.array([2.5, 1.0, 0.3])
_BOUND = np.array([12.0, 5.0, 3.0])
_LEAST_DAYS = 2  # one day that grows may only have been corrected
_LEVEL = 0.001  # for believing that variants differ in their delays


class Maturity(NamedTuple):
    """`arrived` is F for each day and variant. `doubt` is the variance of ln F that bears on comparisons."""

    arrived: Floats
    doubt: Floats
    source: str  # none, given, learned or learned by variant


def maturity(
    counts: Counts, growth: Growth, delay: float | Mapping[str, float] | None, variants: Sequence[str]
) -> Maturity:
    """From the mean `delay` in days, taken as geometric, or else from how restated counts grew."""
    no_doubt = np.zeros(len(variants))
    if delay is not None:
        mean = per_variant(delay, variants)
        return Maturity(1 - (mean / (1 + mean)) ** (counts.ages + 1), no_doubt, "given")
    if growth.days < _LEAST_DAYS:
        return Maturity(np.ones_like(counts.ages), no_doubt, "none")
    shared, _ = _fit(growth.ages, growth.before.sum(axis=1), growth.later.sum(axis=1), _USUAL)
    if not _differs_by_variant(growth):
        return Maturity(_curve(shared, counts.ages), no_doubt, "learned")
    arrived, doubt = np.ones_like(counts.ages), no_doubt
    for k in np.flatnonzero(counts.visitors.any(axis=0)):
        own, root = _fit(growth.ages, growth.before[:, k], growth.later[:, k], shared)
        ages, visitors = counts.ages[:, k], counts.visitors[:, k]
        arrived[:, k] = _curve(own, ages)
        ends = np.log([[visitors @ _curve(own + sign * axis, ages) for sign in (1, -1)] for axis in root.T])
        doubt[k] = (np.diff(ends) ** 2).sum() / 4
    return Maturity(arrived, doubt, "learned by variant")


def _curve(parameters: Floats, ages: Floats | Ints) -> Floats:
    at_once, (scale, shape) = special.expit(parameters[0]), np.exp(parameters[1:])
    arrived: Floats = at_once - (1 - at_once) * np.expm1(-((ages / scale) ** shape))
    return arrived


def _fit(ages: Ints, before: Floats, later: Floats, usual: Floats) -> tuple[Floats, Floats]:
    """The likeliest parameters, and a square root of their covariance."""
    from scipy.optimize import least_squares

    def deviance_residuals(parameters: Floats) -> Floats:
        young, old = _curve(parameters, ages).T
        expected = later * np.minimum(young / old, 1 - 1e-9)
        deviance = special.kl_div(before, expected) + special.kl_div(later - before, later - expected)
        signed = np.sign(before - expected) * np.sqrt(2 * np.maximum(deviance, 0))
        return np.concatenate([signed, (parameters - usual) / _PRIOR_SD])

    fitted = least_squares(deviance_residuals, usual, bounds=(-_BOUND, _BOUND), xtol=1e-6)
    _, strengths, axes = np.linalg.svd(np.asarray(fitted.jac, dtype=float), full_matrices=False)
    return fitted.x, axes.T / strengths


def _differs_by_variant(growth: Growth) -> bool:
    """Mantel and Haenszel's test of each variant against the rest, within pairs of ages. It needs no curve."""
    late = growth.later - growth.before
    totals = growth.later.sum(axis=1, keepdims=True)
    chance, share = late.sum(axis=1, keepdims=True) / totals, growth.later / totals
    surplus = (late - growth.later * chance).sum(axis=0)
    variance = (growth.later * chance * (1 - chance) * (1 - share)).sum(axis=0)
    z = np.abs(surplus) / np.sqrt(variance + 1)  # the 1 keeps a few conversions from deciding it
    return bool(2 * len(z) * special.ndtr(-z.max()) < _LEVEL)
