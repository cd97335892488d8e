"""A test's latest counts as arrays: a row for each day with visitors, and a column for each variant."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optlearn.numerics.arrays import Floats, Ints
from optlearn.traffic.events import Day, ordinal

_RECENT_DAYS = 7


class Growth(NamedTuple):
    """How conversions grew between two counts of the same visitors, summed over days.

    `ages` has a row for each pair of ages in days; `before` and `later` add a column for each variant.
    """

    ages: Ints
    before: Floats
    later: Floats
    days: int  # how many days' counts grew


@dataclass(frozen=True)
class Counts:
    days: list[Day]
    visitors: Floats
    conversions: Floats
    revenue: Floats
    ages: Floats  # days from the visit to the latest count

    def first(self, days: int) -> "Counts":
        """The counts of the earliest days."""
        arrays = (self.visitors, self.conversions, self.revenue, self.ages)
        return Counts(self.days[:days], *(array[:days] for array in arrays))

    @property
    def period(self) -> int:
        """The usual number of days from one row to the next: 7 for weekly counts."""
        gaps = np.diff([ordinal(day) for day in self.days])
        return int(np.sort(gaps)[(len(gaps) - 1) // 2]) if len(gaps) > 1 else 1

    @property
    def elapsed(self) -> int:
        """Days from the start of the test to the end of its counts."""
        return ordinal(self.days[-1]) - ordinal(self.days[0]) + self.period if self.days else 0

    @property
    def daily_visitors(self) -> float:
        """The recent mean."""
        return float(self.visitors[-_RECENT_DAYS:].sum(axis=1).mean()) / self.period if self.days else 0.0
