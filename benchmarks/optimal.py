"""Every figure in docs/optimal.md and docs/lookahead.md.

python benchmarks/optimal.py speed [--long [HORIZON]]    timings; --long keeps the policy to horizon 2,000
python benchmarks/optimal.py gaps                        each policy's exact gap from optimal on two arms
python benchmarks/optimal.py regret                      more arms, by simulation
python benchmarks/optimal.py margin                      online KG against Chick-Gans and exact Gittins
"""

import argparse
import math
import resource
import time

import numpy as np
import pandas as pd
from scipy import signal, special
from timing import median_seconds, seconds

import optlearn as ol
from optlearn import policies as p
from optlearn.beliefs import BetaBernoulli, Normal
from optlearn.optimal import gittins, index_table, two_arms
from optlearn.optimal.program import bandit_of, cost_of
from optlearn.optimal.resources import available_memory
from optlearn.policies import value_function
from optlearn.policies.base import Task

SEED = 2027
UNIFORM = BetaBernoulli([1, 1], 1)
TEN = {"Bernoulli": BetaBernoulli(np.ones(10), 1), "normal": Normal(np.zeros(10), 1, 1)}
SAMPLING = [p.MonteCarloTreeSearch(), p.TwoStage(), p.RobustTwoStage()]


def numpy_value(horizon):
    """Uniform priors, a layer at a time. A layer is one matrix per split of the pulls, with no padding."""
    later = [np.zeros((horizon - second + 1, second + 1)) for second in range(horizon + 1)]
    for pulls in reversed(range(horizon)):
        layer = []
        for second in range(pulls + 1):
            a = (np.arange(1, pulls - second + 2) / (pulls - second + 2))[:, None]
            b = np.arange(1, second + 2) / (second + 2)
            one, two = later[second], later[second + 1]
            layer.append(
                np.maximum(
                    one[:-1] + a * (1 + one[1:] - one[:-1]), two[:, :-1] + b * (1 + two[:, 1:] - two[:, :-1])
                )
            )
        later = layer
    return later[0][0, 0]


def bisected(advantage, low, high):
    while high - low > 1e-5:
        middle = (low + high) / 2
        low, high = (middle, high) if advantage(middle) > 0 else (low, middle)
    return (low + high) / 2


def numpy_bernoulli_index(alpha, beta, discount=0.99, depth=700):
    def advantage(sure):
        value = np.maximum((alpha + np.arange(depth + 1)) / (alpha + beta + depth) - sure, 0) / (1 - discount)
        for n in reversed(range(depth)):
            mean = (alpha + np.arange(n + 1)) / (alpha + beta + n)
            going_on = mean - sure + discount * (value[:-1] + mean * (value[1:] - value[:-1]))
            value = np.maximum(going_on, 0)
        return going_on[0]

    return bisected(advantage, alpha / (alpha + beta), 1)


def numpy_normal_index(results, discount=0.99, depth=400, step=2e-3):
    """Value iteration on a grid of means, which is good to about 1e-4: less accurate than what it races."""
    means = step * np.arange(-(half := int(5 / math.sqrt(results) / step)), half + 1)

    def advantage(sure):
        value = np.maximum(means - sure, 0) / (1 - discount)
        for k in range(results + depth, results - 1, -1):
            spread = 1 / math.sqrt(k * (k + 1)) / step
            reach = int(5 * spread) + 1
            bell = np.diff(special.ndtr((np.arange(-reach, reach + 2) - 0.5) / spread))
            going_on = means - sure + discount * signal.convolve(np.pad(value, reach, "edge"), bell, "valid")
            value = np.maximum(going_on, 0)
        return going_on[half]

    return bisected(advantage, 0, 2 / math.sqrt(results))


def afresh(work, repeats=5):
    """The median time of `work`, with nothing remembered from earlier calls."""

    def prepare(_):
        for cache in (gittins._remembered_bonus, gittins._remembered_chain, index_table._filled):
            cache.cache_clear()
        value_function._trained.cache_clear()
        return work

    return median_seconds(prepare, repeats)


def row(work, time, beside=""):
    print(f"| {work} | {time:.3g} s | {beside} |", flush=True)


def largest_horizon(keep_policy, memory):
    fitting = range(60, two_arms.MAX_HORIZON, 60)
    return max(n for n in fitting if cost_of(bandit_of(UNIFORM, n), keep_policy).memory <= memory)


