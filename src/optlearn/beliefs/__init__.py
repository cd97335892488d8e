"""States of knowledge about the alternatives' values."""

from typing import TYPE_CHECKING, Any

from optlearn.beliefs.base import Belief
from optlearn.beliefs.bernoulli import BetaBernoulli
from optlearn.beliefs.correlated import CorrelatedNormal
from optlearn.beliefs.gamma import GammaExponential, GammaPoisson
from optlearn.beliefs.normal import Normal
from optlearn.beliefs.previews import Lines, Outcomes
from optlearn.beliefs.unknown_variance import NormalGamma

if TYPE_CHECKING:
    from optlearn.beliefs.process import GaussianProcess

__all__ = [
    "Belief",
    "BetaBernoulli",
    "CorrelatedNormal",
    "GammaExponential",
    "GammaPoisson",
    "GaussianProcess",
    "Lines",
    "Normal",
    "NormalGamma",
    "Outcomes",
]


def __getattr__(name: str) -> Any:
    if name == "GaussianProcess":  # the only belief that needs pandas
        from optlearn.beliefs.process import GaussianProcess

        return GaussianProcess
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
