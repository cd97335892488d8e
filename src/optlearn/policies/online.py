"""The knowledge gradient for cumulative reward: reward now, plus what the information will earn later."""

import math

from optlearn.beliefs import Belief
from optlearn.beliefs.compiled import State, fill_log_gains, top_two
from optlearn.errors import InputError
from optlearn.numerics.arrays import Floats, number, positive
from optlearn.numerics.random import Stream
from optlearn.policies.base import CompiledPolicy, Policy, Task
from optlearn.policies.gradient import best_repeats
from optlearn.policies.history import History


class OnlineKG(CompiledPolicy):
    """mu_x + H KG_x, H being the discounted number of later decisions (Ryzhov, Powell and Frazier 2012).

    The tunable form multiplies a result's precision by `repeats` and replaces H by a positive `weight`.
    The leader is valued by its chance of rising as far as its lead, not of falling behind. For normal beliefs
    that is the same; for skewed ones it keeps a worse and better-known alternative from ever being chosen
    (Edwards, Fearnhead and Glazebrook 2017).
    """

    repeats: float = 1.0
    weight: float = 0.0
    kind = "DLA"
    needs = ("preview",)
    scores_rewards = True

    def __post_init__(self) -> None:
        positive("repeats", self.repeats)
        number("weight", self.weight, 0)

    def prepare(self, belief: Belief, task: Task) -> Policy:
        if task.endless and not self.weight:
            raise InputError(
                "OnlineKG needs a horizon, a discount or a weight. AnytimeKG needs none of them."
            )
        return super().prepare(belief, task)

    def fill(self, belief: State, history: History, rng: Stream, scores: Floats) -> None:
        leader, first, second = top_two(belief.mean)
        future = self.weight if self.weight else history.future()
        for x in range(len(scores)):
            rival = 2 * first - second if x == leader else first
            gain = math.exp(belief.log_gain(x, rival, self.repeats)) if len(scores) > 1 else 0.0
            scores[x] = belief.mean[x] + future * gain


class CappedKG(CompiledPolicy):
    """mu_x + H max(KG_x, KG_x(n)/n), for beliefs in which one result teaches about many alternatives or arrivals.

    Later results would teach much the same anyway, so H counts at most `scale` (decisions so far + 30) of the later
    decisions, and no horizon is needed. n is `best_repeats`: one result may be worthless where several are not.
    """

    scale: float = 4.0
    kind = "DLA"
    needs = ("preview", "sd", "noise_sd")
    scores_rewards = True

    def __post_init__(self) -> None:
        positive("scale", self.scale)

    def fill(self, belief: State, history: History, rng: Stream, scores: Floats) -> None:
        leader, first, second = top_two(belief.mean)
        future = min(history.future(), history.guessed_future(self.scale))
        for x in range(len(scores)):
            rival, gain = second if x == leader else first, -math.inf
            several = min(best_repeats(belief.sd[x], belief.noise_sd(x), belief.mean[x] - rival), future)
            for turn in range(0 if len(scores) == 1 else 2 if several > 2 else 1):
                n = several if turn else 1.0
                gain = max(gain, belief.log_gain(x, rival, n) - math.log(n))
            scores[x] = belief.mean[x] + (future * math.exp(gain) if future else 0.0)


class ORKG(CompiledPolicy):
    """Online regularised KG (Lee and Powell 2022), whose regret is sublinear with probability 1 - delta.

    mu_x + c_t sd_x r_x/min r,  r_x = max(kappa, KG_x/sd_x),  c_t = sqrt(2 ln(M pi^2 (t + 1)^2/(3 delta)))
    """

    kappa: float = 0.01
    delta: float = 0.01
    kind = "CFA"
    needs = ("preview", "sd")
    scores_rewards = True

    def __post_init__(self) -> None:
        positive("kappa", self.kappa)
        number("delta", positive("delta", self.delta), 0, 1)

    def fill(self, belief: State, history: History, rng: Stream, scores: Floats) -> None:
        fill_log_gains(belief, 1.0, scores)
        lowest = math.inf
        for x in range(len(scores)):
            scores[x] = max(self.kappa, math.exp(scores[x]) / max(belief.sd[x], 1e-300))
            lowest = min(lowest, scores[x])
        width = math.sqrt(2 * math.log(len(scores) * (math.pi * (history.step + 1)) ** 2 / (3 * self.delta)))
        for x in range(len(scores)):
            scores[x] = belief.mean[x] + width * belief.sd[x] * scores[x] / lowest
