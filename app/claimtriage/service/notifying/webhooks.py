"""What an admin does with webhooks: add, list, test and remove them, and send again what failed."""

import ipaddress
import re
import secrets
import time
from base64 import b64encode
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, ValidationError
from sqlalchemy import Connection

from claimtriage.errors import ConflictError, InputError, NotFoundError
from claimtriage.service.chunks import write_a_chunk
from claimtriage.service.notifying.announcing import Event, compose
from claimtriage.store import outbox, webhooks
from claimtriage.store.database import Database

MAX_WEBHOOKS = 20
CHUNK = 2_000
_is_host = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[.+\]").fullmatch


class NewWebhook(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str
    events: Annotated[list[Event], Field(min_length=1, max_length=10)] = ["alert", "verdict"]
    allow_http: Annotated[bool, Field(strict=True, description="Allow plain http beyond this machine.")] = False


class Webhook(BaseModel):
    id: int
    url: Annotated[str, Field(description="Without its credentials and query.")]
    events: list[Event]
    waiting: int
    failed: Annotated[int, Field(description="Events that were given up, until they are redelivered.")]
    last_delivered_at: datetime | None
    last_error: str | None
    author: str
    created_at: datetime


class AddedWebhook(Webhook):
    secret: Annotated[str, Field(description="Signs every event. It is never shown again.")]


class Failure(BaseModel):
    message_id: str
    event: Event
    claim_id: str
    created_at: datetime
    attempts: int
    last_error: str
    next_attempt_at: Annotated[datetime | None, Field(description="Null once the event is given up.")]


class Trial(BaseModel):
    delivered: bool
    error: str | None


def add_webhook(database: Database, new: NewWebhook, author: str) -> AddedWebhook:
    url, secret = checked_url(new.url, new.allow_http), "whsec_" + b64encode(secrets.token_bytes(32)).decode()
    with database.write() as connection:
        others = webhooks.active(connection)
        if twin := next((other.id for other in others if other.url == url), None):
            raise ConflictError(f"webhook {twin} already has this URL", {"url": "already set"})
        if len(others) >= MAX_WEBHOOKS:
            raise ConflictError(f"there may be at most {MAX_WEBHOOKS} webhooks; remove one first")
        added = webhooks.add(connection, url, secret, sorted(set(new.events)), author, datetime.now(UTC))
        return AddedWebhook(**_describe(connection, added))


def list_webhooks(database: Database) -> list[Webhook]:
    with database.read() as connection:
        return [Webhook(**_describe(connection, endpoint)) for endpoint in webhooks.active(connection)]


def remove_webhook(database: Database, webhook_id: int, author: str) -> int:
    """Returns how many undelivered events went with it. Who set it and who removed it stays on record."""
    with database.write() as connection:
        url, now = _shown(_find(connection, webhook_id).url), datetime.now(UTC)
        webhooks.change(connection, webhook_id, url=url, secret="", removed_by=author, removed_at=now)
    return _in_chunks(database, lambda connection: outbox.drop(connection, webhook_id, CHUNK))


def send_test(database: Database, webhook_id: int) -> Trial:
    """Post a `test` event now, once, past the outbox."""
    from claimtriage.service.notifying.courier import post_all

    with database.read() as connection:
        endpoint = _find(connection, webhook_id)
        if webhooks.silenced(connection):
            raise ConflictError("the policy is in observe mode, in which no webhook leaves")
    message_id, body = compose("test", {}, datetime.now(UTC))
    error = post_all(endpoint.url, endpoint.secret, {message_id: body})[message_id].error
    return Trial(delivered=error is None, error=error)


def list_failures(database: Database, webhook_id: int, limit: int) -> list[Failure]:
    with database.read() as connection:
        rows = outbox.failures(connection, _find(connection, webhook_id).id, limit)
    return [Failure(**row._asdict(), next_attempt_at=_moment(row.due_at)) for row in rows]


def redeliver(database: Database, webhook_id: int) -> int:
    """Make every event that was given up or put off due now. Returns how many."""
    with database.write() as connection:
        webhooks.change(connection, _find(connection, webhook_id).id, paused_until=0, outages=0)
    now = time.time()
    return _in_chunks(database, lambda connection: outbox.hasten(connection, webhook_id, now, CHUNK))


def checked_url(text: str, allow_http: bool) -> str:
    """The URL in its one standard spelling. A refusal never quotes it, since it may hold a secret."""
    text = text.strip()
    if not text.lower().startswith(("https://", "http://")) or not text.isprintable() or " " in text:
        raise InputError.of({"url": "must start with https:// or http://, and hold no spaces"})
    try:
        url = HttpUrl(text)
    except ValidationError as error:
        raise InputError.of({"url": error.errors()[0]["msg"]}) from None
    if not _is_host(url.host or ""):
        raise InputError.of({"url": "its host is not a name or an address"})
    if url.scheme == "http" and not allow_http and not _is_loopback(url.host or ""):
        raise InputError.of({"url": "plain http is for this machine only; use https, or allow it with allow_http"})
    return str(url)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _find(connection: Connection, webhook_id: int) -> webhooks.Endpoint:
    for endpoint in webhooks.active(connection):
        if endpoint.id == webhook_id:
            return endpoint
    raise NotFoundError("there is no webhook with this id; see 'claimtriage webhooks list'")


def _describe(connection: Connection, endpoint: webhooks.Endpoint) -> dict[str, Any]:
    return endpoint._asdict() | outbox.backlog(connection, endpoint.id)._asdict() | {"url": _shown(endpoint.url)}


def _shown(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _moment(due_at: float) -> datetime | None:
    return None if due_at == outbox.GIVEN_UP else datetime.fromtimestamp(due_at, UTC)


def _in_chunks(database: Database, step: Callable[[Connection], int]) -> int:
    total, done = 0, CHUNK
    while done == CHUNK:
        with write_a_chunk(database) as connection:
            total += (done := step(connection))
    return total
