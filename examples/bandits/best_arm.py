"""Twenty designs and 200 noisy tests, after which one is built."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=20):
    rivals = {
        "optlearn": policies.Auto(),
        "successive rejects": policies.SuccessiveRejects(),
        "one only": policies.Rule(lambda belief, history: 0),
    }
    return ol.compare(beliefs.Normal(np.zeros(20), 1, 9), rivals, 200, replications, "final").summary()


if __name__ == "__main__":
    print(regrets())
