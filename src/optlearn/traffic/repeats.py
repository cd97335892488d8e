"""Rows of one file that share a day and a variant."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from optlearn.errors import InputError
from optlearn.tables.layout import Layout
from optlearn.traffic.events import MAX_COUNT, Day, Row


def one_each(
    rows: Sequence[Row], layout: Layout, positions: Mapping[str, int], repeats: str | None
) -> tuple[list[Row], list[str]]:
    """Rows of one day and variant are restatements, unless another column tells them apart, as a device would."""
    groups: dict[tuple[Day, str], list[int]] = defaultdict(list)
    for i, row in enumerate(rows):
        groups[row.day, row.variant].append(i)
    repeated = [group for group in groups.values() if len(group) > 1] if repeats is None else []
    warnings = []
    if repeated:
        others = map(layout.column, (i for i in layout.users_columns if i not in positions.values()))
        labels = [layout.column(positions["date"]), *(one for one in others if not one.mostly_numbers)]

        def described(group: list[int]) -> str:
            first, second = layout.rows[[group[0], group[-1]]] + 1
            return f"Rows {first} and {second} are both {rows[group[0]].variant!r} on {rows[group[0]].day}"

        for column in labels:
            if apart := next((group for group in repeated if len(set(column.codes[group])) > 1), None):
                raise InputError(
                    f"{described(apart)}, and differ in {column.label!r}. Give --repeats sum if they are parts "
                    "of the day, or --repeats last if the later one restates it."
                )
        warnings.append(
            f"{described(repeated[0])}. The last row of a day and variant was used; to add them, give --repeats sum."
        )
    merged = [
        _summed([rows[i] for i in group]) if repeats == "sum" else rows[group[-1]]
        for group in groups.values()
    ]
    if any(row.visitors > MAX_COUNT for row in merged):
        raise InputError("A day's visitors add up to more than 10^12, which is the limit.")
    return merged, warnings


def _summed(parts: Sequence[Row]) -> Row:
    revenue = None if parts[0].revenue is None else sum(part.revenue or 0.0 for part in parts)
    visitors, conversions = sum(part.visitors for part in parts), sum(part.conversions for part in parts)
    return Row(parts[0].day, parts[0].variant, visitors, conversions, revenue)
