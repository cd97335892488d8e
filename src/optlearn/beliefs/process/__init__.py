"""The default belief for tables: a Gaussian process over categorical and numeric factors.

Symbols: M candidates, d factors, n measured conditions, S samples of the hyperparameters. Everything but
`GaussianProcess` itself works on outcomes standardised to mean 0 and standard deviation 1.
"""

from optlearn.beliefs.process.belief import GaussianProcess
from optlearn.beliefs.process.evidence import Reading
from optlearn.beliefs.process.knowledge import Knowledge

__all__ = ["GaussianProcess", "Knowledge", "Reading"]
