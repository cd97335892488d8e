"""Tails of the beta, gamma and Student distributions. Cached kernels cannot call SciPy's."""

import math

from optlearn.numerics.compile import kernel

_TOLERANCE = 1e-15
_MOST_TERMS = 1_000_000


@kernel
def log_beta(a: float, b: float) -> float:
    """ln B(a, b)."""
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@kernel
def _beta_fraction(a: float, b: float, x: float) -> float:
    """1/(1 + d_1/(1 + d_2/(1 + ...))) of DLMF 8.17.22, by forward recurrence, renormalised at each step."""
    above, below, value = 0.0, 1.0, 1.0  # the previous convergent's parts, over the current denominator
    for m in range(_MOST_TERMS):
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        above, below = value + odd * above, 1 + odd * below
        shrink = 1 / (below + even)
        previous, value = value, (above + even * value) * shrink
        above, below = above * shrink, below * shrink
        if abs(value - previous) <= _TOLERANCE * abs(value):
            break
    return value


@kernel
def log_beta_density(a: float, b: float, x: float) -> float:
    """ln(x^a (1 - x)^b/B(a, b)): the density of the logit of Beta(a, b)."""
    return a * math.log(x) + b * math.log1p(-x) - log_beta(a, b)


@kernel
def log_beta_cdf(a: float, b: float, x: float) -> float:
    """ln P(Beta(a, b) < x)."""
    if not 0.0 < x < 1.0:
        return 0.0 if x >= 1.0 else -math.inf
    log_density = log_beta_density(a, b, x)
    direct = x * (a + b + 2) < a + 1  # the side on which the fraction converges quickly
    if not direct:
        a, b, x = b, a, 1 - x
    log_side = log_density + math.log(_beta_fraction(a, b, x) / a)
    return log_side if direct else math.log1p(-min(math.exp(log_side), 1 - 1e-16))


@kernel
def gamma_tail(a: float, x: float) -> float:
    """P(Gamma(a, 1) > x), by the series of DLMF 8.7.1 or the continued fraction of 8.9.2."""
    if not 0.0 < x < math.inf:
        return 1.0 if x <= 0.0 else 0.0
    front = math.exp(a * math.log(x) - x - math.lgamma(a))
    if x < a + 1:
        term = total = 1 / a
        for n in range(1, _MOST_TERMS):
            term *= x / (a + n)
            total += term
            if term < _TOLERANCE * total:
                break
        return 1 - front * total
    above, below = 0.0, 1 / (x + 1 - a)
    value = below
    for n in range(1, _MOST_TERMS):
        numerator, denominator = n * (a - n), x + 2 * n + 1 - a
        shrink = 1 / (denominator + numerator * below)
        previous, value = value, (denominator * value + numerator * above) * shrink
        above, below = previous * shrink, shrink
        if abs(value - previous) <= _TOLERANCE * value:
            break
    return front * value


@kernel
def student_tail(degrees: float, z: float) -> float:
    """P(T > z)."""
    half = 0.5 * math.exp(log_beta_cdf(degrees / 2, 0.5, degrees / (degrees + z * z)))
    return half if z > 0.0 else 1 - half


@kernel
def student_log_loss(degrees: float, z: float) -> float:
    """ln E[(T - z)+] = ln((d + z^2)/(d - 1) pdf(z) - z P(T > z)), for z >= 0 and d > 1."""
    log_pdf = -0.5 * ((degrees + 1) * math.log1p(z * z / degrees) + math.log(degrees)) - log_beta(
        degrees / 2, 0.5
    )
    if z > 3.0:  # the tail over the density, without forming either
        ratio = z / degrees * _beta_fraction(degrees / 2, 0.5, degrees / (degrees + z * z))
    else:
        ratio = student_tail(degrees, z) / math.exp(log_pdf)
    return log_pdf + math.log(max((degrees + z * z) / (degrees - 1) - z * ratio, 1e-300))
