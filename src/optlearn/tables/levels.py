"""A factor's column as numbers or as named levels."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from optlearn.errors import InputError
from optlearn.numerics.arrays import Bools
from optlearn.tables.columns import Column, Skipped, level_key
from optlearn.tables.grid import Positions, text_of
from optlearn.tables.numbers import is_error, parse_number

BLANK_LEVEL = "(blank)"

_MERGES_NAMED = 5
_LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True, eq=False)
class FactorColumn:
    """`codes` gives each row's position in `levels`, or -1. `named` does so for levels the user listed."""

    column: Column
    levels: NDArray[Any]
    codes: Positions
    named: Positions
    warnings: list[str] = field(default_factory=list)

    def series(self, codes: Positions) -> "NDArray[Any] | pd.Categorical":
        """The values that `codes` stand for, with a numeric dtype only if the factor is numeric."""
        if self.levels.dtype == object:
            return pd.Categorical.from_codes(codes, pd.Index(self.levels)).remove_unused_categories()
        whole = not (self.levels % 1).any() and np.abs(self.levels).max(initial=0) < _LARGEST_EXACT_INTEGER
        return (self.levels.astype(np.int64) if whole else self.levels)[codes]

    def skipped(self, index: int) -> Skipped:
        """Why a row has no level."""
        text = self.column.text_at(index)
        kind = "level" if self.levels.dtype == object else "number"
        return self.column.skip(index, f"{text!r} is not a {kind}" if text else "the setting is blank")


def split_levels(text: str) -> list[str]:
    """Levels between commas or, for `1,4-dioxane; THF` and `0,5; 1,5`, between semicolons."""
    pieces = csv.reader([text_of(text)], delimiter=";" if ";" in text else ",", skipinitialspace=True)
    return [piece.strip() for piece in next(pieces, []) if piece.strip()]


def read_factor(column: Column, named: Sequence[str], *, categorical: bool, match_case: bool) -> FactorColumn:
    """Read a column, and any levels `named` for it, as numbers where it holds numbers."""
    numeric = column.mostly_numbers if column.filled.any() else all(map(parse_number, named))
    if categorical or not numeric:
        return _categorical(column, named, match_case, [])
    words = np.unique(column.codes[column.unreadable]).tolist()
    recurring = [i for i in words if _is_level(column.codes == i, column) and not is_error(column.texts[i])]
    if recurring or len(column.units) > 1:
        odd = f"holds {column.texts[recurring[0]]!r} among numbers" if recurring else "mixes units"
        warning = (
            f"Column {column.label!r} {odd}, so it is categorical. Plain numbers would teach the model more."
        )
        return _categorical(column, named, match_case, [warning])
    warnings = column.check_numbers()
    values = np.concatenate([column.values, [_named_number(column, text) for text in named]])
    codes, levels = pd.factorize(values + 0.0)  # adding 0.0 turns -0.0 into 0.0
    return FactorColumn(column, levels, codes[: len(column.codes)], codes[len(column.codes) :], warnings)


def _is_level(rows: Bools, column: Column) -> bool:
    """Whether an odd cell recurs too often to be a slip."""
    return bool(rows.sum() >= max(2, 0.1 * len(column.codes)))


def _named_number(column: Column, text: str) -> float:
    number = parse_number(text)
    if number is None or (number.unit and column.units and number.unit not in column.units):
        raise InputError(
            f"The level {text!r} is not a number like the others in column {column.label!r}. "
            "To treat them all as names, list the column in --categorical."
        )
    # Between commas a point is a decimal point; a comma survives only between semicolons, as a decimal comma.
    first, second = (number.comma, number.point) if "," in text else (number.point, number.comma)
    return second if np.isnan(first) else first


def _categorical(column: Column, named: Sequence[str], match_case: bool, warnings: list[str]) -> FactorColumn:
    texts = ["" if is_error(text) else text for text in column.texts] + list(named)
    if "" in column.texts and column.filled.any() and _is_level(~column.filled, column):
        texts[column.texts.index("")] = BLANK_LEVEL
        warnings.append(f"Column {column.label!r} is often blank, so blank is one of its levels.")
    # In SMILES, case tells benzene from cyclohexane.
    exact = match_case or re.search("smiles", column.name, re.I)
    keys = [(text if exact else level_key(text)) or None for text in texts]
    codes, distinct = pd.factorize(np.array(keys, dtype=object))
    spellings = np.array(texts, dtype=object)
    commonest_first = np.argsort(-np.append(column.counts, [0] * len(named)), kind="stable")
    present, first = np.unique(codes[commonest_first], return_index=True)
    levels = spellings[commonest_first[first[present >= 0]]]
    if len(distinct):
        respelt = np.flatnonzero((codes >= 0) & (spellings != levels[codes]))
        merges = list(dict.fromkeys(f"{spellings[i]!r} as {levels[codes[i]]!r}" for i in respelt))
        if merges:
            listed = ", ".join(merges[:_MERGES_NAMED]) + (", ..." if len(merges) > _MERGES_NAMED else "")
            warnings.append(f"Column {column.label!r}: read {listed}. If they differ, give --match-case.")
    return FactorColumn(column, levels, codes[column.codes], codes[len(column.cells) :], warnings)
