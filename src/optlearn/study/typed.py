"""Levels and results as people type them, in a cell, on a command line or in a form."""

import collections
import math
from collections.abc import Callable
from typing import Any

from optlearn.errors import InputError
from optlearn.spaces import Factor
from optlearn.study.events import Fate
from optlearn.study.goal import Goal
from optlearn.tables.columns import level_key
from optlearn.tables.names import find_column
from optlearn.tables.numbers import parse_number, split_bound

_FATES: dict[str, Fate] = {
    "lost": "lost",
    "infeasible": "infeasible",
    "cancelled": "cancelled",
    "canceled": "cancelled",
}
RESULT_FORMS = "Write a number, a bound such as <5, lost, infeasible or cancelled"


def fate_in(cell: object) -> Fate | None:
    return _FATES.get(cell.strip().casefold().rstrip(".")) if isinstance(cell, str) else None


def level_reader(factor: Factor) -> Callable[[str, float], Any]:
    """From a text and its number, or NaN, to the level that it means. Anything else stays as it was typed."""
    if factor.kind == "numeric":
        return lambda text, number: text if math.isnan(number) else number
    keys = collections.Counter(level_key(str(level)) for level in factor.values)
    known: dict[Any, Any] = {key: level for level in factor.values if keys[key := level_key(str(level))] == 1}
    known |= {str(level): level for level in factor.values}
    known |= {level: level for level in factor.values if isinstance(level, float | int)}
    return lambda text, number: next(
        (known[key] for key in (text, level_key(text), number) if key in known), text
    )


def number_in(text: str) -> float:
    """The number in a lone text, or NaN. With no column to judge by, `1,234` is refused."""
    if (parsed := parse_number(text.strip())) is None:
        return math.nan
    if "," in text and "." not in text and not math.isnan(parsed.point):
        raise InputError(
            f"The comma in {text!r} could start decimals or separate thousands. Use a point, or none."
        )
    return parsed.comma if math.isnan(parsed.point) else parsed.point


def level_in(factor: Factor, text: str) -> Any:
    return level_reader(factor)(
        text.strip(), number_in(text) if factor.kind == "numeric" or "," not in text else math.nan
    )


def result_in(goal: Goal, text: str) -> Any:
    """What `Study.record` takes. Several outcomes are typed as `yield=80, purity=97`."""
    if len(goal.outcomes) > 1:
        pairs = [part.rpartition("=") for part in text.split(";" if ";" in text else ",")]
        return {
            goal.outcomes[find_column(name, goal.outcomes)]: _number_or_bound(value)
            for name, _, value in pairs
        }
    return _number_or_bound(text) if goal.numeric else text.strip()


def _number_or_bound(text: str) -> float | str:
    sign, digits = split_bound(text.strip()) or ("", text)
    if math.isnan(number := number_in(digits)):
        raise InputError(f"{text!r} is not a result. {RESULT_FORMS}.")
    return f"{sign}{number}" if sign else number
