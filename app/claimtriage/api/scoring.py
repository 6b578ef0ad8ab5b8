"""POST /score and /score/batch, as plain ASGI: FastAPI's routing would cost more than the scoring does."""

from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from claimtriage.api import problems
from claimtriage.api.batcher import MAX_BATCH, Batcher
from claimtriage.api.bodies import ARRIVED, BATCH, MAX_BATCH_BODY, MAX_BODY, Body, Headers, bearer_key, idempotency_key
from claimtriage.errors import InputError, TooLargeError, TriageError, UnavailableError
from claimtriage.service.access import Caller, Role, authenticate
from claimtriage.service.deciding.scoring import Submission
from claimtriage.store.database import Database


class Scoring:
    def __init__(self, database: Database, batcher: Batcher) -> None:
        self._database, self._batcher = database, batcher
        self._admitted: dict[str, Caller] = {}  # only saves a look-up: each batch checks for revoked keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        key = bearer_key(headers)
        caller = self._admitted.get(key) or await self._admit(key)
        try:
            if scope["path"] == BATCH:
                reply = await self._score_batch(caller, headers, receive)
            else:
                reply = await self._score(caller, headers, receive, ARRIVED in scope.get("state", ()))
        except TriageError as error:
            if not isinstance(error, UnavailableError):
                await self._admit(key)  # a revoked key gets 401, whatever else is wrong
            raise
        head = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
        await send({"type": "http.response.start", "status": 200, "headers": head})
        await send({"type": "http.response.body", "body": reply})

    async def _admit(self, key: str) -> Caller:
        self._admitted.pop(key, None)
        caller = (await run_in_threadpool(authenticate, self._database, key)).require(Role.SCORER)
        self._admitted[key] = caller
        return caller

    async def _score(self, caller: Caller, headers: Headers, receive: Receive, arrived: bool) -> bytes:
        with Body(headers, receive, MAX_BODY, arrived) as body:
            (reply,) = await self._batcher.submit(Submission(caller, [await body.json()], idempotency_key(headers)))
        if isinstance(reply, TriageError):
            raise reply
        return reply

    async def _score_batch(self, caller: Caller, headers: Headers, receive: Receive) -> bytes:
        with Body(headers, receive, MAX_BATCH_BODY) as body:
            claims = await body.json()
            if not isinstance(claims, list):
                raise InputError("the body must be a JSON list of claims")
            if len(claims) > MAX_BATCH:
                raise TooLargeError(f"a batch may have at most {MAX_BATCH:,} claims, not {len(claims):,}")
            replies = await self._batcher.submit(Submission(caller, claims, idempotency_key(headers)))
        return b"[%b]" % b",".join(r if isinstance(r, bytes) else to_json(problems.describe(r)) for r in replies)
