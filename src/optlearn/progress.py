"""A progress bar for long jobs."""

import contextlib
import sys
from collections.abc import Callable, Iterator

Progress = bool | Callable[[float], object] | None


@contextlib.contextmanager
def progress_bar(title: str, total: float, shown: Progress) -> Iterator[Callable[[float], None]]:
    """A function that advances a bar on standard error; by default the bar shows only on a terminal.

    If `shown` is a function, it is given the share done in place of a bar.
    """
    if callable(shown):
        done = 0.0

        def report(steps: float) -> None:
            nonlocal done
            shown((done := done + steps) / total)

        yield report
        return
    if not (sys.stderr.isatty() if shown is None else shown):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda steps: bar.advance(task, steps)
