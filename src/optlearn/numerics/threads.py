"""Ordinary threads for compiled loops, which release the interpreter's lock."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[int, int], object], size: int, grain: int) -> None:
    """Call `work(start, stop)` on slices that cover `range(size)`, giving each thread at least `grain`."""
    threads = max(1, min(core_count(), size // max(grain, 1)))
    if threads == 1:
        work(0, size)
        return
    edges = [size * part // threads for part in range(threads + 1)]
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(work, edges[1:-1], edges[2:])
        work(0, edges[1])
        list(others)
