"""A page's work, counted and never timed, in a queue that is too long to read whole."""

import random
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from claimtriage.service.casework.assignment import TURNS
from claimtriage.store import cases, queue
from claimtriage.store.queue import Wanted

LONG, PAGE = 20_000, 10
SOURCES = {"cost": 80, "audit": 8, "rule": 4, "duplicate": 4, "referral": 4}
STEPS_A_ROW = 10  # SQLite's machine takes more to read one


def rows_read(plan):
    own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return own * ("Scan" in plan["Node Type"]) + sum(map(rows_read, plan.get("Plans", [])))


@contextmanager
def counting(database):
    """A connection, and a list whose sum is about how many rows it has read."""
    work = []

    def explain(_, cursor, statement, parameters, *__):
        [[found]] = cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters).fetchone()
        work.append(rows_read(found["Plan"]))

    with database.read() as connection:
        if database.kind == "sqlite":
            connection.connection.driver_connection.set_progress_handler(lambda: work.append(1), STEPS_A_ROW)
        else:
            sa.event.listen(connection, "before_cursor_execute", explain)
        yield connection, work


def test_pages_and_turns_read_few_rows(empty_site):
    database, draw, now = empty_site.database, random.Random(0), datetime.now(UTC)
    opened = [
        cases.OpenCase(f"C{n}", draw.random(), n, n, now, now + timedelta(draw.uniform(-9, 9)), source, n % 7 == 0)
        for n, source in enumerate(draw.choices(list(SOURCES), list(SOURCES.values()), k=LONG), start=1)
    ]
    with database.write() as connection:
        cases.open_all(connection, opened)
        cases.close_all(connection, [case.claim_id for case in opened[::10]], now, "ana")
        if database.kind == "postgresql":
            connection.exec_driver_sql("ANALYZE")
    views = Wanted(), Wanted(overdue=True), Wanted(closed=True), Wanted(free=True, flags=["duplicate"])
    with counting(database) as (connection, work):
        for wanted in (*views, *TURNS):
            work.clear()
            assert len(queue.find(connection, wanted, now, PAGE)) == PAGE
            assert 0 < sum(work) < 30 * PAGE, wanted
