"""Patients of eight kinds arrive, and each gets one of four treatments."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=30):
    patients = np.column_stack([np.ones(8), np.arange(8)[:, None] // [1, 2, 4] % 2 - 0.5])
    pairs = beliefs.Linear(np.kron(patients, np.eye(4)), np.zeros(16), 1, 1)
    rivals = {
        "optlearn": policies.Auto(),
        "linear Thompson": policies.Thompson(),
        "random": policies.PureExploration(),
    }
    return ol.compare(beliefs.Contextual(pairs, np.ones(8)), rivals, 300, replications).summary()


if __name__ == "__main__":
    print(regrets())
