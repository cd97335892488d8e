import math

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import optlearn as ol
from optlearn.beliefs import BetaBernoulli, CorrelatedNormal, Normal
from optlearn.numerics.normal import excess
from optlearn.optimal.gittins import chick_gans_bonus

# Powell's ORF 544 lecture slides (2019): results so far, then the index at each discount.
DISCOUNTS = (0.5, 0.7, 0.9, 0.95, 0.99, 0.995)
PUBLISHED = np.loadtxt(
    """
      1 0.2057 0.3691 0.7466 0.9956 1.5758 1.8175
      2 0.1217 0.2224 0.4662 0.6343 1.0415 1.2157
      3 0.0873 0.1614 0.3465 0.4781 0.8061 0.9493
      4 0.0683 0.1272 0.2781 0.3878 0.6677 0.7919
      5 0.0562 0.1052 0.2332 0.3281 0.5747 0.6857
      6 0.0477 0.0898 0.2013 0.2852 0.5072 0.6082
      7 0.0415 0.0784 0.1774 0.2528 0.4554 0.5487
      8 0.0367 0.0696 0.1587 0.2274 0.4144 0.5013
      9 0.0329 0.0626 0.1437 0.2069 0.3608 0.4624
     10 0.0299 0.0569 0.1313 0.1899 0.3529 0.4299
     20 0.0155 0.0298 0.0712 0.1058 0.2094 0.2615
     30 0.0104 0.0202 0.0491 0.0739 0.1520 0.1927
     40 0.0079 0.0153 0.0375 0.0570 0.1202 0.1542
     50 0.0063 0.0123 0.0304 0.0464 0.0998 0.1292
     60 0.0053 0.0103 0.0255 0.0392 0.0855 0.1115
     70 0.0045 0.0089 0.0220 0.0339 0.0749 0.0983
     80 0.0040 0.0078 0.0193 0.0299 0.0667 0.0881
     90 0.0035 0.0069 0.0173 0.0267 0.0602 0.0798
    100 0.0032 0.0062 0.0156 0.0242 0.0549 0.0730
    """.splitlines()
)
PUBLISHED[8, 5] = 0.3808  # the slides misprint this entry


def calibrated(alpha, beta, discount, pulls):
    """The definition itself: the sure reward at which going on ties with retiring, on the full lattice."""

    def advantage(sure):
        value = np.zeros(pulls + 1)
        for n in reversed(range(pulls)):
            mean = (alpha + np.arange(n + 1)) / (alpha + beta + n)
            going_on = mean - sure + discount * (mean * value[1:] + (1 - mean) * value[:-1])
            value = np.maximum(going_on, 0)
        return going_on[0]

    return optimize.brentq(advantage, 0, 1, xtol=1e-11)


def test_the_published_normal_table():
    belief = Normal(0, 1 / PUBLISHED[:, 0], 1)
    computed = np.column_stack([ol.gittins_index(belief, discount) for discount in DISCOUNTS])
    assert computed.size == 114
    np.testing.assert_allclose(computed, PUBLISHED[:, 1:], atol=2e-4, rtol=0)


@pytest.mark.parametrize(
    ("discount", "expected"),
    [
        (0.9, [0.7029, 0.5001, 0.8001, 0.6346, 0.3796, 0.8452, 0.5676]),
        (0.95, [0.7614, 0.5601, 0.8381, 0.6810, 0.4334, 0.8736, 0.5957]),
        (0.99, [0.8699, 0.7005, 0.9102, 0.7844, 0.5671, 0.9285, 0.6697]),
    ],
)
def test_known_bernoulli_indices(discount, expected):
    belief = BetaBernoulli([1, 1, 2, 2, 1, 3, 5], [1, 2, 1, 2, 3, 1, 5])
    np.testing.assert_allclose(ol.gittins_index(belief, discount=discount), expected, atol=6e-5, rtol=0)


