"""A PostgreSQL server. By default neither side ever gives up on the other, so both are given ways to."""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

import psycopg
import sqlalchemy as sa

from claimtriage.store.direct import run

QUIET_SECONDS = 3.0  # without an answer, after which a second connection asks whether one is being worked on
FROZEN_SECONDS = 10.0  # without a word from the holder of the write lock, after which the server ends its session
DEFAULTS = {  # a URL may override them
    "application_name": "claimtriage",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
# A server's own styles could send dates that psycopg cannot read, and numbers that are rounded.
_SESSION = """
    SET lock_timeout = {wait}; SET default_transaction_isolation = 'read committed';
    SET DateStyle = ISO; SET extra_float_digits = 3;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = 30000;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
# Work under the lock goes by indexes. The planner would rather read a whole table that has outgrown its statistics, or
# sort all the events of a party that is busier than most; and it would compile a plan that it had been forced to.
_LOCK = f"""
    SELECT set_config('idle_in_transaction_session_timeout', ?, true), set_config('lock_timeout', ?, true),
        set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
        set_config('jit', 'off', true),
        pg_advisory_xact_lock({0x636C61696D})
"""
_AT_WORK = "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND wait_event_type IS DISTINCT FROM 'Client'"


class Postgresql:
    def __init__(self, address: sa.URL, wait: float) -> None:
        self._address = address.set(drivername="postgresql+psycopg", query={**DEFAULTS, **address.query})
        self._wait = wait

    def engine(self, **pooling: Any) -> sa.Engine:
        engine = sa.create_engine(self._address, pool_pre_ping=True, hide_parameters=True, **pooling)
        sa.event.listen(engine, "do_connect", self._connect)
        return engine

    def turn(self, _deadline: float) -> AbstractContextManager[None]:
        return nullcontext()  # the server grants its lock in order of arrival

    @contextmanager
    def locked(self, connection: sa.Connection, deadline: float) -> Iterator[None]:
        run(connection, _LOCK, (_milliseconds(FROZEN_SECONDS), _milliseconds(deadline - time.monotonic())))
        with _heart().beating_on(connection.connection.driver_connection):
            yield

    def _connect(self, _dialect: object, _record: object, arguments: Any, options: dict[str, Any]) -> "Watched":
        connection = Watched.connect(*arguments, **options)
        connection.address = arguments, options
        connection.execute(_SESSION.format(wait=_milliseconds(self._wait)))
        ((connection.backend,),) = connection.execute("SELECT pg_backend_pid()")  # a pooler gives libpq a made-up one
        connection.commit()
        return connection


def _milliseconds(seconds: float) -> str:
    return str(max(round(seconds * 1000), 1))  # 0 would mean for ever


class Watched(psycopg.Connection[Any]):
    """Waits as long as a statement takes, but not for an answer that is not coming.

    TCP's timeouts are not enough, since a proxy or pooler that hangs still acknowledges what it is sent.
    """

    address: tuple[Any, dict[str, Any]]
    backend = 0

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._watch(gen), *arguments, **options)

    def _watch(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes this when the socket is ready, and otherwise ten times a second."""
        ready, heard, abandoned = None, time.monotonic(), False
        while True:
            try:
                wanted = steps.send(ready)
            except StopIteration as end:
                return end.value
            if ready := (yield wanted):
                heard, abandoned = time.monotonic(), False
            elif time.monotonic() - heard > QUIET_SECONDS:
                if abandoned:  # only at the second look, as the answer may have been on its way at the first
                    self.pgconn.finish()
                    raise psycopg.OperationalError("the server has stopped answering")
                abandoned, heard = not self._is_at_work(), time.monotonic()

    def _is_at_work(self) -> bool:
        arguments, options = self.address
        try:
            with Hasty.connect(*arguments, **options, autocommit=True) as other:
                return bool(other.execute(_AT_WORK, [self.backend]).fetchone())
        except psycopg.OperationalError as error:
            # A refusal may only mean that the server has no connection to spare.
            return not isinstance(error, psycopg.errors.ConnectionTimeout)


class Hasty(Watched):
    """The connection that asks. It has nobody to ask in its turn."""

    def _is_at_work(self) -> bool:
        return False


class Heart:
    """Tells the server that a holder of the write lock is slow, and not frozen: a batch may take minutes to explain."""

    def __init__(self) -> None:
        self._holders: dict[Any, threading.Lock] = {}
        threading.Thread(target=self._run, name="heart", daemon=True).start()

    @contextmanager
    def beating_on(self, connection: Any) -> Iterator[None]:
        self._holders[connection] = beating = threading.Lock()
        try:
            yield
        finally:
            del self._holders[connection]
            beating.acquire()  # for good, as a beat after the commit would open a transaction

    def _run(self) -> None:
        while True:
            time.sleep(FROZEN_SECONDS / 10)
            for connection, beating in self._holders.copy().items():
                if not connection.lock.locked() and beating.acquire(blocking=False):
                    with suppress(psycopg.Error):  # the holder meets it too
                        connection.execute("SELECT 1", prepare=False)
                    beating.release()


_heart = cache(Heart)
