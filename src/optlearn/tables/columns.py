"""One column of a table, read as text and as numbers."""

import contextlib
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from optlearn.errors import InputError
from optlearn.numerics.arrays import Bools, Floats
from optlearn.tables.grid import Cell, Positions, Sheet, column_letters, text_of
from optlearn.tables.numbers import Number, marks_shown, parse_number, says_no_result

_CELLS_NAMED = 6
_LARGEST_FRACTION = 1.5  # yields a little over 100% are common


class Skipped(NamedTuple):
    """A row, numbered as in the spreadsheet, or one cell of it, that was not used."""

    row: int
    column: str | None
    reason: str


class DecimalMark(NamedTuple):
    """What the user said or, failing that, what the sheet as a whole shows."""

    mark: str | None
    given: bool = False


class _Parsed(NamedTuple):
    values: Floats
    units: dict[int, str]
    ambiguous: list[int]
    grouped: list[int]  # could have been decimals, and were read as thousands


@dataclass(frozen=True, eq=False)
class Column:
    """The cells under one heading. `codes` gives each row's position in `cells`, which are distinct."""

    name: str
    position: int
    rows: Positions  # in the sheet, from 0
    codes: Positions
    cells: list[Cell]
    filled: Bools
    decimal: DecimalMark

    @classmethod
    def of(cls, sheet: Sheet, name: str, position: int, rows: Positions, decimal: DecimalMark) -> "Column":
        """The given rows of one of a sheet's columns."""
        filled = sheet.filled[rows, position]
        codes, used = pd.factorize(sheet.codes[rows, position] * filled)
        return cls(name, position, rows, codes, [sheet.cells[i] for i in used.tolist()], filled, decimal)

    @property
    def label(self) -> str:
        """The heading, or the column's letter if it has none."""
        return self.name or f"column {column_letters(self.position)}"

    @cached_property
    def texts(self) -> list[str]:
        """Each distinct cell as a person reads it."""
        return [text_of(cell) for cell in self.cells]

    @cached_property
    def counts(self) -> Positions:
        """How many rows hold each distinct cell, not counting blanks."""
        return np.bincount(self.codes[self.filled], minlength=len(self.cells))

    @property
    def distinct_values(self) -> Floats:
        """Each distinct cell's number, or NaN."""
        return self._parsed.values

    @cached_property
    def values(self) -> Floats:
        """Each row's number, or NaN. `check_numbers` says whether they can be trusted."""
        return self.distinct_values[self.codes]

    @cached_property
    def unreadable(self) -> Bools:
        """The rows that hold something other than a number."""
        return self.filled & np.isnan(self.values)

    @cached_property
    def mostly_numbers(self) -> bool:
        """Whether numbers are at least half of the cells that claim to hold a value."""
        numbers = int(np.isfinite(self.values).sum())
        if not numbers:
            return False
        others = np.unique(self.codes[self.unreadable]).tolist()
        return bool(
            numbers >= sum(self.counts[i] for i in others if not says_no_result(text_of(self.cells[i])))
        )

    @cached_property
    def level_codes(self) -> Positions:
        """A number for each row, equal where cells mean the same, and -1 for blanks."""
        if self.mostly_numbers:
            return pd.factorize(self.values)[0]
        same = pd.factorize(np.array([level_key(text) for text in self.texts], dtype=object))[0]
        return pd.factorize(np.where(self.filled, same[self.codes], np.nan))[0]

    @property
    def level_count(self) -> int:
        """How many different things the column holds."""
        return int(self.level_codes.max(initial=-1)) + 1

    @property
    def units(self) -> set[str]:
        """The units typed beside numbers."""
        return set(self._parsed.units.values())

    def names(self) -> list[str]:
        """Each row's text, in the commonest of the spellings that mean the same."""
        commonest: dict[str, str] = {}
        for code in np.argsort(-self.counts, kind="stable").tolist():
            commonest.setdefault(level_key(self.texts[code]), self.texts[code])
        names = [commonest[level_key(text)] for text in self.texts]
        return [names[code] for code in self.codes.tolist()]

    def text_at(self, index: int) -> str:
        """The text of the `index`th row given to this column."""
        return text_of(self.cells[self.codes[index]])

    def skip(self, index: int, reason: str) -> Skipped:
        """A record that the `index`th row's cell was not used."""
        return Skipped(int(self.rows[index]) + 1, self.label, reason)

    def cite(self, where: Bools) -> str:
        """Name the first few of these cells, as in `'yield' holds '<5' in row 7 (cell C7)`."""
        found = np.flatnonzero(where)
        letters = column_letters(self.position)
        named = [
            f"{self.text_at(i)!r} in row {self.rows[i] + 1} (cell {letters}{self.rows[i] + 1})"
            for i in found[:_CELLS_NAMED]
        ]
        more = f" and {len(found) - len(named):,} more" if len(found) > len(named) else ""
        return f"{self.label!r} holds {', '.join(named)}{more}"

    def only_numbers(self) -> Floats:
        """Each row's number, or NaN where it is blank. Anything else is refused."""
        if self.unreadable.any():
            raise InputError(f"Column {self.cite(self.unreadable)}, but must hold numbers.")
        self.check_numbers()
        return self.values

    def check_numbers(self) -> list[str]:
        """Refuse numbers that could mean two things. Return warnings about those that were settled."""
        parsed = self._parsed
        if parsed.ambiguous:
            raise InputError(
                f"Column {self.cite(np.isin(self.codes, parsed.ambiguous))}, where the mark could start "
                "decimals or separate thousands. Name the decimal mark: --decimal point or --decimal comma."
            )
        with_unit = np.isin(self.codes, list(parsed.units))
        if len(self.units) > 1:
            raise InputError(f"Column {self.cite(with_unit)}, which mixes units. Write them all in one unit.")
        if self.units == {"%"}:
            bare = np.abs(self.values[~with_unit & np.isfinite(self.values)]).max(initial=0)
            if 0 < bare <= _LARGEST_FRACTION < np.abs(self.values[with_unit]).max():
                raise InputError(
                    f"Column {self.cite(with_unit)}, but its other numbers look like fractions (at most "
                    f"{bare:g}). Write them all as percentages or all as fractions."
                )
        if not parsed.grouped or self.decimal.given:
            return []
        cited = self.cite(np.isin(self.codes, parsed.grouped[:1]))
        return [f"Column {cited}; the mark was read as separating thousands. If it does not, give --decimal."]

    @cached_property
    def _parsed(self) -> _Parsed:
        if self.decimal.mark != ",":
            with contextlib.suppress(ValueError, TypeError):  # the usual column, at NumPy's speed
                if not any("_" in cell for cell in self.cells if isinstance(cell, str)):
                    cells = np.array([np.nan if cell == "" else cell for cell in self.cells], dtype=object)
                    values: Floats = cells.astype(np.float64)
                    values[np.isinf(values)] = np.nan
                    return _Parsed(values, {}, [], [])
        numbers = [parse_number(cell) for cell in self.cells]
        shown = marks_shown(numbers)
        mark = self.decimal.mark
        if shown and not self.decimal.given:
            mark = shown.pop() if len(shown) == 1 else None
        missing = Number(np.nan, np.nan)
        pairs: Floats = np.array([(number or missing)[:2] for number in numbers], dtype=float).reshape(-1, 2)
        point, comma = pairs[:, 0], pairs[:, 1]
        chosen, other = (comma, point) if mark == "," else (point, comma)
        two_ways = np.isfinite(point) & np.isfinite(comma) & (point != comma)
        return _Parsed(
            np.where(np.isnan(chosen), other, chosen),
            {i: number.unit for i, number in enumerate(numbers) if number and number.unit},
            [] if mark else np.flatnonzero(two_ways).tolist(),
            np.flatnonzero(two_ways & (np.abs(chosen) > np.abs(other))).tolist(),
        )


def level_key(text: str) -> str:
    """What is left of a level without its letter case, spaces, Unicode form and closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().replace(" ", "").removesuffix(".") or text
