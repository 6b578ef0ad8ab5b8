"""No writer can keep the write lock from another, however fast it comes back for more."""

import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest

from claimtriage.store import turns
from claimtriage.store.direct import run
from tests.processes.traffic import sqlite_only
from tests.support.servers import wait_until

GREEDY = """
import sys, time
from claimtriage.store.database import Database
from claimtriage.store.direct import run

database = Database(sys.stdin.readline().strip())
while True:
    with database.write() as connection:
        run(connection, "INSERT INTO writes VALUES (?)", [sys.argv[1]])
        time.sleep(0.02)
"""


def writes(connection):
    return dict(run(connection, "SELECT writer, count(*) FROM writes GROUP BY writer").fetchall())


def test_two_greedy_processes_and_a_third_take_turns(empty_site):
    database = empty_site.database
    with database.write() as connection:
        run(connection, "CREATE TABLE writes (writer TEXT)")

    def write():
        with database.write() as connection:
            return writes(connection)

    with ExitStack() as stack:
        for name in "ab":
            greedy = stack.enter_context(subprocess.Popen([sys.executable, "-c", GREEDY, name], stdin=subprocess.PIPE))
            stack.callback(greedy.kill)
            greedy.stdin.write(empty_site.settings.database_url.encode())
            greedy.stdin.close()
        first = wait_until(lambda: len(seen := write()) == 2 and seen)
        for _ in range(30):
            with database.write() as connection:
                last = writes(connection)
                time.sleep(0.02)
    # In strict turns each would have 30. A process that the system holds up for a moment misses one.
    assert all(15 <= last[name] - first[name] <= 60 for name in "ab"), (first, last)


def test_a_thread_that_comes_straight_back_goes_after_the_one_that_waits():
    threads, order = turns.ThreadTurns(), []

    def write(name):
        with threads.turn(time.monotonic() + 100):
            order.append(name)

    with threads.turn(0):
        (waiter := threading.Thread(target=write, args=("waiter",))).start()
        wait_until(threads._gate.locked)
    write("greedy")
    waiter.join()
    assert order == ["waiter", "greedy"]


@sqlite_only
def test_a_waiter_that_has_gone_holds_nobody_up(empty_site):
    holder, gone, later = (turns.ProcessTurns(empty_site.folder / "claimtriage.db") for _ in range(3))
    empty_site.key()
    with holder.turn(0), pytest.raises(TimeoutError), gone.turn(0):
        pass
    with later.turn(time.monotonic() + 100):
        pass
