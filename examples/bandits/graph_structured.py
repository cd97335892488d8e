"""Offering a deal to one of twenty people also shows how their friends would respond."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=50):
    friends = np.random.default_rng(0).random((20, 20)) < 0.08
    friends |= friends.T
    rivals = {
        "optlearn": policies.NeighbourKG(friends),
        "Thompson with side observations": policies.Thompson(),
        "random": policies.PureExploration(),
    }
    return ol.compare(
        beliefs.Normal(np.zeros(20), 1, 4),
        rivals,
        500,
        replications,
        truth=ol.Environment(neighbours=friends),
    ).summary()


if __name__ == "__main__":
    print(regrets())
