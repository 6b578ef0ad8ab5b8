"""Connections, the deployment-wide write lock, and migrations."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import sqlalchemy as sa

from claimtriage.errors import InputError, UnavailableError
from claimtriage.store.direct import run
from claimtriage.store.sqlite import Sqlite
from claimtriage.store.turns import ThreadTurns

FORMAT = "0007"  # the newest migration
LOCK_WAIT_SECONDS = 20
SLOW_SECONDS, ECHO_SECONDS = 2.0, 1.0
WRITABLE_SECONDS = 30  # how long a check of writing holds, unless a write fails
TRIAL_BYTES = 1_000_000
NEVER = float("-inf")


class Backend(Protocol):
    def engine(self, **pooling: Any) -> sa.Engine: ...

    def turn(self, deadline: float, /) -> AbstractContextManager[None]: ...

    def locked(self, connection: sa.Connection, deadline: float, /) -> AbstractContextManager[None]: ...


class Database:
    """SQLite or PostgreSQL. It is migrated when first reached, so a server can start before its database."""

    def __init__(self, url: str) -> None:
        self.kind, self._backend = _backend(url)
        self.engine = self._backend.engine(pool_size=8, max_overflow=7, pool_timeout=LOCK_WAIT_SECONDS)
        # Writers have a connection apart, so that waiting ones and slow readers never keep each other from the pool.
        self._writer = self._backend.engine(pool_size=1, max_overflow=0)
        self._reads, self._writes = (Failures(self.engine.dialect.loaded_dbapi) for _ in range(2))
        self._threads, self._migrated = ThreadTurns(), False
        self._passed_at = NEVER

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        self._migrate()
        with self._reads.noted(), self.engine.connect() as connection:
            yield connection

    def write(self) -> AbstractContextManager[sa.Connection]:
        """A transaction under the write lock. When the block ends without an error, its work is on disk."""
        self._migrate()
        return self._transaction()

    @contextmanager
    def write_aside(self) -> Iterator[sa.Connection]:
        """For one statement that needs no place in the order. SQLite has one writer, so there it takes a turn."""
        if self.kind == "sqlite":
            with self.write() as connection:
                yield connection
        else:
            with self.read() as connection:
                yield connection
                connection.commit()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keeps SQLite's other writers out without a transaction, for a checkpoint or a vacuum."""
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        with self._writes.noted(), self._threads.turn(deadline), self._backend.turn(deadline):
            yield

    def check_writing(self) -> None:
        """Raises if nothing can be stored, which no read would show. The trial row is gone before the commit."""
        failed, now = self._writes.last_at > self._passed_at, time.monotonic()
        if failed or now > self._passed_at + WRITABLE_SECONDS:
            with self.write() as connection:  # a full disk may still have room for a small row
                run(connection, "INSERT INTO secrets VALUES ('trial', ?)", [os.urandom(TRIAL_BYTES if failed else 1)])
                run(connection, "DELETE FROM secrets WHERE name = 'trial'")
            self._passed_at = now

    def close(self) -> None:
        self.engine.dispose()
        self._writer.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        with self._writes.noted(), self._threads.turn(deadline):
            self._writes.echo()
            with self._writer.connect() as connection, self._backend.turn(deadline):
                try:
                    connection.begin()
                    with self._backend.locked(connection, deadline):
                        yield connection
                    connection.commit()
                except self._writes.kinds:
                    # It may still hold SQLite's lock, or lead to a server that has become a standby.
                    connection.invalidate()
                    raise

    def _migrate(self) -> None:
        if self._migrated:
            return
        with self._reads.noted(), self.engine.connect() as connection:
            exists = sa.inspect(connection).has_table("alembic_version")
            found = exists and connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if found != FORMAT:
            try:
                with self._transaction() as connection:
                    _upgrade(connection)
            except UnavailableError as error:
                if not error.__cause__:
                    raise
                raise UnavailableError("the database's upgrade has not finished") from error.__cause__
        self._migrated = True


class Failures:
    """Makes the database's errors 503s. One that came slowly is echoed for a moment, to clear the queue behind it."""

    def __init__(self, driver: Any) -> None:
        self.kinds = sa.exc.DBAPIError, sa.exc.TimeoutError, TimeoutError, driver.Error
        self.last_at = self._echo_until = NEVER
        self._of_a_value, self._cause = driver.DataError, ""

    def echo(self) -> None:
        if time.monotonic() < self._echo_until:
            raise UnavailableError("the database is unavailable") from TimeoutError(self._cause)

    @contextmanager
    def noted(self) -> Iterator[None]:
        self.echo()
        started = time.monotonic()
        try:
            yield
        except self.kinds as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, self._of_a_value):  # so a retry would not help
                raise
            self.last_at = time.monotonic()
            if self.last_at - started > SLOW_SECONDS:
                self._echo_until, self._cause = self.last_at + ECHO_SECONDS, str(cause)
            raise UnavailableError("the database is unavailable") from cause


def _backend(url: str) -> tuple[str, Backend]:
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        address = sa.make_url("unknown://")
    if address.get_backend_name() in ("postgresql", "postgres"):
        from claimtriage.store.postgresql import Postgresql  # its driver is slow to import

        return "postgresql", Postgresql(address, LOCK_WAIT_SECONDS)
    names_a_server = any((address.host, address.port, address.username, address.password))
    if address.get_backend_name() == "sqlite" and address.database not in (None, "", ":memory:") and not names_a_server:
        return "sqlite", Sqlite(address, LOCK_WAIT_SECONDS)
    raise InputError("CLAIMTRIAGE_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command, config, util  # slow to import, and rarely needed

    if connection.dialect.name == "postgresql":
        run(connection, "SET LOCAL statement_timeout = 0")  # a role's limit would end every attempt on a large table
        run(connection, "SET LOCAL enable_seqscan = on")
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "claimtriage.migrations:.")
    try:
        command.upgrade(settings, "head")
    except util.CommandError:
        raise UnavailableError("the database was written by a later release; upgrade claimtriage") from None
