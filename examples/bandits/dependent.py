"""Thirty prices, where neighbouring ones earn much the same."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=30):
    likeness = np.exp(-(np.subtract.outer(np.arange(30), np.arange(30)) ** 2) / 20)
    rivals = {
        "optlearn": policies.Auto(),
        "GP-UCB": policies.BayesUCB(),
        "random": policies.PureExploration(),
    }
    return ol.compare(
        beliefs.CorrelatedNormal(np.zeros(30), likeness, 1), rivals, 200, replications
    ).summary()


if __name__ == "__main__":
    print(regrets())
