"""Fifteen products, each in stock only half the time."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=100):
    rivals = {
        "optlearn": policies.Auto(),
        "UCB among those awake": policies.UCB(),
        "random": policies.PureExploration(),
    }
    return ol.compare(
        beliefs.Normal(np.zeros(15), 1, 1), rivals, 800, replications, truth=ol.Environment(availability=0.5)
    ).summary()


if __name__ == "__main__":
    print(regrets())
