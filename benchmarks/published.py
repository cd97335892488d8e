"""Published, fully measured tables, read from a folder that has an index.json."""

import json
from pathlib import Path

import pandas as pd


def as_problem(rows, factors, outcome, goal="maximize"):
    """The distinct settings in order of first appearance, and each one's mean outcome, to be maximised."""
    means = rows.groupby(factors, sort=False)[outcome].mean()
    return means.index.to_frame(index=False), means.to_numpy(float) * (1 if goal == "maximize" else -1)


def entries(folder):
    """Each table's name, index entry and rows."""
    for entry in json.loads((Path(folder) / "index.json").read_text()):
        path = Path(folder) / entry["file"]
        yield path.stem, entry, pd.read_csv(path, keep_default_na=False)


def main_problems(folder):
    """The tables of kind "table", by name."""
    return {
        name: as_problem(rows, entry["factors"], entry["outcome"], entry["goal"])
        for name, entry, rows in entries(folder)
        if entry["kind"] == "table"
    }
