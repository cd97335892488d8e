"""The main job's speed and memory, beside the peers. Run it in an environment that has them.

    python benchmarks/speed.py [gradient suggestions command scaling screening reasons]

Each tool is timed in a process of its own, free to use every core, on inputs drawn afresh for each repeat.
"""

import itertools
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import median_seconds, output_of, peak_megabytes, seconds
from tools import TOOLS

SCREEN = {"ligand": 12, "base": 4, "solvent": 4, "concentration": 3, "temperature": 3}


def screen(sizes, results, seed):
    """A full grid whose last two factors are numeric, and noisy results of random effects and interactions."""
    rng = np.random.default_rng([seed, results])
    levels = [[f"{name} {i}" for i in range(size)] for name, size in sizes.items()]
    levels[-2:] = [np.linspace(1, 2, len(names)) for names in levels[-2:]]
    grid = pd.MultiIndex.from_product(levels, names=list(sizes)).to_frame(index=False)
    rows = rng.choice(len(grid), results, replace=False)
    effects = [
        rng.normal(size=(2, size))[:, codes]
        for size, codes in zip(sizes.values(), np.unravel_index(rows, list(sizes.values())), strict=True)
    ]
    main, paired = np.sum(effects, axis=0)
    return grid, rows.tolist(), (main + 0.2 * paired**2 + 0.5 * rng.normal(size=results)).tolist()


def ready_to_suggest(tool, sizes, results, batch, seed):
    grid, rows, values = screen(sizes, results, seed)
    campaign = TOOLS[tool](grid, seed)
    campaign.tell(rows, values)
    return lambda: campaign.ask(batch)


def child(tool, sizes, results, batch, repeats):
    """Seconds and peak megabytes, from a fresh process."""
    return json.loads(
        output_of(sys.executable, __file__, "child", json.dumps([tool, sizes, results, batch, repeats]))
    )


def textbook_gradient(mean, covariance, noise):
    """Frazier, Powell and Dayanik's algorithm: for each alternative, sort the slopes and scan."""
    from scipy.stats import norm

    values = []
    for x, column in enumerate(covariance):
        slopes = column / np.sqrt(column[x] + noise)
        order = np.lexsort((mean, slopes))
        kept = []  # intercept, slope, and where the line takes over
        for a, b in zip(mean[order].tolist(), slopes[order].tolist(), strict=True):
            while kept and (b == kept[-1][1] or (kept[-1][0] - a) / (b - kept[-1][1]) <= kept[-1][2]):
                kept.pop()
            kept.append((a, b, (kept[-1][0] - a) / (b - kept[-1][1]) if kept else -np.inf))
        _, b, z = np.array(kept).T
        z = -np.abs(z[1:])
        values.append(np.diff(b) @ (z * norm.cdf(z) + norm.pdf(z)))
    return np.array(values)


def gradient():
    from scipy.spatial.distance import cdist

    import optlearn as ol

    print("All KG values of 4,000 correlated alternatives")
    rng = np.random.default_rng()
    for dimensions, smooth in (5, False), (1, False), (5, True), (1, True):
        points = rng.random((4000, dimensions))
        covariance = np.exp(-cdist(points, points, "sqeuclidean") / 0.18)
        mean = covariance[:, :20] @ rng.normal(size=20) if smooth else rng.normal(size=4000)
        belief, slow = ol.beliefs.CorrelatedNormal(mean, covariance, 1), []
        ours = median_seconds(lambda _, belief=belief: lambda: ol.knowledge_gradient(belief), 9)
        read = median_seconds(lambda _, covariance=covariance: covariance.sum, 9)
        textbook = seconds(lambda m=mean, c=covariance, slow=slow: slow.extend(textbook_gradient(m, c, 1)))
        np.testing.assert_allclose(ol.knowledge_gradient(belief), slow, rtol=1e-6, atol=1e-12)
        case = f"{dimensions}-D kernel, {'smooth' if smooth else 'random'} means"
        print(
            f"  {case}: {ours * 1e3:.1f} ms, {textbook / ours:.0f}x the textbook, {ours / read:.1f} matrix sums"
        )


