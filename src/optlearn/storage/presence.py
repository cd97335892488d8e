"""Who is at work on a log. Each holds a lock that the system frees when its process ends, however it ends."""

import contextlib
import re
import secrets
import sqlite3
import time
from collections.abc import Set
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optlearn.storage.database import Database

# A server that restarts drops every lock, and their living holders need a moment to take them again.
_GRACE_SECONDS = 10.0
_in_this_process: set[str] = set()


class Presence:
    """The lock is an advisory one in PostgreSQL, and an empty database beside a study's file."""

    def __init__(self, database: "Database | None") -> None:
        self.name, self._database = secrets.token_hex(7), database
        self._connection: Any = None
        self._trusted_from = 0.0
        if database:
            with database.explaining("write beside" if database.path else "write to"):
                self._connection = self._take(self.name)
        _in_this_process.add(self.name)

    def absent(self, names: Set[str]) -> set[str]:
        """Those that have gone. Call it often: it also renews a lock that a server dropped."""
        gone = set(names - _in_this_process)
        if (database := self._database) is None:
            return gone
        with database.explaining("read"):
            if not database.path and not self._held():
                self._trusted_from = time.monotonic() + _GRACE_SECONDS
                self._connection = self._take(self.name)
            return {name for name in gone if time.monotonic() >= self._trusted_from and self._free(name)}

    def close(self) -> None:
        _in_this_process.discard(self.name)
        with contextlib.suppress(Exception):  # a server that is out of reach has freed it already
            self._release(self._connection, self.name)

    def _held(self) -> bool:
        try:
            self._connection.exec_driver_sql("SELECT 1")
        except Exception:
            with contextlib.suppress(Exception):
                self._connection.invalidate()
                self._connection.close()
            return False
        return True

    def _free(self, name: str) -> bool:
        if not re.fullmatch("[0-9a-f]{14}", name):  # from an edited log; it must not reach a path
            return True
        if connection := self._take(name):
            self._release(connection, name)
        return connection is not None

    def _take(self, name: str) -> Any:
        """A connection that holds the lock, or None if another does."""
        assert self._database
        if self._database.path:
            file = sqlite3.connect(self._file(name), timeout=0, isolation_level=None, check_same_thread=False)
            try:
                file.execute("PRAGMA journal_mode = OFF")
                file.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                file.close()
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                return None
            return file
        connection = self._database.session()
        if connection.exec_driver_sql("SELECT pg_try_advisory_lock(%s)", (int(name, 16),)).scalar():
            return connection
        connection.close()
        return None

    def _release(self, connection: Any, name: str) -> None:
        if self._database and self._database.path:
            connection.close()
            self._file(name).unlink(missing_ok=True)
        elif connection is not None:
            connection.invalidate()  # ends the session, where closing would only return it to the pool
            connection.close()

    def _file(self, name: str) -> Path:
        assert self._database
        return Path(f"{self._database.path}-job-{name}")
