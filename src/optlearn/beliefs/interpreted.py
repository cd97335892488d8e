"""Any belief, seen through the mutable interface that policies and the simulator's loop are written for."""

import math
from typing import Any

import numpy as np

from optlearn.beliefs.base import Belief
from optlearn.numerics.arrays import Floats
from optlearn.numerics.random import Stream, generator_from


class Interpreted:
    """A `State` that runs interpreted, on a belief's public methods."""

    def __init__(self, belief: Belief) -> None:
        self._show(belief)

    def _show(self, belief: Belief) -> None:
        self.belief = belief
        self._places: dict[int, int] | None = None
        self._gains: Floats | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.belief, name)

    def observe(self, x: int, result: float) -> None:
        self._show(self.belief.update(x, result))

    def face(self, context: int) -> None:
        self._show(self.belief.facing(context))  # type: ignore[attr-defined]

    def reset(self, start: "Interpreted") -> None:
        self._show(start.belief)

    def draw(self, rng: Stream, out: Floats) -> None:
        out[:] = self.belief.sample(generator_from(rng))

    def measure(self, x: int, truth: float, rng: Stream) -> float:
        return self.belief.measure(x, truth, generator_from(rng))

    def log_gain(self, x: int, rival: float, repeats: float) -> float:
        """Alternatives that miss the belief's shortlist are given no value."""
        if self._places is None:
            which, self._among = self.belief.shortlist()
            self._places = {alternative: place for place, alternative in enumerate(which.tolist())}
        if x not in self._places:
            return -math.inf
        if repeats != 1:
            return self._among.preview(self._places[x], repeats).log_gain()
        if self._gains is None:
            self._gains = np.asarray(self._among.log_knowledge_gradient())
        return float(self._gains[self._places[x]])
