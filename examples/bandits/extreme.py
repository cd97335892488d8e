"""Five search heuristics and 150 runs, of which only the single best result counts."""

import numpy as np

import optlearn as ol
from optlearn import beliefs, policies


class ThresholdAscent(policies.Policy):
    """Streeter and Smith's rule: an upper bound on each one's chance of a result among the best twenty so far."""

    def score(self, belief, history, rng):
        threshold = np.sort(np.concatenate([[-np.inf] * 20, *belief.results]))[-20]
        hits, slack = np.array([np.sum(results >= threshold) for results in belief.results]), 2.0
        return (hits + slack + np.sqrt(2 * hits * slack + slack**2)) / (history.counts + 1e-9)


def regrets(replications=10):
    rng = np.random.default_rng(0)
    scores = [
        rng.normal(mean, sd, 2000) for mean, sd in [(1, 0.2), (0.9, 0.4), (0.7, 0.6), (0.5, 0.5), (0, 1.6)]
    ]
    belief = beliefs.Empirical([[]] * 5, prior=np.linspace(-2, 5, 8), strength=0.2, best_of=150)
    rivals = {
        "optlearn": policies.Auto(),
        "threshold ascent": ThresholdAscent(),
        "random": policies.PureExploration(),
    }
    return ol.compare(belief, rivals, 150, replications, "largest", truth=ol.Measured(scores)).summary()


if __name__ == "__main__":
    print(regrets())
