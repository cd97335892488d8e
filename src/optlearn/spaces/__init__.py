"""The experiments that could be run: factors, their levels and the candidates that combine them."""

from optlearn.spaces.candidates import Candidates, Settings
from optlearn.spaces.factors import Factor

__all__ = ["Candidates", "Factor", "Settings"]
