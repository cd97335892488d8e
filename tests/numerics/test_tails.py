import math

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

from optlearn.numerics import normal, special


@pytest.mark.parametrize("z", [-30, -2, 0, 0.3, 2.3359, 5, 9.0078, 11.99, 12, 12.01, 39.9, 40, 1e3, 1e8])
def test_log_loss_matches_high_precision(z):
    with mpmath.workdps(80):
        expected = mpmath.log(mpmath.npdf(z) - z * mpmath.ncdf(-z))
    assert normal.log_loss(z) == pytest.approx(float(expected), rel=1e-12)


def test_log_loss_is_finite_and_falling_far_into_the_tail():
    values = np.array([normal.log_loss(z) for z in np.geomspace(1e-3, 1e100, 2000)])
    assert np.isfinite(values).all()
    assert (np.diff(values) < 0).all()


@pytest.mark.parametrize(("a", "b"), [(0.3, 0.5), (1, 1), (2, 30), (700.5, 40), (2e5, 3e6)])
@pytest.mark.parametrize("probability", [1e-30, 1e-4, 0.4, 0.999])
def test_beta_and_gamma_tails_match_scipy(a, b, probability):
    x = stats.beta.ppf(probability, a, b)
    assert math.exp(special.log_beta_cdf(a, b, x)) == pytest.approx(probability, rel=1e-6)
    assert special.gamma_tail(a, stats.gamma.isf(probability, a)) == pytest.approx(probability, rel=1e-6)


@pytest.mark.parametrize("degrees", [1.5, 5, 400])
@pytest.mark.parametrize("z", [0, 1, 2.9, 3.1, 9])
def test_student_loss_is_the_integral_of_its_tail(degrees, z):
    expected = integrate.quad(stats.t(degrees).sf, z, np.inf, epsabs=0)[0]
    assert math.exp(special.student_log_loss(degrees, z)) == pytest.approx(expected, rel=1e-6)
