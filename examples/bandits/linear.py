"""A hundred offers, whose profit is linear in five known features."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=20):
    features = np.random.default_rng(0).normal(size=(100, 5)) / 2
    rivals = {
        "optlearn": policies.Auto(),
        "LinUCB": policies.IntervalEstimation(2),
        "random": policies.PureExploration(),
    }
    return ol.compare(beliefs.Linear(features, np.zeros(5), 1, 1), rivals, 200, replications).summary()


if __name__ == "__main__":
    print(regrets())
