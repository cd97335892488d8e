"""Six couriers: find the one whose slowest tenth of deliveries is quickest."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=20):
    rng = np.random.default_rng(0)
    hours = [
        rng.lognormal(np.log(median), spread, 1000)
        for median, spread in zip([2, 2.2, 2.4, 2.6, 2.8, 3], [0.7, 0.5, 0.25, 0.3, 0.15, 0.2], strict=True)
    ]
    belief = -beliefs.Empirical([[]] * 6, prior=np.linspace(1, 5, 9), level=0.9)
    rivals = {
        "optlearn": policies.Auto(),
        "equal allocation": policies.RoundRobin(),
        "one only": policies.Rule(lambda belief, history: 0),
    }
    return ol.compare(
        belief, rivals, 120, replications, "final", truth=ol.Measured([-one for one in hours])
    ).summary()


if __name__ == "__main__":
    print(regrets())
