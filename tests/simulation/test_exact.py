import numpy as np
import pytest
from scipy import integrate, special, stats

import optlearn as ol
from optlearn import policies as p
from optlearn.beliefs import BetaBernoulli, Normal

UNIFORM = BetaBernoulli([1, 1], 1)
UNEVEN = BetaBernoulli([0.5, 3.2], [0.7, 2.1])


def test_the_published_moments_at_fixed_rates():
    """From the documentation of Jacko's BinaryBandit."""
    found = ol.evaluate_exactly(UNIFORM, p.Optimal(), 60, truth=[0.3, 0.5])
    assert found == pytest.approx(
        (27.667781619675154, 23.650456467947016, 30 - 27.667781619675154), abs=1e-11
    )


@pytest.mark.parametrize("discount", [1, 0.9])
def test_the_optimal_policy_earns_the_optimal_value(discount):
    found = ol.evaluate_exactly(UNEVEN, p.Optimal(), 80, discount=discount)
    assert found.mean == pytest.approx(ol.optimal_value(UNEVEN, 80, discount=discount), abs=1e-11)


def first_is_better(belief):
    (a, c), (b, d) = belief.alpha, belief.beta
    density = integrate.quad(lambda u: special.betainc(c, d, u), 0, 1, weight="alg", wvar=(a - 1, b - 1))
    return density[0] / special.beta(a, b)


def greedy(belief):
    return (1 + np.sign(belief.mean[0] - belief.mean[1])) / 2


class Proportional(p.Policy):
    def score(self, belief, history, rng):
        return belief.mean / rng.exponential(size=2)

    def chances(self, belief, history):
        return belief.mean / belief.mean.sum()


def every_path(belief, share, past, left, truth, discount):
    """(chance, successes so far, last belief) at the end of every history."""
    if not left:
        return [(1.0, 0.0, belief)]
    first, ends = share(belief, past), []
    for x, result in np.ndindex(2, 2):
        rate = belief.mean[x] if truth is None else truth[x]
        chance = (1 - first if x else first) * (rate if result else 1 - rate)
        later = every_path(belief.update(x, result), share, [*past, (x, result)], left - 1, truth, discount)
        ends += [(chance * c, result + discount * reward, end) for c, reward, end in later]
    return ends


def win_stay(belief, past):
    return float(not past or past[-1] in ((0, 1), (1, 0)))


@pytest.mark.parametrize(
    ("policy", "share"),
    [
        (p.Thompson(), lambda belief, past: first_is_better(belief)),
        (p.TopTwoThompson(0.7), lambda belief, past: 0.3 + 0.4 * first_is_better(belief)),
        (p.EpsilonGreedy(0.3), lambda belief, past: 0.15 + 0.7 * greedy(belief)),
        (p.EpsilonGreedy(c=1), lambda belief, past: (0.5 + len(past) * greedy(belief)) / (len(past) + 1)),
        (p.Boltzmann(4), lambda belief, past: special.softmax(4 * belief.mean)[0]),
        (p.LookupTable([[1, 0], [0, 1]]), win_stay),
        (p.Rule(lambda belief, history: belief.mean), lambda belief, past: greedy(belief)),
        (Proportional(), lambda belief, past: belief.mean[0] / belief.mean.sum()),
    ],
    ids=lambda part: type(part).__name__,
)
@pytest.mark.parametrize(("belief", "truth", "discount"), [(UNEVEN, None, 0.8), (UNIFORM, [0.2, 0.9], 1)])
def test_against_every_path(policy, share, belief, truth, discount):
    chances, rewards, ends = zip(*every_path(belief, share, [], 4, truth, discount), strict=True)
    mean = np.dot(chances, rewards)
    found = ol.evaluate_exactly(belief, policy, 4, truth=truth, discount=discount)
    assert found[:2] == pytest.approx((mean, np.dot(chances, np.square(rewards)) - mean**2), abs=1e-7)
    rates = [end.mean if truth is None else truth for end in ends]
    kept = [greedy(end) * a + (1 - greedy(end)) * b for end, (a, b) in zip(ends, rates, strict=True)]
    final = ol.evaluate_exactly(belief, policy, 4, "final", truth=truth)
    assert final.mean == pytest.approx(np.dot(chances, kept), abs=1e-7)


def test_regret_is_measured_from_the_expected_best():
    arms = [stats.beta(a, b) for a, b in zip(UNEVEN.alpha, UNEVEN.beta, strict=True)]
    best = integrate.quad(lambda u: 1 - arms[0].cdf(u) * arms[1].cdf(u), 0, 1)[0]
    found = ol.evaluate_exactly(UNEVEN, p.Thompson(), 10)
    assert found.mean + found.regret == pytest.approx(10 * best)


@pytest.mark.parametrize("objective", ["cumulative", "final"])
def test_against_simulation(objective):
    exact = ol.evaluate_exactly(UNEVEN, p.Thompson(), 70, objective)
    result = ol.compare(UNEVEN, p.Thompson(), 70, 40_000, objective)
    assert abs(result.summary().regret.iloc[0] - exact.regret) < 4 * result.summary().stderr.iloc[0]
    if objective == "final":
        assert result.tallies["Thompson"].reward.var() == pytest.approx(exact.variance, rel=0.03)


class Secretive(p.Policy):
    def score(self, belief, history, rng):
        return rng.random(2)


@pytest.mark.parametrize(
    ("belief", "policy", "options", "message"),
    [
        (UNIFORM, Secretive(), {}, "draws random numbers"),
        (UNIFORM, p.Affine(), {}, "draws random numbers"),
        (Normal([0, 0], 1, 1), p.Thompson(), {}, "two arms"),
        (BetaBernoulli([1, 1, 1], 1), p.Thompson(), {}, "two arms"),
        (BetaBernoulli([1, 1e15], 1e15), p.Thompson(), {}, "1e8"),
        (UNIFORM, p.Thompson(), {"truth": [0.5, 1.5]}, "between 0 and 1"),
        (UNIFORM, p.Thompson(), {"horizon": 100_000}, "GB of memory"),
    ],
)
def test_refusals(belief, policy, options, message):
    with pytest.raises(ol.InputError, match=message):
        ol.evaluate_exactly(belief, policy, **{"horizon": 3, **options})
