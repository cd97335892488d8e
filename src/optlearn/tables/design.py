"""Patterns that a deliberate design leaves in a set of columns."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from optlearn.numerics.arrays import Bools
from optlearn.tables.columns import Column
from optlearn.tables.grid import Positions

FEWEST_CONDITIONS = 6

_MOST_REPLICATES = 6
_TIMES_CHANCE = 4
_VARIANCE_RATIO = 2.5


def group_rows(codes: Sequence[Positions], rows: int) -> Positions:
    """A number for each row, equal where all the `codes` are, counting up in order of appearance."""
    groups = np.zeros(rows, dtype=np.intp)
    for one in codes:
        groups = pd.factorize(groups * (one.max(initial=0) + 2) + one + 1)[0]
    return groups


def _groups(columns: Sequence[Column], where: Bools) -> Positions:
    return group_rows([column.level_codes[where] for column in columns], int(where.sum()))


def group_sizes(columns: Sequence[Column], where: Bools) -> Positions:
    """How many of the rows marked by `where` share each combination of levels."""
    return np.bincount(_groups(columns, where))


def determined_by(column: Column, others: Sequence[Column]) -> bool:
    """Whether rows that agree in `others` agree in `column` too."""
    where = column.level_codes >= 0
    return len(group_sizes([*others, column], where)) == len(group_sizes(others, where))


def is_full_grid(design: Sequence[Column], where: Bools, most_replicates: int = _MOST_REPLICATES) -> bool:
    """Whether nearly every combination of levels occurs, and equally often, as it would not by chance."""
    combinations = math.prod(column.level_count for column in design)
    if len(design) < 2 or not FEWEST_CONDITIONS <= combinations <= 2 * int(where.sum()):
        return False
    sizes_seen = np.bincount(group_sizes(design, where), minlength=1)
    return bool(sizes_seen[: most_replicates + 1].max() >= 0.85 * combinations)


def repeats_are_replicates(design: Sequence[Column], where: Bools, reading: Column) -> bool:
    """Whether rows that agree in `design` do so on purpose, so that `reading` differs only by noise."""
    groups = _groups(design, where)
    sizes = np.bincount(groups)
    if len(sizes) < FEWEST_CONDITIONS or sizes[sizes > 1].sum() < len(groups) / 2:
        return False
    free = list(design)
    for column in design:  # a column that follows from another agrees with it by no chance
        if any(determined_by(column, [other]) for other in free if other is not column):
            free.remove(column)
    by_chance = math.prod(_share_of_pairs(group_sizes([column], where)) for column in free)
    if _share_of_pairs(sizes) > _TIMES_CHANCE * by_chance:
        return True
    if len(free) < 3 or sizes.mean() > _MOST_REPLICATES:
        return False
    repeats = len(groups) - len(sizes)
    if np.count_nonzero(np.diff(groups) == 0) >= 0.75 * repeats:  # one under another
        return True
    # A measurement is alike within a condition. A factor that was varied there is not.
    ranks = pd.Series(reading.values[where]).rank()
    within = ((ranks - ranks.groupby(groups).transform("mean")) ** 2).sum()
    between = ((ranks - ranks.mean()) ** 2).sum() - within
    return bool(between / (len(sizes) - 1) > _VARIANCE_RATIO * within / repeats)


def _share_of_pairs(sizes: Positions) -> float:
    """The chance that two rows are in the same group."""
    return float((sizes * (sizes - 1)).sum() / (sizes.sum() * (sizes.sum() - 1)))
