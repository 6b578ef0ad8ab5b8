"""A chore of each worker: empty the outbox, a round of events for each endpoint at a time.

A worker leases an endpoint for a round, sends in a thread with no lock held, and then records what happened. If it
dies, the lease lapses and the same events go again under the same ids.
"""

import logging
import random
import threading
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection

from claimtriage.service.deployment import Deployment
from claimtriage.store import outbox, webhooks
from claimtriage.store.database import Database

if TYPE_CHECKING:
    from claimtriage.service.notifying.courier import Attempt

ROUND = 200
LEASE_SECONDS = 20.0  # well over the longest round, so that two workers never send to one endpoint at once
WATCH_SECONDS = 0.25  # how long the chore waits for its rounds before it looks at the other endpoints again
MAX_PAUSE, MAX_RETRY_AFTER = 60, 3_600
RETRY_SECONDS = (2, 10, 30, 120, 600, 1_800, *(3_600 * hours for hours in (1, 2, 4, 8, 12, 24, 24)))
log = logging.getLogger(__name__)


class Round(NamedTuple):
    endpoint: webhooks.Endpoint
    messages: list[outbox.Message]
    began: float


def deliver_webhooks(deployment: Deployment) -> bool:
    rounds = _lease(deployment.database)
    threads = [threading.Thread(target=_deliver, args=(deployment.database, one), daemon=True) for one in rounds]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + WATCH_SECONDS
    for thread in threads:
        thread.join(deadline - time.monotonic())
    return any(len(one.messages) == ROUND for one in rounds)


def _lease(database: Database) -> list[Round]:
    with database.read() as connection:  # an idle worker never takes the write lock
        if not _due(connection, 1):
            return []
    with database.write() as connection:
        due, now = _due(connection, ROUND), time.time()
        return [Round(webhooks.change(connection, to, leased_until=now + LEASE_SECONDS), due[to], now) for to in due]


def _due(connection: Connection, limit: int) -> dict[int, list[outbox.Message]]:
    ready = webhooks.ready(connection, now := time.time())
    if not ready or webhooks.silenced(connection):
        return {}
    return {webhook_id: due for webhook_id in ready if (due := outbox.due(connection, webhook_id, now, limit))}


def _deliver(database: Database, leased: Round) -> None:
    from claimtriage.service.notifying.courier import post_all

    endpoint, messages, began = leased
    try:
        attempts = post_all(endpoint.url, endpoint.secret, {m.message_id: m.body for m in messages}, began)
        tried = {message: attempts[message.message_id] for message in messages if message.message_id in attempts}
        with database.write() as connection:
            _settle(connection, endpoint, tried)
    except Exception:
        log.exception("webhook %d: a round was not recorded, and will be sent again", endpoint.id)
        return
    if errors := [attempt.error for attempt in tried.values() if attempt.error]:
        log.warning("webhook %d: %d event(s) not delivered", endpoint.id, len(errors), extra={"cause": errors[0]})


def _settle(connection: Connection, endpoint: webhooks.Endpoint, tried: dict[outbox.Message, "Attempt"]) -> None:
    now, state = time.time(), dict[str, object]()
    if arrived := [message for message, attempt in tried.items() if not attempt.error]:
        outbox.delivered(connection, endpoint.id, arrived)
        state |= {"last_delivered_at": datetime.now(UTC), "last_error": None, "outages": 0}
    for message, attempt in tried.items():
        if attempt.error:
            outbox.failed(connection, endpoint.id, message, attempt.error, now + _backoff(message.attempts))
            state["last_error"] = attempt.error
    # An endpoint that is down is only probed, so that a long backlog neither hammers it nor uses up its attempts.
    if down := [attempt.retry_after for attempt in tried.values() if attempt.down]:
        outages = 0 if arrived else endpoint.outages + 1
        pause = max(min(2 ** min(outages, 10) - 1, MAX_PAUSE), min(max(down), MAX_RETRY_AFTER))
        state |= {"outages": outages, "paused_until": now + pause}
    webhooks.release(connection, endpoint, **state)


def _backoff(failures: int) -> float:
    return RETRY_SECONDS[failures] * random.uniform(0.9, 1.1) if failures < len(RETRY_SECONDS) else outbox.GIVEN_UP
