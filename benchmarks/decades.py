"""Does modelling the logarithm help, and does the default know when?

    python benchmarks/decades.py TABLES [FIRST_SEED [SEEDS]]

Five random experiments are followed by 25 chosen ones. Loss is in standard deviations of the truth's logarithm,
or for the published tables of the truth. The rule was set on seeds from 1,000 upwards.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from families import decades, peak
from published import main_problems

import optlearn as ol

FIRST, BUDGET = 5, 30


def bowl(seed):
    """A quadratic whose logarithm is a sharp funnel: the worst case for a log scale."""
    steps, centre = np.linspace(0, 1, 31), np.random.default_rng([seed, 7]).random(2)
    grid = pd.MultiIndex.from_product([steps, steps], names=["a", "b"]).to_frame(index=False)
    return grid, -0.002 - ((grid.to_numpy() - centre) ** 2).sum(axis=1)


def problems(folder):
    """Each one's name, its tables by seed, its goal, and its noise: as a ratio, or else in the truth's deviations."""
    yield "Lowest of many decades", decades, "minimize", 0.3, 0
    yield "Highest of many decades", lambda seed: (peak(seed)[0], peak(seed)[1] ** 2), "maximize", 0.3, 0
    yield "Highest of two or three", peak, "maximize", 0.3, 0
    yield "Lowest, with additive noise", decades, "minimize", 0, 0.03
    yield "A bowl, with slight additive noise", bowl, "minimize", 0, 0.005
    tables = [*main_problems(folder).values()]
    yield "Published tables, no noise", lambda seed: tables[seed % len(tables)], "maximize", 0, 0


def campaign(family, goal, ratio, added, seed, log):
    """The loss, and whether the study ended on a log scale."""
    (candidates, signed), rng = family(seed), np.random.default_rng(seed)
    truth, study = np.abs(signed), ol.Study(candidates, **{goal: "y"}, log=log, seed=seed)
    first = rng.choice(len(truth), FIRST, replace=False)
    for step in range(BUDGET):
        x = first[step] if step < FIRST else study.suggest()[0].candidate
        result = truth[x] * rng.lognormal(0, ratio) + added * truth.std() * rng.normal()
        study.record(candidates.iloc[x], result)
    worth = np.sign(signed) * np.log(truth) if ratio or added else signed
    return (worth.max() - worth[study.best().candidate]) / worth.std(), study.logged


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    first, count = (*map(int, sys.argv[2:]), *(100, 40)[len(sys.argv[2:]) :])
    print("| Problem | Default | Ends on a log scale | `log=False` | `log=True` |\n|---|---|---|---|---|")
    for name, *problem in problems(sys.argv[1]):
        cells = []
        for log in [None, False] + [True] * bool(problem[2]):
            losses, logged = np.transpose(
                [campaign(*problem, seed, log) for seed in range(first, first + count)]
            )
            cells += [
                f"{losses.mean():.2f} ({losses.std() / count**0.5:.2f})",
                *[f"{logged.mean():.0%}"] * (log is None),
            ]
        print(f"| {name} | {' | '.join([*cells, ''][:4])} |", flush=True)
