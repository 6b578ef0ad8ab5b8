"""All that an investigator needs to judge one claim."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic_core import from_json
from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.claims.schema import Schema
from claimtriage.claims.values import Kind, show
from claimtriage.features.history.duplicates import COMPARED, SimilarClaim
from claimtriage.service.access import Caller
from claimtriage.service.accountability.access_log import log_access
from claimtriage.service.casework.party_index import index_parties
from claimtriage.service.casework.records import ClaimRecord, StoredDecision, claim_record, verdicts_on
from claimtriage.service.casework.summaries import CaseSummary, live_schema, summarise
from claimtriage.service.casework.timelines import Party, Shown, shown, timelines
from claimtriage.service.casework.verdicts import Finding, find_claim
from claimtriage.service.deployment import Deployment
from claimtriage.store import cases, claims, labels, queue


class ClaimField(TypedDict):
    name: str
    value: Any
    usual: Annotated[Shown, Field(description="The typical value in training.")]


class Duplicate(SimilarClaim):
    claim: Annotated[dict[str, Any], Field(description="Its latest revision, written as `fields` are.")]
    verdict: Finding | None


class HistoryEntry(TypedDict):
    at: datetime
    author: Annotated[str | None, Field(description="Null for the service itself.")]
    action: Literal[cases.Action, "received", "decided", "verdict"]
    detail: str | None


class CaseFile(ClaimRecord):
    case: Annotated[CaseSummary | None, Field(description="Null for a claim that was never investigated.")]
    fields: Annotated[list[ClaimField], Field(description="Of the latest revision, as the live model reads them.")]
    time: Shown
    amount: float | None
    duplicates: list[Duplicate]
    parties: list[Party]
    parties_complete: Annotated[bool, Field(description="False while a backlog of claims is still being filed.")]
    history: Annotated[list[HistoryEntry], Field(description="Oldest first, with the notes.")]


def case_file(deployment: Deployment, caller: Caller, claim_id: str, action: str = "view case") -> CaseFile:
    schema, now, database = live_schema(deployment), datetime.now(UTC), deployment.database
    complete = schema is not None and not index_parties(database, schema)
    with database.read() as connection:
        records, row = find_claim(connection, claim_id), queue.of_claim(connection, claim_id, now)
        record = claim_record(records, verdicts_on(connection, caller, claim_id))
        case = summarise(row, schema, now) if row else None
        duplicates = _duplicates(connection, schema, record["decisions"])
        parties = timelines(connection, schema, records[-1]) if schema else []
        history = sorted(_history(record, cases.events(connection, claim_id)), key=lambda entry: entry["at"])
    log_access(database, caller.name, action, claim_id)
    values = _values(schema, records[-1])
    return {
        **record,
        "case": case,
        "fields": [{"name": name, "value": value, "usual": _usual(schema, name)} for name, value in values.items()],
        "time": values.get(schema.spec.columns.time or "") if schema else None,
        "amount": values.get(schema.spec.columns.amount or "") if schema else None,
        "duplicates": duplicates,
        "parties": parties,
        "parties_complete": complete,
        "history": history,
    }


def _values(schema: Schema | None, record: claims.Record) -> dict[str, Any]:
    """The table's columns as they are read, then whatever else was sent."""
    payload = from_json(record.payload)
    if schema is None:
        return payload
    claim = schema.read_stored(payload)
    extras = {name: value for name, value in payload.items() if name not in schema.by_any_name}
    return {name: shown(schema, claim, name) for name in schema.by_name if name in claim} | extras


def _usual(schema: Schema | None, name: str) -> Shown:
    """Nothing for a date, a party, a field that is mostly blank, or a value so rare that it could point to a person."""
    if not schema or not (profile := schema.profiles.get(name)) or profile.rare or profile.blank_share > 0.5:
        return None
    kind = schema.by_name[name].kind
    telling = kind is not Kind.DATE and schema.spec.may_be_input(name) and name != schema.spec.columns.time
    return show(kind, profile.typical) if telling else None


def _duplicates(connection: Connection, schema: Schema | None, decisions: list[StoredDecision]) -> list[Duplicate]:
    """What any revision resembled, or a small change would hide a copy."""
    found = {other["claim_id"]: other for decision in decisions for other in decision["similar_claims"]}
    similar = sorted(found.values(), key=lambda other: -other["likeness"])[:COMPARED]
    if not (ids := [other["claim_id"] for other in similar]):
        return []
    stored = {record.claim_id: _values(schema, record) for record in claims.current(connection, ids)}
    verdicts: dict[str, Any] = {claim_id: label.verdict for claim_id, label in labels.standing(connection, ids).items()}
    return [
        {**other, "claim": stored[other["claim_id"]], "verdict": verdicts.get(other["claim_id"])}
        for other in similar
        if other["claim_id"] in stored
    ]


def _history(record: ClaimRecord, events: Sequence[cases.Event]) -> Iterator[HistoryEntry]:
    """Scoring and verdicts keep records of their own, so they write nothing more for this."""
    for revision in record["revisions"]:
        detail = f"revision {revision['revision']}" + ", from a file" * (revision["source"] == "import")
        yield {"at": revision["received_at"], "author": None, "action": "received", "detail": detail}
    for decision in record["decisions"]:
        rule = f" ({name})" if (name := decision.get("rule")) else ""
        detail = f"{decision['decision'].replace('_', '-')}, with basis {decision['basis']}{rule}"
        yield {"at": decision["decided_at"], "author": None, "action": "decided", "detail": detail}
    for event in events:
        yield {"at": event.at, "author": event.author, "action": event.action, "detail": event.detail}
    for verdict in record["verdicts"]:
        yield {"at": verdict.recorded_at, "author": verdict.author, "action": "verdict", "detail": verdict.verdict}
