"""Workbooks of runs to fill in, and reading them, or any sheet of results, back."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from optlearn.errors import InputError, did_you_mean
from optlearn.spaces import Factor, Settings
from optlearn.study.events import Fate
from optlearn.study.ledger import Ledger
from optlearn.study.records import Run
from optlearn.study.typed import fate_in, level_reader, together
from optlearn.tables import Book, Sheet
from optlearn.tables.columns import Column
from optlearn.tables.layout import Layout, decimal_mark, find_header, locate
from optlearn.tables.names import find_column, fold, matches
from optlearn.tables.outcomes import without_bounds
from optlearn.tables.pages import Page
from optlearn.tables.wells import grid_columns

RUN, WELL, BLOCK, NOTE, REASON, STUDY = (
    f"optlearn_{role}" for role in ("run", "well", "block", "note", "reason", "study")
)
_GRID_SHEET = "results of "


class Row(NamedTuple):
    """What one row or well reports: a `value`, a `fate`, or nothing yet. `place` names it in messages."""

    place: str
    run: int | None
    settings: Settings
    value: Any = None
    fate: Fate | None = None
    stderr: float | None = None
    block: str | None = None
    note: str = ""


def pages_for(ledger: Ledger, token: str, runs: Sequence[Run]) -> dict[str, Page]:
    """A row per run; and for each plate, a map to print and an empty grid to paste its results into."""
    outcomes, plate = ledger.definition.goal.outcomes, ledger.definition.plate
    wells = [WELL] if plate else []
    rows: list[list[Any]] = [[RUN, *wells, *ledger.stock.names, *outcomes, BLOCK, NOTE, REASON, STUDY]]
    for run in runs:
        blanks = [None] * len(outcomes)
        rows.append(
            [
                run.id,
                *[run.well] * len(wells),
                *run.settings.values(),
                *blanks,
                run.block,
                None,
                run.reason,
                token,
            ]
        )
    pages = {"runs": Page(rows)}
    for name in dict.fromkeys(run.block for run in runs if run.block and plate):
        pages[f"map of {name}"] = Page(plate_map(ledger, name), grid=True)
        if plate and len(outcomes) == 1:
            pages[_GRID_SHEET + name] = Page(plate.grid({}), grid=True)
    return pages


def plate_map(ledger: Ledger, name: str) -> list[list[str]]:
    """Each well's run and the levels that differ between wells; then what they share."""
    runs, plate = ledger.plates[name], ledger.definition.plate
    assert plate
    shared = {n: level for n, level in runs[0].settings.items() if all(r.settings[n] == level for r in runs)}
    contents = {
        str(run.well): "\n".join(
            [f"#{run.id}", *(str(level) for n, level in run.settings.items() if n not in shared)]
        )
        for run in runs
    }
    varied = ", ".join(["run", *(n for n in ledger.stock.names if n not in shared)])
    legend = [name, f"wells: {varied}", *(f"all: {n}={level}" for n, level in shared.items())]
    return [*plate.grid(contents), [], ["", *legend]]


def plate_named(ledger: Ledger, name: str | int | None) -> str:
    """A plate by its name or number; by default the only one that awaits results."""
    waiting = [one for one, runs in ledger.plates.items() if any(run.id in ledger.pending for run in runs)]
    if name is None and len(choices := waiting or list(ledger.plates)[-1:]) == 1:
        return choices[0]
    if (found := f"plate {str(name).casefold().removeprefix('plate').strip()}") not in ledger.plates:
        listed = ", ".join(waiting or ledger.plates) or "none yet"
        raise InputError(f"Say which plate, by its number. This study has: {listed}.")
    return found


def rows_in_grid(
    ledger: Ledger, book: Book, sheet: Sheet, plate: str, decimal: str | None, outcome: str | None = None
) -> list[Row]:
    """A row for each of a plate's runs. Wells without a run, such as blanks, are passed over."""
    layout, outcomes = ledger.definition.plate, ledger.definition.goal.outcomes
    assert layout
    if outcome is None and len(outcomes) > 1:
        raise InputError(f"A grid holds one outcome, so say which (--outcome): {', '.join(outcomes)}.")
    name = outcomes[0 if outcome is None else find_column(outcome, outcomes)]
    columns = grid_columns(sheet, layout.shape, decimal_mark(book, sheet, decimal))
    cells, rows = [_outcomes(ledger, column) for column in columns], []
    for run in ledger.plates[plate]:
        down, across = divmod(layout.names.index(str(run.well)), layout.shape[1])
        cell = cells[across][down] if across < len(cells) else None
        rows.append(
            _row(f"Well {run.well}", run.id, {}, cell if len(outcomes) == 1 else together({name: cell}))
        )
    _refuse_another_plates(ledger, plate, rows, name)
    return rows


