"""From a study's results to its belief. A recipe names a model, and is what `Study(belief=...)` takes."""

from optlearn.beliefs import Belief, Contextual, Preferences, Sampled, Tradeoff
from optlearn.beliefs.maps import MapBelief
from optlearn.errors import InputError, did_you_mean
from optlearn.study.events import Driven
from optlearn.study.models.base import Model, Recipe
from optlearn.study.models.comparisons import Comparisons
from optlearn.study.models.contexts import Contexts
from optlearn.study.models.distribution import Distribution
from optlearn.study.models.drift import Drift
from optlearn.study.models.family import Family
from optlearn.study.models.groups import Groups
from optlearn.study.models.prior import PriorModel
from optlearn.study.models.regions import RegionModel, Regions
from optlearn.study.models.regression import Regression
from optlearn.study.models.simulator import SimulatorModel
from optlearn.study.models.sketches import CurvePriorModel, Sketches
from optlearn.study.models.table import TableModel
from optlearn.study.models.tradeoffs import TradeoffModel
from optlearn.study.several import Several
from optlearn.study.stock import Stock

__all__ = [
    "Comparisons",
    "Contexts",
    "Distribution",
    "Drift",
    "Family",
    "Groups",
    "Recipe",
    "Regions",
    "Regression",
    "Sketches",
]

NAMED: dict[str, Recipe] = {name: Family(name) for name in ("binary", "count", "duration")}
NAMED |= {"linear": Regression(), "logistic": Regression(binary=True), "hierarchical": Groups()}
NAMED |= {
    "drifting": Drift(),
    "empirical": Distribution(),
    "winner": Comparisons(),
    "ranking": Comparisons("ranking"),
}


def model_for(stock: Stock, driven: Driven | None = None) -> Model:
    belief = stock.definition.belief
    if isinstance(goal := stock.definition.goal, Several):
        return TradeoffModel(stock, goal)
    if isinstance(belief, MapBelief):
        return RegionModel(stock, Regions(), belief)
    if stock.definition.classify is not None:
        if not isinstance(belief, Regions | None):
            raise InputError(
                "With classify, the belief must be left out, or be ol.Regions(...) or a map belief."
            )
        return RegionModel(stock, belief or Regions())
    if isinstance(belief, Contextual):
        raise InputError("Name the factors that arrive: belief=ol.Contexts([...], prior=belief.pairs).")
    if isinstance(belief, Preferences | Tradeoff):
        raise InputError(
            "In a study, give belief=ol.Comparisons() for pairs, or lists of outcomes for a trade-off."
        )
    if isinstance(belief, Sampled):
        return CurvePriorModel(stock, belief)
    if belief is None:
        return SimulatorModel(stock, driven) if driven else TableModel(stock)
    if isinstance(belief, Belief):
        return PriorModel(stock, belief)
    if isinstance(belief, Recipe):
        return belief.model(stock)
    if not isinstance(belief, str) or belief.casefold() not in NAMED:
        raise InputError(
            f"belief must be a belief or a kind of result, not {belief!r}. {did_you_mean(belief, NAMED)}"
        )
    return NAMED[belief.casefold()].model(stock)
