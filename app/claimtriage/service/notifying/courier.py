"""Sign messages and post them to one endpoint. It knows no database, and is imported only when there is post."""

import asyncio
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

import httpx
from standardwebhooks.webhooks import Webhook

AT_ONCE = 8
START_SECONDS = 2.0  # no request of a round starts later than this
ANSWER_SECONDS = 10.0  # for a whole request, however slowly its answer drips
MAX_ANSWER = 16_384
DOWN = frozenset({429, 502, 503, 504})


class Attempt(NamedTuple):
    error: str | None = None  # in our own words: the URL and the answer may hold secrets
    down: bool = False  # the fault is the endpoint's, whatever the message
    retry_after: int = 0


def post_all(url: str, secret: str, bodies: Mapping[str, str], began: float | None = None) -> dict[str, Attempt]:
    """The attempts by message id. What had not started when the time was up, or the endpoint down, is left out."""
    try:
        _trust()
    except OSError:
        return dict.fromkeys(islice(bodies, 1), Attempt("the authorities in SSL_CERT_FILE cannot be read", down=True))
    last_start = None if began is None else began + START_SECONDS
    return asyncio.run(_post_all(httpx.URL(url), Webhook(secret), bodies, last_start))


async def _post_all(
    url: httpx.URL, signer: Webhook, bodies: Mapping[str, str], last_start: float | None
) -> dict[str, Attempt]:
    attempts: dict[str, Attempt] = {}
    waiting = iter(bodies.items())

    async def carry() -> None:
        # Unlike a client, a bare transport follows no redirect, reads no proxy setting and logs no URL.
        async with httpx.AsyncHTTPTransport(verify=_trust()) as transport:
            for message_id, body in waiting:
                if last_start is not None and time.time() > last_start:
                    return
                attempts[message_id] = await _post(transport, partial(_signed, url, signer, message_id, body))
                if attempts[message_id].down:
                    return

    await asyncio.gather(*(carry() for _ in range(min(AT_ONCE, len(bodies)))))
    return attempts


def _signed(url: httpx.URL, signer: Webhook, message_id: str, body: str) -> httpx.Request:
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "user-agent": "claimtriage",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(message_id, now, body),
    }
    if url.userinfo:
        headers["authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
    return httpx.Request("POST", url, headers=headers, content=body)


async def _post(transport: httpx.AsyncHTTPTransport, request: Callable[[], httpx.Request]) -> Attempt:
    deadline = asyncio.get_running_loop().time() + ANSWER_SECONDS
    try:
        async with asyncio.timeout_at(deadline):
            response = await transport.handle_async_request(request())
    except (httpx.TransportError, OSError, UnicodeError) as error:
        return Attempt(_cause(error), down=True)
    # The status is the answer. A short body is read only so that the connection can be used again.
    with suppress(httpx.TransportError, OSError):
        async with asyncio.timeout_at(deadline):
            async for _ in response.aiter_raw():
                if response.num_bytes_downloaded > MAX_ANSWER:
                    break
    await response.aclose()
    if response.is_success:
        return Attempt()
    status, wait = response.status_code, response.headers.get("retry-after", "")
    hint = "; redirects are not followed" if response.is_redirect else ""
    return Attempt(f"answered {status}{hint}", status in DOWN, int(wait[:9]) if wait.isdecimal() else 0)


def _cause(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return f"no answer within {ANSWER_SECONDS:g} s"
    root: BaseException | None = error
    while root:
        if isinstance(root, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted: {root.verify_message}"
        root = root.__cause__ or root.__context__
    unreached = isinstance(error, httpx.ConnectError | UnicodeError)  # the second is a host name that cannot be encoded
    return "could not connect" if unreached else "the connection broke before an answer"


@cache
def _trust() -> ssl.SSLContext:
    """The usual authorities, or those in SSL_CERT_FILE. Loading them is slow."""
    return httpx.create_ssl_context()
