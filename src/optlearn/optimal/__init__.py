"""Exact answers: Gittins indices, dynamic programs and decision trees."""

from optlearn.optimal.gittins import gittins_index
from optlearn.optimal.program import Solution, optimal_value, solve_bandit
from optlearn.optimal.tree import DecisionTree, decision_tree

__all__ = ["DecisionTree", "Solution", "decision_tree", "gittins_index", "optimal_value", "solve_bandit"]
