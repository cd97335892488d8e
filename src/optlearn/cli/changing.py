"""Changing a stored study's course: `add`, `pause`, `retire`, `resume` and `revise`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from optlearn.cli import sheet_options as options
from optlearn.cli import study_options as stored
from optlearn.cli.terminal import say
from optlearn.errors import InputError
from optlearn.intake.levels import clauses, cost_given, levels_given

Where = Annotated[
    list[str], typer.Argument(metavar="FACTOR=A,B...", help="The levels that the candidates have.")
]


def add(
    storage: stored.StudyName,
    path: Annotated[
        Path | None, typer.Argument(metavar="[TABLE]", readable=False, help="More candidates.")
    ] = None,
    levels: options.Levels = None,
    cost: stored.CostOption = None,
    sheet: options.SheetName = None,
    decimal: options.DecimalOption = None,
) -> None:
    """Add rows of candidates, or levels to combine with those of the other factors."""
    from optlearn.study.files import candidates_in

    if bool(path) == bool(levels):
        raise InputError("Give a TABLE of new candidates, or --levels FACTOR=A,B.")
    with stored.opened(storage) as study:
        column = (
            cost[0]
            if cost and path and not any(map(str.isdigit, cost[0][:1])) and "=" not in cost[0]
            else None
        )
        if path:
            added, prices = candidates_in(path, study.factors, column, sheet, decimal and decimal.mark)
        new: Any = added if path else levels_given(levels, study.factors)
        before = study.candidate_count
        costs: Any = prices if column else cost_given(cost, study.factors)
        study.add(new, costs)
        ranged = any(factor.span for factor in study.factors)
        say(
            "Added."
            if ranged
            else f"Added {study.candidate_count - before:,} candidates, which makes {study.candidate_count:,}."
        )


def pause(storage: stored.StudyName, where: Where, note: stored.Note = "") -> None:
    """Stop suggesting some candidates for now. They may still be the best."""
    _mark(storage, where, note, "pause")


def retire(storage: stored.StudyName, where: Where, note: stored.Note = "") -> None:
    """Neither suggest nor recommend some candidates. Their results still inform the rest."""
    _mark(storage, where, note, "retire")


def resume(storage: stored.StudyName, where: Where, note: stored.Note = "") -> None:
    """Undo pause or retire."""
    _mark(storage, where, note, "resume")


def _mark(storage: str, where: list[str], note: str, action: str) -> None:
    with stored.opened(storage) as study:
        getattr(study, action)(
            levels_given([part for one in where for part in clauses(one)], study.factors), note
        )
    say(f"{action.capitalize()}d {' and '.join(where)}.")


def revise(
    storage: stored.StudyName,
    budget: options.Budget = None,
    funds: stored.Funds = None,
    worth: stored.Worth = None,
    tolerance: stored.Tolerance = None,
    cost: stored.CostOption = None,
) -> None:
    """Change the budget, the funds, the cost, or what a gain is worth."""
    given = {"budget": budget, "funds": funds, "worth": worth, "tolerance": tolerance, "cost": cost}
    if not (terms := {name: value for name, value in given.items() if value not in (None, [])}):
        raise InputError(f"Give at least one of --{', --'.join(given)}.")
    with stored.opened(storage) as study:
        study.revise(**terms | ({"cost": cost_given(cost, study.factors)} if cost else {}))
    say("Revised.")
