"""Turns a belief into runs and a recommendation, in the user's own names, units and sign."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from optlearn.beliefs import Belief
from optlearn.beliefs.process import GaussianProcess
from optlearn.errors import InputError
from optlearn.numerics.arrays import Ints
from optlearn.spaces import Candidates
from optlearn.study.batch import Pick, by_knowledge_gradient
from optlearn.study.design import space_filling
from optlearn.study.goal import Goal
from optlearn.study.reasons import Turn, contrast, describe_turn, most_informed_group, rounder, turning_point
from optlearn.study.records import Best, Run

_Z_90 = 1.6448536269514722


@dataclass(frozen=True)
class Advisor:
    candidates: Candidates
    goal: Goal
    belief: Belief
    measurements: Mapping[object, int]

    def best(self) -> Best:
        if self._blank():
            raise InputError("There is no best candidate yet: record a result first.")
        x = self._leader()
        mean, sd = self._estimate(x)
        interval = mean - _Z_90 * sd, mean + _Z_90 * sd
        if self.belief.can("quantile") and not self.belief.can("gaussian"):
            low, high = sorted(self.goal.sign * self.belief.quantile(x, tail) for tail in (0.05, 0.95))
            interval = low, high
        row = int(self.candidates.first_rows[x])
        return Best(self.candidates.settings(x), mean, sd, interval, self.measurements.get(x, 0), row)

    def reserved(self, x: int, run_id: int) -> Run:
        return self._run(run_id, x, 0.0, "Chosen by you.", x in self.measurements)

    def suggest(
        self, pending: Sequence[int], count: int, first_id: int, rng: np.random.Generator
    ) -> list[Run]:
        taken = set(pending)
        runs: list[Run] = []
        if isinstance(self.belief, GaussianProcess) and self._blank():
            for x in space_filling(self.belief, pending, count, rng):
                reason = "No results yet, so this is part of a first batch that spreads over all the factors."
                runs.append(
                    self._run(first_id + len(runs), x, 0.0, self._label(x, taken) + reason, x in taken)
                )
                taken.add(x)
            return runs
        which, among = self.goal.valuing(self.belief).shortlist([*pending, self._leader()], count - 1)
        for pick in by_knowledge_gradient(among, np.searchsorted(which, pending).tolist(), count, rng):
            runs.append(self._explained(first_id + len(runs), pick, which, among, taken))
            taken.add(int(which[pick.alternative]))
        return runs

    def _explained(self, run_id: int, pick: Pick, which: Ints, among: Belief, taken: set[int]) -> Run:
        place, x = pick.alternative, int(which[pick.alternative])
        mean, sd = self._estimate(x)
        write, settings = rounder(sd), self.candidates.settings(x)
        preview = among.preview(place)
        turn = turning_point(preview, place, int(np.searchsorted(which, self._leader())), self.goal.sign)
        effect = describe_turn(
            turn, place, lambda other: contrast(self.candidates.settings(which[other]), settings), write
        )
        if group := most_informed_group(preview, place, self.candidates, which):
            effect += f"; it also informs the other {group}"
        gain = self.goal.gain_in_units(pick.gain, float(among.mean.max()))
        reason = (
            f"{self._label(x, taken)}Expected {write(mean)}{f' ± {write(sd)}' if math.isfinite(sd) else ''}. {effect}. "
            f"Expected gain {float(f'{gain:.2g}'):g}{' on top of the runs before it' if taken else ''}."
        )
        return self._run(run_id, x, gain, reason, x in taken or x in self.measurements, turn)

    def _run(
        self, run_id: int, x: int, gain: float, reason: str, replicate: bool, turn: Turn | None = None
    ) -> Run:
        settings, row = self.candidates.settings(x), int(self.candidates.first_rows[x])
        threshold, chance = (turn.threshold, turn.chance) if turn else (None, None)
        return Run(run_id, settings, *self._estimate(x), gain, reason, replicate, row, threshold, chance)

    def _label(self, x: int, taken: set[int]) -> str:
        if times := self.measurements.get(x):
            return f"Replicate (measured {['once', 'twice'][times - 1] if times < 3 else f'{times} times'}). "
        return "Replicate of a pending run. " if x in taken else ""

    def _blank(self) -> bool:
        return isinstance(self.belief, GaussianProcess) and not self.belief.readings

    def _leader(self) -> int:
        """The best estimate; among equal ones, the most measured."""
        values = self.goal.valuing(self.belief).mean
        tied = np.flatnonzero(values >= values.max() - 1e-9 * np.ptp(values))
        measured = (
            tied[np.isin(tied, [x for x in self.measurements if isinstance(x, int)])]
            if len(tied) > 1
            else tied
        )
        return max(measured.tolist(), key=lambda x: self.measurements.get(x, 0), default=int(tied[0]))

    def _estimate(self, x: int) -> tuple[float, float]:
        if isinstance(self.belief, GaussianProcess):
            sd = self.belief.sd_of(np.array([x]))[0]
        else:
            sd = self.belief.sd[x] if self.belief.can("sd") else math.nan
        return float(self.goal.sign * self.belief.mean[x] + 0.0), float(sd)
