"""Several outcomes against BayBE's Pareto objective, and cheap measurements against costly ones alone.

python benchmarks/outcomes.py pareto TABLES RESULTS.csv --tools optlearn baybe --seeds 20
python benchmarks/outcomes.py fidelity TABLES --seeds 30
"""

import argparse
import itertools
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from published import entries, main_problems

import optlearn as ol

FIRST, EXPERIMENTS, NOISE = 5, 30, 0.1
OUTCOMES = {
    "coupling_conversion_selectivity": {"conversion_pct": 1, "selectivity_pct": 1},
    "direct_arylation": {"yield_pct": 1, "cost": -1},
}


def area(points):
    """What a set of rows dominates above the origin."""
    points = points[np.argsort(-points[:, 0])]
    return points[:, 0] @ np.diff(np.maximum.accumulate(points[:, 1]), prepend=0)


def optlearn(candidates, seed):
    study = ol.Study(candidates, maximize=["a", "b"], seed=seed)
    return (
        lambda x, a, b: study.record(candidates.iloc[x], {"a": a, "b": b}),
        lambda: study.suggest()[0].candidate,
        lambda: study.predict()[["a_mean", "b_mean"]].to_numpy(),
    )


def baybe(candidates, seed):
    from baybe import Campaign
    from baybe.objectives import ParetoObjective
    from baybe.targets import NumericalTarget
    from tools import BayBE

    tool = BayBE(candidates, seed)
    objective = ParetoObjective([NumericalTarget("a"), NumericalTarget("b")])
    tool.campaign = campaign = Campaign(tool.campaign.searchspace, objective)
    return (
        lambda x, a, b: campaign.add_measurements(candidates.iloc[[x]].assign(a=a, b=b)),
        lambda: tool.ask(1)[0],
        lambda: campaign.posterior_stats(candidates, ["mean"]).to_numpy(),
    )


def volumes(tool, candidates, truth, seed):
    """The true area of what was measured and of the estimated Pareto set, as shares of the best; and the time."""
    rng, (tell, ask, estimate) = np.random.default_rng(seed), tool(candidates, seed)
    tried, times = rng.choice(len(truth), FIRST, replace=False).tolist(), []
    for done, noise in enumerate(NOISE * truth.std(axis=0) * rng.standard_normal((EXPERIMENTS, 2))):
        if done >= FIRST:
            start = time.process_time()
            tried.append(ask())
            times.append(time.process_time() - start)
        tell(tried[done], *(truth[tried[done]] + noise).tolist())
    order = np.argsort(-(means := estimate())[:, 0])
    front = order[means[order, 1] >= np.maximum.accumulate(means[order, 1])]
    return area(truth[tried]) / area(truth), area(truth[front]) / area(truth), np.median(times)


def pareto(args):
    if not args.results.exists():
        args.results.write_text("table,tool,seed,measured,recommended,seconds\n")
    finished = set(pd.read_csv(args.results).iloc[:, :3].itertuples(index=False, name=None))
    tables = {name: (entry, rows) for name, entry, rows in entries(args.tables)}
    for seed, tool, (name, signs) in itertools.product(args.seeds, args.tools, OUTCOMES.items()):
        if (key := (name, tool, seed)) not in finished:
            entry, rows = tables[name]
            truth = rows[list(signs)].to_numpy() * list(signs.values())
            row = volumes(globals()[tool], rows[entry["factors"]], truth - truth.min(axis=0), seed)
            pd.DataFrame([(*key, *row)]).round(5).to_csv(args.results, mode="a", header=False, index=False)
    results = pd.read_csv(args.results).drop(columns="seed").groupby(["table", "tool"])
    print(results.agg(["mean", "sem"]).round(3).assign(seeds=results.size()).to_string())


def fidelity(args):
    """Funds for 20 real results. The proxy costs a tenth, and is a biased blend of the truth and a shuffled one."""
    candidates, truth = main_problems(args.tables)["direct_arylation"]
    truth = (truth - truth.mean()) / truth.std()
    both = pd.concat([candidates.assign(assay=level) for level in ("full", "quick")], ignore_index=True)
    for correlation in None, 0.9, 0.0:
        outcomes = []
        for seed in args.seeds:
            rng = np.random.default_rng(seed)
            relabelled = candidates.apply(
                lambda c, r=rng: c.map(dict(zip(c.unique(), r.permutation(c.unique()), strict=True)))
            )
            other = truth[
                pd.MultiIndex.from_frame(candidates).get_indexer(pd.MultiIndex.from_frame(relabelled))
            ]
            values = np.append(
                truth, 1 + (correlation or 0) * truth + np.sqrt(1 - (correlation or 0) ** 2) * other
            )
            costs = {"cost": {"assay": {"full": 10, "quick": 1}}, "fidelity": ("assay", "full")}
            study = ol.Study(both, maximize="y", seed=seed, funds=200, **costs)
            if correlation is None:
                study.retire({"assay": "quick"})
            while runs := _affordable(study, 2 if correlation is None else 4):
                for run in runs:
                    study.record(run, values[run.candidate] + 0.25 * rng.normal())
            outcomes.append(
                (truth.max() - truth[study.best().candidate], (study.results().assay == "full").sum())
            )
        (loss, real), error = np.mean(outcomes, axis=0), np.std(outcomes, axis=0)[0] / np.sqrt(len(outcomes))
        print(f"proxy correlation {correlation}: loss {loss:.2f} ({error:.2f}), {real:.1f} real results")


def _affordable(study, count):
    try:
        return study.suggest(count)
    except ol.InputError:
        return []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["pareto", "fidelity"])
    parser.add_argument("tables", type=Path)
    parser.add_argument("results", type=Path, nargs="?", default=Path("outcomes.csv"))
    parser.add_argument("--tools", nargs="*", choices=["optlearn", "baybe"], default=[])
    parser.add_argument("--seeds", type=lambda count: range(int(count)), default=range(20))
    warnings.simplefilter("ignore")
    arguments = parser.parse_args()
    globals()[arguments.part](arguments)
