"""Numbers from Powell's lectures and from independent calculation."""

import numpy as np
import pytest

import optlearn as ol
from optlearn.beliefs import (
    BetaBernoulli,
    CorrelatedNormal,
    GammaExponential,
    GammaPoisson,
    Normal,
    NormalGamma,
)


def test_five_alternative_table():
    belief = Normal([3, 4, 5, 4.5, 3.5], np.square([5, 8, 8, 9, 10]), 1)
    np.testing.assert_allclose(
        ol.knowledge_gradient(belief), [1.1165, 2.6920, 2.9232, 3.3241, 3.2646], atol=5e-5
    )


def test_correlated_example():
    belief = CorrelatedNormal([20, 16, 22], [[12, 6, 3], [6, 7, 4], [3, 4, 15]], 9)
    np.testing.assert_allclose(ol.knowledge_gradient(belief), [0.157990, 3.573e-6, 0.285982], rtol=2e-4)
    after = belief.update(2, 19)
    np.testing.assert_allclose(after.mean, [19.625, 15.5, 20.125])
    np.testing.assert_allclose(
        after.covariance, [[11.625, 5.5, 1.125], [5.5, 19 / 3, 1.5], [1.125, 1.5, 5.625]]
    )


def test_catalyst_matrix_as_printed_is_refused_with_the_cause():
    printed = ol.problem("catalysts").belief.covariance.copy()
    printed[3, 4] = printed[4, 3] = 1
    with pytest.raises(ol.InputError, match=r"not positive semidefinite.*-0\.228.*3, 4"):
        CorrelatedNormal(0, printed, 1)


@pytest.mark.parametrize(
    ("belief", "expected"),
    [
        (NormalGamma([0, 0.4], 3, 2.5, 4), 0.048034),
        (GammaPoisson([3, 18], [2, 10]), 0.101646),
        (GammaExponential([4, 11], [6, 18]), 0.089352),
        (GammaExponential([4, 3], [6, 4], value="rate"), 0.015082),
        (BetaBernoulli([1, 1], [3, 2]), 1 / 60),
        (BetaBernoulli([1, 1], [2, 3]), 0),
    ],
    ids=repr,
)
def test_conjugate_families(belief, expected):
    assert ol.knowledge_gradient(belief)[0] == pytest.approx(expected, abs=1e-6)


def test_logarithms_still_rank_where_values_underflow():
    means, variances = [0, -50, -60, -55], [1e-4, 1, 1, 1]
    for belief in Normal(means, variances, 1), CorrelatedNormal(means, np.diag(variances), 1):
        assert not ol.knowledge_gradient(belief).any()
        assert np.argsort(-ol.knowledge_gradient(belief, log=True)).tolist() == [1, 3, 2, 0]


def test_s_curve():
    repeats = np.arange(0.5, 20, 0.002)
    curve = ol.value_of_measurements(Normal([0, 1], [1.21, 0], 10), 0, [1, *repeats])
    assert curve[0] == pytest.approx(0.000307, abs=1e-6)
    assert repeats[np.argmax(curve[1:] / repeats)] == pytest.approx(7.514, abs=0.003)
    assert np.max(curve[1:] / repeats) == pytest.approx(0.004432, abs=1e-6)


@pytest.mark.parametrize("incumbent", [None, -0.5, 1.5])
def test_paradox_of_choice_matches_simulation(incumbent):
    gains = ol.alternatives_worth_trying(20, 2.0, 9.0, incumbent).gains
    rng = np.random.default_rng(0)
    for alternatives in (1, 3, 20):
        counts = np.bincount(np.arange(20) % alternatives)
        truths = rng.normal(0, 2**0.5, (400_000, alternatives))
        estimates = rng.normal(truths, np.sqrt(9 / counts)) * 2 / (2 + 9 / counts)
        chosen = truths[np.arange(len(truths)), estimates.argmax(axis=1)]
        if incumbent is not None:
            chosen = np.where(estimates.max(axis=1) > incumbent, chosen, incumbent) - max(incumbent, 0)
        assert gains[alternatives - 1] == pytest.approx(chosen.mean(), abs=0.007)


def test_more_noise_means_fewer_alternatives_are_worth_trying():
    best = [ol.alternatives_worth_trying(200, 1, noise).alternatives for noise in (0, 10, 100)]
    assert best[0] == 200 > best[1] > best[2] > 1
