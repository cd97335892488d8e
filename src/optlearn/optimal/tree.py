"""Decision trees. A node is a whole history, where a dynamic program's state is only what has been learnt."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from optlearn.beliefs import Belief, Outcomes
from optlearn.errors import InputError
from optlearn.numerics.arrays import whole
from optlearn.optimal.bandit import TIE, is_bernoulli
from optlearn.optimal.drawing import Sketch, as_dot, as_svg, as_text
from optlearn.optimal.program import checked_aim
from optlearn.optimal.resources import MAX_HOURS, Cost

_BYTES_PER_NODE = 600
_SECONDS_PER_NODE = 8e-5
_MOST_HORIZON = 100
_MOST_DRAWN = 5_000


class Branch(NamedTuple):
    """A result, its chance, and the decision that follows it."""

    result: float
    chance: float
    then: "Decision"


class Choice(NamedTuple):
    """Trying `alternative`, whose estimate is `mean`, and acting optimally afterwards, is worth `value`."""

    alternative: int
    mean: float
    value: float
    branches: tuple[Branch, ...]


class Decision(NamedTuple):
    """What can be chosen after one history. The last decision's choices have no branches."""

    choices: tuple[Choice, ...]

    @property
    def value(self) -> float:
        return max(choice.value for choice in self.choices)

    @property
    def best(self) -> list[int]:
        """The optimal alternatives."""
        return [c.alternative for c in self.choices if c.value >= self.value - TIE * max(abs(self.value), 1)]


@dataclass(frozen=True, repr=False)
class DecisionTree:
    """A solved tree. `nodes` counts its decisions; `states`, how many remain once the order of results is
    forgotten, which is what a dynamic program would visit."""

    root: Decision
    labels: tuple[str, ...]
    result_names: dict[float, str]

    @property
    def value(self) -> float:
        """The optimal expected reward."""
        return self.root.value

    @property
    def nodes(self) -> int:
        return sum(1 for _ in _histories(self.root, ()))

    @property
    def states(self) -> int:
        return len({tuple(sorted(history)) for history in _histories(self.root, ())})

    def text(self, depth: int | None = None, best_only: bool = False) -> str:
        """An outline, to `depth` decisions. With `best_only`, only optimal choices are followed."""
        return as_text(self._sketch(depth, best_only))

    def svg(self, depth: int | None = None, best_only: bool = False) -> str:
        """A self-contained picture: squares are decisions, circles chance, and optimal choices are bold."""
        return as_svg(self._sketch(depth, best_only))

    def dot(self, depth: int | None = None, best_only: bool = False) -> str:
        """The same picture in Graphviz's language."""
        return as_dot(self._sketch(depth, best_only))

    def _sketch(self, depth: int | None, best_only: bool) -> Sketch:
        drawn = 0

        def decision(node: Decision, label: str, left: int) -> Sketch:
            nonlocal drawn
            choices = [choice(c, c.alternative in node.best, left) for c in node.choices if left]
            if (drawn := drawn + 1 + len(choices)) > _MOST_DRAWN:
                raise InputError(f"A drawing holds at most {_MOST_DRAWN:,} nodes. Lower its depth.")
            return Sketch(label, node.value, True, False, choices)

        def choice(option: Choice, best: bool, left: int) -> Sketch:
            results = [
                decision(then, f"{self.result_names.get(result, f'{result:g}')}, {chance:.1%}", left - 1)
                for result, chance, then in option.branches
                if best or not best_only
            ]
            return Sketch(self.labels[option.alternative], option.value, False, best, results)

        return decision(self.root, "start", _MOST_HORIZON + 1 if depth is None else whole("depth", depth))

    def __repr__(self) -> str:
        return f"DecisionTree(value={self.value:.6g}, nodes={self.nodes}, states={self.states})"


def _histories(
    node: Decision, past: tuple[tuple[int, float], ...]
) -> Iterator[tuple[tuple[int, float], ...]]:
    yield past
    for choice in node.choices:
        for branch in choice.branches:
            yield from _histories(branch.then, (*past, (choice.alternative, branch.result)))


def tree_size(branches: int, decisions: int) -> int:
    """The nodes of a tree in which each decision, with its results, leads on in `branches` ways."""
    return sum(branches**level for level in range(decisions))


def _results(belief: Belief, x: int) -> list[tuple[float, float]]:
    preview = belief.preview(x)
    if not isinstance(preview, Outcomes) or not preview.discrete:
        raise InputError(
            f"A decision tree needs finitely many results, and {type(belief).__name__}'s are continuous. "
            "The TreeSearch policy stands in a few values for them."
        )
    pairs = zip(preview.results.tolist(), preview.probabilities.tolist(), strict=True)
    return [(result + 0.0, chance) for result, chance in pairs if chance > 0]


def _solved(
    belief: Belief, left: int, cumulative: bool, discount: float, advance: Callable[[float], None]
) -> Decision:
    choices = []
    for x, mean in enumerate(map(float, belief.mean)):
        branches = tuple(
            Branch(
                result, chance, _solved(belief.suppose(x, result), left - 1, cumulative, discount, advance)
            )
            for result, chance in (_results(belief, x) if left > 1 else ())
        )
        later = discount * sum(branch.chance * branch.then.value for branch in branches)
        choices.append(Choice(x, mean, later + mean * (cumulative or left == 1), branches))
    advance(1)
    return Decision(tuple(choices))


def decision_tree(
    belief: Belief,
    horizon: int,
    objective: str = "cumulative",
    discount: float = 1.0,
    *,
    labels: Sequence[object] | None = None,
    max_gb: float | None = None,
    max_hours: float = MAX_HOURS,
    progress: bool | None = None,
) -> DecisionTree:
    """Every history of `horizon` experiments, rolled back: chance nodes average, and decisions take the best.

    Under `"final"` the experiments earn nothing, and one more decision picks an alternative to keep.
    """
    belief.require(["preview"], "A decision tree")
    cumulative, discount = checked_aim(objective, discount)
    decisions = whole("horizon", horizon, 1, _MOST_HORIZON) + (not cumulative)
    names = tuple(map(str, [f"arm {x}" for x in range(len(belief))] if labels is None else labels))
    if len(names) != len(belief):
        raise InputError(f"labels must name the {len(belief)} alternatives, but has {len(names)} names.")
    nodes = min(tree_size(sum(len(_results(belief, x)) for x in range(len(belief))), decisions), 10**200)
    cost = Cost(nodes * len(belief) * _BYTES_PER_NODE / 2, nodes * _SECONDS_PER_NODE)
    advice = "Shorten the horizon; for Bernoulli arms, optimal_value needs far less."
    cost.check(f"A tree of {float(nodes):,.3g} decisions", advice, max_gb, max_hours)
    with cost.bar("Solving", nodes, progress) as advance:
        root = _solved(belief, decisions, cumulative, discount, advance)
    result_names = {-1.0: "success", 0.0: "failure", 1.0: "success"} if is_bernoulli(belief) else {}
    return DecisionTree(root, names, result_names)
