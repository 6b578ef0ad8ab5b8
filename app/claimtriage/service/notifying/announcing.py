"""Events for other systems, written to the outbox in the transaction that causes them."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from pydantic_core import to_json
from sqlalchemy import Connection

from claimtriage.store import outbox, webhooks
from claimtriage.store.labels import NewLabel

if TYPE_CHECKING:
    from claimtriage.service.deciding.assessment import Decided

Event = Literal["alert", "verdict", "behaviour_changed"]
News = tuple[Event, str, Mapping[str, str | None]]  # with the claim's id, and what else the event says


def announce_decisions(connection: Connection, decided: Sequence["Decided"], now: datetime) -> None:
    """Called when a webhook is set and the policy does not observe. An audit is an alert like any other."""
    news: list[News] = []
    for _, decision_id, _, assessment in decided:
        if assessment["decision"] == "investigate":
            news.append(("alert", assessment["claim_id"], {"decision_id": decision_id}))
        if "behaviour_changed" in assessment["signals"]:
            news.append(("behaviour_changed", assessment["claim_id"], {"decision_id": decision_id}))
    if news:
        _queue(connection, webhooks.subscriptions(connection), news, now)


def announce_referral(connection: Connection, claim_id: str, decision_id: str | None, now: datetime) -> None:
    """A case that a person opened is an alert too, since the claim's payment should wait."""
    if (subscriptions := webhooks.subscriptions(connection)) and not webhooks.silenced(connection):
        _queue(connection, subscriptions, [("alert", claim_id, {"decision_id": decision_id})], now)


def announce_verdicts(connection: Connection, verdicts: Sequence[NewLabel], now: datetime) -> None:
    if not (subscriptions := webhooks.subscriptions(connection)):
        return
    if webhooks.silenced(connection):  # what these verdicts overrule must not leave later as the last word
        outbox.forget(connection, [verdict.claim_id for verdict in verdicts])
        return
    news: list[News] = [("verdict", v.claim_id, {"decision_id": v.decision_id, "verdict": v.verdict}) for v in verdicts]
    _queue(connection, subscriptions, news, now)


def compose(event: str, data: Mapping[str, str | None], now: datetime) -> tuple[str, str]:
    """A message's id and body."""
    return f"msg_{secrets.token_hex(16)}", to_json({"type": event, "timestamp": now, "data": data}).decode()


def _queue(connection: Connection, subscriptions: dict[int, list[str]], news: Sequence[News], now: datetime) -> None:
    messages, due_at = [], now.timestamp()
    for event, claim_id, more in news:
        for webhook_id, events in subscriptions.items():
            if event in events:
                message_id, body = compose(event, {"claim_id": claim_id, **more}, now)
                messages.append(outbox.NewMessage(webhook_id, message_id, event, claim_id, body, now, due_at))
    outbox.add(connection, messages)
