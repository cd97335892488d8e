"""Ten suppliers whose quality now and then changes without notice."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


class DiscountedUCB(policies.Policy):
    """Garivier and Moulines's rule, at the discount that they advise for this many changes."""

    def score(self, belief, history, rng):
        if history.step == 0:
            self.counts, self.totals = np.full(len(belief), 1e-9), np.zeros(len(belief))
        else:
            self.counts, self.totals = 0.975 * self.counts, 0.975 * self.totals
            self.counts[history.last] += 1
            self.totals[history.last] += history.last_result
        return self.totals / self.counts + np.sqrt(0.5 * np.log1p(self.counts.sum()) / self.counts)


def regrets(replications=6):
    world = ol.Environment(beliefs.Normal(np.zeros(10), 1, 1), jumps=0.001)
    rivals = {
        "optlearn": policies.Auto(),
        "discounted UCB": DiscountedUCB(),
        "random": policies.PureExploration(),
    }
    return ol.compare(
        beliefs.Forgetting(np.zeros(10), 1, 1), rivals, 1500, replications, truth=world
    ).summary()


if __name__ == "__main__":
    print(regrets())
