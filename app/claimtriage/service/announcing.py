"""Events for other systems, written to the outbox in the transaction that causes them."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from claimtriage.service.assessment import Decided


def announce_decisions(connection: Connection, decided: Sequence[Decided], now: datetime) -> None:
    """Called when a webhook is set and the policy does not observe."""


def announce_verdict(
    connection: Connection, claim_id: str, decision_id: str | None, verdict: str, now: datetime
) -> None:
    """Called for each verdict that is stored."""
