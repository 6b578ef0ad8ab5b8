"""Taking turns to write, in order of arrival, so that a busy writer cannot shut the others out."""

import mmap
import os
import sqlite3
import struct
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

HELD = "another writer has held the write lock for too long"
POLL_SECONDS, GONE_SECONDS = 0.0005, 0.25
_NOTICE = struct.Struct("dd")  # since when the longest waiter has waited, and when it last looked


class ThreadTurns:
    """A plain lock can go straight back to the thread that released it, so the next in line holds a gate shut."""

    def __init__(self) -> None:
        self._gate, self._lock = threading.Lock(), threading.Lock()

    @contextmanager
    def turn(self, deadline: float) -> Iterator[None]:
        _acquire(self._gate, deadline)
        try:
            _acquire(self._lock, deadline)
        finally:
            self._gate.release()
        try:
            yield
        finally:
            self._lock.release()


def _acquire(lock: threading.Lock, deadline: float) -> None:
    if not lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
        raise TimeoutError(HELD)


class ProcessTurns:
    """For the processes that share a SQLite file, one thread of each at a time. SQLite's own waiters only poll.

    The turn is a lock on a small file beside the database, so it ends with its process. The file holds the notice of
    the longest waiter, whom the others let go first. A notice that is torn or out of date only changes the order.
    """

    def __init__(self, database: Path) -> None:
        self._database = database

    @contextmanager
    def turn(self, deadline: float) -> Iterator[None]:
        if sys.platform == "win32":  # where writers have SQLite's lock alone
            yield
            return
        import fcntl

        try:
            descriptor, notice = self._file
        except OSError as error:
            raise sqlite3.OperationalError(f"{self._database}-turn cannot be written: {error.strerror}") from None
        since = now = time.monotonic()
        while True:
            longest, looked = _NOTICE.unpack(notice)
            if longest >= since or abs(now - looked) > GONE_SECONDS:
                with suppress(BlockingIOError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                _NOTICE.pack_into(notice, 0, since, now)
            if now > deadline:
                raise TimeoutError(HELD)
            time.sleep(min(POLL_SECONDS + (now - since) / 100, GONE_SECONDS / 10))
            now = time.monotonic()
        try:
            if longest == since:
                _NOTICE.pack_into(notice, 0, 0, 0)
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)

    @cached_property
    def _file(self) -> tuple[int, mmap.mmap]:
        descriptor = os.open(f"{self._database}-turn", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        try:
            if os.fstat(descriptor).st_size < _NOTICE.size:
                os.write(descriptor, bytes(_NOTICE.size))  # really written: touching a hole on a full disk would crash
            with suppress(PermissionError):  # whoever may write the database may take a turn
                like = self._database.stat()
                os.fchmod(descriptor, like.st_mode & 0o666)
                os.fchown(descriptor, like.st_uid if os.geteuid() == 0 else -1, like.st_gid)
            notice = mmap.mmap(descriptor, _NOTICE.size)
        except OSError:
            os.close(descriptor)
            raise
        weakref.finalize(self, os.close, descriptor)
        return descriptor, notice
