"""Expectation propagation for yes-or-no labels of normal latent values (Rasmussen and Williams 2006, section 3.6).

Label y = +1 or -1 has probability Phi(y f). Each is stood in for by a normal site of precision tau and shift nu.
"""

import math

import numpy as np

from optlearn.numerics.arrays import Floats
from optlearn.numerics.compile import NO_ALLOCATION, VECTORISE, compiled, kernel
from optlearn.numerics.normal import cdf, pdf

_MOST_SWEEPS, _SETTLED = 12, 0.02  # in posterior standard deviations


@kernel
def label_moves(mean: float, variance: float, label: float) -> tuple[float, float]:
    """After the label, a covariance c with its latent moves a mean by c times the first, and takes c^2 times the
    second off a variance."""
    scale = 1 / math.sqrt(1 + variance)
    z = max(label * mean * scale, -30.0)
    ratio = pdf(z) / cdf(z)
    return label * ratio * scale, ratio * (z + ratio) * scale * scale


@compiled(**NO_ALLOCATION, **VECTORISE)
def _sweep(
    covariance: Floats, labels: Floats, mean: Floats, tau: Floats, nu: Floats, column: Floats
) -> float:
    """Refit each site in turn. Only the lower triangle of `covariance` is kept. Returns the largest move."""
    largest = 0.0
    for i in range(len(labels)):
        for j in range(len(labels)):
            column[j] = covariance[max(i, j), min(i, j)]
        variance = 1 / (1 / column[i] - tau[i])
        centre = variance * (mean[i] / column[i] - nu[i])
        pull, loss = label_moves(centre, variance, labels[i])
        tau[i], nu[i] = loss / (1 - loss * variance), (pull + loss * centre) / (1 - loss * variance)
        move = (centre + pull * variance - mean[i]) / column[i]
        shrink = (column[i] - variance * (1 - loss * variance)) / column[i] ** 2
        largest = max(largest, abs(move) * math.sqrt(column[i]))
        for j in range(len(labels)):
            mean[j] += move * column[j]
            row, weight = covariance[j, : j + 1], shrink * column[j]
            for k in range(len(row)):
                row[k] -= weight * column[k]
    return largest


def propagate(prior: Floats, labels: Floats) -> tuple[Floats, Floats]:
    """alpha and R: a latent with prior covariances k to the labelled ones has mean k'alpha, and loses k'Rk."""
    covariance, (mean, tau, nu, column) = prior.copy(), np.zeros((4, len(labels)))
    for _ in range(_MOST_SWEEPS):
        if _sweep(covariance, labels, mean, tau, nu, column) < _SETTLED:
            break
    covariance = np.tril(covariance) + np.tril(covariance, -1).T
    return nu - tau * mean, np.diag(tau) - tau[:, None] * covariance * tau
