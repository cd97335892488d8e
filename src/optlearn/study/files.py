"""A study's dealings with spreadsheet files, none of which may cost the user a result."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from optlearn.errors import InputError
from optlearn.spaces import Factor
from optlearn.study.clerk import Clerk
from optlearn.study.goal import result_headings
from optlearn.study.importing import take_rows
from optlearn.study.ledger import Ledger
from optlearn.study.records import Run
from optlearn.study.sheets import (
    Row,
    header_of,
    levels_of,
    numbers_of,
    pages_for,
    plate_named,
    rows_in,
    rows_in_grid,
)
from optlearn.tables import Book, read_book
from optlearn.tables.layout import choose_sheet, find_header, locate
from optlearn.tables.names import find_column, matches, mentions
from optlearn.tables.numbers import parse_number
from optlearn.tables.pages import Page, write_pages
from optlearn.tables.read import read_pasted
from optlearn.tables.write import check_suffix
from optlearn.wording import counted


def read_rows(
    ledger: Ledger,
    token: str,
    book: Book,
    plate: int | str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    block: str | None = None,
    outcome: str | None = None,
) -> list[Row]:
    listed = (name := header_of(ledger, book)) and any(
        (row := find_header(one, name)) is not None
        and one.filled[row].sum() > 1
        and mentions("well,optlearn_run,run", one.texts(row))
        for one in book.sheets
    )
    if plate is None or listed:
        return rows_in(ledger, token, book, sheet, decimal, block, plate)
    grid = choose_sheet(book, "", sheet)
    if (
        not name
        and (row := find_header(grid, "well")) is not None
        and not any(map(parse_number, grid.texts(row)))
    ):
        raise InputError(
            f"{book.path} lists wells, but has no column {ledger.definition.goal.outcomes[0]!r}. "
            f"Give that heading to the results' column: one of {', '.join(filter(None, grid.texts(row)))}."
        )
    return rows_in_grid(ledger, book, grid, plate_named(ledger, plate), decimal, outcome)


def pasted_rows(
    ledger: Ledger,
    grid: str | ArrayLike,
    plate: int | str | None,
    decimal: str | None,
    outcome: str | None = None,
) -> list[Row]:
    if not isinstance(grid, str):
        if (cells := np.array(grid, dtype=object)).ndim != 2:
            raise InputError("A grid must be text, or an array with a row for each of the plate's rows.")
        grid, decimal = pd.DataFrame(cells).to_csv(sep="\t", header=False, index=False), "."
    book = read_pasted(grid)
    return rows_in_grid(ledger, book, book.sheets[0], plate_named(ledger, plate), decimal, outcome)


def candidates_in(
    path: Path, factors: Sequence[Factor], cost: str | None, sheet: str | None, decimal: str | None
) -> tuple[pd.DataFrame, list[float | None] | None]:
    """A sheet's settings of these factors, spelt as their levels are; and its column of costs, if one is named."""
    layout = locate(read_book(path), factors[0].name, sheet, decimal)
    columns = {f.name: levels_of(f, layout.column(find_column(f.name, layout.headings))) for f in factors}
    for factor in factors:
        for row, level in zip(layout.rows.tolist(), columns[factor.name], strict=True):
            if level is None or (factor.kind == "numeric" and isinstance(level, str)):
                raise InputError(f"Row {row + 1} has no usable value for {factor.name!r}.")
    costs = None if cost is None else numbers_of(layout, layout.column(find_column(cost, layout.headings)))
    return pd.DataFrame(columns), costs


def check_destination(clerk: Clerk, token: str, path: Path) -> None:
    check_suffix(path)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    advice = "Choose another name, or replace it with --force."
    try:
        report = take_rows(
            clerk, read_rows(clerk.ledger, token, book := read_book(path)), path.name, True, None
        )
    except InputError:
        raise InputError(
            f"{path} exists, and is not a sheet that this study has taken in. {advice}"
        ) from None
    if own := _own_columns(clerk.ledger, book):
        raise InputError(
            f"{path} has a column of your own, {own[0]!r}, which the study does not keep. {advice}"
        )
    if report.waiting:
        raise InputError(
            f"{path} has edits to run {report.waiting[0]}, which still awaits its result. {advice}"
        )
    if report.changes:
        raise InputError(
            f"{path} holds {counted(report.changes, 'result')} that the study lacks. Import it first. {advice}"
        )


def _own_columns(ledger: Ledger, book: Book) -> list[str]:
    """The filled columns that an import passes over."""
    sheet = "runs" if any(one.name == "runs" for one in book.sheets) else None
    outcomes = ledger.definition.goal.outcomes
    layout = locate(book, header_of(ledger, book) or outcomes[0], sheet, None)
    names = *ledger.stock.names, *result_headings(outcomes), "run", "well"
    known = {
        *layout.outcomes,
        *(position for name in names for position in matches(str(name), layout.headings)),
    }
    others = (layout.column(position) for position in range(len(layout.headings)) if position not in known)
    return [one.label for one in others if one.filled.any() and not one.name.startswith("optlearn_")]


def write_runs(clerk: Clerk, token: str, path: Path, runs: Sequence[Run], force: bool) -> None:
    if not force:
        check_destination(clerk, token, path)
    write_pages(
        path, pages_for(clerk.ledger, token, [clerk.ledger.suggested[clerk.id_of(run)] for run in runs])
    )


def export_tables(path: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    cells = {name: table.astype(object).where(table.notna(), None) for name, table in tables.items()}
    write_pages(
        path, {name: Page([list(table), *table.to_numpy().tolist()]) for name, table in cells.items()}
    )
