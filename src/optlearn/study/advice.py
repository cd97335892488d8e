"""Turns a belief into runs and a recommendation, in the user's own names, units and sign."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from optlearn.beliefs import Belief
from optlearn.beliefs.process import GaussianProcess
from optlearn.errors import InputError
from optlearn.numerics.arrays import Ints
from optlearn.policies import History, Policy
from optlearn.policies.gradient import GradientPolicy
from optlearn.spaces import Candidates
from optlearn.study import reasons
from optlearn.study.batch import Futures, by_policy
from optlearn.study.design import space_filling
from optlearn.study.goal import Goal
from optlearn.study.records import Best, Run

_FIRST_BATCH = "No results yet, so this is part of a first batch that spreads over all the factors."


@dataclass(frozen=True)
class Advisor:
    candidates: Candidates
    goal: Goal
    belief: Belief
    measurements: Mapping[object, int]
    cumulative: bool

    def best(self) -> Best:
        if self.blank:
            raise InputError("There is no best candidate yet: record a result first.")
        x = self._leader
        mean, sd = self._estimate(x)
        ends = [mean + NormalDist().inv_cdf(tail) * sd for tail in (0.05, 0.95)]
        if self.belief.can("tail") and self.belief.can("sd") and not self.belief.can("gaussian"):
            ends = [self.goal.sign * self.belief.quantile(x, tail) for tail in (0.05, 0.95)]
        settings, row = self.candidates.settings(x), int(self.candidates.first_rows[x])
        return Best(
            settings, mean, sd, (float(min(ends)), float(max(ends))), self.measurements.get(x, 0), row
        )

    def reserved(self, x: int, run_id: int) -> Run:
        return self._run(run_id, x, 0.0, "Chosen by you.", set())

    def suggest(
        self,
        policy: Policy,
        history: History,
        pending: Sequence[int],
        count: int,
        first_id: int,
        rng: np.random.Generator,
    ) -> list[Run]:
        """`policy` is prepared for the belief that the goal values."""
        valued, taken, runs = self.goal.valuing(self.belief), set(pending), list[Run]()
        if self.blank:
            assert isinstance(self.belief, GaussianProcess)
            for x in space_filling(self.belief, pending, count, rng):
                runs.append(self._run(first_id + len(runs), x, 0.0, _FIRST_BATCH, taken))
                taken.add(x)
            return runs
        picks = (
            []
            if isinstance(policy, GradientPolicy)
            else by_policy(valued, policy, history, pending, count, rng)
        )
        which, among = valued.shortlist([*pending, *(x for x, _ in picks), self._leader], count - 1)
        futures = Futures(among, np.searchsorted(which, pending).tolist(), rng)
        left = history.future() - len(pending) - count + 1
        for number in range(count):
            if isinstance(policy, GradientPolicy):
                place, chooser = futures.best(lambda future: policy.log_values(future, which, left)), ""
            else:
                place, chooser = int(np.searchsorted(which, picks[number][0])), f"Chosen by {policy.name}"
                if self.cumulative and policy.scores_rewards:
                    bonus = reasons.briefly(picks[number][1])
                    chooser += f" for that estimate now, plus information worth {bonus} later"
            gain = futures.add(place) if among.can("preview") else math.nan
            runs.append(self._explained(first_id + number, place, gain, chooser, which, among, taken))
            taken.add(int(which[place]))
        return runs

    def _explained(
        self, run_id: int, place: int, gain: float, chooser: str, which: Ints, among: Belief, taken: set[int]
    ) -> Run:
        """The run at this `place` in the shortlist `which`, whose belief is `among`."""
        x = int(which[place])
        mean, sd = self._estimate(x)
        write, settings, turn = reasons.rounder(sd), self.candidates.settings(x), None
        sentences = [
            f"Expected {write(mean)} ± {write(sd)}" if math.isfinite(sd) else f"Expected {write(mean)}",
            chooser,
        ]

        def name(other: int) -> str:
            return reasons.contrast(self.candidates.settings(which[other]), settings)

        def in_units(gain: float) -> float:
            return self.goal.gain_in_units(gain, float(np.max(among.mean)))

        if among.can("preview"):
            preview, gain = among.preview(place), in_units(gain)
            turn = reasons.turning_point(
                preview, place, int(np.searchsorted(which, self._leader)), self.goal.sign
            )
            effect = reasons.describe_turn(turn, place, name, write)
            if turn is None and (several := reasons.worth_of_several(among, place)):
                effect += f", but {several[0]} could, for an expected gain of {reasons.briefly(in_units(several[1]))}"
            elif group := reasons.most_informed_group(preview, place, self.candidates, which):
                effect += f"; it also informs the other {group}"
            sentences.append(effect)
            if not self.cumulative and (turn or gain > 1e-6 * sd):
                sentences.append(
                    f"Expected gain {reasons.briefly(gain)}{' on top of the runs before it' * bool(taken)}"
                )
        return self._run(run_id, x, gain, ". ".join(filter(None, sentences)) + ".", taken, turn)

    def _run(
        self, run_id: int, x: int, gain: float, reason: str, taken: set[int], turn: reasons.Turn | None = None
    ) -> Run:
        if times := self.measurements.get(x):
            reason = f"Replicate (measured {['once', 'twice'][times - 1] if times < 3 else f'{times} times'}). {reason}"
        elif x in taken:
            reason = f"Replicate of a pending run. {reason}"
        settings, row, replicate = (
            self.candidates.settings(x),
            int(self.candidates.first_rows[x]),
            bool(times) or x in taken,
        )
        threshold, chance = (turn.threshold, turn.chance) if turn else (None, None)
        return Run(run_id, settings, *self._estimate(x), gain, reason, replicate, row, threshold, chance)

    @property
    def blank(self) -> bool:
        return isinstance(self.belief, GaussianProcess) and self.belief.blank

    @functools.cached_property
    def _leader(self) -> int:
        """The best estimate; among equal ones, the most measured."""
        values = np.asarray(self.goal.valuing(self.belief).mean)
        tied = values >= values.max() - 1e-9 * np.ptp(values)
        measured = [x for x in self.measurements if isinstance(x, int) and tied[x]]
        return max(sorted(measured), key=self.measurements.__getitem__, default=int(tied.argmax()))

    def _estimate(self, x: int) -> tuple[float, float]:
        if isinstance(self.belief, GaussianProcess):
            sd = self.belief.sd_of(np.array([x]))[0]
        else:
            sd = self.belief.sd[x] if self.belief.can("sd") else math.nan
        return float(self.goal.sign * self.belief.mean[x] + 0.0), float(sd)
