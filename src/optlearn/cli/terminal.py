"""What every command prints with: results on standard output, errors and warnings on standard error."""

import functools
import json
import re
import sys
import unicodedata
from collections.abc import Callable
from typing import ParamSpec, TextIO

import typer

from optlearn.errors import InputError

P = ParamSpec("P")

BAD_INPUT = 2

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_IN_ASCII = {"±": "+/-", "≥": ">=", "≤": "<=", "×": "x", "−": "-", "–": "-", "°": "deg", "μ": "u", "µ": "u"}


def explaining_errors(command: Callable[P, None]) -> Callable[P, None]:
    """Make a command answer bad input with its message and status 2."""

    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except InputError as error:
            tell(f"Error: {error}")
            raise typer.Exit(BAD_INPUT) from None

    return run


def tell(message: str) -> None:
    """Print a line on standard error."""
    print(printable(message, sys.stderr), file=sys.stderr)


def print_json(document: object) -> None:
    """Print strict JSON, which as ASCII reads the same in every locale."""
    print(json.dumps(document, indent=2, allow_nan=False))


def printable(text: str, stream: TextIO) -> str:
    """Text without terminal codes, in characters that the stream can show."""
    text = _CONTROL.sub(" ", text)
    encoding = stream.encoding or "utf-8"
    return text if text.isascii() else "".join(_shown(character, encoding) for character in text)


def _shown(character: str, encoding: str) -> str:
    if character.encode(encoding, "ignore"):
        return character
    unaccented = unicodedata.normalize("NFKD", character).encode("ascii", "ignore")
    return _IN_ASCII.get(character) or (unaccented or character.encode("ascii", "backslashreplace")).decode()