def _refuse_another_plates(ledger: Ledger, plate: str, rows: list[Row], outcome: str) -> None:
    """A clipboard that still holds the last plate is an easy slip, and no two plates agree by chance."""

    def number(value: Any) -> Any:
        return value.get(outcome) if isinstance(value, dict) else value

    pasted = {run.well: number(row.value) for run, row in zip(ledger.plates[plate], rows, strict=True)}
    for other, runs in ledger.plates.items():
        results = [
            (pasted.get(run.well), number(result.value))
            for run in runs
            if (result := ledger.result_of(run.id))
        ]
        both = [(new, old) for new, old in results if isinstance(new, float) and isinstance(old, float)]
        if other != plate and len(set(both)) > 3 and sum(new == old for new, old in both) >= 0.9 * len(both):
            raise InputError(
                f"These are the results of {other}, not of {plate}. If those are wrong, retract them first."
            )


def header_of(ledger: Ledger, book: Book) -> str | None:
    """One of the outcomes that heads a column in the book."""
    outcomes = ledger.definition.goal.outcomes
    return next(
        (name for name in outcomes if any(find_header(one, name) is not None for one in book.sheets)), None
    )


def rows_in(
    ledger: Ledger,
    token: str | None,
    book: Book,
    sheet: str | None,
    decimal: str | None,
    block: str | None,
    plate: str | int | None = None,
) -> list[Row]:
    """Every row of a sheet that has an outcome, and run ids, wells or the factors; and any grids filled in beside it.

    Without a `token`, the sheet is where a new study comes from, and its ids mean nothing.
    """
    outcome, first = header_of(ledger, book), ledger.definition.goal.outcomes[0]
    if sheet is None and any(one.name == "runs" for one in book.sheets):
        sheet = "runs"
    if ledger.plates and outcome is None:
        raise InputError(f"{book.path} has no column {first!r}. If it is a plate's grid, say which plate.")
    layout = locate(book, outcome or first, sheet, decimal)
    if token is None:
        return [row._replace(run=None) for row in _table_rows(ledger, layout, block, None)]
    if foreign := set(_texts(layout, STUDY)) - {"", token}:
        raise InputError(
            f"{book.path} was written for another study: its {STUDY} is {foreign.pop()}, not {token}."
        )
    rows = list(_table_rows(ledger, layout, block, plate))
    for one in book.sheets:
        if one.name.startswith(_GRID_SHEET) and one.filled[1:, 1:].any():
            plate = plate_named(ledger, one.name.removeprefix(_GRID_SHEET))
            rows = _merged(rows, rows_in_grid(ledger, book, one, plate, decimal))
    return rows


def _merged(rows: list[Row], wells: list[Row]) -> list[Row]:
    """A run's row keeps its settings and note, and takes its well's result if it has none."""
    by_run = {well.run: well for well in wells if well.value is not None or well.fate}
    for index, row in enumerate(rows):
        if well := by_run.pop(row.run, None):
            if row.value is not None and row.value != well.value:
                raise InputError(
                    f"{row.place} and {well.place} of the grid give different results for run {row.run}."
                )
            rows[index] = row if row.fate else row._replace(value=well.value, fate=well.fate)
    return [*rows, *by_run.values()]