def program_speed():
    for keep, name in ((False, "value"), (True, "whole policy")):
        for n in (60, 120, 180, 240, 300):
            took = afresh(lambda n=n, keep=keep: ol.solve_bandit(UNIFORM, n, keep_policy=keep), 9)
            row(f"Two arms, {name}, horizon {n}", took)
    assert math.isclose(numpy_value(40), ol.optimal_value(UNIFORM, 40))
    priors, baselines = {"equal": UNIFORM, "unequal": BetaBernoulli([1, 2], 1)}, []
    times = {name: [] for name in priors}
    for _ in range(6):  # in turns, so that both sides meet the same load
        baselines.append(seconds(lambda: numpy_value(300)))
        for name, belief in priors.items():
            times[name] += [seconds(lambda b=belief: ol.optimal_value(b, 300)) for _ in range(5)]
    for name, took in times.items():
        beside = f"{min(baselines) / min(took):.0f}x NumPy ({min(baselines):.2g} s)"
        row(f"Horizon 300, value, {name} priors, best run", min(took), beside)
    for arms, n in ((3, 60), (4, 30)):
        belief = BetaBernoulli(np.ones(arms), 1)
        took = afresh(lambda belief=belief, n=n: ol.solve_bandit(belief, n, keep_policy=True), 1)
        row(f"{arms} arms, whole policy, horizon {n}", took)
    row(
        "Thompson evaluated exactly, horizon 100",
        afresh(lambda: ol.evaluate_exactly(UNIFORM, p.Thompson(), 100), 1),
    )


def index_speed():
    counts = np.arange(1, 11)
    lattice, chain = (
        BetaBernoulli(np.repeat(counts, 10), np.tile(counts, 10)),
        Normal(0, 1 / np.arange(1, 101), 1),
    )
    baselines = {
        "Bernoulli": (lattice, lambda x: numpy_bernoulli_index(lattice.alpha[x], lattice.beta[x])),
        "normal": (chain, lambda x: numpy_normal_index(x + 1)),
    }
    for name, (belief, baseline) in baselines.items():
        took, start = afresh(lambda belief=belief: ol.gittins_index(belief, 0.99)), time.perf_counter()
        tenth = [baseline(x) for x in range(4, 100, 10)]
        slow = 10 * (time.perf_counter() - start)
        np.testing.assert_allclose(tenth, ol.gittins_index(belief, 0.99)[4::10], atol=5e-3)
        row(f"100 {name} indices, discount 0.99", took, f"{slow / took:,.0f}x NumPy ({slow:.2g} s)")
        row(f"100 {name} indices, discount 0.9999", afresh(lambda b=belief: ol.gittins_index(b, 0.9999), 1))


def policy_speed():
    for name, belief in TEN.items():

        def simulate(policy, runs=5000, belief=belief):
            return lambda: ol.compare(belief, policy, 1000, runs)

        bound = afresh(simulate(p.IntervalEstimation()))
        for policy in (p.Gittins(0.99), p.FiniteHorizonGittins()):
            kind, cold = type(policy).__name__, afresh(simulate(policy), 3)
            warm = median_seconds(lambda _, policy=policy: simulate(policy), 5)
            beside = f"{warm / bound:.1f}x IntervalEstimation's time; {cold / bound:.1f}x with its table"
            row(f"`{kind}`, 10 {name} arms, 5,000 runs of 1,000", warm, beside)
        for n in (1000, 10_000):
            task = Task("cumulative", float(n))
            took = afresh(lambda b=belief, task=task: p.FiniteHorizonGittins().prepare(b, task).packed, 1)
            row(f"Finite-horizon table, {name}, horizon {n:,}", took)
    task = Task("cumulative", 100.0)
    took = afresh(lambda: p.ApproximateValue().prepare(TEN["Bernoulli"], task).packed, 1)
    row("`ApproximateValue` learning, 10 Bernoulli arms, horizon 100", took)


