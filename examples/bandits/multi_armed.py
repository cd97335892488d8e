"""Ten adverts, each with its own click rate: earn while you learn."""

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=100):
    rivals = {"optlearn": policies.Auto(), "UCB1": policies.UCB(), "random": policies.PureExploration()}
    return ol.compare(beliefs.BetaBernoulli([1] * 10, 1), rivals, 1000, replications).summary()


if __name__ == "__main__":
    print(regrets())
