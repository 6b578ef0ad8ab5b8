"""Reading request bodies within the stated limits."""

import asyncio
from contextlib import nullcontext
from typing import Any

from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from claimtriage.errors import InputError, MalformedError, StalledError, TooLargeError, UnavailableError

SCORE, BATCH = "/score", "/score/batch"
ARRIVED = "body_arrived"  # in a request's state, if the whole of it is here already
MAX_BODY = 256 * 1024
MAX_BATCH_BODY = 8 * 1024 * 1024
MAX_HELD_BYTES = 32 * 1024 * 1024  # of all the bodies that a worker holds at once
BODY_SECONDS = 30
MAX_KEY_LENGTH = 255
OVERLOADED = "the service is overloaded; nothing was recorded, so try again"

Headers = dict[bytes, bytes]


class Body:
    """One request's body. It counts against the worker's memory until the `with` block ends."""

    held = 0

    def __init__(self, headers: Headers, receive: Receive, limit: int, arrived: bool = False) -> None:
        self._declared, self._receive, self._limit = int(headers.get(b"content-length", 0)), receive, limit
        self._size, self._arrived = 0, arrived

    def __enter__(self) -> "Body":
        return self

    def __exit__(self, *_: object) -> None:
        Body.held -= self._size

    async def read(self) -> bytes:
        self._check(self._declared)
        chunks, more = [], True
        try:
            async with nullcontext() if self._arrived else asyncio.timeout(BODY_SECONDS):
                while more:
                    message = await self._receive()
                    if message["type"] != "http.request":
                        raise ClientDisconnect
                    chunks.append(chunk := message.get("body", b""))
                    more = message.get("more_body", False)
                    self._size += len(chunk)
                    Body.held += len(chunk)
                    self._check(self._size)
        except TimeoutError:
            raise StalledError(f"the body did not arrive within {BODY_SECONDS} seconds") from None
        return b"".join(chunks)

    async def json(self) -> Any:
        content = await self.read()
        try:
            # NaN is let through here, so that its refusal can name the field.
            return from_json(content.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=True)
        except ValueError as error:
            cause = str(error).replace("recursion limit exceeded", "it is nested too deeply")
            raise MalformedError(f"the body is not valid JSON: {cause}") from None

    def _check(self, size: int) -> None:
        if size > self._limit:
            raise TooLargeError(f"the body may have at most {self._limit:,} bytes")
        if Body.held > MAX_HELD_BYTES:
            raise UnavailableError(OVERLOADED)


def idempotency_key(headers: Headers) -> str | None:
    key = headers.get(b"idempotency-key", b"")
    if len(key) > MAX_KEY_LENGTH:
        raise InputError.of({"Idempotency-Key": f"may have at most {MAX_KEY_LENGTH} characters"})
    return key.decode("latin-1") or None


def bearer_key(headers: Headers) -> str:
    scheme, _, key = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""
