"""The default model, once a job drives the study: for thousands of results that differ in noise and duration."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from optlearn.beliefs.process import GaussianProcess
from optlearn.beliefs.process.evidence import points_of
from optlearn.beliefs.process.profile import Profile, profile_of
from optlearn.errors import MAX_MEASURED_CONDITIONS
from optlearn.numerics.arrays import Floats
from optlearn.study.advice import Advisor
from optlearn.study.batch import Futures
from optlearn.study.events import Driven
from optlearn.study.menu import Menu
from optlearn.study.models.base import Observed
from optlearn.study.models.table import TableModel
from optlearn.study.purse import Purse
from optlearn.study.records import Run
from optlearn.study.stock import Stock

MOST_TOGETHER = 8  # replications that are started before any is seen
_MOST_REPEATS = 1024
# Below these, differences in duration are the machine's jitter, which must not steer a seeded study.
_SHORTEST_SECONDS, _LEAST_LOG_SPREAD = 0.01, 0.4


def sparse_position(results: int) -> int:
    """How many of the first results set the hyperparameters: all of a few, and all but an eighth of many."""
    return results if results < 32 else results - results % min(256, 1 << ((results // 8).bit_length() - 1))


class SimulatorModel(TableModel):
    """Refits less often, and learns how noise and duration depend on the settings."""

    position = staticmethod(sparse_position)
    uneven = True

    def __init__(self, stock: Stock, driven: Driven) -> None:
        super().__init__(stock)
        self._timed = driven.per_second and stock.costs is None
        self._durations: tuple[int, Profile | None] = 0, None

    def belief(self, observed: Observed) -> GaussianProcess:
        belief = super().belief(observed)
        if self._timed and self._durations[0] != (count := sparse_position(len(observed.results))):
            timed = [index for index in range(count) if observed.results[index].seconds is not None]
            seconds = np.array([observed.results[index].seconds for index in timed], dtype=float)
            points = points_of([self._readings[index] for index in timed], belief.inputs.points)
            profile = profile_of(
                points, belief.inputs.numeric, np.log(np.maximum(seconds, _SHORTEST_SECONDS))
            )
            self._durations = count, profile if profile and np.ptp(profile.ends) > _LEAST_LOG_SPREAD else None
        return belief

    def advisor(self, *arguments: Any) -> Advisor:  # type: ignore[override]
        plain = SimulatorAdvisor(*arguments)
        assert isinstance(plain.belief, GaussianProcess)
        ledger, menu = plain.ledger, plain.menu
        if profile := self._durations[1]:
            menu = TimedMenu(**vars(menu), durations=profile.at(plain.belief.inputs.points))
        # Near the limit on distinct conditions, the job goes on with those that it has.
        if len(ledger.measurements) + len(ledger.pending) >= MAX_MEASURED_CONDITIONS - 256:
            known = np.isin(np.arange(len(plain.candidates)), list(plain.measurements))
            menu = dataclasses.replace(menu, runnable=menu.runnable & known)
        return dataclasses.replace(plain, menu=menu)


@dataclass(frozen=True)
class TimedMenu(Menu):
    """Gains count per unit of expected duration."""

    durations: Floats

    def appeal(self, funds: float) -> Floats:
        return super().appeal(funds) / self.durations


class SimulatorAdvisor(Advisor):
    """KG(*) unless the study names a policy: the candidate and the number n of its results with the most KG(n)/n.

    Where one result is too noisy to change any choice, plain KG ranks by gains that are all but zero.
    """

    def suggest(self, count: int, funds: float, rng: np.random.Generator, spare: int = 0) -> list[Run]:
        """Up to `spare` more runs may follow, to complete the last one's set of replications."""
        runs = super().suggest(count, funds, rng)
        if runs and (missing := min(spare, self._unfinished[0])):
            left = funds - self.ledger.cost_of(run.settings for run in runs)
            runs += runs[-1:] * int(min(missing, left / self.ledger.cost_of([runs[-1].settings])))
        return runs

    @functools.cached_property
    def _unfinished(self) -> list[int]:
        return [0]

    def _picks(
        self, count: int, purse: Purse, taken: set[int], rng: np.random.Generator
    ) -> Iterator[tuple[int, Run]]:
        definition, driven = self.ledger.definition, self.ledger.driven
        if definition.policy is not None or definition.objective != "final" or driven is None:
            yield from super()._picks(count, purse, taken, rng)
            return
        short, policy = self.shortlist([], count - 1, purse.funds), self.policy()
        futures = Futures(short.among, short.pending, rng)
        left = (driven.budget or self.task.horizon) - len(self.ledger.results) - len(self.pending)
        repeats = self._repeats(futures, purse.appeal()[short.which], left)
        chooser = f"One result is too noisy to matter, so it is valued as one of {repeats}" * (repeats > 1)

        def log_values(future: Any) -> Floats:
            if repeats == 1:
                return policy.log_values(future, short.which, left - count)  # type: ignore[attr-defined,no-any-return]
            return future.log_knowledge_gradient(repeats)  # type: ignore[no-any-return]

        while (appeal := purse.appeal()[short.which]).any():
            place = futures.best(log_values, appeal)
            run = self._explained(short, place, futures.add(place), chooser, taken)
            for more in reversed(range(min(math.ceil(repeats / 2), MOST_TOGETHER))):
                self._unfinished[0] = more
                yield int(short.which[place]), run
                if not more or not purse.appeal()[short.which[place]]:
                    break
                futures.runs.append(place)
                run = dataclasses.replace(run, replicate=True)

    @staticmethod
    def _repeats(futures: Futures, appeal: Floats, left: float) -> int:
        """Doubles n for as long as the best KG(n)/n rises."""

        @functools.cache
        def worth(repeats: int) -> float:
            gains = futures.average(lambda future: future.log_knowledge_gradient(repeats))
            return float(np.max(gains[appeal > 0] + np.log(appeal[appeal > 0] / repeats), initial=-np.inf))

        repeats = 1
        while 2 * repeats <= min(left, _MOST_REPEATS) and worth(2 * repeats) > worth(repeats):
            repeats *= 2
        return repeats