def speed(long):
    print("| Work | Time | Beside |\n|---|---|---|")
    if long:
        ol.solve_bandit(UNIFORM, 3, keep_policy=True)
        start, value = (
            time.perf_counter(),
            ol.solve_bandit(UNIFORM, long, keep_policy=True, max_hours=24).value,
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        row(
            f"Two arms, whole policy, horizon {long:,}",
            time.perf_counter() - start,
            f"{peak:.2g} GB; value {value:.10f}",
        )
    program_speed()
    index_speed()
    policy_speed()
    for memory in (20e9, available_memory()):
        value, policy = (largest_horizon(keep, memory) for keep in (False, True))
        print(
            f"\nEstimated largest horizon in {memory / 1e9:.0f} GB: {value:,}, or {policy:,} with the policy."
        )


def named(policy):
    return f"TreeSearch({policy.depth})" if isinstance(policy, p.TreeSearch) else type(policy).__name__


def gaps():
    exact = [
        p.Optimal(),
        p.FiniteHorizonGittins(),
        p.Gittins(),
        p.ApproximateValue(),
        p.HorizonKG(),
        p.AnytimeKG(),
        p.TreeSearch(2),
        p.TreeSearch(4),
        p.RollingHorizon(),
        p.OnlineKG(),
        p.ORKG(),
        p.KnowledgeGradient(),
        p.KGStar(),
        p.ExpectedImprovement(),
        p.IntervalEstimation(),
        p.BayesUCB(),
        p.KLUCB(),
        p.UCB(),
        p.SigmaUCB(),
        p.Thompson(),
        p.TopTwoThompson(),
        p.OCBA(),
        p.SuccessiveRejects(),
        p.EpsilonGreedy(),
        p.Boltzmann(),
        p.LookupTable([[1, 0], [0, 1]]),
        p.PureExploitation(),
        p.RoundRobin(),
        p.PureExploration(),
    ]
    columns = {}
    for n, objective in ((60, "cumulative"), (120, "cumulative"), (60, "final")):
        best = ol.optimal_value(UNIFORM, n, objective)
        columns[f"{objective} {n}"] = {
            named(policy): round(best - ol.evaluate_exactly(UNIFORM, policy, n, objective).mean, 10) + 0.0
            for policy in exact
            if objective == "cumulative" or not getattr(policy, "cumulative_only", False)
        }
        print(objective, n, "optimal", best, ol.evaluate_exactly(UNIFORM, p.Optimal(), n, objective))
    print(pd.DataFrame(columns).sort_values("cumulative 60").to_string(float_format="%.5f"))
    result = ol.compare(UNIFORM, [p.Optimal(), *SAMPLING, p.InformationDirected()], 60, 4000, seed=SEED)
    print(result.differences("Optimal"))
    for arms, n in ((3, 60), (4, 30)):
        policies = [p.Optimal(), p.ApproximateValue(), p.FiniteHorizonGittins(), p.HorizonKG()]
        result = ol.compare(BetaBernoulli(np.ones(arms), 1), policies, n, 200_000, seed=SEED)
        print(f"{arms} arms, horizon {n}\n{result.differences('Optimal')}")


def cells(result):
    return {name: f"{r.regret:.4g} ({r.stderr:.2g})" for name, r in result.summary().iterrows()}


def regret():
    indices = [
        p.FiniteHorizonGittins(),
        p.Gittins(),
        p.HorizonKG(),
        p.AnytimeKG(),
        p.OnlineKG(),
        p.Thompson(),
    ]
    searches = [p.TreeSearch(), p.RollingHorizon(), *SAMPLING]
    for policies, objective, n, runs in (
        (indices, "cumulative", 1000, 20_000),
        ([*indices, p.ApproximateValue(), *searches], "cumulative", 100, 1000),
        ([p.KnowledgeGradient(), p.KGStar(), *searches], "final", 50, 1000),
    ):
        results = {name: ol.compare(b, policies, n, runs, objective, SEED) for name, b in TEN.items()}
        print(f"10 arms, {objective}, horizon {n}\n{pd.DataFrame({k: cells(r) for k, r in results.items()})}")


def margin():
    """Ryzhov, Powell and Frazier's (2012) 100 problems, with 1,000 paths each where they had 10,000."""
    rng, margins = np.random.default_rng(SEED), []
    for seed in range(100):
        belief = Normal(10 * rng.standard_normal(100), 100, 100)
        result = ol.compare(
            belief, [p.OnlineKG(), p.ChickGans(), p.Gittins()], 150, 1000, seed=seed, discount=0.9
        )
        margins.append(result.differences("OnlineKG").difference)
    table = pd.DataFrame(margins).drop(columns="OnlineKG")
    print(pd.DataFrame({"KG's margin": table.mean(), "stderr": table.sem(), "KG wins": (table > 0).sum()}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", default="speed", choices=["speed", "gaps", "regret", "margin"])
    parser.add_argument("--long", nargs="?", type=int, const=2000, metavar="HORIZON")
    arguments = parser.parse_args()
    speed(arguments.long) if arguments.part == "speed" else globals()[arguments.part]()
