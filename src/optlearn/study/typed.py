"""Levels and results as people type them, in a cell, on a command line or in a form."""

import collections
import math
import re
from collections.abc import Callable
from typing import Any

from optlearn.errors import InputError
from optlearn.spaces import Factor
from optlearn.study.events import Fate
from optlearn.study.goal import Goal
from optlearn.tables.columns import level_key
from optlearn.tables.names import find_column
from optlearn.tables.numbers import parse_number, split_bound
from optlearn.tables.outcomes import answer_in

_FATES: dict[str, Fate] = {
    "lost": "lost",
    "infeasible": "infeasible",
    "cancelled": "cancelled",
    "canceled": "cancelled",
}
RESULT_FORMS = "Write a number, a bound such as <5, lost, infeasible or cancelled"


def fate_in(cell: object) -> Fate | None:
    return _FATES.get(cell.strip().casefold().rstrip(".")) if isinstance(cell, str) else None


def together(cells: dict[str, Any]) -> Any:
    """Several outcomes as one result, less any that was lost; or the word that stands for them all; or None."""
    filled = {name: cell for name, cell in cells.items() if cell is not None}
    if all(map(fate_in, filled.values())):
        return min(filled.values(), key=lambda cell: fate_in(cell) != "infeasible", default=None)
    return {name: cell for name, cell in filled.items() if fate_in(cell) != "lost"}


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
        parts = [
            re.fullmatch(r"\s*([^=<>]+?)\s*(?:=|(?=[<>]))(.+)", one)
            for one in text.split(";" if ";" in text else ",")
        ]
        if None in parts:
            raise InputError(
                f"Name each outcome, as in {', '.join(f'{name}=1' for name in goal.outcomes)!r}, not {text!r}."
            )
        cells = {goal.outcomes[find_column(part[1], goal.outcomes)]: part[2] for part in parts if part}
        return {name: _number_or_bound(cell) for name, cell in cells.items() if fate_in(cell) != "lost"}
    return _number_or_bound(text) if goal.numeric and answer_in(text) is None else text.strip()


def _number_or_bound(text: str) -> float | str:
    sign, digits = split_bound(text.strip()) or ("", text)
    if math.isnan(number := number_in(digits)):
        advice = (
            "Retract the run's result, then record that"
            if fate_in(text)
            else "Write a number, or a bound such as <5"
        )
        raise InputError(f"{text!r} is not a result. {advice}.")
    return f"{sign}{number}" if sign else number
