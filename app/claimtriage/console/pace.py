"""Pages give way to scoring, with which they share a worker's interpreter and the database's write lock."""

import time
from asyncio import Lock, Semaphore, sleep
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

PAGES_AT_ONCE = 3  # in a worker; more would only take processor time and connections from scoring
SHARE = 0.2  # of a worker's time, while claims are arriving
LONGEST = 0.1  # seconds that a page counts for, so that one what-if does not hold up everybody's queue


class Pace:
    """Spaces the pages' starts. With a lock around each page instead, a slow one would stop all the others."""

    def __init__(self) -> None:
        self._at_once, self._line = Semaphore(PAGES_AT_ONCE), Lock()
        self._started = self._took = 0.0

    @asynccontextmanager
    async def turn(self, give_way: bool) -> AsyncIterator[None]:
        if give_way:
            async with self._line:
                await sleep(self._started + min(self._took, LONGEST) / SHARE - time.monotonic())
                self._started = time.monotonic()
        async with self._at_once:
            started = time.monotonic()
            try:
                yield
            finally:
                self._took = time.monotonic() - started
