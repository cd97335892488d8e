"""The knowledge gradient as an Optuna sampler: `optuna.create_study(sampler=KGSampler())`."""

import contextlib
import math
import threading
from typing import Any

import numpy as np

from optlearn.errors import InputError
from optlearn.numerics.arrays import whole
from optlearn.spaces import Range, Settings
from optlearn.study import Run, Study

try:
    import optuna
except ImportError:
    raise ImportError('KGSampler needs the optuna extra: pip install ".[optuna]".') from None

from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

Space = dict[str, BaseDistribution]
_OUTCOME = "optlearn objective"


class KGSampler(optuna.samplers.BaseSampler):
    """For one noisy objective. `noise` is its standard deviation, if known.

    The first `n_startup_trials` are random, as are parameters that only some trials have. Running trials are
    accounted for. A pruned or infinite trial counts as the worst so far, and a failed one as infeasible.
    """

    def __init__(
        self, *, seed: int | None = None, n_startup_trials: int = 5, noise: float | None = None
    ) -> None:
        self._seed = int(
            np.random.default_rng(seed if seed is None else whole("seed", seed, 0)).integers(2**32)
        )
        self._startup, self._noise = whole("n_startup_trials", n_startup_trials), noise
        self._random = optuna.samplers.RandomSampler(self._seed)
        self._lock = threading.Lock()
        self._mirror: _Mirror | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_mirror": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def reseed_rng(self) -> None:
        self._random.reseed_rng()

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> Space:
        return _shared_space(study)

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: Space) -> dict[str, Any]:
        if not search_space or len(study.get_trials(False, [TrialState.COMPLETE])) < self._startup:
            return {}
        with self._lock:
            return self._mirror_of(study, search_space).suggest(trial.number)

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return self._random.sample_independent(study, trial, param_name, param_distribution)

    def best_params(self, study: optuna.Study) -> dict[str, Any]:
        """The parameters with the best estimate. Under noise, `study.best_params` are only the luckiest."""
        luckiest = study.best_params
        if not (space := _shared_space(study)):
            return luckiest
        with self._lock:
            mirror = self._mirror_of(study, space)
            return luckiest | mirror.params(mirror.study.best().settings)

    def _mirror_of(self, study: optuna.Study, space: Space) -> "_Mirror":
        if self._mirror is None or (self._mirror.source, self._mirror.space) != (study, space):
            self._mirror = _Mirror(study, space, self._seed, self._noise)
        self._mirror.catch_up()
        return self._mirror


def _shared_space(study: optuna.Study) -> Space:
    if len(study.directions) > 1:
        raise InputError("KGSampler is for one objective. For several, use an ol.Study.")
    space = optuna.search_space.intersection_search_space(study.get_trials(False))
    return {name: distribution for name, distribution in space.items() if not distribution.single()}


class _Mirror:
    """An Optuna study's trials as the runs of one of ours. Categories are known by their numbers, as text."""

    def __init__(self, source: optuna.Study, space: Space, seed: int, noise: float | None) -> None:
        self.source, self.space = source, space
        self._sign = 1 if source.direction == optuna.study.StudyDirection.MAXIMIZE else -1
        levels = {name: _levels(distribution) for name, distribution in space.items()}
        self.study = Study(levels, maximize=_OUTCOME, seed=seed, noise=noise)
        self.study.job(None, per_second=False).close()  # the model for long, unevenly noisy studies
        self._pending: dict[int, Run] = {}  # by trial
        self._taken: set[int] = set()
        self._measured: list[Settings] = []

    def suggest(self, trial: int) -> dict[str, Any]:
        try:
            self._pending[trial] = self.study.suggest()[0]
        except InputError:  # every setting has failed
            return {}
        return self.params(self._pending[trial].settings)

    def params(self, settings: Settings) -> dict[str, Any]:
        return {name: one.to_external_repr(float(settings[name])) for name, one in self.space.items()}

    def catch_up(self) -> None:
        trials = self.source.get_trials(False)
        values = [
            self._sign * t.value for t in trials if t.state == TrialState.COMPLETE and t.value is not None
        ]
        worst = min(filter(math.isfinite, values), default=0.0)
        for trial in (trial for trial in trials if trial.number not in self._taken):
            settings = self._settings(trial)
            if trial.state.is_finished():
                self._taken.add(trial.number)
                if run := self._pending.pop(trial.number, None):
                    self.study.cancel(run)
                if settings := settings or (run.settings if run else None):
                    self._record(trial, settings, worst)
            elif settings and trial.number not in self._pending:
                with contextlib.suppress(InputError):  # an enqueued trial may lie off the grid
                    self._pending[trial.number] = self.study.reserve(settings)

    def _record(self, trial: FrozenTrial, settings: Settings, worst: float) -> None:
        if trial.state != TrialState.FAIL:
            value = self._sign * (trial.value or 0.0) if trial.state == TrialState.COMPLETE else math.nan
            self.study.record(settings, value if math.isfinite(value) else worst)
            self._measured.append(settings)
        elif settings not in self._measured:
            self.study.mark_infeasible(settings)

    def _settings(self, trial: FrozenTrial) -> Settings | None:
        if any(trial.distributions.get(name) != one for name, one in self.space.items()):
            return None
        return {
            name: str(int(one.to_internal_repr(trial.params[name])))
            if isinstance(one, CategoricalDistribution)
            else trial.params[name]
            for name, one in self.space.items()
        }


def _levels(distribution: Any) -> Range | list[str]:
    if isinstance(distribution, CategoricalDistribution):
        return [str(number) for number in range(len(distribution.choices))]
    integer = isinstance(distribution, IntDistribution)
    return Range(
        distribution.low, distribution.high, log=distribution.log, integer=integer, step=distribution.step
    )
