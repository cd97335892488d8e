"""Results, standardised and pooled by condition, so that replicates cost nothing."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from optlearn.beliefs.process.kernel import Points
from optlearn.numerics.arrays import Floats, Ints

# Standardised results are rounded, so that a change of units leaves the very same numbers to fit.
_STANDARD_DIGITS = 7


class Reading(NamedTuple):
    """One result of `candidate`; or, where that is -1, of settings off the list, at these `coordinates`."""

    candidate: int
    value: float
    stderr: float | None = None
    coordinates: tuple[float, ...] = ()


class Units(NamedTuple):
    """outcome = centre + scale * standardised outcome. Without `varied`, the results gave no scale."""

    centre: float
    scale: float
    varied: bool

    @classmethod
    def of(cls, values: Floats, noise: float | None) -> Self:
        centre = float(values.mean()) if len(values) else 0.0
        if len(values) and np.ptp(values) > 1e-12 * abs(centre):
            return cls(centre, max(float(values.std(ddof=1)), noise or 0.0), True)
        return cls(centre, 4 * noise if noise else abs(centre) or 1.0, False)

    def standardise(self, values: Floats) -> Floats:
        return np.round((values - self.centre) / self.scale, _STANDARD_DIGITS)

    def standard_variance(self, sd: float) -> float:
        return round(sd / self.scale, _STANDARD_DIGITS) ** 2


class Evidence(NamedTuple):
    """The average result at each point, whose variance is `noise_share` * noise + `known_variance`."""

    points: Points
    values: Floats
    noise_share: Floats
    known_variance: Floats
    scatter: float  # the sum of squares of replicates around their averages
    replicates: float  # its degrees of freedom

    @classmethod
    def pooled(cls, readings: Sequence[Reading], candidates: Points, units: Units) -> Self:
        """Results with a standard error are pooled by precision, apart from those without."""
        coordinates = candidates.coordinates[:, [reading.candidate for reading in readings]]
        for column, reading in enumerate(readings):
            if reading.candidate < 0:
                coordinates[:, column] = reading.coordinates
        points = Points.at(coordinates)
        values = units.standardise(np.array([reading.value for reading in readings]))
        stated = np.array(
            [math.nan if r.stderr is None else units.standard_variance(r.stderr) for r in readings]
        )
        unstated = np.isnan(stated)
        _, first, group = np.unique(points.labels + 1j * unstated, return_index=True, return_inverse=True)
        weights = np.where(unstated, 1.0, 1 / np.maximum(stated, 1e-12))
        variances = 1 / np.bincount(group, weights)
        averages = np.bincount(group, weights * values) * variances
        scatter = float(np.sum((values - averages[group])[unstated] ** 2))
        replicates = float(unstated.sum() - unstated[first].sum())
        shares = variances * unstated[first]
        return cls(
            points.take(first), averages.astype(float), shares, variances - shares, scatter, replicates
        )

    def take(self, rows: Ints) -> "Evidence":
        parts = (part[rows] for part in (self.values, self.noise_share, self.known_variance))
        return Evidence(self.points.take(rows), *parts, self.scatter, self.replicates)  # type: ignore[call-arg, arg-type]
