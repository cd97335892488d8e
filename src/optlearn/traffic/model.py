"""What the counts say about the variants.

    E[outcome of variant k on day d] = visitors_dk arrived_dk exp(baseline_d + effect_k)
    effect_k ~ N(0, spread^2),    ln spread ~ N(ln 0.1, 1.2^2)

Each baseline is free. Given a day's total, its division among the variants does not depend on the baseline, so
only visitors of the same day are ever compared. That likelihood is taken as normal about the posterior mean.
Along its principal axes every spread's posterior is then diagonal, and the spread is summed out on a grid.
"""

import dataclasses
import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optlearn.numerics.arrays import Floats
from optlearn.traffic import noise
from optlearn.traffic.counts import Counts
from optlearn.traffic.delay import Maturity

SPREADS = np.geomspace(0.002, 2.0, 24)
SPREAD_PRIOR = np.exp(-0.5 * (np.log(SPREADS / 0.1) / 1.2) ** 2)
SPREAD_PRIOR /= SPREAD_PRIOR.sum()

_DRAWS = 20_000
_MOST_STEPS = 100
_ENOUGH_ARRIVED = 0.2  # a day with less says too little of its baseline to count in full


@functools.lru_cache(maxsize=4)
def _standard_draws(columns: int) -> Floats:
    """Always the same normal draws, in opposite pairs, so that the same counts give the same advice."""
    half = np.random.default_rng(0).standard_normal((_DRAWS // 2, columns))
    return np.stack([half, -half], axis=1).reshape(_DRAWS, columns)


def information(expected: Floats) -> Floats:
    """What days with these expected counts tell of the effects: sum_d diag(e_d) - e_d e_d'/sum(e_d)."""
    totals = np.maximum(expected.sum(axis=1, keepdims=True), 1e-300)
    shared = expected.T @ (expected / totals)
    np.fill_diagonal(shared, 0.0)  # the diagonal is the sum of the rest, and so needs no subtraction
    precision: Floats = np.diag(shared.sum(axis=1)) - shared
    return precision


@dataclass(frozen=True)
class Effects:
    """A mixture of normals, one for each spread, with a row each of `centres` and `variances` along `axes`.

    `log_evidence` is ln P(counts)/P(counts if the variants were identical).
    """

    weights: Floats
    centres: Floats
    variances: Floats
    axes: Floats
    log_evidence: float

    @classmethod
    def given(cls, precision: Floats, pull: Floats, spreads: Floats) -> "Effects":
        """The posterior under the log-likelihood pull'x - x' precision x/2."""
        strengths, axes = np.linalg.eigh(precision)
        informed = strengths > 1e-13 * strengths[-1]
        along, prior = pull @ axes * informed, spreads[:, None] ** 2
        variances = 1 / (strengths * informed + 1 / prior)
        logs = 0.5 * (along**2 * variances + np.log(variances / prior)).sum(axis=1)
        weights = SPREAD_PRIOR * np.exp(logs - logs.max())
        log_evidence = float(logs.max() + np.log(weights.sum()))
        return cls(weights / weights.sum(), along * variances, variances, axes, log_evidence)

    @functools.cached_property
    def mean(self) -> Floats:
        return self.axes @ (self.weights @ self.centres)

    @functools.cached_property
    def covariance(self) -> Floats:
        offsets = self.centres - self.weights @ self.centres
        along = np.diag(self.weights @ self.variances) + (offsets.T * self.weights) @ offsets
        covariance: Floats = self.axes @ along @ self.axes.T
        return covariance

    @functools.cached_property
    def draws(self) -> Floats:
        """Possible effects, a row each."""
        spread = np.searchsorted(np.cumsum(self.weights)[:-1], (np.arange(_DRAWS) + 0.5) / _DRAWS)
        normals = _standard_draws(len(self.axes) + 1)[:, 1:] @ self.axes
        draws: Floats = (self.centres[spread] + np.sqrt(self.variances)[spread] * normals) @ self.axes.T
        return draws


class Fit(NamedTuple):
    """The effects, and what turns them into outcomes per visitor over the days so far.

    `anchor` is each variant's weight in the outcomes seen, whose weighted rate is known to `level_variance`
    on the log scale whatever the effects are.
    """

    effects: Effects
    rates: Floats
    dispersion: Floats
    anchor: Floats
    level_variance: float
    extra_dispersion: float
    ceiling: float

    def rate_draws(self) -> Floats:
        """Possible outcomes per visitor, a row each."""
        moves = self.effects.draws - self.effects.mean
        level = (
            np.sqrt(self.level_variance) * _standard_draws(len(self.rates) + 1)[:, 0] - moves @ self.anchor
        )
        rates: Floats = np.minimum(self.rates * np.exp(moves + level[:, None]), self.ceiling)
        return rates

    def information_from(self, visitors: Floats) -> Floats:
        """What a day with these visitors for each variant would tell of the effects."""
        return information((visitors * self.rates / self.dispersion)[None])


def fit(counts: Counts, maturity: Maturity, outcome: str) -> Fit:
    """The posterior. Its cost depends on the numbers of days and variants, and not of visitors."""
    if outcome == "revenue":
        totals, dispersion, spreads = counts.revenue, noise.revenue_dispersion(counts), SPREADS
    else:
        # A rate near 1 has little room to rise, so the prior is for the log-odds. This is half of what ln p
        # loses when they fall by two spreads.
        spreads = np.log1p(noise.pooled_failure_rate(counts) * np.expm1(2 * SPREADS)) / 2
        totals, dispersion = counts.conversions, noise.conversion_dispersion(counts)
    exposure = counts.visitors * maturity.arrived
    effects, expected = _effects(totals / dispersion, exposure / dispersion, spreads, maturity.doubt)
    extra = noise.extra_dispersion(totals / dispersion, expected)
    if extra > 1:
        dispersion = dispersion * extra
        effects, expected = _effects(totals / dispersion, exposure / dispersion, spreads, maturity.doubt)

    relative = np.exp(effects.mean)
    baselines = (totals / dispersion).sum(axis=1) / (exposure / dispersion @ relative)
    weights = np.minimum(counts.visitors, exposure / _ENOUGH_ARRIVED).sum(axis=1)
    level = baselines @ weights / weights.sum() if totals.any() else 0.5 / (counts.visitors.sum() + 1)
    seen = expected.sum(axis=0) + 0.5 * (counts.visitors.sum(axis=0) + 1e-9) / (counts.visitors.sum() + 1)
    ceiling = np.inf if outcome == "revenue" else 1.0
    rates = np.minimum(level * relative, ceiling)
    return Fit(effects, rates, dispersion, seen / seen.sum(), 1 / max(seen.sum(), 0.5), extra, ceiling)


def _effects(observed: Floats, exposure: Floats, spreads: Floats, doubt: Floats) -> tuple[Effects, Floats]:
    """Newton's method for counts in units whose variance equals their mean. Also gives the expected counts."""
    daily, centre = observed.sum(axis=1, keepdims=True), np.zeros(observed.shape[1])
    damping, last_step = 1.0, np.zeros_like(centre)
    for _ in range(_MOST_STEPS):
        weighted = exposure * np.exp(centre - centre.max())
        expected = daily * weighted / weighted.sum(axis=1, keepdims=True)
        precision = information(expected)
        pull = (observed - expected).sum(axis=0) + precision @ centre
        if doubt.any():
            blur = np.eye(len(centre)) + precision * doubt
            undone = np.linalg.inv(blur).astype(np.float64)
            precision, pull = undone @ precision, undone @ pull
        effects = Effects.given(precision, pull, spreads)
        step = effects.mean - centre
        if step @ precision @ step < 1e-6:
            break
        damping = damping / 2 if step @ last_step < -0.5 * last_step @ last_step else min(1.2 * damping, 1.0)
        centre, last_step = centre + damping * step / max(np.abs(step).max(), 1.0), step
    if not doubt.any():
        # The normal likelihood is poor as far away as "identical", so the exact ratio replaces its own.
        if_identical = daily * exposure / exposure.sum(axis=1, keepdims=True)
        seen = observed > 0
        exact = observed[seen] @ np.log(expected[seen] / if_identical[seen])
        error = pull @ centre - 0.5 * centre @ precision @ centre - exact
        effects = dataclasses.replace(effects, log_evidence=float(effects.log_evidence - error))
    return effects, expected
