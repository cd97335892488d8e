"""Yield is about quadratic in temperature and time. Find its peak in fifteen runs."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=40):
    heat, time = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, 9)] * 2))
    terms = np.column_stack([np.ones(81), heat, time, heat * time, heat**2, time**2])
    design = [x for x in range(81) if heat[x] % 1 == 0 and time[x] % 1 == 0]
    rivals = {
        "optlearn": policies.Auto(),
        "a three-level factorial": policies.Rule(lambda belief, history: design[history.step % 9]),
        "one only": policies.Rule(lambda belief, history: 0),
    }
    return ol.compare(
        beliefs.Linear(terms, [0, 0, 0, 0, -1, -1], 1, 1), rivals, 15, replications, "final"
    ).summary()


if __name__ == "__main__":
    print(regrets())
