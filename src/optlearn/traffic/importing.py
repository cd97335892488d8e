"""The events that an import adds to a ledger, and the slips that it looks for."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from optlearn.errors import InputError, did_you_mean
from optlearn.traffic.events import MAX_DAYS, Counted, Day, Event, Planned, Row, Switched, ordinal
from optlearn.traffic.ledger import Ledger, check_variants
from optlearn.traffic.reading import Daily

_SETTLED_AGE = 90  # an older row that has not changed is not logged again
_LONG_GAP = 60  # days


@dataclass(frozen=True)
class Imported:
    """What an import did or, in a preview, would do. `restated` pairs each earlier row with its replacement."""

    new: int
    restated: list[tuple[Row, Row]]
    unchanged: int
    outdated: int
    joined: list[str]
    warnings: list[str]


def importing(ledger: Ledger, daily: Daily, as_of: Day | None) -> tuple[list[Event], Imported]:
    """The events for these counts, and what they amount to. Nothing changes until they are applied."""
    names, joined = _names(ledger, daily.rows)
    rows = [row._replace(variant=names[row.variant]) for row in daily.rows]
    days = {row.day for row in rows}
    ledger.check_days([as_of, *days])
    every_day = sorted(days | {day for day, _ in ledger.versions}, key=ordinal)
    if ordinal(every_day[-1]) - ordinal(every_day[0]) >= MAX_DAYS:
        raise InputError(
            f"The days would run from {every_day[0]} to {every_day[-1]}, and the limit is {MAX_DAYS:,} days."
        )
    last = max(days, key=ordinal)
    if as_of is not None and ordinal(as_of) < ordinal(last):
        raise InputError(f"as_of is {as_of}, but there are counts of a later day, {last}.")
    told = as_of is not None
    if as_of is None:
        as_of = ledger.latest(last)
    behind = not told and ordinal(last) < ordinal(as_of)  # so it may be an old export
    _refuse_renamed(ledger, rows, joined)
    kept, restated, new, outdated = [], [], 0, 0
    for row in rows:
        age, versions = ordinal(as_of) - ordinal(row.day), ledger.versions.get((row.day, row.variant))
        if not versions:
            new += 1
        elif age < versions[-1].age or (
            behind and row != versions[-1].row and row in (v.row for v in versions)
        ):
            outdated += 1
            continue
        elif row != versions[-1].row:
            restated.append((versions[-1].row, row))
        elif age == versions[-1].age or versions[-1].age > _SETTLED_AGE:
            continue
        kept.append(row)
    events: list[Event] = [Switched(name, True) for name in joined]
    if kept and (new or restated or told):
        events.append(Counted(as_of, tuple(kept), daily.source, dict(daily.columns) or None))
    for plan in daily.plans:
        shares = {names[name]: share for name, share in plan.shares.items()}
        if shares != ledger.plans.get(plan.day):
            events.append(Planned(plan.day, shares))
    warnings = [
        *daily.warnings,
        *_newcomers(ledger, joined, names),
        *_falls(restated),
        *_gaps(every_day, days),
    ]
    unchanged = len(rows) - new - len(restated) - outdated
    return events, Imported(new, restated, unchanged, outdated, joined, warnings)


def _names(ledger: Ledger, rows: Sequence[Row]) -> tuple[dict[str, str], list[str]]:
    """The test's name for each name in the rows, and those that are new to it."""
    names = {name: ledger.known(name) or name for name in {row.variant for row in rows}}
    joined = sorted(set(names.values()) - ledger.active.keys(), key=_natural_order)
    if joined and ledger.declared:
        raise InputError(
            f"There is no variant {joined[0]!r}. {did_you_mean(joined[0], ledger.active)} "
            "If it is new, add it to the test first."
        )
    check_variants(ledger.rules, ledger.active | dict.fromkeys(joined, True))
    written: dict[tuple[Day, str], str] = {}
    for row in rows:
        if (other := written.setdefault((row.day, names[row.variant]), row.variant)) != row.variant:
            raise InputError(
                f"{other!r} and {row.variant!r} are names of one variant, and each has a row on {row.day}. "
                "Make them one row or, if the old name is now another variant's, add it to the test first."
            )
    return names, joined


def _refuse_renamed(ledger: Ledger, rows: Sequence[Row], joined: Sequence[str]) -> None:
    present = {row.variant for row in rows}
    for name, old in itertools.product(joined, [name for name in ledger.active if name not in present]):
        pairs = [
            (row.visitors, ledger.versions[row.day, old][-1].row.visitors)
            for row in rows
            if row.variant == name and (row.day, old) in ledger.versions
        ]
        if len(set(pairs)) > 1 and all(new == before for new, before in pairs):
            raise InputError(
                f"{name!r} has the very visitors of {old!r}. If that is its new name, rename it in the test first."
            )


def _newcomers(ledger: Ledger, joined: Sequence[str], names: Mapping[str, str]) -> list[str]:
    absent = [name for name, active in ledger.active.items() if active and name not in names.values()]
    hint = f" If it is another name for {absent[0]!r}, rename one to the other." if absent else ""
    return [f"{name!r} is a new variant, and has joined the test.{hint}" for name in joined if ledger.active]


def _falls(restated: Sequence[tuple[Row, Row]]) -> list[str]:
    said = []
    if fallen := [(old, new) for old, new in restated if new.conversions < old.conversions]:
        old, new = fallen[0]
        said.append(
            f"Conversions fell in {len(fallen):,} of the restated rows: {old.variant!r} on {old.day} went from "
            f"{old.conversions:,} to {new.conversions:,}. If this was an old export, undo the import."
        )
    if fallen := [(old, new) for old, new in restated if new.visitors < 0.8 * old.visitors]:
        old, new = fallen[0]
        said.append(
            f"Visitors fell in {len(fallen):,} of the restated rows, as from {old.visitors:,} to "
            f"{new.visitors:,}. If each file holds a part of the traffic, import them as one, with --repeats sum."
        )
    return said


def _gaps(every_day: Sequence[Day], imported: set[Day]) -> list[str]:
    return [
        f"No counts lie between {before} and {after}. If a date is wrong, undo the import."
        for before, after in itertools.pairwise(every_day)
        if ordinal(after) - ordinal(before) > _LONG_GAP and imported & {before, after}
    ]


def _natural_order(name: str) -> list[tuple[int, str]]:
    """`v2` before `v10`, so that the order of a file's rows changes nothing."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [(len(part) * (i % 2), part) for i, part in enumerate(parts)]
