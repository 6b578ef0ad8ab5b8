"""Requests that arrive while a batch is at work form the next batch. There is no timer, so a lone one never waits."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import Sequence
from queue import SimpleQueue

from claimtriage.api.bodies import OVERLOADED
from claimtriage.api.metrics import Metrics
from claimtriage.errors import TriageError, UnavailableError
from claimtriage.service.deciding.scoring import Submission, score_and_record
from claimtriage.service.deployment import Deployment

MAX_BATCH = 1_000
MAX_WAITING = 8_000  # claims
TALLY_SECONDS = 1.0
log = logging.getLogger(__name__)

Replies = list[bytes | TriageError]
Job = tuple[Submission, asyncio.Future[Replies]]
Tally = Counter[tuple[str, str]]


class Batcher:
    """The event loop submits, and one thread scores."""

    def __init__(self, deployment: Deployment, metrics: Metrics) -> None:
        self._deployment, self._metrics = deployment, metrics
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="scoring", daemon=True)
        self._waiting = self._unlogged = 0

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread.start()

    async def stop(self) -> None:
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)
        self._log()

    def submit(self, submission: Submission) -> asyncio.Future[Replies]:
        if self._waiting + len(submission.claims) > MAX_WAITING:
            raise UnavailableError(OVERLOADED)
        self._waiting += len(submission.claims)
        future = self._loop.create_future()
        self._jobs.put((submission, future))
        return future

    def _run(self) -> None:
        batch: list[Job] = []
        size = 0
        while True:
            if job := self._jobs.get():
                batch.append(job)
                size += len(job[0].claims)
            if batch and (not job or size >= MAX_BATCH or self._jobs.empty()):
                tally = Tally()
                results = self._score([submission for submission, _ in batch], tally)
                self._loop.call_soon_threadsafe(self._answer, batch, results, tally)
                batch, size = [], 0
            if not job:
                return

    def _score(self, submissions: Sequence[Submission], tally: Tally) -> Sequence[Replies | Exception]:
        try:
            scored = score_and_record(self._deployment, submissions)
        except Exception as error:
            if len(submissions) == 1 or isinstance(error, UnavailableError):
                return [error] * len(submissions)
            # A fault that one request sets off must not fail its neighbours.
            return [result for submission in submissions for result in self._score([submission], tally)]
        tally.update([(assessment["decision"], assessment["basis"]) for assessment in scored.decided])
        return scored.replies

    def _answer(self, batch: list[Job], results: Sequence[Replies | Exception], tally: Tally) -> None:
        for (submission, future), result in zip(batch, results, strict=True):
            self._waiting -= len(submission.claims)
            if future.cancelled():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
        self._metrics.scored(tally)
        if tally and not self._unlogged:
            self._loop.call_later(TALLY_SECONDS, self._log)
        self._unlogged += tally.total()

    def _log(self) -> None:
        if self._unlogged:
            log.info("scored", extra={"decisions": self._unlogged})
        self._unlogged = 0
