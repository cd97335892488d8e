"""The knowledge gradient's properties, on random beliefs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import optlearn as ol
from optlearn.beliefs import CorrelatedNormal, Normal

SEEDS = st.integers(0, 10**6)


def random_belief(seed, noise=None):
    """Often singular."""
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 8)
    root = rng.normal(size=(size, rng.integers(1, 9)))
    return CorrelatedNormal(
        rng.normal(size=size), root @ root.T, rng.uniform(0.1, 2, size) if noise is None else noise
    )


@given(SEEDS)
def test_never_negative_and_never_nan(seed):
    assert (ol.knowledge_gradient(random_belief(seed)) >= 0).all()


@given(SEEDS)
def test_zero_without_uncertainty(seed):
    known = random_belief(seed, noise=0).update(0, 1.5)
    assert known.mean[0] == pytest.approx(1.5)
    assert ol.knowledge_gradient(known)[0] == 0
    assert not ol.knowledge_gradient(Normal(known.mean, 0, 0)).any()


@given(SEEDS)
def test_optimal_for_one_experiment(seed):
    belief = random_belief(seed)
    z = np.linspace(-8, 8, 1601)
    weights = np.exp(-0.5 * z**2) / np.exp(-0.5 * z**2).sum()
    worth = []
    for x in range(len(belief)):
        sd = np.sqrt(belief.variance[x] + belief.noise_variance[x])
        step = belief.update(x, belief.mean[x] + sd).mean - belief.mean
        worth.append(weights @ (belief.mean + np.outer(z, step)).max(axis=1))
    assert worth[ol.knowledge_gradient(belief, log=True).argmax()] >= max(worth) - 1e-4


@pytest.mark.parametrize("seed", range(8))
def test_finds_the_best_given_enough(seed):
    rng = np.random.default_rng(seed)
    truth, belief = rng.permutation(6) / 4, Normal(rng.normal(size=6), 1, 0.5)
    for _ in range(1000):
        x = int(ol.knowledge_gradient(belief, log=True).argmax())
        belief = belief.update(x, belief.measure(x, truth[x], rng))
    assert belief.mean.argmax() == truth.argmax()


@given(SEEDS)
def test_a_diagonal_covariance_is_independent(seed):
    belief = random_belief(seed)
    arguments = belief.mean, belief.variance, belief.noise_variance
    diagonal = CorrelatedNormal(belief.mean, np.diag(belief.variance), belief.noise_variance)
    np.testing.assert_allclose(
        ol.knowledge_gradient(diagonal, True), ol.knowledge_gradient(Normal(*arguments), True)
    )


@given(SEEDS)
def test_sequential_updates_equal_one_batch_update(seed):
    belief, rng = random_belief(seed), np.random.default_rng(seed)
    xs, results = rng.integers(len(belief), size=5), rng.normal(size=5)
    gain = belief.covariance[:, xs] @ np.linalg.inv(
        belief.covariance[np.ix_(xs, xs)] + np.diag(belief.noise_variance[xs])
    )
    after, state = belief, belief.state(["sample"])
    for x, result in zip(xs, results, strict=True):
        after = after.update(x, result)
        state.observe(int(x), result)
    np.testing.assert_allclose(after.mean, belief.mean + gain @ (results - belief.mean[xs]), atol=1e-9)
    np.testing.assert_allclose(after.covariance, belief.covariance - gain @ belief.covariance[xs], atol=1e-9)
    np.testing.assert_allclose(state.root @ state.root.T, after.covariance, atol=1e-9)