def _table_rows(ledger: Ledger, layout: Layout, block: str | None, plate: str | int | None) -> Iterator[Row]:
    goal, factors = ledger.definition.goal, ledger.stock.candidates.factors
    present = [factor for factor in factors if matches(str(factor.name), layout.headings)]
    # A sheet with settings may number its own runs, which must not be taken for this study's.
    ids = _column(layout, RUN) or (None if present else _column(layout, "run"))
    by_well = bool(not ids and ledger.plates and len(present) < len(factors) and _column(layout, "well"))
    for factor in [] if ids or by_well else factors:
        find_column(str(factor.name), layout.headings)
    levels = {f.name: levels_of(f, layout.column(find_column(str(f.name), layout.headings))) for f in present}
    if len(goal.outcomes) == 1:
        replicates = [_bounded(ledger, layout, position) for position in layout.outcomes]
    else:
        others = [one for one in layout.headings if not any(matches(name, [one]) for name in goal.outcomes)]
        # An outcome may be left out, but one that is misspelt must not pass for that.
        names = [
            n
            for n in goal.outcomes
            if matches(n, layout.headings) or did_you_mean(n, others).startswith("Did")
        ]
        columns = [_bounded(ledger, layout, find_column(name, layout.headings)) for name in names]
        replicates = [
            [together(dict(zip(names, cells, strict=True))) for cells in zip(*columns, strict=True)]
        ]
    runs, errors = numbers_of(layout, ids), numbers_of(layout, _column(layout, f"{goal.outcomes[0]}_stderr"))
    if by_well:
        runs = _runs_in_wells(ledger, layout, plate_named(ledger, plate))
    if block is not None:
        find_column(block, layout.headings)
    blocks = _texts(layout, block or (BLOCK if _column(layout, BLOCK) else f"{goal.outcomes[0]}_block"))
    notes = _texts(layout, NOTE)
    for index, number in enumerate(layout.rows.tolist()):
        place, run = f"Row {number + 1}", runs[index]
        if by_well and run is None:
            continue
        if run is not None and not run.is_integer():
            raise InputError(f"{place}: {run:g} is not a run's id.")
        settings = {name: column[index] for name, column in levels.items() if column[index] is not None}
        details: dict[str, Any] = {
            "stderr": errors[index],
            "block": blocks[index] or None,
            "note": notes[index],
        }
        for extra, cells in enumerate(replicates):
            cell = cells[index]
            if not extra or cell is not None:
                yield _row(place, None if extra or run is None else int(run), settings, cell)._replace(
                    **details
                )


def well_named(text: str) -> str:
    """C3 for c03 or C:3."""
    return re.sub(r"(?<=[A-Z])[\s:0-]*", "", text.upper())


def _runs_in_wells(ledger: Ledger, layout: Layout, plate: str) -> list[float | None]:
    """None for a well that holds no run."""
    assert ledger.definition.plate
    wells = dict.fromkeys(ledger.definition.plate.names) | {
        str(run.well): float(run.id) for run in ledger.plates[plate]
    }
    named = [well_named(text) for text in _texts(layout, "well")]
    for row, well in zip(layout.rows.tolist(), named, strict=True):
        if well not in wells:
            raise InputError(f"Row {row + 1}: the plate has no well {well!r}.")
    return [wells[well] for well in named]


def _row(place: str, run: int | None, settings: Settings, cell: Any) -> Row:
    fate = fate_in(cell)
    return Row(place, run, settings, None if fate else cell, fate)


def _bounded(ledger: Ledger, layout: Layout, position: int) -> list[Any]:
    """An export has each "<" or ">" in a column of its own."""
    cells = zip(
        _texts(layout, f"{layout.headings[position]}_bound"),
        _outcomes(ledger, layout.column(position)),
        strict=True,
    )
    return [f"{bound}{cell}" if bound and cell is not None else cell for bound, cell in cells]


def _outcomes(ledger: Ledger, column: Column) -> list[Any]:
    """Each row's number, its bound written like "<5", its text, or None."""
    if not ledger.definition.goal.numeric:
        return [column.text_at(index) or None for index in range(len(column.codes))]
    numbers, bounds = without_bounds(column)
    numbers.check_numbers()
    return [
        column.text_at(index) or None if math.isnan(value) else f"{bound}{value}" if bound else value
        for index, (value, bound) in enumerate(zip(numbers.values.tolist(), bounds, strict=True))
    ]


def levels_of(factor: Factor, column: Column) -> list[Any]:
    if factor.kind == "numeric":
        column.check_numbers()
    read, cells = level_reader(factor), zip(column.texts, column.distinct_values.tolist(), strict=True)
    distinct = [read(text, number) if text else None for text, number in cells]
    return [distinct[code] for code in column.codes.tolist()]


def _column(layout: Layout, name: str) -> Column | None:
    found = [position for position, heading in enumerate(layout.headings) if fold(heading) == fold(name)]
    return layout.column(found[0]) if found else None


def _texts(layout: Layout, name: str) -> list[str]:
    column = _column(layout, name)
    return [column.texts[code] for code in column.codes.tolist()] if column else [""] * len(layout.rows)


def numbers_of(layout: Layout, column: Column | None) -> list[float | None]:
    if column is None:
        return [None] * len(layout.rows)
    return [None if math.isnan(value) else value for value in column.only_numbers().tolist()]
