"""256 settings, of which all you know is how they nest into ever smaller cells."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=3):
    x = np.linspace(0, 1, 256)
    cells = np.arange(256)[:, None] // [64, 16, 4]
    belief = beliefs.Hierarchical(cells, 0.01, 0.1)
    rivals = {
        "optlearn": policies.Auto(),
        "HOO": policies.HOO(noise=0.1),
        "random": policies.PureExploration(),
    }
    return ol.compare(belief, rivals, 150, replications, truth=np.sin(13 * x) * np.sin(27 * x) / 2).summary()


if __name__ == "__main__":
    print(regrets())
