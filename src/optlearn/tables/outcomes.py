"""The outcome's cells as results."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from optlearn.errors import InputError
from optlearn.tables.columns import Column, Skipped
from optlearn.tables.grid import Floats
from optlearn.tables.numbers import is_bound, says_no_result


class Outcomes(NamedTuple):
    """`values` has a column for each side-by-side replicate, and NaN where there is no result."""

    values: Floats
    skipped: list[Skipped]
    warnings: list[str]


def read_outcomes(columns: Sequence[Column]) -> Outcomes:
    """Read the results. A cell that is no number is reported; one that might be misread is refused."""
    skipped, warnings = [], []
    any_numbers = any(np.isfinite(column.values).any() for column in columns)
    for column in columns:
        odd = np.unique(column.codes[column.unreadable]).tolist()
        if bounds := [code for code in odd if is_bound(column.texts[code])]:
            raise InputError(
                f"Column {column.cite(np.isin(column.codes, bounds))}. A bound is not a measurement: write "
                "your best estimate, on the same scale as the other results, or 'n.d.' to leave the run out."
            )
        if not any_numbers and not all(says_no_result(column.texts[code]) for code in odd):
            raise InputError(
                f"Column {column.cite(column.unreadable)}, and no numbers. "
                "The outcome must be a number, such as a yield, a score, or 1 and 0 for yes and no."
            )
        warnings += column.check_numbers()
        for index in np.flatnonzero(column.unreadable).tolist():
            skipped.append(
                column.skip(index, f"{column.text_at(index)!r} is not a number, so it is no result")
            )
    return Outcomes(np.column_stack([column.values for column in columns]), skipped, warnings)
