"""Whether more days of testing would repay what they cost."""

from typing import NamedTuple

import numpy as np

from optlearn.numerics.arrays import Bools, Floats
from optlearn.traffic.model import Fit, standard_draws

_LENGTHS_TRIED = 12


class Extension(NamedTuple):
    """`days` more of the test are expected to improve the choice by `gain`, and to cost `cost`."""

    days: int
    gain: float
    cost: float


def knowledge_gain(fit: Fit, visitors: Floats, active: Bools) -> float:
    """E[max_k effect_k after these visitors] - max_k effect_k: the knowledge gradient of a whole split.

    The means move with covariance C - (C^-1 + J)^-1 = C (I + J C)^-1 J C, J being the visitors' information.
    """
    covariance = fit.effects.covariance
    learned = fit.information_from(visitors) @ covariance
    moves = (covariance @ np.linalg.solve(np.eye(len(learned)) + learned, learned))[np.ix_(active, active)]
    variances, axes = np.linalg.eigh((moves + moves.T) / 2)
    root = axes * np.sqrt(np.maximum(variances, 0.0)) @ axes.T
    mean = fit.effects.mean[active]
    later = mean + standard_draws(len(learned) + 1)[:, : len(mean)] @ root
    return float((later.max(axis=1) - later[:, mean.argmax()]).mean())


def best_extension(
    fit: Fit,
    daily_visitors: Floats,
    active: Bools,
    *,
    leader: int,
    daily_loss: float,
    worth: float,
    cost_per_day: float,
    lifetime: int,
    most_days: int,
) -> Extension:
    """The number of days m with the greatest  (lifetime - m) daily gain(m) - m daily cost.

    One day is often worth nothing where ten are worth much, so lengths up to `most_days` are all tried.
    The gain cannot pass `daily_loss`, which is what certainty would save. `worth` prices one outcome.
    """
    if most_days < 1:
        return Extension(0, 0.0, 0.0)
    daily_earnings = worth * daily_visitors.sum() * fit.rates[leader]
    daily_cost = float(max(daily_earnings - worth * daily_visitors @ fit.rates, 0.0) + cost_per_day)
    extensions = []
    for days in np.unique(np.geomspace(1, most_days, _LENGTHS_TRIED).round().astype(int)).tolist():
        daily_gain = min(daily_earnings * knowledge_gain(fit, days * daily_visitors, active), daily_loss)
        extensions.append(Extension(days, float((lifetime - days) * daily_gain), days * daily_cost))
    return max(extensions, key=lambda extension: extension.gain - extension.cost)
