"""Results of no assumed distribution: a Dirichlet process for each alternative (Ferguson 1973).

A possible truth spreads its chances over the results seen, each of weight 1, and the prior's. With those in order,
a value is the lowest plus each gap times g(F), where F is the chance of the results below the gap:

    g = 1 - F  for the mean;    [F < q]  for a quantile;    1 - F^n  for the largest of n results

F is Beta(weight below, weight above), so the estimate and its preview are exact sums.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from optlearn.beliefs.base import Belief
from optlearn.beliefs.independent import lone_outcomes
from optlearn.beliefs.previews import Outcomes
from optlearn.errors import InputError
from optlearn.numerics.arrays import Floats, floats, number, positive, read_only, vectors, whole

_DRAWS = 400  # for a value's spread and tails


@dataclass(frozen=True, eq=False)
class _Arm:
    atoms: Floats
    weights: Floats
    level: float | None
    best_of: int

    def with_results(self, results: Floats) -> "_Arm":
        atoms, where = np.unique(np.append(self.atoms, results), return_inverse=True)
        return _Arm(
            atoms,
            np.bincount(where, np.append(self.weights, np.ones(len(results)))).astype(float),
            self.level,
            self.best_of,
        )

    def value_of(self, chances: Floats) -> Floats:
        below = np.cumsum(chances, axis=-1)[..., :-1]
        passed = 1 - below**self.best_of if self.level is None else below < self.level - 1e-12
        return np.asarray(self.atoms[0] + passed @ np.diff(self.atoms))

    def _expected_parts(self, more_below: float, more_above: float) -> Floats:
        from scipy.special import betainc, betaln

        below = np.cumsum(self.weights)[:-1] + more_below
        above = np.cumsum(self.weights[::-1])[-2::-1] + more_above
        if self.level is None:
            return np.asarray(
                -np.diff(self.atoms) * np.expm1(betaln(below + self.best_of, above) - betaln(below, above))
            )
        return np.asarray(np.diff(self.atoms) * betainc(below, above, self.level))

    @functools.cached_property
    def futures(self) -> Floats:
        """The estimate once each atom has been the next result."""
        under, over = (np.append(0.0, np.cumsum(self._expected_parts(*more))) for more in ((0, 1), (1, 0)))
        return np.asarray(self.atoms[0] + under + over[-1] - over)

    @functools.cached_property
    def mean(self) -> float:
        return float(self.atoms[0] + self._expected_parts(0, 0).sum())

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self.value_of(rng.dirichlet(self.weights, count))

    @functools.cached_property
    def draws(self) -> Floats:
        """Shifted to the exact mean."""
        draws = self.draw(np.random.default_rng(len(self.atoms)), _DRAWS)
        return np.asarray(draws + self.mean - draws.mean())

    @functools.cached_property
    def sd(self) -> float:
        return float(self.draws.std())


class Empirical(Belief):
    """`results` holds those of each alternative so far. `prior` lists results that could come, worth `strength` in all.

    An alternative's value is its mean result; or the quantile at `level`; or the expected largest of `best_of` results.
    """

    independent = True

    def __init__(
        self,
        results: Sequence[ArrayLike],
        prior: ArrayLike,
        strength: float = 1.0,
        level: float | None = None,
        best_of: int = 1,
    ) -> None:
        if level is not None and (not 0 < number("level", level) < 1 or best_of != 1):
            raise InputError("level must lie strictly between 0 and 1, and cannot be given with best_of.")
        if not isinstance(results, list | tuple | np.ndarray) or not len(results):
            raise InputError("results must hold a list for each alternative, such as [[], [], []].")
        self.results = [floats(f"results[{x}]", seen).ravel() for x, seen in enumerate(results)]
        (self.prior,), self.strength = vectors(prior=prior), positive("strength", strength)
        self.level, self.best_of = level, whole("best_of", best_of)
        atoms, counts = np.unique(self.prior, return_counts=True)
        blank = _Arm(atoms, counts * self.strength / len(self.prior), level, best_of)
        self._arms = [blank.with_results(seen) if len(seen) else blank for seen in self.results]

    @functools.cached_property
    def mean(self) -> Floats:
        return read_only(np.array([arm.mean for arm in self._arms]))

    @functools.cached_property
    def sd(self) -> Floats:
        return read_only(np.array([arm.sd for arm in self._arms]))

    def value_of(self, results: Floats) -> float:
        """The true value of an alternative whose results are these, all equally likely."""
        arm = _Arm(np.sort(results), np.ones(len(results)), self.level, self.best_of)
        return float(arm.value_of(arm.weights / len(results)))

    def update(self, x: int, observation: float) -> Self:
        x, result, after = (
            self._alternative(x),
            np.array([number("observation", observation)]),
            object.__new__(type(self)),
        )
        vars(after).update({name: kept for name, kept in vars(self).items() if name not in ("mean", "sd")})
        after.results, after._arms = list(self.results), list(self._arms)
        after.results[x], after._arms[x] = (
            np.append(self.results[x], result),
            self._arms[x].with_results(result),
        )
        return after

    def sample(self, rng: np.random.Generator) -> Floats:
        return np.array([arm.draw(rng, 1)[0] for arm in self._arms])

    def sample_many(self, rng: np.random.Generator, count: int) -> Floats:
        return np.array([arm.draws[rng.integers(_DRAWS, size=count)] for arm in self._arms]).T

    def log_knowledge_gradient(self, repeats: float = 1) -> Floats:
        """Untried alternatives share one arm, so all of them but a leader have one gradient."""
        leader, known = int(self.mean.argmax()), dict[tuple[int, bool], float]()
        keys = [(id(arm), x == leader) for x, arm in enumerate(self._arms)]
        for x, key in enumerate(keys):
            if key not in known:
                known[key] = self.preview(x, repeats).log_gain()
        return np.array([known[key] for key in keys])

    def noise_sd(self, x: int) -> float:
        """The noise with which as many normal results would leave the same uncertainty."""
        return float(self.sd[x]) * math.sqrt(self._arms[x].weights.sum())

    def tail(self, x: int, level: float) -> float:
        return float(np.mean(self._arms[x].draws > level))

    def excess(self, x: int, level: float) -> float:
        return float(np.maximum(self._arms[x].draws - level, 0).mean())

    def preview(self, x: int, repeats: float = 1) -> Outcomes:
        """Several results are previewed as one that moves the estimate as far."""
        arm = self._arms[self._alternative(x)]
        reach = math.sqrt(repeats * (arm.weights.sum() + 1) / (arm.weights.sum() + repeats))
        return lone_outcomes(
            self.mean, x, arm.atoms, arm.weights, arm.mean + reach * (arm.futures - arm.mean), False
        )

    def __neg__(self) -> Self:
        """With `best_of`, the value is then minus the smallest of that many."""
        level = None if self.level is None else 1 - self.level
        return type(self)([-seen for seen in self.results], -self.prior, self.strength, level, self.best_of)
