"""Eight recipes, and tasters who only say which of two is better. Find the best."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


class DuelingThompson(policies.Policy):
    """The best of one possible truth, against the best of the rest in another."""

    def score(self, belief, history, rng):
        first, merits = belief.items.sample(rng).argmax(), belief.items.sample(rng)
        merits[first] = -np.inf
        return (belief.pairs == sorted([first, merits.argmax()])).all(axis=1)


def regrets(replications=20):
    rivals = {
        "optlearn": policies.Auto(),
        "dueling Thompson": DuelingThompson(),
        "one only": policies.Rule(lambda belief, history: 0),
    }
    return ol.compare(beliefs.Preferences(np.zeros(8)), rivals, 40, replications, "final").summary()


if __name__ == "__main__":
    print(regrets())
