"""Reading back what was stored: a decision, a claim's whole file, the queue."""

import math
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic_core import from_json
from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.decision.rulings import Basis
from claimtriage.errors import InputError
from claimtriage.features.history.duplicates import SimilarClaim
from claimtriage.features.history.memory import Signal
from claimtriage.model.reasons import Reason
from claimtriage.service.access import Caller, Role
from claimtriage.service.assessment import FalsePositive, Reply
from claimtriage.service.verdicts import Verdict, find_claim, find_decision
from claimtriage.store import cases, labels
from claimtriage.store.database import Database


class StoredDecision(Reply):
    decided_at: datetime


class DecisionFile(StoredDecision):
    claim: dict[str, Any]
    verdicts: list[Verdict]


class StoredRevision(TypedDict):
    revision: int
    source: Literal["live", "import"]
    received_at: datetime
    claim: dict[str, Any]


class Case(TypedDict):
    claim_id: str
    decision_id: str
    status: Literal["open", "closed"]
    opened_at: datetime
    closed_at: datetime | None
    expected_saving: Annotated[float, Field(description="Revised by the false-positive model if that is informative.")]
    fraud_probability: float
    basis: Basis
    reasons: list[Reason]
    false_positive: FalsePositive | None
    similar_claims: list[SimilarClaim]
    signals: list[Signal]


class ClaimFile(TypedDict):
    claim_id: str
    revisions: list[StoredRevision]
    decisions: list[StoredDecision]
    case: Case | None
    verdicts: list[Verdict]


class CasePage(TypedDict):
    items: list[Case]
    next_cursor: Annotated[str | None, Field(description="Pass it as `cursor` for the next page.")]


def decision_file(database: Database, caller: Caller, decision_id: str) -> DecisionFile:
    with database.read() as connection:
        record = find_decision(connection, decision_id)
        verdicts = _verdicts(connection, caller, record.claim_id)
    return {**_decision(record), "claim": from_json(record.payload), "verdicts": verdicts}


def claim_file(database: Database, caller: Caller, claim_id: str) -> ClaimFile:
    with database.read() as connection:
        records = find_claim(connection, claim_id)
        case, verdicts = cases.of_claim(connection, claim_id), _verdicts(connection, caller, claim_id)
    return {
        "claim_id": claim_id,
        "revisions": [
            {"revision": r.revision, "source": r.source, "received_at": r.received_at, "claim": from_json(r.payload)}
            for r in records
        ],
        "decisions": [_decision(record) for record in records if record.reply],
        "case": _case(case) if case else None,
        "verdicts": verdicts,
    }


def open_cases(database: Database, limit: int, cursor: str | None) -> CasePage:
    with database.read() as connection:
        rows = cases.queue(connection, limit + 1, _position(cursor) if cursor else None)
    last = rows[limit - 1] if len(rows) > limit else None
    next_cursor = f"{last.expected_saving!r}_{last.sequence}".replace("+", "") if last else None
    return {"items": [_case(row) for row in rows[:limit]], "next_cursor": next_cursor}


def _position(cursor: str) -> tuple[float, int]:
    saving, _, sequence = cursor.partition("_")
    with suppress(ValueError):
        if math.isfinite(float(saving)) and 0 < int(sequence) < 2**63:
            return float(saving), int(sequence)
    raise InputError.of({"cursor": "must be the next_cursor of an earlier page"})


def _decision(record: Any) -> StoredDecision:
    reply: Reply = from_json(record.reply)
    return {**reply, "decided_at": record.decided_at}


def _case(row: cases.Case) -> Case:
    known = from_json(row.reply) | row._asdict()
    case: Any = {name: known[name] for name in Case.__annotations__}
    return case


def _verdicts(connection: Connection, caller: Caller, claim_id: str) -> list[Verdict]:
    """Oldest first, with a file's labels before any verdict, so that the last one stands."""
    rows = sorted(labels.of_claim(connection, claim_id), key=lambda row: row.source == "verdict")
    hidden = {"note"} if caller.role is Role.SCORER else set()
    return [Verdict(**{name: getattr(row, name) for name in Verdict.model_fields.keys() - hidden}) for row in rows]
