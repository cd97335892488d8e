"""Demand falls with price along a known curve, whose two parameters are unknown."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=10):
    prices, rng = np.linspace(1, 10, 19), np.random.default_rng(0)
    middle, steepness = rng.uniform(2, 9, (200, 1)), rng.uniform(0.5, 3, (200, 1))
    revenues = prices / (1 + np.exp(steepness * (prices - middle)))
    rivals = {
        "optlearn": policies.Auto(),
        "Thompson": policies.Thompson(),
        "random": policies.PureExploration(),
    }
    return ol.compare(beliefs.Sampled(revenues, np.ones(200), 4), rivals, 50, replications).summary()


if __name__ == "__main__":
    print(regrets())
