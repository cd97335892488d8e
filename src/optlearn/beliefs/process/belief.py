"""The process as a belief, in the outcome's own units."""

import copy
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from optlearn.beliefs.base import Belief
from optlearn.beliefs.correlated import CorrelatedNormal
from optlearn.beliefs.normal import NormalState, gaussian_preview
from optlearn.beliefs.previews import Lines
from optlearn.beliefs.process.evidence import Evidence, Reading, Units
from optlearn.beliefs.process.hyperparameters import NOISE_FLOOR, hyperprior, sample_hyperparameters
from optlearn.beliefs.process.kernel import MAX_POSITION, Points
from optlearn.beliefs.process.posterior import Posterior
from optlearn.numerics.arrays import Floats, Ints, number, read_only, whole
from optlearn.spaces import Candidates

SHORTLIST = 256
_ALWAYS_REFIT_UP_TO = 128


def refit_position(results: int) -> int:
    """How many of the first results set the hyperparameters: all of a few, and all but 3% of many."""
    if results <= _ALWAYS_REFIT_UP_TO:
        return results
    step = min(128, 1 << ((results // 32).bit_length() - 1))
    return results - results % step


class GaussianProcess(Belief):
    """A belief about a table of candidates that learns its own scales and noise, from zero results upwards.

    `candidates` is a DataFrame of factors, or a dict of their levels; equal rows are one alternative.
    `noise` is the standard deviation of a result, if it is known.
    """

    gaussian = True

    def __init__(
        self,
        candidates: Candidates | pd.DataFrame | Mapping[str, Iterable[Any]],
        noise: float | None = None,
        seed: int = 0,
    ) -> None:
        self.candidates = candidates if isinstance(candidates, Candidates) else Candidates(candidates)
        self._known_noise = None if noise is None else number("noise", noise, 0)
        self._seed = whole("seed", seed, 0)
        # In order of name, so that the order of a sheet's columns changes nothing.
        columns = sorted(
            zip(self.candidates.factors, self.candidates.codes, strict=True),
            key=lambda c: str(c[0].name).casefold(),
        )
        columns = [(factor, codes) for factor, codes in columns if factor.coordinates.any()]
        self.factors = [factor for factor, _ in columns]
        coordinates = [factor.coordinates[codes] for factor, codes in columns]
        self.points = Points.at(np.reshape(coordinates, (len(columns), len(self.candidates))))
        self.readings: tuple[Reading, ...] = ()
        self._fitted = 0
        self._reached: tuple[int, Units, Posterior] | None = None

    def reading(self, settings: Mapping[str, Any], value: float, stderr: float | None = None) -> Reading:
        """A result at any settings, whether or not they are a candidate's."""
        if (candidate := self.candidates.locate(settings)) >= 0:
            return Reading(candidate, value, stderr)
        coordinates = tuple(
            float(
                np.clip(factor.position(np.array(float(settings[factor.name]))), -MAX_POSITION, MAX_POSITION)
            )
            if factor.kind == "numeric"
            else float(factor.code(settings[factor.name]))
            for factor in self.factors
        )
        return Reading(-1, value, stderr, coordinates)

    def update(self, x: int, observation: float) -> Self:
        return self.given([Reading(self._alternative(x), number("observation", observation))])

    def suppose(self, x: int, observation: float) -> Self:
        """Holds the hyperparameters, so the estimates move exactly as `preview` says."""
        self.fit()
        return self.given([Reading(x, observation)], self._fitted)

    def given(self, readings: Sequence[Reading], fitted: int | None = None) -> Self:
        """The belief after more results. The hyperparameters are learned from the first `fitted` of all."""
        after = copy.copy(self)
        for cached in ("mean", "sd"):
            vars(after).pop(cached, None)
        after.readings = (*self.readings, *readings)
        if fitted is None:
            off_list = [
                len(self.readings) + i + 1 for i, reading in enumerate(readings) if reading.candidate < 0
            ]
            fitted = max(self._fitted, refit_position(len(after.readings)), *off_list)
        if fitted != self._fitted:
            after._fitted, after._reached = fitted, None
        return after

    def fit(self) -> tuple[Units, Posterior]:
        """The standardised posterior, computed when first needed and then advanced a result at a time."""
        count, units, posterior = self._reached or self._refit()
        for reading in self.readings[count:]:
            noise = (
                posterior.noise_variance
                if reading.stderr is None
                else units.standard_variance(reading.stderr)
            )
            value = float(units.standardise(np.array(reading.value)))
            posterior = posterior.observing(reading.candidate, value, max(noise, NOISE_FLOOR))
        self._reached = len(self.readings), units, posterior
        return units, posterior

    def _refit(self) -> tuple[int, Units, Posterior]:
        readings = self.readings[: self._fitted]
        units = Units.of(np.array([reading.value for reading in readings]), self._known_noise)
        evidence = Evidence.pooled(readings, self.points, units)
        noise_variance = None if self._known_noise is None else units.standard_variance(self._known_noise)
        prior = hyperprior(
            np.array([factor.kind == "numeric" for factor in self.factors], bool), noise_variance
        )
        # Results that are all alike say nothing of scale: fitting them would only shrink every variance.
        rng = np.random.default_rng([self._seed, len(readings)])
        hypers = sample_hyperparameters(prior, evidence if units.varied else None, rng)
        return len(readings), units, Posterior(self.points, evidence, hypers)

    def __len__(self) -> int:
        return len(self.candidates)

    @functools.cached_property
    def mean(self) -> Floats:
        units, posterior = self.fit()
        return read_only(units.centre + units.scale * posterior.mean)

    @functools.cached_property
    def sd(self) -> Floats:
        return read_only(self.sd_of(np.arange(len(self))))

    def sd_of(self, which: Ints) -> Floats:
        units, posterior = self.fit()
        return units.scale * np.sqrt(posterior.variance(which))

    def noise_sd(self, x: int = 0) -> float:
        units, posterior = self.fit()
        return units.scale * math.sqrt(posterior.noise_variance)

    def sample(self, rng: np.random.Generator) -> Floats:
        units, posterior = self.fit()
        return units.centre + units.scale * posterior.sample(rng)

    def measure(self, x: int, truth: float, rng: np.random.Generator) -> float:
        return truth + self.noise_sd(x) * rng.standard_normal()

    tail = NormalState.tail  # type: ignore[assignment]
    excess = NormalState.excess  # type: ignore[assignment]
    divergence = NormalState.divergence

    def preview(self, x: int, repeats: float = 1) -> Lines:
        units, posterior = self.fit()
        column = units.scale**2 * posterior.column(self._alternative(x))
        return gaussian_preview(self.mean, column, x, self.noise_sd() ** 2 / repeats)

    def among(self, which: Ints) -> CorrelatedNormal:
        """The joint belief about these candidates."""
        units, posterior = self.fit()
        noise_variance = np.full(len(which), self.noise_sd() ** 2)
        return CorrelatedNormal.unchecked(
            self.mean[which], units.scale**2 * posterior.covariance(which), noise_variance
        )

    def log_knowledge_gradient(self, repeats: float = 1) -> Floats:
        if len(self) <= 2048:  # one matrix product beats a column at a time, while the matrix is small
            return self.among(np.arange(len(self))).log_knowledge_gradient(repeats)
        return super().log_knowledge_gradient(repeats)

    def shortlist(
        self, keep: Sequence[int] = (), room: int = 0, promise: Floats | None = None
    ) -> tuple[Ints, CorrelatedNormal]:
        """The candidates whose values most exceed the best estimate on average, and the leaders themselves."""
        size = SHORTLIST + 2 * room
        if len(self) <= size:
            return np.arange(len(self)), self.among(np.arange(len(self)))
        _, posterior = self.fit()
        # Shuffled, so that ties, as among untried levels, do not favour the top of the sheet.
        pool = np.random.default_rng([self._seed, len(self.readings)]).permutation(len(self))
        promise = np.round(posterior.mean if promise is None else promise, 9)
        leaders = pool[np.argsort(-promise[pool], kind="stable")]
        if len(pool) > posterior.affordable:
            pool = pd.unique(
                np.concatenate([pool[: posterior.affordable // 2], leaders[: posterior.affordable // 2]])
            )
        sd = np.sqrt(posterior.variance(pool)) + 1e-12
        z = (promise[pool] - promise.max()) / sd
        excess = sd * (z * ndtr(z) + np.exp(-0.5 * z**2) / math.sqrt(2 * math.pi))
        hopeful = pool[np.argsort(-np.round(excess, 9), kind="stable")[:size]]
        which = np.unique(np.concatenate([hopeful, leaders[: size // 16], np.array(keep, dtype=np.int64)]))
        return which, self.among(which)
