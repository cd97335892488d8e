"""`optlearn suggest`: a spreadsheet in, the next experiments out."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from optlearn.cli import sheet_options as options
from optlearn.cli.terminal import print_json, tell
from optlearn.errors import MAX_BATCH, DataWarning


def suggest(
    path: options.TablePath,
    maximize: options.Maximize = None,
    minimize: options.Minimize = None,
    target: options.Target = None,
    batch: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_BATCH, help="How many to suggest.")] = 1,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", readable=False, help="Write your sheet, with the suggestions marked."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace --out even if it has other results.")
    ] = False,
    pending: Annotated[
        bool, typer.Option("--pending", help="Earlier suggestions are still running.")
    ] = False,
    factors: options.Factors = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    levels: options.Levels = None,
    cross: options.Cross = False,
    sheet: options.SheetName = None,
    decimal: options.DecimalOption = None,
    match_case: options.MatchCase = False,
    noise: Annotated[
        float | None, typer.Option(metavar="SD", help="A result's standard deviation. Default: estimated.")
    ] = None,
    budget: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The results planned in all.")
    ] = None,
    stderr: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Each result's standard error.")
    ] = None,
    guess: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Your prior guess for each row.")
    ] = None,
    spread: Annotated[
        str | None, typer.Option(metavar="COLUMN|SD", help="How far off a guess may be.")
    ] = None,
    related: Annotated[
        Path | None, typer.Option(metavar="FILE", readable=False, help="Results of a related campaign.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Also say how far to trust the model.")] = False,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Say which experiments to run next, and why.

    Rows with an outcome are results, and rows with a blank outcome are untried candidates. Replicates are
    repeated rows, or side-by-side columns: --maximize "Yield 1,Yield 2".
    """
    aim = options.Aim.from_options(maximize, minimize, target)

    from optlearn import tables
    from optlearn.cli.sheet_knowledge import as_number, knowledge_in

    roles = {"stderr": stderr, "guess": guess, "spread": None if as_number(spread) is not None else spread}
    hints = options.hints(
        factors, ignore, categorical, sheet, decimal, match_case,
        levels=options.named_levels(levels), cross=cross, beside={role: name for role, name in roles.items() if name},
    )  # fmt: skip
    table = tables.understand(tables.read_book(path), aim.column, hints)
    if out:
        tables.check_destination(table, out, force=force)

    # Only now Numba, so that a bad sheet is refused without the wait.
    from optlearn.cli.suggest_report import Report
    from optlearn.study import Study

    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", category=DataWarning)
        warnings.filterwarnings(
            "ignore", r"Result \d", DataWarning
        )  # the report names these by the sheet's rows
        knowledge = knowledge_in(table, aim.column, as_number(spread), related)
        goal = aim.study_arguments(table.outcome)
        study = Study(table.candidates, noise=noise, seed=seed, budget=budget, knowledge=knowledge, **goal)
        errors = table.beside.filter(["stderr"]).add_prefix("optlearn_")
        study.record_many(table.results.join(errors), "optlearn_stderr" if stderr else None)
        for settings in table.running().to_dict("records") if pending else []:
            study.reserve({str(name): level for name, level in settings.items()})
        running = len(study.pending)
        runs = study.suggest(batch)
        estimates = study.predict().iloc[:, -2:].to_numpy(float) if out and study.informed else None
        plan = tables.Plan(
            table, [tables.Planned(run.candidate, run.reason) for run in runs], estimates, pending
        )
        report = Report(aim, study, runs, plan, running, out, study.check() if check else None)
        if out:
            tables.write_plan(plan, out, force=force)
        for warning in [*(one.message for one in caught), *report.warnings()]:
            tell(f"Warning: {warning}")
        if as_json:
            print_json(report.document())
        else:
            report.show()
