"""A program that calls a user's function again and again, so that a crash or a timeout costs only this process.

Its input is pickled by its parent: a marker, the import path, the function, and then each call's arguments.
Each answer is a line of JSON after the marker, amid whatever the function prints.
"""

import json
import os
import pickle
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from optlearn.runner.output import Outcome


def attempt(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Outcome:
    start = time.perf_counter()
    try:
        return Outcome(_plain(function(**arguments)), "", time.perf_counter() - start)
    except (Exception, SystemExit) as error:
        frames = traceback.format_exception(type(error), error, error.__traceback__.tb_next)  # type: ignore[union-attr]
        problem = f"It raised {type(error).__name__}: {error!s:.500}"
        return Outcome(None, problem, time.perf_counter() - start, "".join(frames)[-20_000:])


def _plain(value: Any) -> Any:
    if hasattr(value, "items"):
        return {str(name): _plain(one) for name, one in value.items()}
    if isinstance(value, str | None):
        return value and value[:200]
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return f"{value!r:.200}"


def _serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    marker, path = pickle.load(requests)
    sys.path[:] = dict.fromkeys([*path, *sys.path])
    function, outcome = pickle.loads(pickle.load(requests)), Outcome(None, "", 0.0)
    while True:
        sys.stdout.flush()
        answers.write(b"\n" + marker + json.dumps(outcome).encode() + b"\n")
        answers.flush()
        if not requests.peek(1):
            return
        outcome = attempt(function, pickle.load(requests))


if __name__ == "__main__":
    _serve()
