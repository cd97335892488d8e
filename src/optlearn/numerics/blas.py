"""Keeping small linear algebra on one thread."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import scipy.linalg  # noqa: F401  # so that its library is loaded before the controller looks
import threadpoolctl

_lock = threading.Lock()
_users: list[Any] = []  # the first holds the limit


@functools.cache
def _controller() -> Any:
    return threadpoolctl.ThreadpoolController()


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """NumPy and SciPy each keep BLAS threads spinning, which on a busy machine makes small products ten times slower.

    The limit is the whole process's, so it is lifted only when the last thread leaves.
    """
    with _lock:
        _users.append(None if _users else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if limit := _users.pop():
                limit.restore_original_limits()
