"""Factors, levels, ranges and costs written as text, such as `ligand=XPhos,SPhos`."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from optlearn.errors import InputError

if TYPE_CHECKING:
    from optlearn.spaces import Factor, Range


def factor_named(name: str, factors: Sequence["Factor"]) -> "Factor":
    from optlearn.tables.names import find_column

    try:
        return factors[find_column(name, [factor.name for factor in factors])]
    except InputError as error:
        raise InputError(str(error).replace("no column", "no factor")) from None


def levels_given(options: Sequence[str] | None, factors: Sequence["Factor"]) -> dict[str, list[Any]]:
    """Each factor's levels, from texts such as `ligand=XPhos,SPhos`."""
    from optlearn.study.typed import level_in
    from optlearn.tables import split_levels

    chosen: dict[str, list[Any]] = {}
    for option in options or []:
        name, _, text = option.partition("=")
        if not text.strip():
            raise InputError(f"Give a factor and its level, such as ligand=XPhos, not {option!r}.")
        factor = factor_named(name, factors)
        whole = factor.kind == "categorical" and level_in(factor, text) in factor  # such as 1,4-dioxane
        chosen.setdefault(factor.name, []).extend(
            level_in(factor, one) for one in ([text] if whole else split_levels(text))
        )
    return chosen


def settings_given(options: Sequence[str] | None, factors: Sequence["Factor"]) -> dict[str, Any]:
    """One level of each factor that is named, from texts such as `heat=80` or `heat=80 & base=KOAc`."""
    from optlearn.study.typed import level_in

    pairs = [part.partition("=") for option in options or [] for part in clauses(option)]
    return {(factor := factor_named(name, factors)).name: level_in(factor, text) for name, _, text in pairs}


def clauses(text: str) -> list[str]:
    """The parts of `ligand=XPhos & base=KOAc`. An ampersand within a level, as in `R&D`, stays."""
    return [part.strip() for part in re.split(r"&(?=[^&]*=)", text)]


def cost_given(options: Sequence[str] | None, factors: Sequence["Factor"]) -> Any:
    """A number, or each named factor's costs by level."""
    from optlearn.study.typed import level_in, number_in
    from optlearn.tables import split_levels

    if not options:
        return None
    if len(options) == 1 and not math.isnan(flat := number_in(options[0])):
        return flat
    costs = {}
    for name, _, text in (option.partition("=") for option in options):
        if not text:
            raise InputError(
                f"--cost takes a number, a column of the table, or FACTOR=A:3,B:5; not {name!r}."
            )
        factor, prices = factor_named(name, factors), [part.rpartition(":") for part in split_levels(text)]
        for _, _, price in (part for part in prices if not part[0]):
            raise InputError(
                f"The cost {price!r} in {text!r} has no level. Write LEVEL:COST, and decimals with a point."
            )
        costs[factor.name] = {level_in(factor, level): number_in(price) for level, _, price in prices}
    return costs


def named_levels(options: Sequence[str] | None) -> dict[str, list[str]]:
    """Each factor's levels, from the `--levels` options."""
    from optlearn.tables import split_levels

    levels: dict[str, list[str]] = {}
    for option in options or []:
        name, _, text = option.partition("=")
        if not (listed := split_levels(text)):
            raise InputError(
                f'--levels takes a column and its levels, such as "temp=80,100", not {option!r}.'
            )
        levels.setdefault(name, []).extend(listed)
    return levels


def as_levels(texts: Sequence[str], as_names: bool = False) -> list[Any]:
    """A new factor's levels: numbers if they all are, and whole ones if they all are."""
    from optlearn.study.typed import number_in

    numbers = [number_in(text) for text in texts]
    if as_names or any(map(math.isnan, numbers)):
        return list(texts)
    return numbers if any(number % 1 for number in numbers) else [*map(int, numbers)]


def range_given(option: str) -> tuple[str, "Range"]:
    from optlearn.spaces import Range
    from optlearn.study.typed import number_in

    name, _, text = option.partition("=")
    parts = [part.strip().casefold() for part in text.split(":")]
    numbers = [number_in(part) for part in parts if part not in ("log", "int", "integer")]
    if not name.strip() or len(numbers) not in (2, 3) or any(map(math.isnan, numbers)):
        raise InputError(
            f"--range takes a factor and its ends, such as heat=60:120 or dose=0.1:10:log, not {option!r}."
        )
    low, high, *step = numbers
    integer = "int" in parts or "integer" in parts
    return name.strip(), Range(low, high, log="log" in parts, integer=integer, step=step[0] if step else None)
