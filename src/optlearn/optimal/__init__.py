"""Exact answers: Gittins indices, dynamic programs and decision trees."""

from optlearn.optimal.gittins import gittins_index
from optlearn.optimal.program import Solution, bandit_of, cost_of, optimal_value, solve_bandit
from optlearn.optimal.tree import DecisionTree, decision_tree

__all__ = [
    "DecisionTree",
    "Solution",
    "bandit_of",
    "cost_of",
    "decision_tree",
    "gittins_index",
    "optimal_value",
    "solve_bandit",
]
