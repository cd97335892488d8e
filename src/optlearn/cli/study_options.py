"""The arguments that name a stored study, its runs and its levels."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from optlearn.cli.terminal import telling_warnings

if TYPE_CHECKING:
    from optlearn.study import Study

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="A study's file or database URL.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the history.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Funds = Annotated[float | None, typer.Option(metavar="AMOUNT", help="The most to spend in all.")]
Worth = Annotated[
    float | None, typer.Option(metavar="AMOUNT", help="What one more unit of the outcome is worth.")
]
Tolerance = Annotated[float | None, typer.Option(metavar="GAP", help="This near to the best is good enough.")]
CostOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COST", help="A run's cost: a number, a column, or FACTOR=A:3,B:5. Repeat to add up factors."
    ),
]


@contextlib.contextmanager
def opened(storage: str) -> Iterator["Study"]:
    from optlearn.study import Study

    with telling_warnings():
        yield Study.open(storage)
