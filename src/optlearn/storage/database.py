"""A log in SQLite or PostgreSQL.

SQLite keeps its rollback journal, not a write-ahead log: the study is then one file whenever nobody is
writing, so it can be copied, mailed or kept on a network drive.
"""

import contextlib
import dataclasses
import json
import os
import re
import sqlite3
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Self

import sqlalchemy as sql

from optlearn.errors import StorageError
from optlearn.storage.journal import Header, Location
from optlearn.storage.schema import FORMAT, parse_header

Row = tuple[str, str]  # an event's time and its JSON

_PATIENCE_SECONDS = 600  # for another writer to finish

_tables = sql.MetaData()
_studies = sql.Table(
    "optlearn_studies",
    _tables,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("format", sql.Integer, nullable=False),
    sql.Column("checksum", sql.BigInteger, nullable=False),
    sql.Column("header", sql.Text, nullable=False),
)
_events = sql.Table(
    "optlearn_events",
    _tables,
    sql.Column("study", sql.Text, primary_key=True),
    sql.Column("position", sql.BigInteger, primary_key=True, autoincrement=False),
    sql.Column("checksum", sql.BigInteger, nullable=False),
    sql.Column("time", sql.Text, nullable=False),
    sql.Column("event", sql.Text, nullable=False),
    sqlite_with_rowid=False,
)
_LATER_EVENTS = (
    sql.select(_studies.c.checksum, _events.c.position, _events.c.checksum, _events.c.time, _events.c.event)
    .outerjoin_from(
        _studies,
        _events,
        (_events.c.study == _studies.c.name) & (_events.c.position > sql.bindparam("after")),
    )
    .where(_studies.c.name == sql.bindparam("study"))
    .order_by(_events.c.position)
)


_pooled = weakref.WeakSet[sql.Engine]()


def _forget_connections() -> None:
    """A forked process must not speak on its parent's."""
    for engine in _pooled:
        engine.dispose(close=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_connections)


