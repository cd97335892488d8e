"""Three routes, and an opponent who jams whichever you took last."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=4):
    jammer = ol.Adversary(lambda history: np.where(np.arange(3) == history.last, 0, [0.2, 0.5, 1.0]))
    rivals = {
        "optlearn": policies.EXP3(),
        "follow the leader": policies.PureExploitation(),
        "random": policies.PureExploration(),
    }
    return ol.compare(beliefs.ImportanceWeighted(3), rivals, 600, replications, truth=jammer).summary()


if __name__ == "__main__":
    print(regrets())
