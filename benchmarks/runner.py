"""The simulator runner.

python benchmarks/runner.py inventory [--seeds 50]      runs needed for the same loss, against TPE and OCBA
python benchmarks/runner.py busy [--runs 3000]          how busy 32 workers are kept
python benchmarks/runner.py cost [--runs 3000]          the coordinator's processor time for each run
python benchmarks/runner.py dask [--seconds 60]         compare on two Dask workers, against two threads
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from timing import seconds

import optlearn as ol
from optlearn.study.job import Report

INVENTORY = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "inventory.py"))
RULES = pd.MultiIndex.from_product(INVENTORY["RULES"].values(), names=list(INVENTORY["RULES"]))
average_cost = numba.njit(INVENTORY["average_cost"])


def simulate(s, gap, seed):
    return average_cost(s, gap, *INVENTORY["luck"](seed))


@numba.njit
def total_cost(s, gap, demands, lead_times):
    total = 0.0
    for run in range(len(demands)):
        total += average_cost(s, gap, demands[run], lead_times[run])
    return total


def true_losses(runs=20_000):
    """Each rule's cost above the best's, on seeds that no method is given."""
    demands, lead_times = map(
        np.array, zip(*(INVENTORY["luck"](2**40 + n) for n in range(runs)), strict=True)
    )
    costs = pd.Series([total_cost(*rule, demands, lead_times) / runs for rule in RULES], RULES)
    return costs - costs.min()


def by_optlearn(seed, checkpoints, **options):
    study, choices = ol.Study(INVENTORY["RULES"], minimize="cost", seed=seed), []

    def watched(s, gap, seed):
        if study.result_count in checkpoints:
            choices.append(study.best().settings)
        return simulate(s, gap, seed)

    choices.append(ol.optimize(watched, study, budget=checkpoints[-1], **options).best.settings)
    return [tuple(choice.values()) for choice in choices]


def by_tpe(seed, checkpoints):
    """Optuna's own answer is its luckiest trial. The rule that it tried most often is a second, often better, one."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, rng = (
        optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)),
        np.random.default_rng(seed),
    )

    def objective(trial):
        rule = (trial.suggest_int(n, r.start, r[-1], step=r.step) for n, r in INVENTORY["RULES"].items())
        return simulate(*rule, rng.integers(2**31))

    study.optimize(objective, checkpoints[-1])
    trials = pd.DataFrame([{**trial.params, "cost": trial.value} for trial in study.trials])
    costs = trials.set_index(RULES.names).cost
    tallies = [costs[:n].groupby(RULES.names).agg(["size", "mean"]) for n in checkpoints]
    favourites = [tally.sort_values(["size", "mean"], ascending=[False, True]).index[0] for tally in tallies]
    return [costs[:n].idxmin() for n in checkpoints], favourites


def by_ocba(seed, checkpoints, initial=2, step=50):
    """Chen's rule with sample variances: each `step` of runs goes to those furthest below their shares."""
    rng, rules = np.random.default_rng(seed), RULES.tolist()
    counts, sums, squares = np.zeros((3, len(rules)))
    turn, choices = np.tile(np.arange(len(rules)), initial), []
    while len(choices) < len(checkpoints):
        for x in turn:
            cost = simulate(*rules[x], rng.integers(2**31))
            counts[x], sums[x], squares[x] = counts[x] + 1, sums[x] + cost, squares[x] + cost**2
        means = sums / counts
        variances, best = np.maximum((squares - sums * means) / (counts - 1), 1e-9), means.argmin()
        choices += [rules[best]] * int(counts.sum() >= checkpoints[len(choices)])
        shares = variances / np.maximum(means - means[best], 1e-9) ** 2
        shares[best] = 0
        shares[best] = np.sqrt(variances[best] * np.sum(shares**2 / variances))
        owed = np.maximum(shares / shares.sum() * (counts.sum() + step) - counts, 0)
        turn = np.searchsorted(np.cumsum(owed) / owed.sum(), (np.arange(step) + rng.random()) / step)
    return choices


def inventory(seeds, methods):
    losses, seeds = true_losses(), range(seeds)
    noise = np.std([simulate(*losses.idxmin(), seed) for seed in range(1000)])
    print(f"{len(RULES):,} rules; the best is {losses.idxmin()}, where a run has the sd {noise:.1f}.")

    def report(name, checkpoints, choices):
        table = pd.DataFrame([losses.loc[one].to_numpy() for one in choices], columns=checkpoints)
        print(f"\n{name}\n{table.agg(['mean', 'sem']).round(2).to_string()}", flush=True)

    ours = [15, 20, 25, 30, 40, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 1500, 2000]
    theirs, many = [25, 50, 100, 200, 400], [2400, 3000, 4000, 6000, 12_000]
    if "optlearn" in methods:
        report("optlearn", ours, [by_optlearn(seed, ours) for seed in seeds])
    if "common" in methods:
        report(
            "optlearn, common seeds",
            ours[:8],
            [by_optlearn(seed, ours[:8], common_seeds=True) for seed in seeds],
        )
    if "tpe" in methods:
        luckiest, favourites = zip(*(by_tpe(seed, theirs) for seed in seeds), strict=True)
        report("TPE, its best trial", theirs, luckiest)
        report("TPE, its most tried", theirs, favourites)
    if "ocba" in methods:
        report("OCBA", many, [by_ocba(seed, many) for seed in seeds])


