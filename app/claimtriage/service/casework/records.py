"""Reading back what was stored: a decision, or a claim's whole file."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic_core import from_json
from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.service.access import Caller, Role
from claimtriage.service.accountability.access_log import log_access
from claimtriage.service.casework.summaries import Case, summarise
from claimtriage.service.casework.verdicts import Verdict, find_claim, find_decision
from claimtriage.service.deciding.assessment import Reply
from claimtriage.store import claims, labels, queue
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


class ClaimRecord(TypedDict):
    claim_id: str
    revisions: list[StoredRevision]
    decisions: list[StoredDecision]
    verdicts: list[Verdict]


class ClaimFile(ClaimRecord):
    case: Case | None


def decision_file(database: Database, caller: Caller, decision_id: str) -> DecisionFile:
    with database.read() as connection:
        record = find_decision(connection, decision_id)
        verdicts = verdicts_on(connection, caller, record.claim_id)
    _log_view(database, caller, "view decision", record.claim_id)
    return {**_decision(record), "claim": from_json(record.payload), "verdicts": verdicts}


def claim_file(database: Database, caller: Caller, claim_id: str) -> ClaimFile:
    now = datetime.now(UTC)
    with database.read() as connection:
        records = find_claim(connection, claim_id)
        case, verdicts = queue.of_claim(connection, claim_id, now), verdicts_on(connection, caller, claim_id)
    _log_view(database, caller, "view claim", claim_id)
    return {**claim_record(records, verdicts), "case": _case(case, now) if case else None}


def claim_record(records: Sequence[claims.Record], verdicts: list[Verdict]) -> ClaimRecord:
    return {
        "claim_id": records[0].claim_id,
        "revisions": [
            {"revision": r.revision, "source": r.source, "received_at": r.received_at, "claim": from_json(r.payload)}
            for r in records
        ],
        "decisions": [_decision(record) for record in records if record.reply],
        "verdicts": verdicts,
    }


def _decision(record: Any) -> StoredDecision:
    reply: Reply = from_json(record.reply)
    return {**reply, "decided_at": record.decided_at}


def _case(row: queue.Row, now: datetime) -> Case:
    """Without who works on it and what was reported, which a scorer may not see."""
    known = dict(summarise(row, None, now))
    case: Any = {name: known[name] for name in Case.__annotations__}
    return case


def _log_view(database: Database, caller: Caller, action: str, claim_id: str) -> None:
    """A scorer is a system that polls for outcomes. Logging it would cost a commit each time, and name no person."""
    if caller.role is not Role.SCORER:
        log_access(database, caller.name, action, claim_id)


def verdicts_on(connection: Connection, caller: Caller, claim_id: str) -> list[Verdict]:
    """Oldest first, with a file's labels before any verdict, so that the last one stands."""
    rows = sorted(labels.of_claim(connection, claim_id), key=lambda row: row.source == "verdict")
    hidden = {"note"} if caller.role is Role.SCORER else set()
    return [Verdict(**{name: getattr(row, name) for name in Verdict.model_fields.keys() - hidden}) for row in rows]
