"""Four campaigns whose returns are skewed, lumpy or heavy-tailed, in ways that nobody knows."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=6):
    rng = np.random.default_rng(0)
    returns = [
        rng.normal(0.7, 0.2, 500),
        rng.exponential(1, 500),
        3.0 * (rng.random(500) < 0.2),
        rng.pareto(4, 500),
    ]
    belief = beliefs.Empirical([[]] * 4, prior=np.linspace(0, 3, 7))
    rivals = {
        "optlearn": policies.Auto(),
        "nonparametric Thompson": policies.Thompson(),
        "random": policies.PureExploration(),
    }
    return ol.compare(belief, rivals, 200, replications, truth=ol.Measured(returns)).summary()


if __name__ == "__main__":
    print(regrets())
