"""What is typed to add to a study, as the arguments of `Study.add`."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from optlearn.errors import InputError
from optlearn.intake.descriptions import describe_factor, misspelt_levels, some
from optlearn.intake.levels import (
    as_levels,
    cost_given,
    factor_named,
    levels_given,
    named_levels,
    range_given,
)
from optlearn.spaces import Factor
from optlearn.study import Study
from optlearn.study.files import candidates_in
from optlearn.tables.names import fold, matches


def add_typed(
    study: Study,
    path: Path | None = None,
    levels: Sequence[str] = (),
    ranges: Sequence[str] = (),
    so_far: Sequence[str] = (),
    cost: Sequence[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
) -> list[str]:
    """The options of `optlearn add`, by their names there. Returns what was understood, and any doubts."""
    if bool(path) == bool(levels or ranges):
        raise InputError(
            "Give a TABLE of new candidates, or --levels FACTOR=A,B, or --range FACTOR=LOW:HIGH."
        )
    if path and so_far:
        raise InputError("Add a new factor with --levels or --range first, and then the TABLE.")
    new = dict(_new_factor(option, levels) for option in so_far)
    refuse_known([factor.name for factor in new], before := study.factors)
    factors = [*study.factors, *new]
    if path:
        column = cost[0] if cost and not cost[0][:1].isdigit() and "=" not in cost[0] else None
        added, prices = candidates_in(path, factors, column, sheet, decimal)
        study.add(added, prices if column else cost_given(cost, factors))  # type: ignore[arg-type]
        return _changed(before, study)
    for option in (*levels, *ranges):
        try:
            factor_named(option.partition("=")[0], factors)
        except InputError as problem:
            raise InputError(
                f"{problem} For a new one, say which level every run so far had (--so-far)."
            ) from None
    spans = {factor_named(name, factors).name: span for name, span in map(range_given, ranges)}
    earlier = {factor.name: level for factor, level in new.items()}
    study.add(levels_given(levels, factors) | spans, cost_given(cost, factors), so_far=earlier)
    return _changed(before, study)


def new_levels(so_far: object, others: object) -> list[Any]:
    """A new factor's levels, typed or not, with the one so far first."""
    return as_levels([*map(str, [so_far, *(others if isinstance(others, list | tuple) else [others])])])


def refuse_known(new: Iterable[str], factors: Sequence[Factor]) -> None:
    """However they are spelt, since `Temp` beside `Temp (°C)` would make nonsense of every run."""
    names = [str(factor.name) for factor in factors]
    for position in (position for name in new for position in matches(name, names)):
        raise InputError(f"{names[position]!r} is a factor already, so add its levels without --so-far.")


def _changed(before: Sequence[Factor], study: Study) -> list[str]:
    lines = []
    for old, new in itertools.zip_longest(before, study.factors):
        if old is None or old.span != new.span:
            lines.append(f"{describe_factor(new)}.")
        elif not new.span and (levels := [level for level in new.values if level not in old]):
            lines += [f"New levels of {new.name}: {some(levels)}.", *misspelt_levels([new])]
    return lines


def _new_factor(option: str, levels: Sequence[str]) -> tuple[Factor, Any]:
    """A factor that is not yet the study's, and its level so far."""
    name, _, text = map(str.strip, option.partition("="))
    if not name or not text:
        raise InputError(
            f"--so-far takes a new factor and its level until now, such as water=0, not {option!r}."
        )
    listed = [one for key, texts in named_levels(levels).items() if fold(key) == fold(name) for one in texts]
    values = new_levels(text, listed)
    return Factor.from_column(name, pd.Series(values))[0], values[0]
