import itertools

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optlearn.numerics.envelope import log_heights, upper_envelope

# Few distinct values, so that ties, parallel lines and triple crossings are common.
LINES = st.lists(st.tuples(st.integers(-4, 4), st.integers(-4, 4)), min_size=1, max_size=9)


def height_by_pieces(a, b):
    """Integrates the top line between every pair of crossings, knowing nothing of envelopes."""
    with mpmath.workdps(250):
        a, b = [mpmath.mpf(v) for v in a], [mpmath.mpf(v) for v in b]
        pairs = itertools.combinations(range(len(a)), 2)
        cuts = sorted({(a[i] - a[j]) / (b[j] - b[i]) for i, j in pairs if b[i] != b[j]})
        if not cuts:
            return -np.inf
        probes = [cuts[0] - 1, *((u + v) / 2 for u, v in itertools.pairwise(cuts)), cuts[-1] + 1]
        total = 0
        for z, (low, high) in zip(probes, itertools.pairwise([-mpmath.inf, *cuts, mpmath.inf]), strict=True):
            top = max(range(len(a)), key=lambda i, z=z: a[i] + b[i] * z)
            total += a[top] * (mpmath.ncdf(high) - mpmath.ncdf(low)) + b[top] * (
                mpmath.npdf(low) - mpmath.npdf(high)
            )
        return float(mpmath.log(total - max(a)))


@given(LINES, st.sampled_from([1.0, 0.3]))
def test_height_matches_piecewise_integration(lines, scale):
    a, b = np.array(lines, dtype=float).T.copy()
    assert log_heights(a, b[None], np.array([scale]))[0] == pytest.approx(
        height_by_pieces(a, b * scale), rel=1e-9
    )


@given(LINES)
def test_envelope_names_the_top_line_everywhere(lines):
    a, b = np.array(lines, dtype=float).T.copy()
    kept, crossings = upper_envelope(a, b)
    z = np.linspace(-10, 10, 101)
    named = kept[np.searchsorted(crossings, z)]
    np.testing.assert_allclose(a[named] + b[named] * z, (a + np.outer(z, b)).max(axis=1), atol=1e-12)


def test_many_lines_on_several_threads_match_quadrature():
    rng = np.random.default_rng(0)
    positions = np.linspace(0, 1, 1500)
    a, slopes = np.sin(9 * positions), np.exp(-((positions[:, None] - positions) ** 2) / 0.02)
    heights = np.exp(log_heights(a, slopes, np.ones(1500)))
    z = np.linspace(-9, 9, 4001)
    weights = np.exp(-0.5 * z**2) / np.exp(-0.5 * z**2).sum()
    for x in rng.choice(1500, 6):
        assert heights[x] == pytest.approx(
            weights @ (a + np.outer(z, slopes[x])).max(axis=1) - a.max(), abs=1e-6
        )
