"""Linear limits as people write them: `heat + 2 * time <= 150`, `a + b + c = 1`. Nothing is evaluated."""

import ast
import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from optlearn.errors import InputError, did_you_mean
from optlearn.numerics.arrays import Bools, Floats

_LONGEST = 5_000
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SPELLINGS = str.maketrans({"≤": "<=", "≥": ">=", "−": "-", "×": "*", "·": "*"})
_ROUNDING = 1e-9


class Limit(NamedTuple):
    """weights . values <= bound; or equal to it; or strictly below it."""

    weights: Floats
    bound: float
    equal: bool
    strict: bool
    text: str

    def holds(self, values: Floats) -> Bools:
        """For each column of `values`, which has a row per name."""
        excess = self.weights @ values - self.bound
        slack = _ROUNDING * (np.abs(self.weights) @ np.abs(values) + abs(self.bound))
        if self.equal:
            return np.asarray(np.abs(excess) <= slack)
        return np.asarray(excess < -slack if self.strict else excess <= slack)


def parse_limits(texts: str | Sequence[str], names: Sequence[str]) -> list[Limit]:
    """The limits on these named numbers. A chain such as `1 <= a + b <= 2` gives two."""
    return [limit for text in limit_texts(texts) for limit in _parse(text, names)]


def limit_texts(texts: str | Sequence[str]) -> list[str]:
    """One limit or several, as a list."""
    listed = [texts] if isinstance(texts, str) else texts
    if not isinstance(listed, list | tuple) or not all(isinstance(text, str) for text in listed):
        raise InputError(f'Limits must be a list of texts such as "a + 2 * b <= 10", not {texts!r}.')
    return list(listed)


def _parse(text: str, names: Sequence[str]) -> list[Limit]:
    if len(text) > _LONGEST:
        raise InputError(f"A limit may have {_LONGEST:,} characters, not {len(text):,}.")
    try:
        chain = ast.parse(_in_python(text, names), mode="eval").body
        if not isinstance(chain, ast.Compare):
            raise ValueError
        with np.errstate(all="ignore"):
            sides = [_linear(side, len(names)) for side in (chain.left, *chain.comparators)]
            gaps = [left - right for left, right in itertools.pairwise(sides)]
        limits = []
        for sign, gap in zip(chain.ops, gaps, strict=True):
            form = -gap if isinstance(sign, ast.Gt | ast.GtE) else gap
            if not form[:-1].any() or not np.abs(form).max() < 1e150:
                raise ValueError
            strict = isinstance(sign, ast.Lt | ast.Gt)
            limits.append(Limit(form[:-1], float(-form[-1]), isinstance(sign, ast.Eq), strict, text))
    except InputError:
        raise
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"Cannot read the limit {text[:200]!r}. It must compare sums of names times numbers, "
            'with <=, >= or =, as in "a + 2 * b <= 10".' + " Write decimals with a point." * ("," in text)
        ) from None
    return limits


def without_brackets(name: str) -> str:
    """`Temp` for `Temp (°C)`, as a limit may call it."""
    return re.sub(r"\s*(\(.*\)|\[.*\])$", "", name)


def _in_python(text: str, names: Sequence[str]) -> str:
    """The text with each name, which may hold spaces or brackets, replaced by its number: `2 b` is `2.0 * _1`."""
    bare = [without_brackets(str(name)) for name in names]
    spelt = {
        name: index
        for index, name in enumerate(bare)
        if [*map(str.casefold, bare)].count(name.casefold()) == 1
    }
    spelt |= {str(name).translate(_SPELLINGS): index for index, name in enumerate(names)}
    places = {name.casefold(): index for name, index in spelt.items()} | spelt
    known = "|".join(re.escape(name) for name in sorted(spelt, key=len, reverse=True) if name) or "(?!)"
    tokens: list[str] = []
    pattern = rf"[`'\"]?({known})(?!\w)[`'\"]?|({_NUMBER})|([<>=]=?|[-+*/()])|(\w+|\S)"
    for name, digits, symbol, other in re.findall(pattern, text.translate(_SPELLINGS), re.IGNORECASE):
        if other or (name and name not in places and name.casefold() not in places):
            if not (other or name)[0].isalpha():
                raise ValueError
            raise InputError(
                f"The limit {text[:200]!r} uses {other or name!r}, which is not one of the numbers it may use. "
                + (did_you_mean(other or name, names) if names else "There are none.")
            )
        if (name or symbol == "(") and tokens and tokens[-1][0].isdigit():
            tokens.append("*")
        if name:
            tokens.append(f"_{places[name] if name in places else places[name.casefold()]}")
        else:
            tokens.append(repr(float(digits)) if digits else "==" if symbol == "=" else symbol)
    return " ".join(tokens)


def _linear(node: ast.expr, size: int) -> Floats:
    """The weight of each name, and then the constant."""
    match node:
        case ast.Constant(float(value)) if math.isfinite(value):
            return np.append(np.zeros(size), value)
        case ast.Name(name):
            return np.eye(1, size + 1, int(name[1:]))[0]  # type: ignore[no-any-return]
        case ast.UnaryOp(sign, operand):
            return _linear(operand, size) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(first, operation, second):
            left, right = _linear(first, size), _linear(second, size)
            if isinstance(operation, ast.Add | ast.Sub):
                return left + right if isinstance(operation, ast.Add) else left - right
            if isinstance(operation, ast.Mult) and not left[:-1].any():
                left, right = right, left
            if not right[:-1].any():
                return left * float(right[-1] if isinstance(operation, ast.Mult) else 1 / right[-1])
    raise ValueError
