"""Hierarchical beliefs against the paper's equations, written out slowly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import optlearn as ol
from optlearn import beliefs as b


def test_reference_values():
    belief = b.Hierarchical({"pair": [0, 0, 1, 1]}, 1, 0.1, [(0, 1), (2, 3), (1, 2)])
    np.testing.assert_allclose(belief.mean, [1.45545, 1.86479, 2.73236, 2.57652], atol=1e-5)
    np.testing.assert_allclose(belief.variance, [0.32673, 0.20281, 0.36800, 0.58229], atol=1e-5)
    np.testing.assert_allclose(ol.knowledge_gradient(belief), [0.00002, 0.00009, 0.00333, 0.08537], atol=1e-5)


def slow_lines(levels, noise, floor, results, x, repeats):
    """The mean, and a and b, from arrays with an entry per level and alternative."""
    m, p = np.zeros((2, *levels.shape))
    together = levels[:, :, None] == levels[:, None, :]

    def precisions():
        spread = noise + (p[0] > 0) * (m[0] - m[:, :, None]) ** 2
        return together.sum(axis=2) / (together * spread).sum(axis=2)

    for at, result in results:
        e = precisions() * together[:, at]
        m, p = np.where(e > 0, (p * m + e * result) / np.maximum(p + e, 1e-300), m), p + e
    base, level = (p > 0).argmax(axis=0), np.arange(len(levels))[:, None]
    bias = np.maximum(np.abs(m - m[base, np.arange(len(noise))]), floor) * ((level > 0) & (level >= base))
    u = p / (1 + p * bias**2)
    mean, e = (u * m).sum(axis=0) / u.sum(axis=0), repeats * precisions() * together[:, x]
    k, w = e / np.maximum(p + e, 1e-300), (p + e) / (1 + (p + e) * bias**2)
    w /= w.sum(axis=0)
    spread = np.sqrt(1 / u[:, x].sum() + noise[x] / repeats)
    return mean, (w * (m + k * (mean[x] - m))).sum(axis=0), spread * (w * k).sum(axis=0)


@given(st.integers(0, 10**6), st.sampled_from([1, 5]))
def test_gradient_against_the_equations_and_quadrature(seed, repeats):
    rng, places = np.random.default_rng(seed), np.arange(12)
    levels, noise = np.array([places, places // 2, places // 6, 0 * places]), rng.uniform(0.2, 2, 12)
    results = list(zip(rng.integers(12, size=7).tolist(), rng.normal(0, 2, 7), strict=True))
    belief, x = b.Hierarchical(levels[[2, 1]].T, noise, 0.3, results), int(rng.integers(12))
    mean, intercepts, slopes = slow_lines(levels, noise, 0.3, results, x, repeats)
    z = np.linspace(-8, 8, 8001)
    best = integrate.trapezoid((intercepts + slopes * z[:, None]).max(axis=1) * stats.norm.pdf(z), z)
    np.testing.assert_allclose(belief.mean, mean, atol=1e-9)
    gain = ol.knowledge_gradient(belief, repeats=repeats)[x]
    assert gain == pytest.approx(best - intercepts.max(), abs=1e-5)


@given(st.integers(0, 10**6))
def test_crossed_groups_ignore_a_shift_and_mirror_a_sign(seed):
    rng = np.random.default_rng(seed)
    groups, where, results = rng.integers([3, 4], size=(15, 2)), rng.integers(15, size=5), rng.normal(size=5)
    plain, shifted, negated = (
        b.Hierarchical(groups, 1, 0.2, zip(where, values, strict=True))
        for values in (results, results + 1e4, -results)
    )
    np.testing.assert_allclose(shifted.mean - 1e4, plain.mean, atol=1e-8)
    np.testing.assert_allclose(ol.knowledge_gradient(shifted), ol.knowledge_gradient(plain), atol=1e-8)
    np.testing.assert_allclose((-plain).update(0, 1).mean, negated.update(0, 1).mean, atol=1e-12)


def test_with_no_pooling_it_is_the_independent_gradient():
    belief = b.Hierarchical(np.empty((3, 0)), 2, 1e9, [(0, 1), (1, 2), (2, 1.5), (1, 1)])
    independent = b.Normal([1, 1.5, 1.5], [2, 1, 2], 2)
    np.testing.assert_allclose(ol.knowledge_gradient(belief), ol.knowledge_gradient(independent))


def test_before_any_result_all_are_infinitely_valuable():
    belief = b.Hierarchical({"metal": ["Fe", "Fe", "Ni"]}, 1, 0.1)
    assert np.isposinf(ol.knowledge_gradient(belief)).all()
    np.testing.assert_array_equal(belief.update(2, 7).mean, 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"metal": ["Fe", None]}, 1, 1), "row 1, column 'metal'"),
        (({"a": [1, 2], "b": [1]}, 1, 1), "a row per alternative"),
        (([1, 2], 0, 1), "noise_variance must be above 0"),
        (([1, 2], 1, 0), "min_bias"),
        (([1, 2], 1, 1, [(2, 0.0)]), "from 0 to 1"),
    ],
)
def test_bad_hierarchies_name_their_fault(arguments, message):
    with pytest.raises(ol.InputError, match=message):
        b.Hierarchical(*arguments)