def suggestions():
    print("Suggestions from 1,728 candidates, fit included")
    for batch, results in (1, 30), (1, 100), (8, 30), (8, 100):
        ours = child("optlearn", SCREEN, results, batch, 9)[0]
        peers = {
            tool: child(tool, SCREEN, results, batch, 5 if batch == 1 else 3)[0]
            for tool in ("optuna", "baybe")
        }
        ratios = ", ".join(f"{time / ours:.1f}x {tool} ({time:.2f} s)" for tool, time in peers.items())
        print(f"  batch {batch}, {results} results: {ours * 1e3:.0f} ms, {ratios}")


def command():
    grid, rows, values = screen(SCREEN, 30, 1)
    with tempfile.TemporaryDirectory() as folder:
        sheet = Path(folder) / "screen.csv"
        grid.assign(y=pd.Series(values, rows)).to_csv(sheet, index=False)
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}

        def ours():
            output_of(
                Path(sys.executable).with_name("optlearn"),
                "suggest",
                sheet,
                "--maximize",
                "y",
                env=environment,
            )

        cold, warm = seconds(ours), median_seconds(lambda _: ours, 5)
    peer = median_seconds(lambda _: lambda: child("baybe", SCREEN, 30, 1, 0), 3)
    print(f"The whole command: {warm:.2f} s, {peer / warm:.1f}x a BayBE script ({peer:.1f} s)")
    print(f"  first run, compiling: {cold:.1f} s, or {cold / peer:.1f} BayBE starts")


def scaling():
    print("One suggestion as the table grows")
    for ligands, results in (5, 100), (50, 100), (500, 100), (1000, 100), (50, 1000), (50, 5000):
        sizes = {"ligand": ligands, "base": 5, "solvent": 8, "concentration": 5, "temperature": 5}
        time, memory = child("optlearn", sizes, results, 1, 3 if results * ligands <= 50_000 else 1)
        print(f"  {ligands * 1000:,} candidates, {results:,} results: {time:.2f} s, {memory:.0f} MB")


def reasons():
    """The command refits at every run, which moves a reason's threshold. How far?"""

    def fitted(seed, extra=()):
        grid, rows, values = screen(SCREEN, (15, 30, 60)[seed % 3], seed)
        tool = TOOLS["optlearn"](grid, seed)
        tool.tell(rows + list(extra[:1]), values + list(extra[1:]))
        return tool.study

    held = {0.1: [], 0.25: [], 0.5: []}
    for seed in range(150):
        study = fitted(seed)
        run = study.suggest()[0]
        if run.threshold is None or "between" in run.reason:
            continue
        beyond = np.hypot(run.sd, study.noise) * (1 if "above" in run.reason else -1)
        for margin, side in itertools.product(held, (1, -1)):
            best = fitted(seed, (run.candidate, run.threshold + side * margin * beyond)).best().candidate
            changed = best == run.candidate if "make this" in run.reason else best != study.best().candidate
            held[margin].append(changed == (side > 0))
    for margin, outcomes in held.items():
        print(
            f"After a refit, a result {margin} sd from the threshold does as the reason says: {np.mean(outcomes):.0%}"
        )


def screening():
    import optlearn as ol

    changed, lost = [], []
    for seed in range(200):
        grid, rows, values = screen(SCREEN, (5, 15, 30, 100)[seed % 4], seed)
        tool = TOOLS["optlearn"](grid, seed)
        tool.tell(rows, values)
        belief, policy = tool.study.belief, ol.policies.FarsightedKG()
        everyone = np.arange(len(belief))
        full = np.exp(policy.log_values(belief.among(everyone), everyone, np.inf))
        lost.append(1 - full[tool.ask(1)[0]] / full.max())
        changed.append(lost[-1] > 1e-6)
    print(f"Screening 1,728 candidates changes {np.mean(changed):.0%} of choices")
    print(f"  value lost: {np.mean(lost):.1%} on average, {np.max(lost):.0%} at worst")


if __name__ == "__main__":
    if sys.argv[1:2] == ["child"]:
        tool, sizes, results, batch, repeats = json.loads(sys.argv[2])

        def prepare(seed):
            return ready_to_suggest(tool, sizes, results, batch, seed)

        time = median_seconds(prepare, repeats) if repeats else seconds(prepare(0))
        print(json.dumps([time, peak_megabytes()]))
    else:
        parts = {
            part.__name__: part for part in (gradient, suggestions, command, scaling, screening, reasons)
        }
        for name in sys.argv[1:] or parts:
            parts[name]()
