"""The standard normal distribution, accurate far into its tail."""

import math

from optlearn.numerics.compile import kernel

LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
# Beyond this point `loss` has lost three digits to cancellation and the continued fraction has converged.
FAR_TAIL = 12.0


@kernel
def pdf(z: float) -> float:
    """phi(z)."""
    return math.exp(-0.5 * z * z - LOG_SQRT_2PI)


@kernel
def cdf(z: float) -> float:
    """Phi(z)."""
    return 0.5 * math.erfc(-z * math.sqrt(0.5))


@kernel
def loss(z: float) -> float:
    """E[(Z - z)+] = phi(z) - z Phi(-z), the knowledge gradient's f(-z)."""
    return 0.0 if z > 37.0 else pdf(z) - z * cdf(-z)


@kernel
def log_loss(z: float) -> float:
    """ln E[(Z - z)+], finite for every z whose square is.

    Mills' ratio is Phi(-z)/phi(z) = 1/(z + r) with r = 1/(z + 2/(z + 3/(z + ...))), so the loss is
    phi(z) r/(z + r), which has no subtraction.
    """
    if z < FAR_TAIL:
        return math.log(loss(z))
    if z == math.inf:
        return -math.inf
    denominator = z
    for k in range(12, 1, -1):
        denominator = z + k / denominator
    return -0.5 * z * z - LOG_SQRT_2PI - math.log(denominator) - math.log(z + 1 / denominator)


@kernel
def log_gain(spread: float, gap: float) -> float:
    """ln(s f(-|gap|/s)): what an estimate that will move with sd s is worth, `gap` away from its rival."""
    if spread <= 0.0:
        return -math.inf
    return math.log(spread) + log_loss(abs(gap) / spread)


@kernel
def log_add(a: float, b: float) -> float:
    """ln(e^a + e^b)."""
    high, low = max(a, b), min(a, b)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


@kernel
def excess(mean: float, sd: float) -> float:
    """E[X+] for X ~ N(mean, sd^2)."""
    return max(mean, 0.0) + (sd * loss(abs(mean) / sd) if sd > 0.0 else 0.0)


@kernel
def tail(mean: float, sd: float) -> float:
    """P(X > 0) for X ~ N(mean, sd^2)."""
    return cdf(mean / sd) if sd > 0.0 else 1.0 if mean > 0.0 else 0.0
