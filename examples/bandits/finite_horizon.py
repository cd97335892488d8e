"""Two treatments and exactly sixty patients."""

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=500):
    rivals = {
        "optlearn": policies.Optimal(),
        "Thompson": policies.Thompson(),
        "random": policies.PureExploration(),
    }
    return ol.compare(beliefs.BetaBernoulli([1, 1], 1), rivals, 60, replications).summary()


if __name__ == "__main__":
    print(regrets())
