"""From a study's results to its belief."""

from collections.abc import Sequence, Set

from optlearn.beliefs.process import GaussianProcess, Reading
from optlearn.beliefs.process.belief import refit_position
from optlearn.spaces import Candidates
from optlearn.study.records import Result


class TableModel:
    """The default: a Gaussian process that is refitted at positions set by the log alone."""

    def __init__(self, candidates: Candidates, sign: float, noise: float | None, seed: int) -> None:
        self._prior = self._latest = GaussianProcess(candidates, noise, seed)
        self._sign = sign
        self._readings: list[Reading] = []
        self._forced_refit = 0
        self._basis: tuple[int, int, Set[int]] = 0, 0, set()

    def check(self, result: Result) -> None:
        """Any finite result will do."""

    def refit_at(self, position: int) -> None:
        """Learn the hyperparameters from at least this many results."""
        self._forced_refit = max(self._forced_refit, position)

    def belief(self, results: Sequence[Result], excluded: Set[int]) -> GaussianProcess:
        for result in results[len(self._readings) :]:
            value = self._sign * result.value
            if result.candidate < 0:
                self._readings.append(self._prior.reading(result.settings, value, result.stderr))
                self.refit_at(len(self._readings))
            else:
                self._readings.append(Reading(result.candidate, value, result.stderr))
        if self._basis != (basis := (len(results), self._forced_refit, excluded)):
            usable = [reading for index, reading in enumerate(self._readings) if index not in excluded]
            fitted = max(min(self._forced_refit, len(usable)), refit_position(len(usable)))
            start = self._latest if excluded == self._basis[2] else self._prior
            self._latest, self._basis = start.given(usable[len(start.readings) :], fitted), basis
        return self._latest
