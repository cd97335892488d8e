"""The study: a log of what was asked and observed, whose belief is a function of that log."""

import collections
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from optlearn.beliefs import Belief
from optlearn.beliefs.process import GaussianProcess, Knowledge
from optlearn.errors import MAX_BATCH, MAX_MEASURED_CONDITIONS, DataWarning, InputError, did_you_mean
from optlearn.numerics.arrays import number, whole
from optlearn.policies import Auto, Policy, history_of
from optlearn.policies.base import Objective, Task
from optlearn.spaces import Candidates, Factor, Settings
from optlearn.study.advice import Advisor
from optlearn.study.checks import Checks, check
from optlearn.study.goal import Goal
from optlearn.study.models import Family, model_for
from optlearn.study.outliers import Outlier, find_outliers
from optlearn.study.records import Best, Result, Run

_LARGEST_RESULT = 1e150  # its square must be finite
_MOST_RUNS_PER_CANDIDATE = 16


class Study:
    """Suggests which candidates to measure, takes their results, and says which looks best.

    `candidates` is a DataFrame with a column per factor, or a dict from each factor to its levels, meaning
    every combination. Name the outcome with `maximize`, `minimize` or `target=(name, value)`. `noise` is
    the standard deviation of a result, if it is known. The same seed and log give the same suggestions.

    The default belief is a Gaussian process over the factors, which can start from prior `knowledge`.
    `belief` replaces it: "binary", "count" or "duration" for such results, or any prior over the distinct
    candidates. `policy` defaults to the best for the `objective`: a good "final" choice, or "cumulative"
    reward along the way, at a `discount`. `budget` is the total number of results planned, if known.
    """

    def __init__(
        self,
        candidates: pd.DataFrame | Mapping[str, Iterable[Any]],
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        target: tuple[str, float] | None = None,
        noise: float | None = None,
        seed: int = 0,
        budget: int | None = None,
        knowledge: Knowledge | None = None,
        belief: Belief | Family | None = None,
        policy: Policy | None = None,
        objective: Objective = "final",
        discount: float = 1.0,
    ) -> None:
        self._goal = Goal.from_arguments(maximize, minimize, target)
        if isinstance(candidates, pd.DataFrame | Mapping) and self._goal.outcome in candidates:
            raise InputError(
                f"The outcome {self._goal.outcome!r} is also a column of candidates, which must hold only factors. "
                "Drop it there, and pass the results to study.record_many()."
            )
        self._candidates = Candidates(candidates)
        self._stderr_column = f"{self._goal.outcome}_stderr"
        self._seed = whole("seed", seed, 0)
        self._model = model_for(belief, self._candidates, self._goal.sign, noise, knowledge, seed)
        self._task = Task.checked(objective, None if budget is None else whole("budget", budget), discount)
        self._policy = Auto() if policy is None else policy
        if not isinstance(self._policy, Policy):
            raise InputError(f"policy must be a policy such as ol.policies.Thompson(), not {policy!r}.")
        self._prepared(self._model.belief([], set()))  # an unsupported pairing is refused now
        self._runs: list[Run] = []
        self._pending: dict[int, int] = {}  # run id to candidate
        self._results: list[Result] = []
        self._answers: dict[int, float] = {}  # run id to result
        self._measurements = collections.Counter[object]()
        self._warned: set[int] = set()

    @property
    def factors(self) -> tuple[Factor, ...]:
        """Each factor's name, kind and levels."""
        return self._candidates.factors

    @property
    def candidate_count(self) -> int:
        """The number of distinct candidates."""
        return len(self._candidates)

    @property
    def pending(self) -> list[Run]:
        """The runs that await a result."""
        return [self._runs[run - 1] for run in self._pending]

    @property
    def belief(self) -> Belief:
        """The belief about the distinct candidates' outcomes, negated if they are minimised."""
        outliers = self.outliers()
        for outlier in outliers:
            if outlier.index not in self._warned:
                self._warned.add(outlier.index)
                warnings.warn(f"Result {outlier.index}: {outlier.message}", DataWarning, stacklevel=4)
        return self._model.belief(self._results, {outlier.index for outlier in outliers if outlier.excluded})

    @property
    def informed(self) -> bool:
        """Whether a result or a prior gives the estimates a meaning yet."""
        return not self._advisor().blank

    @property
    def noise(self) -> float | None:
        """The standard deviation of a result at the best candidate, or None before any result."""
        belief = self.belief
        return (
            belief.noise_sd(int(belief.mean.argmax())) if self._results and belief.can("noise_sd") else None
        )

    def suggest(self, count: int = 1) -> list[Run]:
        """The next `count` experiments, each chosen for what it adds to the pending ones and the others."""
        count = whole("The number of suggestions", count, 1, MAX_BATCH)
        if count > (most := _MOST_RUNS_PER_CANDIDATE * len(self._candidates)):
            raise InputError(
                f"{count:,} suggestions would mostly repeat the {len(self._candidates):,} candidate(s). "
                f"Ask for at most {most:,}, or add candidates."
            )
        rng = np.random.default_rng([self._seed, len(self._runs), len(self._results)])
        self._model.asked_at(len(self._results))
        advisor, pending = self._advisor(), list(self._pending.values())
        listed = [(r.candidate, self._goal.sign * r.value) for r in self._results if r.candidate >= 0]
        history = history_of(len(self._candidates), listed, self._task.horizon, self._task.discount)
        history = history._replace(step=len(self._results))
        runs = advisor.suggest(
            self._prepared(advisor.belief), history, pending, count, len(self._runs) + 1, rng
        )
        self._open(runs)
        return runs

    def reserve(self, settings: Mapping[str, Any]) -> Run:
        """Mark an experiment of your own choosing as running, so that suggestions account for it."""
        if (candidate := self._candidates.locate(settings)) < 0:
            raise InputError(f"No candidate has the settings {dict(settings)}.")
        run = self._advisor().reserved(candidate, len(self._runs) + 1)
        self._open([run])
        return run

    def cancel(self, run: Run) -> None:
        """Give up on a pending run. Its result is still accepted if it comes."""
        self._pending.pop(self._own(run).id, None)

    def record(self, run: Run | Mapping[str, Any], value: float, stderr: float | None = None) -> None:
        """Add the result of a run, or of any settings. `stderr` is this result's own standard error.

        Recording a run's result again changes nothing; recording settings again adds a replicate.
        """
        if not isinstance(run, Run):
            self._append([self._result(run, value, stderr)])
        elif self._own(run).id not in self._answers:
            self._append([self._result(run.settings, value, stderr, run.id)])
        elif self._answers[run.id] != value:
            raise InputError(
                f"Run {run.id} already has the result {self._answers[run.id]:g}. "
                "To add a replicate, record run.settings instead."
            )

    def record_many(self, table: pd.DataFrame, stderr: str | None = None) -> None:
        """Add every row of a table that has the factors and the outcome, or else none.

        Rows with a missing outcome are passed over. `stderr` names a column of standard errors; by default
        it is the one that `results` writes.
        """
        names = [factor.name for factor in self.factors]
        stderr = stderr or (self._stderr_column if self._stderr_column in table.columns else None)
        for name in [*names, self._goal.outcome, *filter(None, [stderr])]:
            if name not in table.columns:
                raise InputError(f"The table has no column {name!r}. {did_you_mean(name, table.columns)}")
        table = table[table[self._goal.outcome].notna()]
        errors = (
            [None] * len(table) if stderr is None else [e if pd.notna(e) else None for e in table[stderr]]
        )
        rows = zip(
            table.index, table[names].to_dict("records"), table[self._goal.outcome], errors, strict=True
        )
        results = []
        for label, settings, value, error in rows:
            try:
                results.append(self._result(settings, value, error))  # type: ignore[arg-type]
            except InputError as problem:
                raise InputError(f"Row {label}: {problem}") from None
        self._append(results)
        self._model.refit_at(len(self._results))

    def best(self) -> Best:
        """The candidate with the best estimate, which need not be the one with the luckiest reading."""
        return self._advisor().best()

    def results(self) -> pd.DataFrame:
        """One row per recorded result, in order."""
        table = pd.DataFrame(
            [result.settings for result in self._results], columns=self._candidates.table.columns
        )
        table[self._goal.outcome] = np.array([result.value for result in self._results], dtype=float)
        if any(result.stderr is not None for result in self._results):
            table[self._stderr_column] = np.array([r.stderr for r in self._results], dtype=float)
        return table

    def predict(self) -> pd.DataFrame:
        """The candidates as given, with the `mean` and `sd` of each one's true value."""
        belief, rows = self.belief, self._candidates.of_row
        sd = belief.sd[rows] if belief.can("sd") else np.nan
        estimates = pd.DataFrame({"mean": self._goal.sign * belief.mean[rows] + 0.0, "sd": sd})
        table = self._candidates.table.rename(columns={name: f"{name} (factor)" for name in estimates})
        return pd.concat([table, estimates.set_axis(self._candidates.table.index)], axis=1)

    def outliers(self) -> list[Outlier]:
        """Results that lie very far from all the others."""
        return find_outliers(np.array([result.value for result in self._results]))

    def check(self) -> Checks:
        """How well the default belief predicts results that it has not seen, and which factors matter."""
        if not isinstance(belief := self.belief, GaussianProcess):
            raise InputError("Model checks are for the default belief.")
        excluded = {outlier.index for outlier in self.outliers() if outlier.excluded}
        return check(belief, self._goal.sign, [i for i in range(len(self._results)) if i not in excluded])

    def __repr__(self) -> str:
        return (
            f"<Study of {self._goal.outcome!r}: {len(self._candidates):,} candidates, "
            f"{len(self._results):,} results, {len(self._pending):,} pending>"
        )

    def _prepared(self, belief: Belief) -> Policy:
        return self._policy.prepare(self._goal.valuing(belief), self._task)

    def _advisor(self) -> Advisor:
        return Advisor(
            self._candidates,
            self._goal,
            self.belief,
            self._measurements,
            self._task.objective == "cumulative",
        )

    def _open(self, runs: Sequence[Run]) -> None:
        self._runs += runs
        self._pending |= {run.id: int(self._candidates.of_row[run.candidate]) for run in runs}

    def _own(self, run: Run) -> Run:
        if not isinstance(run, Run) or [own.settings for own in self._runs[run.id - 1 : run.id]] != [
            run.settings
        ]:
            raise InputError(
                "That is not a run of this study. To record another study's run, pass its settings."
            )
        return run

    def _result(
        self, settings: Mapping[str, Any], value: float, stderr: float | None, run: int | None = None
    ) -> Result:
        if isinstance(settings, pd.Series):
            settings = settings.to_dict()
        if not isinstance(settings, Mapping):
            raise InputError(
                f"Record one run or one dict of settings at a time, not a {type(settings).__name__}."
            )
        candidate = self._candidates.locate(settings)
        value = number(f"The result for {self._goal.outcome!r}", value, -_LARGEST_RESULT, _LARGEST_RESULT)
        stderr = None if stderr is None else number("stderr", stderr, 0, _LARGEST_RESULT)
        own: Settings = dict(settings) if candidate < 0 else self._candidates.settings(candidate)
        result = Result(own, candidate, value, stderr, run)
        self._model.check(result)
        return result

    def _append(self, results: Sequence[Result]) -> None:
        conditions = [r.candidate if r.candidate >= 0 else frozenset(r.settings.items()) for r in results]
        measured = len(self._measurements) + sum(c not in self._measurements for c in set(conditions))
        if measured > MAX_MEASURED_CONDITIONS:
            raise InputError(
                f"That makes {measured:,} distinct measured conditions; the limit is {MAX_MEASURED_CONDITIONS:,}."
            )
        self._measurements.update(conditions)
        self._results += results
        for result in results:
            # Settings recorded without their run still answer it, or it would stay pending for ever.
            waiting = (run for run, candidate in self._pending.items() if candidate == result.candidate)
            if run := result.run or next(waiting, None):
                self._pending.pop(run, None)
                self._answers[run] = result.value