class Database:
    """One study's rows. A location is a file, or a URL whose `study` parameter tells studies apart.

    `name` is the location without any password, and is all that messages show of it.
    """

    def __init__(self, location: Location) -> None:
        if not isinstance(location, str | os.PathLike) or not os.fspath(location):
            raise StorageError(f"storage must be a file name or a database URL, not {location!r}.")
        self.name, self.path, self._study = os.fspath(location), None, "study"
        self.location = self.name
        self._definition: int | None = None  # its checksum, which tells this study from one made in its place
        url = _parsed(self.name) if re.match(r"[\w+]{2,}://", self.name) else None
        if url is None or url.get_backend_name() == "sqlite":
            self.path = Path(url.database or "" if url else self.name).absolute()
            self.location = str(self.path)
            self._engine = sql.create_engine("sqlite://", creator=self._connect, poolclass=sql.NullPool)
            return
        self.name = url.difference_update_query(["password", "sslpassword"]).render_as_string()
        self._study = url.normalized_query.get("study", [self._study])[-1]
        try:
            url = url.difference_update_query(["study"]).set(drivername="postgresql+psycopg")
            url = url.update_query_dict({"connect_timeout": "15", **url.query})
            self._engine = sql.create_engine(url, pool_pre_ping=True, hide_parameters=True)
        except ImportError:
            raise StorageError('PostgreSQL needs the postgres extra: pip install ".[postgres]".') from None
        _pooled.add(self._engine)
        weakref.finalize(self, self._engine.dispose)

    @classmethod
    def create(cls, location: Location, header: Header, rows: Sequence[Row] = ()) -> Self:
        """A new log, whole or not at all. Whatever is there already is left alone."""
        database = cls(location)
        taken = StorageError(f"{database.name} already exists. Open it, or choose another name.")
        text = json.dumps(dataclasses.asdict(header), allow_nan=False)
        head = {"name": database._study, "format": FORMAT, "checksum": _checksum(text), "header": text}
        with database.explaining("create"):
            if path := database.path:
                if database.exists():
                    raise taken
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()
            with database._engine.begin() as connection:
                connection.exec_driver_sql(
                    "BEGIN IMMEDIATE" if path else "SELECT pg_advisory_xact_lock(7041)"
                )
                _tables.create_all(connection)
                try:
                    connection.execute(_studies.insert(), head)
                except sql.exc.IntegrityError:
                    raise taken from None
                database._insert(connection, 0, rows)
        database._definition = _checksum(text)
        return database

    def exists(self) -> bool:
        """Whether there is anything that `create` would leave alone."""
        if self.path:
            return self.path.exists() and bool(self.path.stat().st_size or not self.path.is_file())
        return bool(self._head())

    def header(self) -> Header:
        """The definition of the log that is there."""
        if self.path and not self.path.is_file():
            raise StorageError(f"There is no study at {self.name}.")
        if not (found := self._head()):
            raise StorageError(f"{self.name} holds no optlearn study.")
        header = parse_header(found["format"], found.get("header"), self.name)
        if found["checksum"] != _checksum(found["header"]):
            raise StorageError(f"{self.name} is damaged: its definition has changed. Restore a copy.")
        self._definition = found["checksum"]
        return header

    def read(self, after: int) -> list[Row]:
        """The events past the first `after`."""
        with self.explaining("read"), self._engine.connect() as connection:
            return self._select(connection, after)

    @contextlib.contextmanager
    def appending(self, after: int) -> Iterator[tuple[list[Row], Callable[[Sequence[Row]], None]]]:
        """Under the write lock: the events past the first `after`, and a function to add to them."""
        with self.explaining("write to"), self._engine.begin() as connection:
            if self.path:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(
                    sql.select(_studies.c.name).where(_studies.c.name == self._study).with_for_update()
                )
            unseen = self._select(connection, after)
            yield unseen, lambda rows: self._insert(connection, after + len(unseen), rows)

    def session(self) -> sql.Connection:
        """A server's connection outside any transaction, to hold a lock with."""
        return self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")

    def _head(self) -> sql.RowMapping | None:
        with self.explaining("read"), self._engine.connect() as connection:
            if not sql.inspect(connection).has_table(_studies.name):
                return None
            return (
                connection.execute(_studies.select().where(_studies.c.name == self._study)).mappings().first()
            )

    def _select(self, connection: sql.Connection, after: int) -> list[Row]:
        """The last known event is read too: without it, the study has been replaced by an older copy."""
        start = max(after - 1, 0)
        found = connection.execute(_LATER_EVENTS, {"study": self._study, "after": start}).all()
        rows = [row[1:] for row in found if row[1] is not None]
        another = self._definition is not None and (not found or found[0][0] != self._definition)
        if another or start + len(rows) < after:
            raise StorageError(f"{self.name} has been replaced since it was opened. Open it again.")
        for expected, (position, checksum, time, event) in enumerate(rows, start + 1):
            if position != expected or checksum != _checksum(f"{time}{event}"):
                raise StorageError(f"{self.name} is damaged at event {expected}. Restore a copy.")
        return [(time, event) for _, _, time, event in rows[after - start :]]

    def _insert(self, connection: sql.Connection, after: int, rows: Sequence[Row]) -> None:
        values = [
            {
                "study": self._study,
                "position": n,
                "checksum": _checksum(time + event),
                "time": time,
                "event": event,
            }
            for n, (time, event) in enumerate(rows, after + 1)
        ]
        if values:
            connection.execute(_events.insert(), values)

    def _connect(self) -> sqlite3.Connection:
        assert self.path
        # mode=rw, so that a mistyped or deleted file is not created empty.
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw", _PATIENCE_SECONDS, isolation_level=None, uri=True
        )
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(connection.close)
            connection.execute("PRAGMA synchronous = EXTRA")  # a commit then survives a power cut too
            on_failure.pop_all()
        return connection

    @contextlib.contextmanager
    def explaining(self, action: str) -> Iterator[None]:
        """Turn a failure into a `StorageError` that holds no password."""
        try:
            yield
        except (sql.exc.SQLAlchemyError, sqlite3.Error, OSError, UnicodeError) as error:
            cause = getattr(error, "orig", error)
            said = " ".join(str(getattr(cause, "strerror", None) or cause).split())[:300]
            if self.path and re.search("not a database|malformed|no such|decode", said):
                said = f"it is damaged, or is not an optlearn study ({said})"
            raise StorageError(f"Cannot {action} {self.name}: {said}.") from None


def _parsed(text: str) -> sql.URL:
    try:
        url = sql.make_url(text)
    except (sql.exc.ArgumentError, ValueError):
        url = None
    # An unescaped @ would leave part of the password in the host, where messages would show it.
    if (
        url is None
        or "@" in (url.host or "")
        or url.get_backend_name() not in ("sqlite", "postgresql", "postgres")
    ):
        raise StorageError(
            "A database URL must look like postgresql://user:password@host/database?study=name, "
            "with %40 for any @ in the password."
        )
    return url


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())
