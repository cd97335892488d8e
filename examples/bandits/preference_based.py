"""Eight recipes, and tasters who only say which of two is better. Put them all in order."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


def regrets(replications=10):
    belief = beliefs.Preferences(np.zeros(8), pairs=np.column_stack(np.triu_indices(8, 1)), aim="ranking")
    rivals = {
        "optlearn": policies.Auto(),
        "a round-robin tournament": policies.RoundRobin(),
        "one only": policies.Rule(lambda belief, history: 0),
    }
    return ol.compare(belief, rivals, 56, replications, "final").summary()


if __name__ == "__main__":
    print(regrets())
