"""Map a polymer solution's phases over temperature and concentration, from 40 experiments. They are simulated."""

import numpy as np

import optlearn as ol

levels = {"celsius": np.arange(60, 9, -2.5), "percent": np.arange(1, 41)}


def phase(celsius, percent):
    if celsius < 48 - 1.6 * percent + 0.02 * percent**2:
        return "solution"
    if percent < 17 + (celsius - 38) ** 2 / 60:
        return "micelles"
    return "cubic" if celsius + 0.9 * percent < 72 else "hexagonal"


study = ol.Study(levels, classify="phase")
for batch in [8] + [2] * 16:
    for run in study.suggest(batch):
        study.record(run, phase(**run.settings))
print(f"The last run: {run.reason}\n")

table = study.predict()
letters = table.phase.str[0].to_numpy()
measured = table.set_index(list(levels)).index.isin(study.results().set_index(list(levels)).index)
for celsius, row in zip(levels["celsius"], np.where(measured, "#", letters).reshape(21, 40), strict=True):
    print(f"{celsius:5} C  {''.join(row)}")
right = np.mean(table.phase == [phase(*point) for point in zip(table.celsius, table.percent, strict=True)])
print(f"\n{study.status()}\nIt is truly right at {right:.0%} of them.")
