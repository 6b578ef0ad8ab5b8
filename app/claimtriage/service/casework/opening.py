"""Opening the cases that a batch's decisions call for."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from claimtriage.service.assessment import Assessment, Decided
from claimtriage.service.deployment import Live
from claimtriage.store import cases


def open_cases(connection: Connection, live: Live, investigated: Sequence[Decided], now: datetime) -> None:
    opened: dict[str, cases.OpenCase] = {}
    due = now + timedelta(live.policy.due_days)
    for decided in investigated:
        claim_id, saving = decided.assessment["claim_id"], _queue_saving(decided.assessment)
        new = cases.OpenCase(
            claim_id, saving, decided.sequence, decided.sequence, now, due, decided.assessment["basis"]
        )
        opened[claim_id] = opened.get(claim_id, new)._replace(expected_saving=saving, sequence=decided.sequence)
    cases.open_all(connection, list(opened.values()))


def _queue_saving(assessment: Assessment) -> float:
    """The false-positive model orders the queue where it has shown that it knows better."""
    revised = assessment["false_positive"]
    return revised["expected_saving"] if revised and revised["informative"] else assessment["expected_saving"]
