"""`optlearn create`: a study that lasts, from a sheet or from factors and their levels."""

import dataclasses
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from optlearn.cli import model_options as modelling
from optlearn.cli import outcome_options as outcomes
from optlearn.cli import sheet_options as options
from optlearn.cli import study_options as stored
from optlearn.cli.terminal import counted, show_sections, tell, telling_warnings
from optlearn.errors import InputError

if TYPE_CHECKING:
    from optlearn.spaces import Range
    from optlearn.study import Study
    from optlearn.tables import Table


def _repeated(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=f"{text} Repeatable.")


def create(
    storage: stored.StudyName,
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="[TABLE]", readable=False, help="Candidates and any results, or an exported .json."
        ),
    ] = None,
    maximize: Annotated[list[str] | None, _repeated("COLUMN", "An outcome, if higher is better.")] = None,
    minimize: Annotated[list[str] | None, _repeated("COLUMN", "An outcome, if lower is better.")] = None,
    target: options.Target = None,
    classify: modelling.Classify = None,
    levels: options.Levels = None,
    ranges: Annotated[
        list[str] | None,
        _repeated("FACTOR=LOW:HIGH", "Any value between; add :log, :integer or :STEP.", "--range"),
    ] = None,
    constraint: Annotated[
        list[str] | None, _repeated("LIMIT", 'A linear limit, such as "a + 2*b <= 10".')
    ] = None,
    exclude: Annotated[
        list[str] | None, _repeated("LEVELS", 'Never run, such as "ligand=XPhos & base=KOAc,CsF".')
    ] = None,
    cost: stored.CostOption = None,
    funds: stored.Funds = None,
    worth: stored.Worth = None,
    tolerance: stored.Tolerance = None,
    budget: options.Budget = None,
    weight: Annotated[
        list[str] | None, _repeated("OUTCOME=W", "Seek the best weighted sum, not the Pareto set.")
    ] = None,
    require: Annotated[
        list[str] | None, _repeated("LIMIT", 'A limit on an outcome, such as "purity >= 95".')
    ] = None,
    confidence: Annotated[
        float | None, typer.Option(metavar="P", help="How sure a requirement must be. Default: 0.9.")
    ] = None,
    fidelity: Annotated[
        str | None,
        typer.Option(metavar="FACTOR=LEVEL", help="Only this level counts; the others are cheap proxies."),
    ] = None,
    plate: Annotated[
        int | None, typer.Option(metavar="WELLS", help="A batch is a plate, such as 96 or 384.")
    ] = None,
    shared: Annotated[
        list[str] | None, _repeated("FACTOR", "A factor with one level for a whole plate.")
    ] = None,
    controls: Annotated[int, typer.Option(metavar="N", min=0, help="Control wells on each plate.")] = 0,
    control: Annotated[
        str | None,
        typer.Option(metavar="LEVELS", help='Their settings, "a=1 & b=2". Default: the best so far.'),
    ] = None,
    empty: Annotated[str, typer.Option(metavar="A1,H12", help="Wells to leave for your own use.")] = "",
    belief: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Another belief, such as binary, linear or hierarchical."),
    ] = None,
    context: modelling.Context = None,
    sketches: modelling.SketchFile = None,
    tell_apart: modelling.TellApart = False,
    classes: modelling.Classes = None,
    maps: modelling.Maps = None,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another policy, such as Thompson.")
    ] = None,
    cumulative: Annotated[bool, typer.Option("--cumulative", help="Earn while learning.")] = False,
    noise: options.Noise = None,
    stderr: options.Stderr = None,
    guess: options.Guess = None,
    spread: options.Spread = None,
    related: options.Related = None,
    factors: options.Factors = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    cross: options.Cross = False,
    sheet: options.SheetName = None,
    decimal: options.DecimalOption = None,
    match_case: options.MatchCase = False,
    seed: options.Seed = 0,
) -> None:
    """Start a study that is kept in a file. An existing one is never replaced."""
    given = dict(locals())
    from optlearn.cli.sheet_knowledge import as_number, columns_beside, knowledge_in
    from optlearn.study import Plate, Study

    if path and path.suffix.lower() == ".json":
        if extra := [name for name, value in given.items() if value and name not in ("storage", "path")]:
            raise InputError(
                f"An exported study is taken whole, so leave out --{extra[0].replace('_', '-')}."
            )
        return _announce(Study.from_json(path, storage), None)
    modelling.check_combination(given)
    several = outcomes.several_in(
        maximize or [], minimize or [], target, weight, require, confidence, path, sheet
    )
    aim = (
        options.Aim(several.outcomes[0], "maximize")
        if several
        else options.Aim(classify, "classify")
        if classify
        else options.Aim.from_options(
            maximize[0] if maximize else None, minimize[0] if minimize else None, target
        )
    )
    table = None
    named, spans = options.named_levels(levels), dict(map(_range, ranges or []))
    cost_column = cost[0] if cost and path and "=" not in cost[0] else None
    if path:
        beside = columns_beside(stderr=stderr, guess=guess, spread=spread, cost=cost_column)
        hints = options.hints(
            factors, ignore, categorical, sheet, decimal, match_case, levels=named, cross=cross, beside=beside
        )
        hints = dataclasses.replace(
            hints,
            ignore=[*hints.ignore, *(maps or []), *(several.columns if several else [])],
            classes=bool(classify),
        )
        table = modelling.noting_maps(_table(path, aim.column, hints), maps)
    elif stderr or guess or spread or related or factors or ignore:
        raise InputError("--stderr, --guess, --spread, --related, --factors and --ignore need a TABLE.")
    with telling_warnings():
        candidates = _candidates(table, named, spans, categorical or [])
        goal = several.arguments if several else aim.study_arguments(table.outcome if table else aim.column)
        known = Study(candidates, **goal).factors
        if not plate and (shared or controls or control or empty):
            raise InputError(
                "--shared, --controls, --control and --empty describe a plate, so give --plate too."
            )
        choices = _choices(belief, policy)
        if classes or maps:
            choices["belief"] = modelling.regions_in(table, classes, maps)
        elif sketches:
            outcome, mark = table.outcome if table else aim.column, decimal.mark if decimal else None
            choices["belief"] = modelling.sketches_in(sketches, tell_apart, known, outcome, mark)
        elif context:
            choices["belief"] = modelling.with_contexts(choices["belief"], context, known)
        study = Study(
            candidates,
            **goal,
            **choices,
            noise=noise,
            seed=seed,
            budget=budget,
            knowledge=knowledge_in(table, aim.column, as_number(spread), related) if table else None,
            objective="cumulative" if cumulative else "final",
            constraints=constraint or (),
            exclude=[stored.levels_given(stored.clauses(one), known) for one in exclude or []],
            cost=_costs(table) if table and "cost" in table.beside else stored.cost_given(cost, known),
            funds=funds,
            fidelity=next(iter(stored.settings_given([fidelity], known).items())) if fidelity else None,
            worth=worth,
            tolerance=tolerance,
            plate=Plate(
                plate,
                shared=[stored.factor_named(name, known).name for name in shared or []],
                controls=controls,
                control=stored.settings_given([control], known) if control else None,
                empty=empty.replace(",", " ").split(),
            )
            if plate
            else None,
        )
        if several and path:
            if several.columns or len(table.results):  # type: ignore[union-attr]
                study.import_file(path, sheet=sheet, decimal=decimal.mark if decimal else None)
        elif table and len(table.results):
            study.record_many(table.recordable(), source=table.book.path.name)
        return _announce(study.store(storage), table)


