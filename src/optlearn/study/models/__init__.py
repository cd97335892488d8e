"""From a study's results to its belief. A recipe names a model, and is what `Study(belief=...)` takes."""

from optlearn.beliefs import Belief
from optlearn.errors import InputError, did_you_mean
from optlearn.study.models.base import Model, Recipe
from optlearn.study.models.family import Family
from optlearn.study.models.prior import PriorModel
from optlearn.study.models.table import TableModel
from optlearn.study.stock import Stock

__all__ = ["Family", "Recipe"]

NAMED: dict[str, Recipe] = {name: Family(name) for name in ("binary", "count", "duration")}


def model_for(stock: Stock) -> Model:
    belief = stock.definition.belief
    if belief is None:
        return TableModel(stock)
    if isinstance(belief, Belief):
        return PriorModel(stock, belief)
    if isinstance(belief, Recipe):
        return belief.model(stock)
    if not isinstance(belief, str) or belief not in NAMED:
        raise InputError(
            f"belief must be a belief or a kind of result, not {belief!r}. {did_you_mean(belief, NAMED)}"
        )
    return NAMED[belief].model(stock)
