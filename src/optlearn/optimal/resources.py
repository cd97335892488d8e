"""What a solver will need, worked out before it starts."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from optlearn.errors import InputError
from optlearn.numerics.arrays import positive
from optlearn.progress import progress_bar

MAX_HOURS = 1.0
_ASSUMED_MEMORY = 8e9
_NEGLIGIBLE_MEMORY = 5e7
_PATIENCE = 1.0  # seconds that pass without a progress bar


def available_memory() -> float:
    """Bytes that this process could still take, within its container's limit if it has one."""
    free = _ASSUMED_MEMORY
    with suppress(AttributeError, OSError, ValueError):  # half of what is fitted, where nothing says more
        free = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2
    with suppress(OSError, IndexError):
        free = 1024.0 * int(re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text("ascii"))[0])
    with suppress(OSError, ValueError):
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text("ascii")))
    return free


def _rounded(amount: float) -> str:
    return f"{amount:,.0f}" if 100 <= amount < 1e9 else f"{amount:.3g}"


class Cost(NamedTuple):
    """Bytes at the peak, and seconds on one core of a recent processor."""

    memory: float
    seconds: float

    def check(self, job: str, advice: str, max_gb: float | None = None, max_hours: float = MAX_HOURS) -> None:
        """Refuse a job that would not fit in `max_gb` (by default what is free) or end in `max_hours`."""
        if max_gb is not None or self.memory > _NEGLIGIBLE_MEMORY:
            room = available_memory() if max_gb is None else 1e9 * positive("max_gb", max_gb)
            if self.memory > room:
                raise InputError(
                    f"{job} needs about {_rounded(self.memory / 1e9)} GB of memory, "
                    f"and {_rounded(room / 1e9)} GB is available. {advice}"
                )
        if self.seconds > 3600 * positive("max_hours", max_hours):
            raise InputError(
                f"{job} would take about {_rounded(self.seconds / 3600)} hours, "
                f"and the limit is {max_hours:g}. {advice}"
            )

    def bar(
        self, title: str, total: float, shown: bool | None = None
    ) -> AbstractContextManager[Callable[[float], None]]:
        """A progress bar, which by default shows only for a long job on a terminal."""
        return progress_bar(title, total, False if shown is None and self.seconds < _PATIENCE else shown)