def _table(path: Path, outcome: str, hints: Any) -> "Table":
    from optlearn.tables import read_book, understand
    from optlearn.tables.layout import with_outcome

    return understand(with_outcome(read_book(path), outcome, hints.sheet), outcome, hints)


def _range(option: str) -> tuple[str, "Range"]:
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


def _candidates(
    table: "Table | None", named: dict[str, list[str]], spans: dict[str, "Range"], names: list[str]
) -> Any:
    """The table's rows; or else every combination of the levels, which the table gives for the factors it has."""
    from optlearn.study.typed import number_in
    from optlearn.tables.names import find_column, fold

    if table and not spans:
        return table.candidates
    if table:
        ranged = {table.factors[find_column(name, table.factors)]: span for name, span in spans.items()}
        return {name: ranged.get(name) or table.candidates[name].unique().tolist() for name in table.factors}
    if not named and not spans:
        raise InputError("Give a TABLE of candidates, or name the factors with --levels and --range.")
    factors: dict[str, Any] = {}
    for name, texts in named.items():
        numbers = [number_in(text) for text in texts]
        as_names = any(map(math.isnan, numbers)) or fold(name) in map(fold, ",".join(names).split(","))
        factors[name.strip()] = (
            texts if as_names else numbers if any(n % 1 for n in numbers) else [*map(int, numbers)]
        )
    return factors | spans


def _costs(table: "Table") -> Any:
    """A replicate's row may leave blank the cost that another row of the same condition gives."""
    if len(table.beside) < len(table.candidates):
        raise InputError(
            "A column of costs needs a row for every candidate. Give the costs by level instead."
        )
    costs = table.beside.cost.groupby(table.conditions).transform("mean")
    if (unpriced := ~(costs > 0)).any():
        raise InputError(
            f"Row {unpriced.idxmax()} needs a cost above 0 in column {table.hints.beside['cost']!r}."
        )
    return costs.to_numpy()


def _choices(belief: str | None, policy: str | None) -> dict[str, Any]:
    from optlearn import beliefs, policies
    from optlearn.cli.expressions import built, constructors
    from optlearn.study import models

    known = constructors(beliefs, beliefs.Belief) | constructors(models, models.Recipe)
    return {
        "belief": belief if belief is None or belief in models.NAMED else built(belief, known),
        "policy": policy and built(policy, constructors(policies, policies.Policy)),
    }


def _announce(study: "Study", table: "Table | None") -> None:
    from optlearn.cli.suggest_report import describe_factor, skipped_cells, unused_parts

    lines = [
        ("Outcome", study.definition.goal.described()),
        ("Factors", "\n".join(map(describe_factor, study.factors))),
        *(unused_parts(table) if table else ()),
    ]
    for warning in [*skipped_cells(table), *table.warnings] if table else []:
        tell(f"Warning: {warning}")
    ranged = any(factor.span for factor in study.factors)
    counts = [counted(study.result_count, "result")] + [counted(study.candidate_count, "candidate")] * (
        not ranged
    )
    show_sections([(f"Created {study.storage}: {', '.join(counts)}", lines)])
