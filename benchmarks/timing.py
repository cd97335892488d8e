"""Small helpers for timing and reporting."""

import re
import subprocess
import time
from pathlib import Path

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


def peak_megabytes():
    """Of this process, on Linux. `ru_maxrss` would count the parent's peak too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
