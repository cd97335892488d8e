"""Taking in a sheet's rows so that none is lost and none counts twice, however often the sheet comes."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from optlearn.errors import InputError
from optlearn.study.clerk import Clerk, same, written
from optlearn.study.events import Imported
from optlearn.study.ledger import Ledger, condition_of
from optlearn.study.reasons import written_settings
from optlearn.study.sheets import Row
from optlearn.study.typed import RESULT_FORMS

Repeats = Literal["add", "skip"]
_Key = tuple[object, str]  # a row's condition, and its result or fate as written


@dataclass
class ImportReport:
    """How many rows were `added` as results, `corrected`, `closed` without one, `known` already or still `blank`."""

    added: int = 0
    corrected: int = 0
    closed: int = 0
    known: int = 0
    blank: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def changes(self) -> int:
        return self.added + self.corrected + self.closed

    def __str__(self) -> str:
        counts = {
            "new": self.added,
            "corrected": self.corrected,
            "lost, infeasible or cancelled": self.closed,
            "already recorded": self.known,
            "still blank": self.blank,
        }
        summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count or what == "new")
        return "\n".join([f"Results: {summary}.", *self.notes])


def take_rows(
    clerk: Clerk, rows: Sequence[Row], source: str, correct: bool, repeats: Repeats | None
) -> ImportReport:
    """Rows with a run id go first, so that a row without one cannot take their run."""
    if repeats not in (None, "add", "skip"):
        raise InputError(f"repeats must be 'add' or 'skip', not {repeats!r}.")
    filled = [row for row in rows if row.value is not None or row.fate]
    report, keys, runs = ImportReport(blank=len(rows) - len(filled)), [], []
    unnumbered = [row for row in filled if row.run is None]
    row = None
    try:
        for row in filled:
            if row.run is None:
                keys.append(_key(clerk, row))
            else:
                _take_numbered(clerk, row, correct, report)
        row = None
        earlier = (
            [None] * len(keys) if repeats == "add" else _earlier_runs(clerk.ledger, keys, source, repeats)
        )
        for row, run in zip(unnumbered, earlier, strict=True):
            runs.append(run or _take_new(clerk, row.settings, row, report))
            report.known += run is not None
    except InputError as problem:
        advice = f" {RESULT_FORMS}; or leave it blank."
        unreadable = (
            row
            and isinstance(row.value, str)
            and "finite number" in str(problem)
            and row.value in str(problem)
        )
        raise InputError(
            f"{f'{row.place}: ' if row else ''}{problem}{advice * bool(unreadable)} Nothing was imported."
        ) from None
    if report.changes:
        clerk.events.append(Imported(source, runs))
    return report


def _take_new(clerk: Clerk, which: int | dict[str, object], row: Row, report: ImportReport) -> int:
    if row.fate:
        report.closed += 1
        return clerk.close(which, row.fate, row.note)
    report.added += 1
    return clerk.record(which, row.value, row.settings, stderr=row.stderr, block=row.block, note=row.note)


def _take_numbered(clerk: Clerk, row: Row, correct: bool, report: ImportReport) -> None:
    ledger, run = clerk.ledger, clerk.id_of(row.run or 0)
    present, state = ledger.result_of(run), ledger.state_of(run)
    if row.fate:
        stale = state in ("done", "retracted") or (
            row.fate == "cancelled" and state not in ("pending", row.fate)
        )
        known = stale or state == row.fate
    else:
        planned = ledger.suggested[run].settings if run in ledger.suggested else ledger.settings[run - 1]
        result = clerk.result(run, clerk.planned(run, row.settings), row.value)
        known = clerk.known(result)
        stale = known and not (present and same(present, result))
        if changed := {name: level for name, level in result.settings.items() if level != planned[name]}:
            report.notes += [f"{row.place}: run {run} used {written_settings(changed)}, unlike its plan."] * (
                not known
            )
    if known:
        report.known += 1
        now = f"has the result {written(present)}" if present else f"is {state}"
        report.notes += [f"{row.place} is out of date and was passed over: run {run} {now}."] * stale
    elif present is None:
        _take_new(clerk, run, row, report)
    elif correct:
        clerk.correct(run, row.value, row.settings, row.note, stderr=row.stderr, block=row.block)
        report.corrected += 1
        report.notes.append(
            f"{row.place}: run {run} is corrected from {written(present)} to {written(result)}."
        )
    else:
        raise InputError(
            f"it differs from the recorded result of run {run}, {written(present)} at "
            f"{written_settings(present.settings)}. If the sheet is right, import it as a correction (--correct)."
        )


def _key(clerk: Clerk, row: Row) -> _Key:
    if row.fate:
        return condition_of(clerk.ledger.stock.resolve(row.settings)[0]), row.fate
    result = clerk.result(0, row.settings, row.value)
    return condition_of(result.settings), written(result)


def _key_of_run(ledger: Ledger, run: int) -> _Key:
    """As it was imported, whatever has happened to it since."""
    if result := next(iter(ledger.superseded.get(run, [])), ledger.result_of(run)):
        return condition_of(result.settings), written(result)
    return condition_of(ledger.settings[run - 1]), ledger.state_of(run)


def _earlier_runs(ledger: Ledger, keys: list[_Key], source: str, repeats: Repeats | None) -> list[int | None]:
    """For each row without an id, the run that it became when an earlier version of the sheet was imported.

    Equal rows may also be true replicates. A sheet is taken for a version of an earlier one if either holds all
    of the other and chance could not explain it; a large overlap short of that is for the user to judge.
    """
    found: list[int | None] = [None] * len(keys)
    for sheet in reversed(ledger.imports):
        used, spare = set(found), collections.defaultdict(list)
        for run in reversed([run for run in sheet.unnumbered if run not in used]):
            spare[_key_of_run(ledger, run)].append(run)
        fewer = min(sum(map(len, spare.values())), found.count(None))
        matched = {i: spare[key].pop() for i, key in enumerate(keys) if found[i] is None and spare[key]}
        values = {keys[i][1] for i in matched} - {"0", "1"}
        telling = len(values) >= (1 if sheet.source == source else 3) or any("." in value for value in values)
        if repeats == "skip" or (len(matched) == fewer and telling):
            found = [matched.get(i, run) for i, run in enumerate(found)]
        elif matched and 2 * len(matched) >= fewer:
            raise InputError(
                f"{len(matched):,} of the rows without a run id equal results imported from {sheet.source}. Say "
                "whether they are the same experiments (--repeats skip) or new replicates (--repeats add)."
            )
    return found
