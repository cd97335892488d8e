"""A traffic test's state, folded from its log, and the events that an import adds to it."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from optlearn.errors import InputError, did_you_mean
from optlearn.numerics.arrays import Floats, number
from optlearn.tables.columns import level_key
from optlearn.traffic.constraints import Constraints, per_variant
from optlearn.traffic.counts import Counts, Growth
from optlearn.traffic.events import (
    MAX_COUNT,
    MAX_DAYS,
    MAX_VARIANTS,
    Changed,
    Counted,
    Day,
    Event,
    Planned,
    Row,
    Switched,
    ordinal,
)
from optlearn.traffic.rules import Rules, variant_name

_SETTLED_AGE = 90  # an older row that has not changed is not logged again
_LONG_GAP = 60  # days


class Version(NamedTuple):
    """A row as it stood `age` days after the visit."""

    age: int
    row: Row


@dataclass(frozen=True)
class Imported:
    """What an import did or, in a preview, would do. `restated` pairs each earlier row with its replacement."""

    new: int
    restated: list[tuple[Row, Row]]
    unchanged: int
    outdated: int
    joined: list[str]
    warnings: list[str]


class Ledger:
    """`declared` variants are the only ones that an import may name. With none, any name joins."""

    def __init__(self, rules: Rules, declared: Sequence[str]) -> None:
        self.rules, self.closed = rules, bool(declared)
        self.active: dict[str, bool] = dict.fromkeys(declared, True)
        self.versions: dict[tuple[Day, str], list[Version]] = {}
        self.plans: dict[Day | None, dict[str, float]] = {}
        self.as_of: Day | None = None
        if len({level_key(name) for name in declared}) < len(declared):
            raise InputError("variants holds the same name twice, whatever its letter case.")
        _check(rules, self.active)

    def apply(self, event: Event) -> None:
        match event:
            case Counted():
                self._count(event)
            case Planned():
                self.check_days([event.day])
                self.plans[event.day] = {
                    self.find(name): number("share", share, 0, 1) for name, share in event.shares.items()
                }
            case Switched():
                self.active[event.variant] = event.active
            case Changed():
                self.rules = self.rules.changed(event.rules)

    def _count(self, event: Counted) -> None:
        self.check_days([event.as_of, *(row.day for row in event.rows)])
        for row in event.rows:
            age = ordinal(event.as_of) - ordinal(row.day)
            possible = 0 <= row.conversions <= row.visitors <= MAX_COUNT and 0 <= (row.revenue or 0) < np.inf
            if age < 0 or not possible:
                raise InputError(f"the counts of {row.variant!r} on {row.day} are impossible.")
            self.active.setdefault(row.variant, True)
            versions = self.versions.setdefault((row.day, row.variant), [])
            if versions and versions[-1].age >= age:
                versions.pop()
            versions.append(Version(age, row))
        self.as_of = self._latest(event.as_of)

    def _latest(self, day: Day) -> Day:
        return day if self.as_of is None else max(day, self.as_of, key=ordinal)

    def known(self, name: object) -> str | None:
        """The variant of this name, whatever its case and spaces."""
        key = level_key(variant_name(name))
        return next((one for one in self.active if level_key(one) == key), None)

    def find(self, name: object) -> str:
        if (found := self.known(name)) is None:
            hint = did_you_mean(name, self.active) if self.active else "The test has none yet."
            raise InputError(f"There is no variant {name!r}. {hint}")
        return found

    def check_days(self, days: Iterable[Day | None]) -> None:
        """Refuse days that cannot share a test with each other, or with those it has."""
        present = {day for day in (self.as_of, *self.plans, *days) if day is not None}
        if len({isinstance(day, int) for day in present}) > 1:
            raise InputError("A test's days must be all dates or all numbers, not some of each.")

    def changing(self, add: Sequence[str], stop: Sequence[str], changes: Mapping[str, Any]) -> list[Event]:
        """The events for these changes, if the variants can obey the rules afterwards."""
        rules = self.rules.changed(changes)
        added = {level_key(name): self.known(name) or name for name in add}.values()
        switches = dict.fromkeys(added, True) | dict.fromkeys(map(self.find, stop), False)
        _check(rules, self.active | switches)
        for (day, variant), versions in self.versions.items() if rules.outcome == "revenue" else ():
            if versions[-1].row.revenue is None:
                raise InputError(
                    f"The outcome cannot be revenue: {variant!r} on {day} was imported without it."
                )
        events: list[Event] = [
            Switched(name, on) for name, on in switches.items() if self.active.get(name) != on
        ]
        new = {
            name: getattr(rules, name)
            for name in changes
            if getattr(rules, name) != getattr(self.rules, name)
        }
        return [*events, Changed(new)] if new else events

    def importing(
        self, rows: Sequence[Row], plans: Sequence[Planned], as_of: Day | None, source: str
    ) -> tuple[list[Event], Imported]:
        """The events for these rows, and what they amount to. Nothing changes until they are applied."""
        names, joined = self._names({row.variant for row in rows})
        days = {row.day for row in rows}
        self.check_days([as_of, *days])
        _check_span(days | {day for day, _ in self.versions})
        last = max(days, key=ordinal)
        if as_of is not None and ordinal(as_of) < ordinal(last):
            raise InputError(f"as_of is {as_of}, but there are counts of a later day, {last}.")
        told = as_of is not None
        if as_of is None:
            as_of = self._latest(last)
        behind = not told and ordinal(last) < ordinal(as_of)  # so it may be an old export
        self._refuse_renamed(rows, names, joined)
        kept, restated, new, outdated = [], [], 0, 0
        for row in (row._replace(variant=names[row.variant]) for row in rows):
            age, versions = ordinal(as_of) - ordinal(row.day), self.versions.get((row.day, row.variant))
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
            events.append(Counted(as_of, tuple(kept), source))
        for plan in plans:
            shares = {names[name]: share for name, share in plan.shares.items()}
            if shares != self.plans.get(plan.day):
                events.append(Planned(plan.day, shares))
        unchanged = len(rows) - new - len(restated) - outdated
        return events, Imported(
            new, restated, unchanged, outdated, joined, self._doubts(restated, joined, days)
        )

    def _names(self, seen: set[str]) -> tuple[dict[str, str], list[str]]:
        """The test's name for each name seen, and those that are new to it."""
        names = {name: self.known(name) or name for name in seen}
        joined = sorted(set(names.values()) - self.active.keys(), key=_natural_order)
        if joined and self.closed:
            raise InputError(
                f"There is no variant {joined[0]!r}. {did_you_mean(joined[0], self.active)} "
                "If it is new, add it to the test first."
            )
        _check(self.rules, self.active | dict.fromkeys(joined, True))
        return names, joined

    def _doubts(
        self, restated: Sequence[tuple[Row, Row]], joined: Sequence[str], days: set[Day]
    ) -> list[str]:
        doubts = [f"{name!r} is a new variant, and has joined the test." for name in joined if self.active]
        if fallen := [(old, new) for old, new in restated if new.conversions < old.conversions]:
            old, new = fallen[0]
            doubts.append(
                f"Conversions fell in {len(fallen):,} of the restated rows: {old.variant!r} on {old.day} went from "
                f"{old.conversions:,} to {new.conversions:,}. If this was an old export, import the latest again."
            )
        if moved := [(old, new) for old, new in restated if not 0.8 * old.visitors <= new.visitors]:
            doubts.append(
                f"Visitors fell in {len(moved):,} of the restated rows, as from {moved[0][0].visitors:,} to "
                f"{moved[0][1].visitors:,}. If each file holds a part of the traffic, import them as one, "
                "with --repeats sum."
            )
        for before, after in itertools.pairwise(
            sorted(days | {day for day, _ in self.versions}, key=ordinal)
        ):
            if ordinal(after) - ordinal(before) > _LONG_GAP and days & {before, after}:
                doubts.append(f"No counts lie between {before} and {after}. Check those dates.")
        return doubts

    def _refuse_renamed(self, rows: Sequence[Row], names: Mapping[str, str], joined: Sequence[str]) -> None:
        absent = [name for name in self.active if name not in names.values()]
        for name, old in itertools.product(joined, absent):
            pairs = [
                (row.visitors, self.versions[row.day, old][-1].row.visitors)
                for row in rows
                if names[row.variant] == name and (row.day, old) in self.versions
            ]
            if len(set(pairs)) > 1 and all(new == before for new, before in pairs):
                raise InputError(
                    f"{name!r} has the very visitors of {old!r}. If it was renamed, give it its old name."
                )

    def counts(self) -> Counts:
        latest = [versions[-1] for versions in self.versions.values() if versions[-1].row.visitors]
        days = sorted({row.day for _, row in latest}, key=ordinal)
        rows, columns = ({key: i for i, key in enumerate(keys)} for keys in (days, list(self.active)))
        table = np.zeros((4, len(days), len(columns)))
        for age, row in latest:
            table[:, rows[row.day], columns[row.variant]] = (
                row.visitors,
                row.conversions,
                row.revenue or 0,
                age,
            )
        return Counts(days, *table)

    def growth(self) -> Growth:
        """A restatement that changes the visitors or lowers the conversions is a correction, and is left out."""
        columns = {name: i for i, name in enumerate(self.active)}
        sums: dict[tuple[int, int], Floats] = defaultdict(lambda: np.zeros((2, len(columns))))
        grown = set()
        for (day, variant), versions in self.versions.items():
            for (young, before), (old, later) in itertools.pairwise(versions):
                if before.visitors == later.visitors and before.conversions <= later.conversions > 0:
                    sums[young, old][:, columns[variant]] += before.conversions, later.conversions
                    if before.conversions < later.conversions:
                        grown.add(day)
        table = np.array(list(sums.values())).reshape(len(sums), 2, len(columns))
        return Growth(
            np.array(list(sums), dtype=np.int64).reshape(-1, 2), table[:, 0], table[:, 1], len(grown)
        )

    def planned(self, days: Sequence[Day]) -> Floats:
        """The split in force on each day, or NaN before there was one."""
        starts = {-np.inf if day is None else ordinal(day): shares for day, shares in self.plans.items()}
        order, variants = sorted(starts), list(self.active)
        splits = [np.full(len(variants), np.nan), *(per_variant(starts[one], variants) for one in order)]
        return np.array(splits)[[bisect.bisect(order, ordinal(day)) for day in days]]


def _check(rules: Rules, active: dict[str, bool]) -> None:
    """Refuse rules that these variants cannot obey. With no variants yet, there is nothing to judge by."""
    if len(active) > MAX_VARIANTS:
        raise InputError(f"That makes {len(active):,} variants, and the limit is {MAX_VARIANTS}.")
    if active:
        keys = set(map(level_key, active))
        for rule, name in rules.named_variants:
            if level_key(name) not in keys:
                raise InputError(
                    f"{rule} names {name!r}, which is not a variant. {did_you_mean(name, active)}"
                )
        Constraints.of(rules, list(active), list(active.values()))


def _check_span(days: set[Day]) -> None:
    first, last = min(days, key=ordinal), max(days, key=ordinal)
    if ordinal(last) - ordinal(first) >= MAX_DAYS:
        raise InputError(f"The days would run from {first} to {last}, and the limit is {MAX_DAYS:,} days.")


def _natural_order(name: str) -> list[tuple[int, str]]:
    """`v2` before `v10`, so that the order of a file's rows changes nothing."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [(len(part) * (i % 2), part) for i, part in enumerate(parts)]
