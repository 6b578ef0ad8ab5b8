"""Getting deleted rows off the disk."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from claimtriage.errors import UnavailableError
from claimtriage.store.database import LOCK_WAIT_SECONDS, Database
from claimtriage.store.direct import run
from claimtriage.store.traces import TABLES

STILL_READ = "the rows are gone, but a long read keeps their bytes in the write-ahead log; run this again"


@contextmanager
def removing(database: Database) -> Iterator[sa.Connection]:
    """One short transaction among many, which overwrites what it deletes and then leaves scoring as long a turn."""
    with database.write() as connection:
        started = time.monotonic()
        if database.kind == "sqlite":
            run(connection, "PRAGMA secure_delete=ON").fetchall()
        yield connection
    time.sleep(time.monotonic() - started)


def size(database: Database) -> int:
    with database.read() as connection:
        if database.kind == "sqlite":
            return run(connection, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[
                0
            ]
        return run(connection, "SELECT pg_database_size(current_database())").fetchone()[0]


def scrub(database: Database, *, compact: bool) -> None:
    """Without `compact`, copies that a row left in the unused part of a page may stay until that is written over.

    With it the tables are written anew, and nothing else can write meanwhile.
    """
    with database.read() as connection:
        if database.kind == "sqlite":
            if compact:
                run(connection, "VACUUM")
            _empty_log(connection)
        else:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            for table in TABLES:  # the planner's statistics hold sample values, so they are taken again
                connection.exec_driver_sql(
                    f"VACUUM ({'FULL' if compact else 'INDEX_CLEANUP ON'}, ANALYZE) {table.name}"
                )


def _empty_log(connection: sa.Connection) -> None:
    """A truncating checkpoint keeps writers out while it waits for readers, so it tries often and waits little."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    usual = run(connection, "PRAGMA busy_timeout").fetchone()[0]
    run(connection, "PRAGMA busy_timeout=50").fetchall()
    try:
        while True:
            run(connection, "PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            if not run(connection, "PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                return
            if time.monotonic() > deadline:
                raise UnavailableError(STILL_READ)
            time.sleep(0.05)
    finally:
        run(connection, f"PRAGMA busy_timeout={usual}").fetchall()
