"""The outermost ASGI layer: it bounds the requests at work, routes the hot path, and answers and counts every error."""

import logging
import time

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from claimtriage.api import problems
from claimtriage.api.bodies import BATCH, OVERLOADED, SCORE
from claimtriage.api.metrics import Metrics
from claimtriage.errors import TriageError, UnavailableError

MAX_REQUESTS = 1_024
log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, scoring: ASGIApp, others: ASGIApp, metrics: Metrics) -> None:
        self._scoring, self._others, self._metrics = scoring, others, metrics
        self._at_work = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._others(scope, receive, send)
            return
        started, status, path = time.perf_counter(), 0, scope["path"]
        hot = path in (SCORE, BATCH)

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        self._at_work += 1
        try:
            if self._at_work > MAX_REQUESTS and path != "/health/live":
                raise UnavailableError(OVERLOADED)
            if not hot:
                await self._others(scope, receive, noting_status)
            elif scope["method"] == "POST":
                await self._scoring(scope, receive, noting_status)
            else:
                await problems.response(TriageError("use POST"), 405, {"Allow": "POST"})(scope, receive, noting_status)
        except ClientDisconnect:
            status = 499
        except Exception as error:
            if not status:
                await problems.response(explain(error))(scope, receive, noting_status)
        finally:
            self._at_work -= 1
        route, seconds = path if hot else getattr(scope.get("route"), "path", "other"), time.perf_counter() - started
        self._metrics.request(route, status).observe(seconds)
        if status != 200 or not (hot or route.startswith("/health")):  # the batcher logs a count each second
            details = {"method": scope["method"], "route": route, "status": status, "ms": round(seconds * 1e3, 2)}
            log.info("request", extra=details)


def explain(error: Exception) -> TriageError:
    """What the caller is told of an error. What only an operator should see goes to the log."""
    if not isinstance(error, TriageError):
        log.error("unexpected error", exc_info=error)
        return TriageError("the service failed on this request; nothing was acknowledged")
    if error.__cause__:
        log.error("%s", error, extra={"cause": str(error.__cause__).partition("\n")[0]})
    return error
