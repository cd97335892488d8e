import numpy as np
import pytest
from scipy import stats

from optlearn.numerics.compile import compiled
from optlearn.numerics.random import Stream, stream_from


@compiled()
def fill(rng, kind, parameter, out):
    for i in range(len(out)):
        if kind == 0:
            out[i] = rng.random()
        elif kind == 1:
            out[i] = rng.standard_normal()
        elif kind == 2:
            out[i] = rng.standard_gamma(parameter)
        elif kind == 3:
            out[i] = rng.beta_variate(parameter, 3.0)
        else:
            out[i] = rng.poisson(parameter)


def draws(kind, parameter=0.0, count=300_000):
    out = np.empty(count)
    fill(stream_from(np.random.default_rng(1)), kind, float(parameter), out)
    return out


@pytest.mark.parametrize(
    ("kind", "parameter", "law"),
    [
        (0, 0, stats.uniform()),
        (1, 0, stats.norm()),
        *((2, shape, stats.gamma(shape)) for shape in (0.2, 1, 2.5, 900)),
        *((3, a, stats.beta(a, 3)) for a in (0.5, 1, 40)),
    ],
)
def test_continuous_draws_follow_their_law(kind, parameter, law):
    assert stats.kstest(draws(kind, parameter), law.cdf).pvalue > 1e-3


def test_normal_tail_beyond_the_ziggurat():
    beyond = np.abs(draws(1, count=5_000_000))
    beyond = beyond[beyond > 3.7]
    assert len(beyond) == pytest.approx(1e7 * stats.norm.sf(3.7), rel=0.1)
    assert stats.kstest(beyond, stats.truncnorm(3.7, np.inf).cdf).pvalue > 1e-3


@pytest.mark.parametrize("rate", [0.3, 12, 33, 5000])
def test_counts_are_poisson(rate):
    counts = np.sort(draws(4, rate))
    levels = np.unique(counts)
    seen = np.searchsorted(counts, levels, side="right") / len(counts)
    assert np.abs(seen - stats.poisson.cdf(levels, rate)).max() < 0.004


def test_neighbouring_streams_are_unrelated():
    words = np.zeros(2, np.uint64)
    firsts = np.empty((4000, 2))
    for replication, slot in np.ndindex(firsts.shape):
        Stream(words, slot).place(7, replication)
        firsts[replication, slot] = Stream(words, slot).random()
    correlations = np.corrcoef([*firsts[1:].T, *firsts[:-1].T]) - np.eye(4)
    assert np.abs(correlations).max() < 0.06
