"""Ordinary threads for compiled loops, which release the interpreter's lock."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from optlearn.numerics.arrays import Floats

T = TypeVar("T")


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


def in_background(work: Callable[[int], T], items: Iterable[int], threads: int, stop: Floats) -> Iterator[T]:
    """`map(work, items)` on other threads. On Ctrl-C it sets `stop[0]`, which `work` should watch."""
    with ThreadPoolExecutor(threads) as pool:
        try:
            for job in [pool.submit(work, item) for item in items]:
                while wait([job], timeout=0.1).not_done:  # Windows cannot interrupt an endless wait
                    pass
                yield job.result()
        except BaseException:
            stop[0] = 1
            pool.shutdown(cancel_futures=True)
            raise
