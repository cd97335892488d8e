"""Small helpers for timing and reporting."""

import subprocess
import time

import numpy as np


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(prepare, repeats):
    """`prepare(seed)` makes fresh work each time; the first run only warms up."""
    return float(np.median([seconds(prepare(seed)) for seed in range(repeats + 1)][1:]))


def output_of(*command, **options):
    return subprocess.run(
        [str(part) for part in command], check=True, capture_output=True, text=True, **options
    ).stdout
