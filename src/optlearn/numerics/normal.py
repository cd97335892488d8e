"""The standard normal distribution, accurate far into its tail."""

import math

import numpy as np

from optlearn.numerics.arrays import Floats
from optlearn.numerics.compile import NO_ALLOCATION, compiled, kernel

LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
# Beyond this point `loss` has lost three digits to cancellation and the continued fraction has converged.
FAR_TAIL = 12.0
_NODES_PER_UNIT, _TERMS = 64, 8


@kernel
def pdf(z: float) -> float:
    """phi(z)."""
    return math.exp(-0.5 * z * z - LOG_SQRT_2PI)


@kernel
def cdf(z: float) -> float:
    """Phi(z)."""
    return 0.5 * math.erfc(-z * math.sqrt(0.5))


def _taylor_table() -> Floats:
    """Series for the loss L about evenly spaced z. L' = -Phi(-z), L'' = phi, and the rest are Hermite's."""
    z = np.arange(FAR_TAIL * _NODES_PER_UNIT + 1) / _NODES_PER_UNIT
    density, beyond = np.vectorize(pdf)(z), np.vectorize(cdf)(-z)
    derivatives = [density - z * beyond, -beyond, density, -z * density]
    while len(derivatives) < _TERMS:
        derivatives.append(-z * derivatives[-1] - (len(derivatives) - 3) * derivatives[-2])
    return np.column_stack([row / math.factorial(k) for k, row in enumerate(derivatives)])


_TAYLOR = _taylor_table()


@kernel
def near_loss(z: float) -> float:
    """`loss` for 0 <= z <= FAR_TAIL. An envelope sums millions, and a series is five times quicker than erfc."""
    node = int(z * _NODES_PER_UNIT + 0.5)
    offset, total = z - node / _NODES_PER_UNIT, 0.0
    for k in range(_TERMS - 1, -1, -1):
        total = total * offset + _TAYLOR[node, k]
    return total


@kernel
def _log_far_loss(z: float) -> float:
    """Mills' ratio is Phi(-z)/phi(z) = 1/(z + r) with r = 1/(z + 2/(z + 3/(z + ...))), so the loss is
    phi(z) r/(z + r), which has no subtraction."""
    if z == math.inf:
        return -math.inf
    denominator = z
    for k in range(10 if z < 40 else 5, 1, -1):
        denominator = z + k / denominator
    return -0.5 * z * z - LOG_SQRT_2PI - math.log(denominator * z + 1)


@kernel
def loss(z: float) -> float:
    """E[(Z - z)+] = phi(z) - z Phi(-z), the knowledge gradient's f(-z)."""
    return max(-z, 0.0) + (near_loss(abs(z)) if abs(z) < FAR_TAIL else math.exp(_log_far_loss(abs(z))))


@kernel
def log_loss(z: float) -> float:
    """ln E[(Z - z)+], finite for every z whose square is."""
    return math.log(loss(z)) if z < FAR_TAIL else _log_far_loss(z)


@kernel
def log_gain(spread: float, gap: float) -> float:
    """ln(s f(-|gap|/s)): what an estimate that will move with sd s is worth, `gap` away from its rival."""
    if spread <= 0.0:
        return -math.inf
    z = abs(gap) / spread
    return math.log(spread * near_loss(z)) if z < FAR_TAIL else math.log(spread) + _log_far_loss(z)


@kernel
def log_add(a: float, b: float) -> float:
    """ln(e^a + e^b)."""
    high, low = max(a, b), min(a, b)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


@kernel
def excess(mean: float, sd: float) -> float:
    """E[X+] for X ~ N(mean, sd^2)."""
    return max(mean, 0.0) + (sd * loss(abs(mean) / sd) if sd > 0.0 else 0.0)


@compiled(**NO_ALLOCATION)
def fill_excess(means: Floats, sds: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = excess(means[i], sds[i])


@kernel
def tail(mean: float, sd: float) -> float:
    """P(X > 0) for X ~ N(mean, sd^2)."""
    return cdf(mean / sd) if sd > 0.0 else 1.0 if mean > 0.0 else 0.0
