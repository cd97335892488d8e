"""What the simulator's decisions are about: one best alternative, an action for each arrival, or a map."""

from typing import Any, NamedTuple

from optlearn.beliefs import Belief, Contextual
from optlearn.beliefs.compiled import top_two
from optlearn.beliefs.maps import MapBelief
from optlearn.numerics.arrays import Floats
from optlearn.numerics.compile import struct
from optlearn.numerics.random import Stream
from optlearn.policies.base import highest


@struct
class OneChoice(NamedTuple):
    """Every decision is among all the alternatives, and the final choice is the one with the best estimate."""

    start: int = 0

    def arrive(self, belief: Any, truth: Floats, best: float, rng: Stream) -> tuple[int, float]:
        """Where the next decision's alternatives start in `truth`, and the best of them. `best` is the best of all."""
        return 0, best

    def judge(self, belief: Any, truth: Floats, best: float, rng: Stream) -> tuple[float, float]:
        """The true value of the final choice, and its regret."""
        value = truth[highest(belief.mean, rng)]
        return value, best - value


@struct
class Arrivals(NamedTuple):
    """Contexts arrive at random. The final choice is an action for each, valued by their frequencies."""

    frequencies: Floats
    cumulated: Floats

    def arrive(self, belief: Any, truth: Floats, best: float, rng: Stream) -> tuple[int, float]:
        share, context = rng.random() * self.cumulated[-1], 0
        for c in range(len(self.cumulated)):
            context += self.cumulated[c] < share
        belief.face(context)
        first = context * len(belief.mean)
        return first, top_two(truth[first : first + len(belief.mean)])[1]

    def judge(self, belief: Any, truth: Floats, best: float, rng: Stream) -> tuple[float, float]:
        actions, value, regret = len(belief.mean), 0.0, 0.0
        for context in range(len(self.frequencies)):
            belief.face(context)
            values = truth[context * actions : (context + 1) * actions]
            chosen = values[highest(belief.mean, rng)]
            value += self.frequencies[context] * chosen
            regret += self.frequencies[context] * (top_two(values)[1] - chosen)
        return value, regret


class WholeMap(OneChoice):
    """The final choice is a class for every point. Its value is the share that is right."""

    def judge(self, belief: Any, truth: Floats, best: float, rng: Stream) -> tuple[float, float]:
        accuracy = float((belief.likeliest == truth).mean())
        return accuracy, 1 - accuracy


def scene_for(belief: Belief) -> OneChoice | Arrivals:
    if isinstance(belief, Contextual):
        return Arrivals(belief.frequencies.copy(), belief.frequencies.cumsum())
    return WholeMap() if isinstance(belief, MapBelief) else OneChoice()
