"""Any dose from 0 to 1 may be tried, fifteen times."""

import numpy as np
import pandas as pd

import optlearn as ol


def effect(dose, peak):
    return np.exp(-(((dose - peak) / 0.2) ** 2))


def regrets(replications=3):
    losses, grid = [], np.linspace(0, 1, 5)
    for seed in range(replications):
        rng = np.random.default_rng(seed)
        peak, study = rng.uniform(0.1, 0.9), ol.Study({"dose": ol.Range(0, 1)}, maximize="effect", seed=seed)
        for _ in range(5):
            for run in study.suggest(3):
                study.record(run, effect(run.settings["dose"], peak) + 0.1 * rng.normal())
        on_grid = grid[np.argmax(effect(grid, peak) + 0.1 * rng.normal(size=(3, 5)).mean(axis=0))]
        losses.append(1 - effect(np.array([study.best().settings["dose"], on_grid, rng.random()]), peak))
    table = pd.DataFrame(losses, columns=["optlearn", "a grid of arms", "random"])
    return pd.DataFrame({"regret": table.mean(), "stderr": table.sem()})


if __name__ == "__main__":
    print(regrets())
