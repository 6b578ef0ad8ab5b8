"""Connections, the deployment-wide write lock, and migrations."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from claimtriage.errors import InputError, UnavailableError
from claimtriage.store.direct import run

FORMAT = "0007"  # the newest migration
LOCK_WAIT_SECONDS = 20
_ADVISORY_LOCK = 0x636C61696D


class Database:
    """SQLite or PostgreSQL. It is migrated when first reached, so a server can start before its database."""

    def __init__(self, url: str) -> None:
        try:
            address = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            address = sa.make_url("unknown://")
        self.kind = {"postgres": "postgresql"}.get(address.get_backend_name(), address.get_backend_name())
        if self.kind == "postgresql":
            self.engine = _postgresql(address)
        elif self.kind == "sqlite" and address.database not in (None, "", ":memory:") and not _names_a_server(address):
            self.engine = _sqlite(address.set(drivername="sqlite"))
        else:
            raise InputError("CLAIMTRIAGE_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")
        self._driver: Any = self.engine.dialect.loaded_dbapi
        self._migrated = False

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        self._migrate()
        with self._connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction under the write lock. When the block ends without an error, its work is on disk."""
        self._migrate()
        with self._connect() as connection:
            self._lock(connection)
            yield connection
            _commit(connection)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, self._driver.Error) as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, self._driver.DataError):  # caused by a value, so a retry would not help
                raise
            raise UnavailableError("the database is unavailable") from cause

    def _lock(self, connection: sa.Connection) -> None:
        sqlite = self.kind == "sqlite"
        if not connection.in_transaction():
            connection.begin()
        run(connection, "BEGIN IMMEDIATE" if sqlite else f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")

    def _migrate(self) -> None:
        if self._migrated:
            return
        with self._connect() as connection:
            exists = sa.inspect(connection).has_table("alembic_version")
            if not exists or connection.scalar(sa.text("SELECT version_num FROM alembic_version")) != FORMAT:
                self._lock(connection)
                _upgrade(connection)
                _commit(connection)
        self._migrated = True


def _commit(connection: sa.Connection) -> None:
    try:
        connection.commit()
    except sa.exc.DBAPIError:
        connection.invalidate()  # or it would go back to the pool with SQLite's transaction open and the lock held
        raise


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command, config, util  # slow to import, and rarely needed

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "claimtriage.migrations:.")
    try:
        command.upgrade(settings, "head")
    except util.CommandError:
        raise UnavailableError("the database was written by a later release; upgrade claimtriage") from None


def _names_a_server(address: sa.URL) -> bool:
    return any((address.host, address.port, address.username, address.password))


def _sqlite(address: sa.URL) -> sa.Engine:
    path = Path(str(address.database)).resolve()
    # With no isolation level the driver opens no transaction of its own, so `BEGIN IMMEDIATE` is ours to give.
    arguments = {"timeout": LOCK_WAIT_SECONDS, "isolation_level": None, "cached_statements": 256}
    engine = sa.create_engine(address.set(database=str(path)), connect_args=arguments, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        if not path.stat().st_size:
            path.chmod(0o600)  # the write-ahead log takes the same mode
        _use_write_ahead_log(connection)
        connection.executescript(
            "PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON; PRAGMA cache_size=-16000"
        )

    return engine


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """SQLite ignores its timeout when it changes the journal, so workers that open a new file have to wait here."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.executescript("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _postgresql(address: sa.URL) -> sa.Engine:
    address = address.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **address.query})
    engine = sa.create_engine(address, pool_pre_ping=True, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.execute(
            f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s'; SET default_transaction_isolation = 'read committed';"
            "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
        )
        connection.commit()

    return engine
