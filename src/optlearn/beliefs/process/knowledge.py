"""What the scientist knew before the first result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from optlearn.errors import InputError
from optlearn.numerics.arrays import Floats, floats, require
from optlearn.spaces import Candidates, Factor

PerCandidate = ArrayLike | Mapping[str, Mapping[Any, float]]
_MOST_DESCRIPTORS = 4


@dataclass(frozen=True, eq=False)
class Knowledge:
    """Prior knowledge for the default belief. The results decide how far each part is trusted.

    `guess` is the expected outcome and `spread` its standard deviation: one number, one per row of the
    candidates, or `{factor: {level: number}}`. `descriptors` maps a categorical factor to a table of numbers
    indexed by its levels. `related` holds an earlier campaign's factors and outcome, in the same units.
    """

    guess: PerCandidate | None = None
    spread: PerCandidate | None = None
    descriptors: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    related: pd.DataFrame | None = None

    def guesses(self, candidates: Candidates) -> tuple[Floats, Floats] | None:
        """Each distinct candidate's guess and spread. Levels' guesses add as effects; their spreads average."""
        if self.guess is None and self.spread is None:
            return None
        if self.guess is None or self.spread is None:
            raise InputError(
                "Give guess and spread together: a guess means little without how far off it may be."
            )
        guesses, spreads = (
            _by_candidate(name, getattr(self, name), candidates) for name in ("guess", "spread")
        )
        require("spread", spreads.squeeze(), spreads.squeeze() > 0, "above 0")
        averages = guesses.mean(axis=1, keepdims=True)
        return averages.mean() + (guesses - averages).sum(axis=0), np.sqrt((spreads**2).mean(axis=0))

    def positions(self, factor: Factor) -> Floats:
        """A row on the unit interval per descriptor; many are reduced to their principal components."""
        if factor.name not in self.descriptors:
            return np.empty((0, len(factor.levels)))
        table = pd.DataFrame(self.descriptors[factor.name])
        if factor.kind != "categorical" or table.index.has_duplicates:
            raise InputError(
                f"Descriptors of {factor.name!r} need a categorical factor and one row per level."
            )
        _require_levels("descriptors", factor, table.index)
        columns = [
            floats(f"descriptor {name!r}", column.loc[factor.values]) for name, column in table.items()
        ]
        rows = np.reshape([(c - c.mean()) / c.std() for c in columns if np.ptp(c)], (-1, len(factor.levels)))
        if len(rows) > _MOST_DESCRIPTORS:
            _, strengths, components = np.linalg.svd(rows, full_matrices=False)
            rows = (strengths[:, None] * components)[: min(_MOST_DESCRIPTORS, len(factor.levels) - 1)]
        positions: Floats = (rows - rows.min(axis=1, keepdims=True)) / np.ptp(rows, axis=1).max(
            initial=1e-300
        )
        return positions.round(9)

    def check_names(self, candidates: Candidates) -> None:
        for name in self.descriptors:
            candidates.factor(name)


def _require_levels(argument: str, factor: Factor, given: Any) -> None:
    for level in factor.values:
        if level not in given:
            raise InputError(f"{argument} lacks the level {level!r} of {factor.name!r}. Give every level.")


def _by_candidate(name: str, given: PerCandidate, candidates: Candidates) -> Floats:
    """A row per factor that is given, or a single row."""
    if isinstance(given, Mapping):
        rows = []
        for factor, levels in ((candidates.factor(key), dict(levels)) for key, levels in given.items()):
            _require_levels(name, factor, levels)
            codes = candidates.codes[candidates.factors.index(factor)]
            rows.append(floats(f"{name}[{factor.name!r}]", [levels[level] for level in factor.values])[codes])
        if not rows:
            raise InputError(f"{name} is empty.")
        return np.array(rows)
    if isinstance(given, pd.Series) and not given.index.equals(labels := candidates.table.index):
        if given.index.has_duplicates or not labels.isin(given.index).all():
            raise InputError(
                f"The index of {name} does not match the candidates'. To go by position, pass an array."
            )
        given = given.loc[labels]
    values = floats(name, given)
    if values.ndim and values.shape != candidates.of_row.shape:
        raise InputError(
            f"{name} needs a number for each of the {len(candidates.of_row):,} rows; its shape is {values.shape}."
        )
    totals = np.bincount(candidates.of_row, np.broadcast_to(values, candidates.of_row.shape))
    return np.atleast_2d(totals / np.bincount(candidates.of_row))
