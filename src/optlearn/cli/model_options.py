"""The options of `optlearn create` that choose a model."""

from pathlib import Path
from typing import Annotated

import typer

Classify = Annotated[str | None, typer.Option(metavar="COLUMN", help="The outcome, if it is a class to map.")]
Classes = Annotated[str | None, typer.Option(metavar="A,B,C", help="Every class, so that typos are refused.")]
Maps = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B,C", help="Columns that each hold a possible map of the classes."),
]
Context = Annotated[
    list[str] | None, typer.Option(metavar="A,B,C", help="Factors that arrive, rather than being chosen.")
]
SketchFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", readable=False, help="Curves that might be the truth, as points."),
]
TellApart = Annotated[bool, typer.Option("--tell-apart", help="Seek the true sketch, not the best setting.")]
