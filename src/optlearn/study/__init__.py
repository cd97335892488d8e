"""A campaign of experiments: the log of what was asked and observed, and what to run next."""

from optlearn.study.plates import Plate
from optlearn.study.records import Best, Run
from optlearn.study.stopping import Status
from optlearn.study.study import Study

__all__ = ["Best", "Plate", "Run", "Status", "Study"]
