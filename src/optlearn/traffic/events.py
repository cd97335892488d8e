"""What a traffic test's log holds. These fields are the stored format."""

import datetime
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

MAX_VARIANTS = 200
MAX_DAYS = 2_000  # from the first day to the last
MAX_ROWS = 200_000
MAX_COUNT = 10**12

Day = datetime.date | int  # a date, or a day's number


def ordinal(day: Day) -> int:
    """A day's place on a line of days."""
    return day if isinstance(day, int) else day.toordinal()


def after(day: Day, days: int) -> Day:
    """A later day of the same kind."""
    return day + days if isinstance(day, int) else day + datetime.timedelta(days)


class Row(NamedTuple):
    """One variant's visitors of one day, and what they have done so far."""

    day: Day
    variant: str
    visitors: int
    conversions: int
    revenue: float | None = None


@dataclass(frozen=True)
class Counted:
    """Rows as they stood at the end of the day `as_of`."""

    as_of: Day
    rows: tuple[Row, ...]
    source: str = ""
    kind: Literal["counted"] = "counted"


@dataclass(frozen=True)
class Planned:
    """The split from `day` on or, with no day, from the start."""

    day: Day | None
    shares: dict[str, float]
    kind: Literal["planned"] = "planned"


@dataclass(frozen=True)
class Switched:
    """A variant joins, stops or resumes."""

    variant: str
    active: bool
    kind: Literal["switched"] = "switched"


@dataclass(frozen=True)
class Changed:
    """New values for some of the rules."""

    rules: dict[str, Any]
    kind: Literal["changed"] = "changed"


Event = Counted | Planned | Switched | Changed
