"""The experiments that could be run: factors, their levels or ranges, constraints and costs."""

from optlearn.spaces.candidates import Candidates, Settings
from optlearn.spaces.factors import Factor
from optlearn.spaces.ranges import Range

__all__ = ["Candidates", "Factor", "Range", "Settings"]
