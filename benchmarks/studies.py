"""The speed of stored studies and of plates, beside the peers. Run it in an environment that has them.

python benchmarks/studies.py [recording writers commands plate]

`plate` runs only if it is named, since BayBE takes many minutes over it.
"""

import multiprocessing
import sys
import tempfile
from pathlib import Path

import numpy as np
from speed import SCREEN, child, screen
from timing import output_of, seconds

import optlearn as ol


def stored(folder, results):
    grid, _, _ = screen(SCREEN, 1, 0)
    study = ol.Study(grid, maximize="y", storage=folder / f"{results}.db")
    rng = np.random.default_rng(0)
    study.record_many(grid.iloc[rng.integers(300, size=results)].assign(y=rng.normal(size=results)))
    return study.storage, grid.iloc[0].to_dict()


def recording(folder):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    peer = optuna.create_study(
        storage=f"sqlite:///{folder}/optuna.db", sampler=optuna.samplers.RandomSampler()
    )
    trials = [peer.ask({"x": optuna.distributions.FloatDistribution(0, 1)}) for _ in range(200)]
    tell = np.median([seconds(lambda trial=trial: peer.tell(trial, 1.0)) for trial in trials])
    for results in 100, 100_000:
        path, settings = stored(folder, results)
        opening, study = seconds(lambda path=path: ol.Study.open(path)), ol.Study.open(path)
        ours = np.median([seconds(lambda s=study, x=settings: s.record(x, 1.0)) for _ in range(200)])
        print(
            f"{results:,} results: record {ours * 1e3:.2f} ms, {tell / ours:.1f}x Optuna's tell ({tell * 1e3:.1f} ms); "
            f"open {opening:.2f} s, suggest {seconds(study.suggest):.2f} s"
        )


def _write(path, settings):
    study = ol.Study.open(path)
    for value in range(100):
        study.record(settings, value)


def writers(folder):
    path, settings = stored(folder, 101)
    with multiprocessing.Pool(32) as pool:
        took = seconds(lambda: pool.starmap(_write, [(path, settings)] * 32, 1))
    print(
        f"32 writers: {ol.Study.open(path).result_count - 101:,} of 3,200 results, {3200 / took:,.0f} a second"
    )


def plate(folder):
    ours, theirs = child("optlearn", SCREEN, 96, 96, 3)[0], child("baybe", SCREEN, 96, 96, 1)[0]
    grid, rows, values = screen(SCREEN, 96, 1)
    study = ol.Study(grid, maximize="y", plate=ol.Plate(96, shared="temperature", controls=4))
    study.record_many(grid.iloc[rows].assign(y=values))
    study.suggest(preview=True)
    shared = seconds(study.suggest)
    print(f"96 of 1,728 candidates: {ours:.2f} s, {theirs / ours:.0f}x BayBE ({theirs:.0f} s)")
    print(f"With a shared factor and controls: {shared:.2f} s, {theirs / shared:.0f}x")


def commands(folder):
    program = Path(sys.executable).with_name("optlearn")
    for results in 102, 100_002:
        path, _ = stored(folder, results)
        lines = ["suggest", path], ["record", path, "1", "--run", results + 1], ["status", path]
        lines += ["history", path], ["export", path, folder / f"{results}.json"]
        times = [f"{line[0]} {seconds(lambda line=line: output_of(program, *line)):.1f} s" for line in lines]
        print(f"Commands on {results:,} results: {', '.join(times)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        for name in sys.argv[1:] or ["recording", "writers", "commands"]:
            globals()[name](Path(scratch))
