"""Three products now, and a new one after every fifty customers."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=100):
    world = ol.Environment(arrivals=np.maximum(50 * np.arange(-2, 13), 0))
    rivals = {
        "optlearn": policies.Auto(),
        "Thompson": policies.Thompson(),
        "random": policies.PureExploration(),
    }
    return ol.compare(beliefs.Normal(np.zeros(15), 1, 1), rivals, 800, replications, truth=world).summary()


if __name__ == "__main__":
    print(regrets())
