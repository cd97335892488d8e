"""Numbers as people type them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from optlearn.tables.grid import Cell, text_of
from optlearn.tables.vocabulary import NO_RESULT, UNITS

_NUMBER = re.compile(r"([-+]?) ?([$€£]?)((?:\d+(?:[.,' ’]\d+)*[.,]?|[.,]\d+))([eE][-+]?\d+)? ?(\D.*)?")
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:[,' ’]\d{3})+)(?:\.(\d*))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ’]\d{3})+)(?:,(\d*))?"),
}
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:[.,]\d+)?(?:[eE][-+]\d\d)?")
_POWER_OF_TEN = re.compile(r" ?[x×*] ?10(?:\^|(?=[⁻⁰¹²³⁴-⁹]))")
_BOUND = re.compile(
    r"(?:(?:([<≤≦⩽])|[>≥≧⩾])=?|(?:(below|under|at most|less than)|above|over|at least|more than) ) ?([-+−]?[.,]?\d.*)",
    re.I,
)


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point and if it is a comma; NaN where that cannot be."""

    point: float
    comma: float
    unit: str = ""


def parse_number(cell: Cell) -> Number | None:
    """Read `12.5`, `12,5`, `1 200`, `−3`, `85%`, `80 °C` or `2×10^-3`. Anything else is None."""
    if isinstance(cell, float):
        return Number(cell, cell) if math.isfinite(cell) else None
    if not isinstance(cell, str) or cell[:1].isalpha():
        return None
    text, spelled_out = _POWER_OF_TEN.subn("e", text_of(cell))
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if not (match := _NUMBER.fullmatch(text)):
        return None
    sign, currency, digits, exponent, unit = match.groups("")
    unit = unit.replace(" ", "") or currency
    if unit and not all(part in UNITS for part in unit.lower().split("/")) and unit.lower() not in UNITS:
        return None
    values = []
    for pattern in _DIGITS.values():
        parts = pattern.fullmatch(digits)
        if parts and exponent and not spelled_out and re.search(r"\D", parts[1]):
            parts = None  # nothing groups the digits before an E, so 1.501E+03 is not 1,501,000
        whole = "".join(filter(str.isdigit, parts[1])) if parts else ""
        values.append(float(f"{sign}{whole}.{parts[2] or 0}{exponent}") if parts else math.nan)
    return Number(values[0], values[1], unit) if any(map(math.isfinite, values)) else None


def marks_shown(numbers: Iterable[Number | None]) -> set[str]:
    """The decimal marks that some of these numbers cannot do without."""
    return {
        "," if math.isnan(number.point) else "."
        for number in numbers
        if number and (math.isnan(number.point) or math.isnan(number.comma))
    }


def plain_number(text: str, decimal: str) -> float | None:
    """The value of a text that loses nothing by becoming a number, unlike `007` or `85%`."""
    if not _PLAIN.fullmatch(text) or ("." if decimal == "," else ",") in text:
        return None
    return float(text.replace(",", "."))


def split_bound(text: str) -> tuple[str, str] | None:
    """`<` or `>` and the number, where a cell gives a limit such as `≤5` or `over 90%` in place of a value."""
    match = _BOUND.match(unicodedata.normalize("NFKC", text))
    return match and ("<" if match[1] or match[2] else ">", match[3])


def is_error(text: str) -> bool:
    """Whether the cell is a spreadsheet's error, such as `#DIV/0!`."""
    return bool(re.fullmatch(r"#(N/[AV]|[A-Z/0_]{3,}[!?]|#+)", text))


def says_no_result(text: str) -> bool:
    """Whether the cell is a usual way to say that there is no number."""
    return is_error(text) or text.casefold().rstrip(".") in NO_RESULT
