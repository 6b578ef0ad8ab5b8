"""Getting deleted rows off the disk."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa

from claimtriage.errors import UnavailableError
from claimtriage.store.database import LOCK_WAIT_SECONDS, Database
from claimtriage.store.direct import run
from claimtriage.store.traces import TABLES

BRIEF_WAIT = 100  # milliseconds. Writers queue behind whatever here waits for a reader, so it tries often instead.
STILL_READ = "the rows are gone, but a long read of the database keeps their bytes on disk; run this again"
NOT_VACUUMED = "the rows are gone, but not their bytes ({}); run this again as the role that owns the database"
_LOCK_NOT_AVAILABLE = "55P03"


def size(database: Database) -> int:
    sqlite = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with database.read() as connection:
        sql = sqlite if database.kind == "sqlite" else "SELECT pg_database_size(current_database())"
        return run(connection, sql).fetchone()[0]


def scrub(database: Database, *, compact: bool) -> None:
    """Without `compact`, copies that a row left in the unused part of a page may stay until that is written over.

    With it the tables are written anew, and nothing else can write meanwhile.
    """
    with database.read() as connection:
        try:
            if database.kind == "sqlite":
                _scrub_sqlite(database, connection, compact)
            else:
                _scrub_postgresql(connection, compact)
        finally:
            connection.invalidate()  # so that its short patience goes with it


def _scrub_sqlite(database: Database, connection: sa.Connection, compact: bool) -> None:
    def empty_log() -> bool:
        with database.turn():
            return not run(connection, "PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    if compact:
        with database.turn():
            run(connection, "VACUUM")
    run(connection, f"PRAGMA busy_timeout={BRIEF_WAIT}").fetchall()
    _keep_trying(empty_log)


def _scrub_postgresql(connection: sa.Connection, compact: bool) -> None:
    def vacuum(table: str) -> bool:
        try:
            connection.exec_driver_sql(f"VACUUM ({'FULL' if compact else 'INDEX_CLEANUP ON'}, ANALYZE) {table}")
        except sa.exc.OperationalError as error:
            if getattr(error.orig, "sqlstate", None) != _LOCK_NOT_AVAILABLE:
                raise
            return False
        return True

    def heed(notice: Any) -> None:
        if notice.severity_nonlocalized == "WARNING":  # all that is said of a table that the role may not vacuum
            warnings.append(notice.message_primary)

    warnings: list[str] = []
    driver: Any = connection.connection.driver_connection
    driver.add_notice_handler(heed)
    connection.execution_options(isolation_level="AUTOCOMMIT")
    connection.exec_driver_sql("SET statement_timeout = 0; SET client_min_messages = warning")
    if compact:
        connection.exec_driver_sql(f"SET lock_timeout = {BRIEF_WAIT}")
    for table in TABLES:
        _keep_trying(partial(vacuum, table.name))
    if warnings:
        raise UnavailableError(NOT_VACUUMED.format(warnings[0]))
    # The planner's statistics hold sample values. ANALYZE has replaced them, which leaves the old rows on disk.
    _keep_trying(partial(vacuum, "pg_statistic"))


def _keep_trying(attempt: Callable[[], bool]) -> None:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while not attempt():
        if time.monotonic() > deadline:
            raise UnavailableError(STILL_READ)
        time.sleep(BRIEF_WAIT / 1000)
