"""Optimal learning: what to try next, why, and when to stop.

Names load on first use, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from optlearn.errors import DataWarning, InputError

if TYPE_CHECKING:
    from optlearn import beliefs
    from optlearn.beliefs.gradient import knowledge_gradient, monte_carlo_knowledge_gradient
    from optlearn.study import Study

__version__ = "0.1.0"
__all__ = [
    "DataWarning",
    "InputError",
    "Study",
    "beliefs",
    "knowledge_gradient",
    "monte_carlo_knowledge_gradient",
]

_PACKAGES = {"beliefs"}
_HOMES = {
    "Study": "study",
    "knowledge_gradient": "beliefs.gradient",
    "monte_carlo_knowledge_gradient": "beliefs.gradient",
}


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"optlearn.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"optlearn.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'optlearn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