# It times itself, so that starting a process counts as idle. The noise grows with `a`.
SLEEPER = """
import math, random, sys, time
a, b, c, d, seed = map(int, sys.argv[2:])
rng, start = random.Random(seed), time.time()
time.sleep(rng.uniform(1.5, 2.5))
with open(sys.argv[1], "a") as log:
    log.write(f"{start} {time.time()}\\n")
print(math.sin(a * b / 9) + math.cos(c - d / 2) - (a + c - 9) ** 2 / 40 + rng.gauss(0, NOISE * (0.5 + a / 9)))
"""


def busy(runs, workers, noise):
    with tempfile.TemporaryDirectory() as folder:
        storage, log = Path(folder, "study.db"), Path(folder, "log")
        ol.Study(dict.fromkeys("abcd", range(10)), maximize="y", storage=storage)
        program = [sys.executable, "-I", "-S", "-c", SLEEPER.replace("NOISE", str(noise)), log]
        command = [sys.executable, "-c", "from optlearn.cli import main; main()", "run", storage, "--quiet"]
        command += ["--budget", str(runs), "--workers", str(workers), "--", *program]
        before = resource_seconds()
        whole = seconds(lambda: subprocess.run([*command, "{a}", "{b}", "{c}", "{d}", "{seed}"], check=True))
        starts, ends = np.loadtxt(log).T
        distinct = len(ol.Study.open(storage).results().drop_duplicates(list("abcd")))
    print(f"{len(starts):,} runs of {distinct:,} distinct configurations, on {workers} workers.")
    print(f"Busy over the whole command, start-up included: {np.sum(ends - starts) / workers / whole:.1%}")
    edges = np.linspace(starts.min(), starts.max(), 6)
    worked = np.diff(np.clip(edges[:, None], starts, ends).sum(axis=1)) / workers / np.diff(edges)
    print("By fifths, from the first start to the last:", ", ".join(f"{share:.1%}" for share in worked))
    print(
        f"Processor time a run, the simulator's start included: {(resource_seconds() - before) / runs * 1000:.0f} ms"
    )


def cost(runs):
    """Without simulators or waiting: each turn records half the workers' results, and claims as many runs."""
    few, many = dict.fromkeys("abcd", range(10)), dict.fromkeys("abcd", range(15))
    cases = [
        ("10,000 configurations", few, 32, runs, False),
        ("50,625 configurations", many, 256, runs, False),
        ("10,000, common seeds", few, 32, runs // 3, True),
        ("four ranges", dict.fromkeys("abcd", ol.Range(0, 9)), 32, runs // 6, False),
    ]
    for name, levels, workers, budget, common in cases:
        with tempfile.TemporaryDirectory() as folder:
            study, rng = (
                ol.Study(levels, maximize="y", storage=Path(folder, "s.db")),
                np.random.default_rng(0),
            )
            job, turns = study.job(budget, common_seeds=common), []
            while study.result_count < budget:
                start = time.process_time()
                job.claim(workers * 3 // 2 - len(job.trials()))
                trials = job.trials()[: workers // 2]
                job.settle([Report(t, surface(**t.settings, rng=rng), "", 2.0) for t in trials], 0, True)
                turns.append(time.process_time() - start)
            job.close()
        print(
            f"{name}, {workers} workers, {budget:,} runs: {1000 * sum(turns) / budget:.0f} ms of processor time "
            f"a run; the longest turn took {max(turns):.1f} s.",
            flush=True,
        )


def surface(a, b, c, d, rng):
    return np.sin(a * b / 9) + np.cos(c - d / 2) - (a + c - 9) ** 2 / 40 + rng.normal(0, 0.5 + a / 9)


def resource_seconds():
    return sum(os.times()[2:4])


def dask(duration):
    from distributed import Client, LocalCluster

    belief = ol.beliefs.Normal(np.zeros(100), 1, 4)
    policies = {"kg": ol.policies.OnlineKG(), "thompson": ol.policies.Thompson()}

    def job(replications, **where):
        start = time.perf_counter()
        summary = ol.compare(belief, policies, 1000, replications, **where).summary()
        return time.perf_counter() - start, summary

    job(2, threads=2)
    replications = int(500 * duration / job(500, threads=2)[0])
    local, expected = job(replications, threads=2)
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0", host="127.0.0.1"
        ) as cluster,
        Client(cluster) as client,
    ):
        remote, summary = job(replications, executor=client)
    print(f"{replications:,} replications: two threads {local:.1f} s, two new Dask workers {remote:.1f} s.")
    print(
        f"Ratio {remote / local:.3f}; the numbers are {'the same' if summary.equals(expected) else 'DIFFERENT'}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("which", choices=["inventory", "busy", "cost", "dask"])
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--methods", default="optlearn,common,tpe,ocba")
    parser.add_argument("--runs", type=int, default=3000)
    parser.add_argument("--workers", type=int, default=32)
    parser.add_argument("--noise", type=float, default=1.0)
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    if given.which == "inventory":
        inventory(given.seeds, given.methods.split(","))
    elif given.which == "busy":
        busy(given.runs, given.workers, given.noise)
    elif given.which == "cost":
        cost(given.runs)
    else:
        dask(given.seconds)
