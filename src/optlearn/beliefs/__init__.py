"""States of knowledge about the alternatives' values."""

import importlib
from typing import TYPE_CHECKING, Any

from optlearn.beliefs.base import Belief
from optlearn.beliefs.bernoulli import BetaBernoulli
from optlearn.beliefs.contextual import Contextual
from optlearn.beliefs.correlated import CorrelatedNormal
from optlearn.beliefs.empirical import Empirical
from optlearn.beliefs.forgetting import Forgetting
from optlearn.beliefs.gamma import GammaExponential, GammaPoisson
from optlearn.beliefs.hierarchical import Hierarchical
from optlearn.beliefs.linear import Linear
from optlearn.beliefs.logistic import Logistic
from optlearn.beliefs.maps import SampledMaps
from optlearn.beliefs.nonlinear import Nonlinear
from optlearn.beliefs.normal import Normal
from optlearn.beliefs.preferences import Preferences
from optlearn.beliefs.previews import Choices, Lines, Mixture, Outcomes
from optlearn.beliefs.sampled import Sampled
from optlearn.beliefs.tradeoff import Tradeoff, Worth
from optlearn.beliefs.unknown_variance import NormalGamma
from optlearn.beliefs.weighted import ImportanceWeighted

if TYPE_CHECKING:
    from optlearn.beliefs.phase_map import PhaseMap
    from optlearn.beliefs.process import GaussianProcess

__all__ = [
    "Belief",
    "BetaBernoulli",
    "Choices",
    "Contextual",
    "CorrelatedNormal",
    "Empirical",
    "Forgetting",
    "GammaExponential",
    "GammaPoisson",
    "GaussianProcess",
    "Hierarchical",
    "ImportanceWeighted",
    "Linear",
    "Lines",
    "Logistic",
    "Mixture",
    "Nonlinear",
    "Normal",
    "NormalGamma",
    "Outcomes",
    "PhaseMap",
    "Preferences",
    "Sampled",
    "SampledMaps",
    "Tradeoff",
    "Worth",
]
_NEEDING_PANDAS = {"GaussianProcess": "process", "PhaseMap": "phase_map"}


def __getattr__(name: str) -> Any:
    if name in _NEEDING_PANDAS:
        return getattr(importlib.import_module(f"{__name__}.{_NEEDING_PANDAS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
