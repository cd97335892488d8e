"""Rules that choose the next alternative from a belief."""

from optlearn.policies.adversarial import EXP3
from optlearn.policies.allocation import OCBA, SuccessiveRejects
from optlearn.policies.auto import Auto
from optlearn.policies.base import Policy
from optlearn.policies.bounds import KLUCB, UCB, BayesUCB, IntervalEstimation, SigmaUCB
from optlearn.policies.break_even import AnytimeKG, HorizonKG
from optlearn.policies.gittins import ChickGans, FiniteHorizonGittins, Gittins
from optlearn.policies.gradient import ExpectedImprovement, FarsightedKG, KGStar, KnowledgeGradient
from optlearn.policies.heuristics import (
    Boltzmann,
    EpsilonGreedy,
    PureExploitation,
    PureExploration,
    RoundRobin,
)
from optlearn.policies.history import History, history_of
from optlearn.policies.mapping import LeastConfident, SpaceFilling
from optlearn.policies.neighbours import NeighbourKG
from optlearn.policies.online import ORKG, CappedKG, OnlineKG
from optlearn.policies.optimal import Optimal
from optlearn.policies.partition import HOO
from optlearn.policies.rolling import RollingHorizon
from optlearn.policies.rules import Affine, LookupTable, Rule
from optlearn.policies.sampled_points import KGCP
from optlearn.policies.sampling import InformationDirected, Thompson, TopTwoThompson
from optlearn.policies.tree_search import MonteCarloTreeSearch, TreeSearch
from optlearn.policies.two_stage import RobustTwoStage, TwoStage
from optlearn.policies.value_function import ApproximateValue

__all__ = [
    "EXP3",
    "HOO",
    "KGCP",
    "KLUCB",
    "OCBA",
    "ORKG",
    "UCB",
    "Affine",
    "AnytimeKG",
    "ApproximateValue",
    "Auto",
    "BayesUCB",
    "Boltzmann",
    "CappedKG",
    "ChickGans",
    "EpsilonGreedy",
    "ExpectedImprovement",
    "FarsightedKG",
    "FiniteHorizonGittins",
    "Gittins",
    "History",
    "HorizonKG",
    "InformationDirected",
    "IntervalEstimation",
    "KGStar",
    "KnowledgeGradient",
    "LeastConfident",
    "LookupTable",
    "MonteCarloTreeSearch",
    "NeighbourKG",
    "OnlineKG",
    "Optimal",
    "Policy",
    "PureExploitation",
    "PureExploration",
    "RobustTwoStage",
    "RollingHorizon",
    "RoundRobin",
    "Rule",
    "SigmaUCB",
    "SpaceFilling",
    "SuccessiveRejects",
    "Thompson",
    "TopTwoThompson",
    "TreeSearch",
    "TwoStage",
    "history_of",
]
