"""The outcome or outcomes as the user named them, and what they want of each."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from optlearn.errors import InputError


class TypedGoal(NamedTuple):
    """The outcome as the user named it, and what they want of it."""

    column: str
    direction: str  # maximize, minimize or target
    value: float | None = None

    @classmethod
    def from_options(cls, maximize: str | None, minimize: str | None, target: str | None) -> "TypedGoal":
        if [maximize, minimize, target].count(None) != 2:
            raise InputError(
                "Give exactly one of --maximize COLUMN, --minimize COLUMN and --target COLUMN=VALUE."
            )
        if target is None:
            return cls(minimize or "", "minimize") if maximize is None else cls(maximize, "maximize")
        column, _, text = target.rpartition("=")
        try:
            value = float(text.strip().removesuffix("%"))
        except ValueError:
            value = math.nan
        if not column or not math.isfinite(value):
            raise InputError(
                f"--target takes a column and a number, such as pH=7.4 (with a point), not {target!r}."
            )
        return cls(column, "target", value)

    def study_arguments(self, outcome: str) -> dict[str, Any]:
        """The keyword argument that tells a `Study` this aim."""
        return {self.direction: outcome if self.value is None else (outcome, self.value)}


class SeveralOutcomes(NamedTuple):
    """`columns` are the table's headings for the outcomes after the first, which must not be taken for factors."""

    arguments: dict[str, Any]
    outcomes: tuple[str, ...]
    columns: list[str]


def several_in(
    maximize: list[str],
    minimize: list[str],
    target: str | None,
    weight: list[str] | None,
    require: list[str] | None,
    confidence: float | None,
    path: Path | None,
    sheet: str | None,
) -> SeveralOutcomes | None:
    """None if there is one outcome and nothing is required of it."""
    if len(maximize + minimize) + bool(target) < 2 and not (weight or require or confidence):
        return None
    from optlearn.study.several import Several
    from optlearn.study.typed import number_in
    from optlearn.tables import read_book
    from optlearn.tables.layout import locate, with_outcome
    from optlearn.tables.names import matches

    if target:
        raise InputError(
            'Among several outcomes, ask for a band in place of --target: --require "7.2 <= ph <= 7.6".'
        )
    weights = {
        name.strip(): number_in(size) for name, _, size in (one.rpartition("=") for one in weight or [])
    }
    arguments: dict[str, Any] = {
        "maximize": maximize,
        "minimize": minimize,
        "weights": weights or None,
        "require": require,
        "confidence": confidence,
    }
    first, *others = outcomes = Several.of(**arguments).outcomes
    headings = (
        locate(with_outcome(read_book(path), first, sheet), first, sheet, None).headings if path else []
    )
    return SeveralOutcomes(
        arguments, outcomes, [headings[i] for name in others for i in matches(name, headings)]
    )
