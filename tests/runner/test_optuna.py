import pickle

import numpy as np
import optuna
import pytest

import optlearn as ol
from optlearn.optuna import KGSampler


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_finds_the_best_of_every_kind_of_parameter(direction, sign):
    rng, sampler = np.random.default_rng(0), KGSampler(seed=0)

    def objective(trial):
        rate, depth = (
            trial.suggest_float("rate", 1e-5, 1, log=True),
            trial.suggest_int("depth", 1, 21, step=2),
        )
        kind, _ = trial.suggest_categorical("kind", [None, "b", 3]), trial.suggest_int("fixed", 4, 4)
        extra = trial.suggest_float("extra", 0, 0.01) if kind == "b" else 0
        loss = (np.log10(rate) + 2) ** 2 + (depth - 7) ** 2 / 20 + 3 * (kind is not None) + extra
        return sign * (loss + rng.normal(0, 0.1))

    study = optuna.create_study(direction=direction, sampler=sampler)
    study.optimize(objective, 25)
    best = sampler.best_params(study)
    assert (best["kind"], best["fixed"]) == (None, 4)
    assert (np.log10(best["rate"]) + 2) ** 2 + (best["depth"] - 7) ** 2 / 20 < 0.3
    assert np.median([sign * trial.value for trial in study.trials[15:]]) < 2.5  # random trials give 6
    assert pickle.loads(pickle.dumps(sampler)).best_params(study)["kind"] is None


def test_running_failed_pruned_and_infinite_trials():
    def objective(trial):
        x = trial.suggest_float("x", 0, 3, step=0.1)
        if x > 2.5:
            raise optuna.TrialPruned
        return float("nan") if x < 0.5 else float("inf") if x > 2.2 else (x - 1.5) ** 2

    study = optuna.create_study(sampler=KGSampler(seed=1, n_startup_trials=3))
    study.enqueue_trial({"x": 2.3})
    study.optimize(objective, 20)
    assert study.sampler.best_params(study)["x"] == pytest.approx(1.5, abs=0.21)

    study = optuna.create_study(sampler=KGSampler(seed=1, n_startup_trials=2))
    study.optimize(lambda trial: trial.suggest_int("n", 0, 50), 2)
    assert len({study.ask().suggest_int("n", 0, 50) for _ in range(4)}) > 1


def test_several_objectives_are_refused():
    study = optuna.create_study(directions=["minimize"] * 2, sampler=KGSampler())
    with pytest.raises(ol.InputError, match="one objective"):
        study.optimize(lambda trial: (trial.suggest_float("x", 0, 1), 1), 1)
