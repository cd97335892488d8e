"""From a study's results to its belief."""

from collections.abc import Sequence, Set
from typing import Literal, get_args

import numpy as np

from optlearn.beliefs import Belief, BetaBernoulli, GammaExponential, GammaPoisson
from optlearn.beliefs.compiled import CompiledBelief
from optlearn.beliefs.process import GaussianProcess, Knowledge, Reading
from optlearn.beliefs.process.belief import refit_position
from optlearn.errors import InputError, did_you_mean
from optlearn.spaces import Candidates
from optlearn.study.records import Result

Family = Literal["binary", "count", "duration"]


class Model:
    """A belief as a function of the results, negated if `sign` is -1."""

    _asked = -1

    def check(self, result: Result) -> None:
        """Refuse a result that the belief cannot take, before it enters the log."""

    def refit_at(self, position: int) -> None:
        """Note that results up to this position arrived together."""

    def asked_at(self, position: int) -> None:
        """Note that suggestions are being made after this many results."""
        self._asked = position

    def _follows_a_suggestion(self, results: Sequence[Result], excluded: Set[int]) -> bool:
        """Whether the last result is the first since a suggestion, and counts."""
        return len(results) == self._asked + 1 and self._asked not in excluded

    def belief(self, results: Sequence[Result], excluded: Set[int]) -> Belief:
        raise NotImplementedError


def model_for(
    belief: Belief | Family | None,
    candidates: Candidates,
    sign: float,
    noise: float | None,
    knowledge: Knowledge | None,
    seed: int,
) -> Model:
    if belief is None:
        return TableModel(GaussianProcess(candidates, noise, seed, knowledge, sign), sign)
    if noise is not None or knowledge is not None:
        raise InputError(
            "noise and knowledge describe the default belief; leave them out when giving another."
        )
    if isinstance(belief, Belief):
        if len(belief) != len(candidates):
            raise InputError(
                f"The belief has {len(belief):,} alternatives, but there are {len(candidates):,} distinct candidates."
            )
        return PriorModel(belief, sign)
    if belief not in get_args(Family):
        raise InputError(
            f"belief must be a belief or a kind of result, not {belief!r}. {did_you_mean(belief, get_args(Family))}"
        )
    return FamilyModel(belief, len(candidates), sign)


class TableModel(Model):
    """The default: a Gaussian process that is refitted at positions set by the log alone.

    The first result after a suggestion is not one of them, unless it is a shock: it moves the estimates exactly
    as the suggestion's reason promised. The next suggestion or result then refits.
    """

    def __init__(self, prior: GaussianProcess, sign: float) -> None:
        self._prior = self._latest = prior
        self._sign = sign
        self._readings: list[Reading] = []
        self._forced_refit = 0
        self._basis: tuple[int, int, Set[int]] = 0, 0, set()
        self._promised: GaussianProcess | None = None

    def asked_at(self, position: int) -> None:
        self._asked, self._promised = position, None

    def refit_at(self, position: int) -> None:
        self._forced_refit = max(self._forced_refit, position)

    def belief(self, results: Sequence[Result], excluded: Set[int]) -> GaussianProcess:
        for result in results[len(self._readings) :]:
            value = self._sign * result.value
            if result.candidate < 0:
                self._readings.append(self._prior.inputs.reading(result.settings, value, result.stderr))
                self.refit_at(len(self._readings))
            else:
                self._readings.append(Reading(result.candidate, value, result.stderr))
        if len(results) > self._forced_refit and self._follows_a_suggestion(results, excluded):
            if self._promised is None:
                before, reading = self._fitted(self._asked, excluded), self._readings[-1]
                keeps = before.expects(reading)
                self._promised = before.holding(reading) if keeps else self._fitted(len(results), excluded)
            return self._promised
        return self._fitted(len(results), excluded)

    def _fitted(self, count: int, excluded: Set[int]) -> GaussianProcess:
        if self._basis != (basis := (count, self._forced_refit, excluded)):
            usable = [
                reading for index, reading in enumerate(self._readings[:count]) if index not in excluded
            ]
            fitted = max(min(self._forced_refit, len(usable)), refit_position(len(usable)))
            start = self._latest if excluded == self._basis[2] else self._prior
            self._latest, self._basis = start.given(usable[len(start.readings) :], fitted), basis
        return self._latest


class PriorModel(Model):
    """The user's own prior, updated a result at a time."""

    def __init__(self, prior: Belief, sign: float) -> None:
        if sign < 0 and not hasattr(prior, "__neg__"):
            raise InputError(f"To minimise with {type(prior).__name__}, give it a __neg__ method.")
        self._prior = self._latest = prior
        self._sign, self._absorbed = sign, 0
        self._excluded: Set[int] = set()

    def check(self, result: Result) -> None:
        if result.candidate < 0:
            raise InputError(
                f"No candidate has the settings {result.settings}; only the default belief takes others."
            )
        if result.stderr is not None:
            raise InputError("Only the default belief takes a stderr.")
        if isinstance(self._prior, CompiledBelief):
            self._prior.checked_result(result.value)

    def belief(self, results: Sequence[Result], excluded: Set[int]) -> Belief:
        if excluded != self._excluded:
            self._latest, self._absorbed, self._excluded = self._prior, 0, excluded
        for index in range(self._absorbed, len(results)):
            if index not in excluded:
                self._latest = self._latest.update(results[index].candidate, results[index].value)
            self._absorbed += 1
        return self._signed(self._latest)

    def _signed(self, belief: Belief) -> Belief:
        return belief if self._sign > 0 else -belief  # type: ignore[operator]


class FamilyModel(PriorModel):
    """Independent candidates, each with a weak prior at the average of all results.

    A fixed prior would make an untried candidate look best whenever real rates are low.
    """

    def __init__(self, family: Family, size: int, sign: float) -> None:
        self._family, self._size = family, size
        super().__init__(self._pooled([]), sign)

    def belief(self, results: Sequence[Result], excluded: Set[int]) -> Belief:
        usable = [result for index, result in enumerate(results) if index not in excluded]
        # The prior waits for one result after a suggestion, so that the reason's promise is kept.
        if self._asked > 0 and self._follows_a_suggestion(results, excluded):
            return self._signed(self._pooled(usable[:-1]).update(usable[-1].candidate, usable[-1].value))
        return self._signed(self._pooled(usable))

    def check(self, result: Result) -> None:
        super().check(result)
        if self._family != "duration" and not result.value.is_integer():
            wanted = "1 or 0" if self._family == "binary" else "a whole number"
            raise InputError(
                f"A {self._family} result must be {wanted}, not {result.value:g}. Record each trial."
            )

    def _pooled(self, results: Sequence[Result]) -> Belief:
        candidates = np.array([result.candidate for result in results], dtype=int)
        counts = np.bincount(candidates, minlength=self._size)
        totals = np.bincount(candidates, [result.value for result in results], self._size)
        if self._family == "binary":
            rate = (totals.sum() + 1) / (len(results) + 2)
            worth = 1 / min(rate, 1 - rate)  # one of the rarer outcome, as Beta(1, 1) has
            return BetaBernoulli(worth * rate + totals, worth * (1 - rate) + counts - totals)
        if self._family == "count":
            return GammaPoisson(1 + totals, (len(results) + 1) / (totals.sum() + 1) + counts)
        return GammaExponential(3 + counts, 2 * (totals.sum() / max(len(results), 1) or 1.0) + totals)
