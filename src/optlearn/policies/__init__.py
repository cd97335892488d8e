"""Rules that choose the next alternative from a belief."""

from optlearn.policies.allocation import OCBA, SuccessiveRejects
from optlearn.policies.auto import Auto
from optlearn.policies.base import Policy
from optlearn.policies.bounds import KLUCB, UCB, BayesUCB, IntervalEstimation, SigmaUCB
from optlearn.policies.break_even import AnytimeKG, HorizonKG
from optlearn.policies.gradient import ExpectedImprovement, FarsightedKG, KGStar, KnowledgeGradient
from optlearn.policies.heuristics import (
    Boltzmann,
    EpsilonGreedy,
    PureExploitation,
    PureExploration,
    RoundRobin,
)
from optlearn.policies.history import History, history_of
from optlearn.policies.online import ORKG, OnlineKG
from optlearn.policies.rules import Affine, LookupTable, Rule
from optlearn.policies.sampling import InformationDirected, Thompson, TopTwoThompson

__all__ = [
    "KLUCB",
    "OCBA",
    "ORKG",
    "UCB",
    "Affine",
    "AnytimeKG",
    "Auto",
    "BayesUCB",
    "Boltzmann",
    "EpsilonGreedy",
    "ExpectedImprovement",
    "FarsightedKG",
    "History",
    "HorizonKG",
    "InformationDirected",
    "IntervalEstimation",
    "KGStar",
    "KnowledgeGradient",
    "LookupTable",
    "OnlineKG",
    "Policy",
    "PureExploitation",
    "PureExploration",
    "RoundRobin",
    "Rule",
    "SigmaUCB",
    "SuccessiveRejects",
    "Thompson",
    "TopTwoThompson",
    "history_of",
]
