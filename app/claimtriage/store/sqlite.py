"""A SQLite file that several processes share."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from claimtriage.store.direct import run
from claimtriage.store.turns import ProcessTurns

PRAGMAS = (
    "synchronous=FULL",
    "fullfsync=ON",  # on macOS, a plain sync stops at the drive's cache
    "foreign_keys=ON",
    "secure_delete=ON",
    "cache_size=-16000",
    "journal_size_limit=64000000",  # or the log would keep the size of the largest transaction
)


class Sqlite:
    """A turn outlasts SQLite's own lock, since a commit may go on to a checkpoint after it has let go of that.

    A write during another's checkpoint keeps the log from starting over and, before SQLite 3.51.3, can be lost.
    """

    def __init__(self, address: sa.URL, wait: float) -> None:
        self._path, self._wait = Path(str(address.database)).resolve(), wait
        self._address = address.set(drivername="sqlite", database=str(self._path))
        self.turn = ProcessTurns(self._path).turn

    def engine(self, **pooling: Any) -> sa.Engine:
        # With no isolation level the driver opens no transaction of its own, so `BEGIN IMMEDIATE` is ours to give.
        arguments = {"timeout": self._wait, "isolation_level": None, "cached_statements": 256}
        engine = sa.create_engine(self._address, connect_args=arguments, hide_parameters=True, **pooling)
        sa.event.listen(engine, "connect", self._configure)
        return engine

    @contextmanager
    def locked(self, connection: sa.Connection, _deadline: float) -> Iterator[None]:
        run(connection, "BEGIN IMMEDIATE")
        yield

    def _configure(self, connection: sqlite3.Connection, _record: object) -> None:
        if not self._path.stat().st_size:
            self._path.chmod(0o600)  # the write-ahead log takes the same mode
        self._use_write_ahead_log(connection)
        connection.executescript("".join(f"PRAGMA {pragma};" for pragma in PRAGMAS))

    def _use_write_ahead_log(self, connection: sqlite3.Connection) -> None:
        """SQLite ignores its timeout when it changes the journal, so workers that open a new file have to wait here."""
        deadline = time.monotonic() + self._wait
        while True:
            try:
                connection.executescript("PRAGMA journal_mode=WAL")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