@pytest.mark.parametrize(("alpha", "beta"), [(3, 2), (0.02, 0.05), (0.4, 70.5), (812.3, 2.5), (300, 450)])
@pytest.mark.parametrize(("discount", "horizon"), [(0.8, None), (0.98, None), (1, 2), (1, 150), (0.95, 12)])
def test_bernoulli_against_the_definition(alpha, beta, discount, horizon):
    expected = calibrated(alpha, beta, discount, horizon or int(18 / (1 - discount)))
    for tolerance in (1e-3, 1e-5, 1e-7):
        index = ol.gittins_index(BetaBernoulli(alpha, beta), discount, horizon, tolerance=tolerance)[0]
        assert index == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(("variance", "noise"), [(1, 1), (0.3, 5), (40, 0.1), (1, 2e-5), (2, 0)])
def test_normal_over_three_pulls_against_quadrature(variance, noise):
    after = variance * noise / (variance + noise)
    first, second = variance / math.sqrt(variance + noise), after / math.sqrt(after + noise or 1)

    def two_pulls(mean):
        return mean + excess(mean, second)

    def three_pulls(mean):
        start = (optimize.brentq(two_pulls, -10, 1, xtol=1e-14) - mean) / first
        later = integrate.quad(lambda z: two_pulls(mean + first * z) * stats.norm.pdf(z), start, start + 12)
        return mean + later[0]

    index = ol.gittins_index(Normal(7, variance, noise), horizon=3)[0]
    tolerance = 1e-5 * math.sqrt(max(variance, noise))
    assert index == pytest.approx(7 - optimize.brentq(three_pulls, -first, 0), abs=tolerance)


@pytest.mark.parametrize("discount", [0.5, 0.99])
def test_normal_indices_meet_their_tolerance(discount):
    belief = Normal(0, 1 / np.array([1e-9, 0.01, 0.3, 1, 2, 7.5, 300, 1e4, 1e7]), 1)
    error = ol.gittins_index(belief, discount) - ol.gittins_index(belief, discount, tolerance=1e-8)
    assert np.all(abs(error) < 1e-5 * np.maximum(belief.sd, 1))


def test_many_variances_are_interpolated_within_tolerance():
    variances = np.exp(np.random.default_rng(0).uniform(-6, 3, 400))
    together = ol.gittins_index(Normal(0, variances, 1), 0.9)[:30]
    alone = ol.gittins_index(Normal(0, variances[:30], 1), 0.9, tolerance=1e-8)
    assert np.all(abs(together - alone) < 1e-5 * np.maximum(np.sqrt(variances[:30]), 1))


def test_the_highest_discount_is_the_limit_of_long_horizons():
    for belief in (BetaBernoulli(2, 3), Normal(0, 1, 1)):
        indices = [ol.gittins_index(belief, 0.9999, horizon)[0] for horizon in (1000, 150_000, None)]
        assert indices[0] < indices[1] == pytest.approx(indices[2], abs=2e-5)


def test_nothing_to_learn_or_no_future_leaves_the_mean():
    assert ol.gittins_index(Normal([1, 2], 0, [0, 1]), 0.9).tolist() == [1, 2]
    for belief in (BetaBernoulli([1, 4], 3), Normal([1, -2], [1, 1e9], 1)):
        np.testing.assert_allclose(ol.gittins_index(belief, 0), belief.mean, atol=1e-6)
        np.testing.assert_allclose(ol.gittins_index(belief, horizon=1), belief.mean, atol=1e-6)


def test_minimising_successes_is_maximising_failures():
    mirrored, swapped = -BetaBernoulli([1, 5], [3, 2]), BetaBernoulli([3, 2], [1, 5])
    np.testing.assert_allclose(ol.gittins_index(mirrored, 0.9), ol.gittins_index(swapped, 0.9) - 1)


def test_chick_gans_is_too_high_by_9_to_74_percent():
    approximate = [[chick_gans_bonus(1 / k, 1, g) for g in DISCOUNTS[2:]] for k in PUBLISHED[:, 0]]
    excesses = approximate / PUBLISHED[:, 3:] - 1
    assert (round(100 * excesses.min()), round(100 * excesses.max())) == (9, 74)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((CorrelatedNormal([0, 0], np.eye(2), 1), 0.9), "independent"),
        ((BetaBernoulli(1, 1),), "needs a discount"),
        ((BetaBernoulli(1, 1), 0.99999), "at most 0.9999"),
        ((BetaBernoulli(1, 1), -0.1), "between 0 and 1"),
        ((BetaBernoulli(1, 1), 0.9, 0), "horizon"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ol.InputError, match=message):
        ol.gittins_index(*arguments)
