"""How good is the candidate that each tool recommends, after a replayed campaign on published tables?

    python benchmarks/decisions.py TABLES RESULTS.csv --tools optlearn baybe --scenarios standard --seeds 100

Campaigns are appended to RESULTS.csv, and those already there are not run again. A seed fixes the first
experiments and the noise for every tool. Loss is the best truth minus the recommended candidate's, in
standard deviations of the truth.
"""

import argparse
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from published import main_problems
from tools import TOOLS


class Scenario(NamedTuple):
    noise: float = 0.25
    first: int = 5
    batch: int = 1
    checkpoints: tuple = (20, 35, 50)


SCENARIOS = {
    "standard": Scenario(),
    "noiseless": Scenario(noise=0.0),
    "noisy": Scenario(noise=1.0),
    "batches": Scenario(first=8, batch=8, checkpoints=(24, 48, 96)),
}
KEYS = ["scenario", "table", "tool", "seed"]


def campaign(tool, truth, scenario, seed):
    """Yields the number of experiments so far after each batch, once the tool has its results."""
    rng = np.random.default_rng(seed)
    chosen = rng.choice(len(truth), scenario.first, replace=False).tolist()
    noise = scenario.noise * truth.std() * rng.standard_normal(scenario.checkpoints[-1])
    for done in range(scenario.first, len(noise) + 1, scenario.batch):
        chosen = chosen if done == scenario.first else tool.ask(scenario.batch)
        tool.tell(chosen, (truth[chosen] + noise[done - len(chosen) : done]).tolist())
        yield done


def scores(name, candidates, truth, scenario, seed):
    """The loss of each recommendation rule; for optlearn, after every batch and with its intervals' coverage."""
    tool = TOOLS[name](candidates, seed)
    for done in campaign(tool, truth, scenario, seed):
        if done not in scenario.checkpoints and name != "optlearn":
            continue
        for rule, pick in tool.recommendations().items():
            covered = [np.nan, np.nan]
            if name == "optlearn" and done in scenario.checkpoints:
                estimates = tool.study.predict()
                inside = np.abs(estimates["mean"] - truth) <= 1.6449 * estimates["sd"]
                covered = [inside.mean(), float(inside[pick])]
            yield done, rule, (truth.max() - truth[pick]) / truth.std(), *covered


def summarise(results):
    for name, rows in results.groupby("scenario", sort=False):
        cells = rows.groupby(["tool", "rule", "experiments", "table"]).loss.agg(["mean", "sem", "size"])
        overall = cells.groupby(["tool", "rule", "experiments"]).agg(
            mean=("mean", "mean"), sem=("sem", lambda s: np.linalg.norm(s) / len(s)), seeds=("size", "min")
        )
        text = "{0[mean]:.3f} ({0[sem]:.3f})".format
        checkpoints = list(SCENARIOS[name].checkpoints)
        table = overall.apply(text, axis=1).unstack()[checkpoints]
        by_table = cells.xs(checkpoints[-1], level="experiments").apply(text, axis=1).unstack()
        seeds = overall.seeds.groupby(["tool", "rule"]).min()
        print(f"\n{name}: mean loss (standard error)\n{table.join(seeds).join(by_table).to_string()}")
        if "optlearn" in rows.tool.to_numpy():
            coverage = rows.dropna().groupby("experiments")[["covers_all", "covers_best"]].mean()
            print(f"coverage of 90% intervals\n{coverage.round(3).to_string()}")
            print("optlearn's loss by experiments:", overall.loc["optlearn", "best"]["mean"].round(3).to_dict())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--tools", nargs="*", choices=["optlearn", "random", "botorch", "baybe"], default=[])
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=["standard"])
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    if not args.results.exists():
        args.results.write_text(",".join([*KEYS, "experiments", "rule", "loss", "covers_all", "covers_best"]) + "\n")
    finished = set(pd.read_csv(args.results)[KEYS].itertuples(index=False, name=None))
    problems = main_problems(args.tables)
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    for seed, scenario, tool, table in itertools.product(seeds, args.scenarios, args.tools, problems):
        if (key := (scenario, table, tool, seed)) not in finished:
            rows = [(*key, *row) for row in scores(tool, *problems[table], SCENARIOS[scenario], seed)]
            pd.DataFrame(rows).round(6).to_csv(args.results, mode="a", header=False, index=False)
    summarise(pd.read_csv(args.results))


if __name__ == "__main__":
    main()
