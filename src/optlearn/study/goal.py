"""What the user wants of the outcome. Beliefs always maximise, so a minimised outcome changes sign."""

import math
from dataclasses import dataclass
from typing import Self

from optlearn.beliefs import Belief, CorrelatedNormal
from optlearn.beliefs.closeness import Closeness
from optlearn.beliefs.process import GaussianProcess
from optlearn.errors import InputError
from optlearn.numerics.arrays import number


@dataclass(frozen=True)
class Goal:
    outcome: str
    sign: float = 1.0
    target: float | None = None

    @classmethod
    def from_arguments(
        cls, maximize: str | None, minimize: str | None, target: tuple[str, float] | None
    ) -> Self:
        if [maximize, minimize, target].count(None) != 2:
            raise InputError(
                'Give exactly one of maximize="name", minimize="name" and target=("name", value).'
            )
        if target is None:
            name = minimize if maximize is None else maximize
            if not isinstance(name, str):
                raise InputError(f"maximize and minimize take the outcome's name, not {name!r}.")
            return cls(name, -1.0 if maximize is None else 1.0)
        if not isinstance(target, tuple | list) or len(target) != 2:
            raise InputError(f'target must be a pair such as ("ph", 7.4), not {target!r}.')
        return cls(target[0], target=number("target", target[1]))

    def valuing(self, belief: Belief) -> Belief:
        """The belief about what each choice is worth, given the belief about its signed outcome."""
        if self.target is None:
            return belief
        if not isinstance(belief, GaussianProcess | CorrelatedNormal):
            raise InputError(
                f"A target needs the default belief or a CorrelatedNormal, not {type(belief).__name__}."
            )
        return Closeness(belief, self.target)

    def gain_in_units(self, gain: float, best_value: float) -> float:
        """A knowledge gradient in the outcome's units: for a target, the drop in root-mean-square miss."""
        if self.target is None:
            return gain
        return math.sqrt(-best_value) - math.sqrt(max(-best_value - gain, 0.0))
