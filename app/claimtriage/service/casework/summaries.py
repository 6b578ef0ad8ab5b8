"""A case as the queue shows it."""

from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import Field
from pydantic_core import from_json
from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.claims.schema import Schema, is_id
from claimtriage.decision.rulings import Basis
from claimtriage.errors import ModelError, NotFoundError
from claimtriage.features.history.duplicates import SimilarClaim
from claimtriage.features.history.memory import Signal
from claimtriage.model.reasons import Reason
from claimtriage.service.casework.verdicts import Finding
from claimtriage.service.deciding.assessment import FalsePositive
from claimtriage.service.deployment import Deployment
from claimtriage.store import queue

Source = Literal[Basis, "referral"]
Mark = Literal["duplicate", "novel", "audit", "rule", "false_alarm"]
SOURCE_MARKS = frozenset({"audit", "rule"})  # the others are columns of their own


class Case(TypedDict):
    """A referred claim that was never scored has no decision, probability or basis."""

    claim_id: str
    decision_id: str | None
    status: Literal["open", "closed"]
    opened_at: datetime
    closed_at: datetime | None
    expected_saving: Annotated[float, Field(description="Revised by the false-positive model if that is informative.")]
    fraud_probability: float | None
    basis: Basis | None
    reasons: list[Reason]
    false_positive: FalsePositive | None
    similar_claims: list[SimilarClaim]
    signals: list[Signal]


class CaseSummary(Case):
    source: Annotated[Source, Field(description="What last opened the case.")]
    rule: str | None
    marks: list[Mark]
    amount: float | None
    top_reason: Annotated[str | None, Field(description="The sentence of the reason that raises the odds most.")]
    due_at: datetime
    overdue: bool
    assignee: Annotated[str | None, Field(description="Who holds the case, or who closed it.")]
    verdict: Annotated[Finding | None, Field(description="The latest one, once the case is closed.")]
    reported_on: date | None
    report_reference: str | None


def live_schema(deployment: Deployment) -> Schema | None:
    """Cases are worked even while no model can be loaded."""
    with suppress(ModelError):
        return deployment.live().model.schema
    return None


def find_case(connection: Connection, claim_id: str, now: datetime) -> queue.Row:
    if is_id(claim_id) and (row := queue.of_claim(connection, claim_id, now)):
        return row
    raise NotFoundError("there is no case for this claim", {"claim_id": "has no case"})


def summarise(row: queue.Row, schema: Schema | None, now: datetime) -> CaseSummary:
    undecided: dict[str, Any] = {"reasons": [], "similar_claims": [], "signals": []}
    known = (from_json(row.reply) if row.reply else undecided) | row._asdict()
    amount = schema.spec.columns.amount if schema else None
    known |= {
        "marks": [mark for mark in get_args(Mark) if (row.source == mark if mark in SOURCE_MARKS else known[mark])],
        "amount": schema.read_stored(from_json(row.payload)).get(amount) if schema and amount else None,
        "top_reason": next((reason["text"] for reason in known["reasons"] if reason["contribution"] > 0), None),
        "overdue": row.status == "open" and row.due_at < now,
        "assignee": row.holder,
    }
    summary: Any = {name: known.get(name) for name in CaseSummary.__annotations__}
    return summary
