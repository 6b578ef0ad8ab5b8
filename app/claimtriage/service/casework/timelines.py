"""The other claims of a claim's parties, with their outcomes."""

from typing import Annotated, Any

from pydantic import Field
from pydantic_core import from_json
from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.claims.schema import Claim, Schema
from claimtriage.claims.values import show
from claimtriage.decision.rules import Decision
from claimtriage.service.casework.party_index import among_frauds, filings
from claimtriage.service.casework.verdicts import Finding
from claimtriage.store import cases, claims, labels, parties

EARLIER, LATER, FRAUDS = 20, 10, 10  # of one party's claims; FRAUDS on either side
Shown = str | int | float | None


class LinkedClaim(TypedDict):
    claim_id: str
    time: Shown
    amount: float | None
    decision: Decision | None
    fraud_probability: float | None
    verdict: Finding | None
    case_status: str | None
    shares: Annotated[list[str], Field(description="The entities in which it agrees with the case's claim.")]


class Party(TypedDict):
    field: str
    value: Shown
    earlier: Annotated[list[LinkedClaim], Field(description="The nearest in time first.")]
    later: list[LinkedClaim]
    frauds: Annotated[list[LinkedClaim], Field(description="Confirmed frauds, also from beyond those two lists.")]
    more: Annotated[bool, Field(description="Whether the party has more claims than these.")]


def timelines(connection: Connection, schema: Schema, record: claims.Record) -> list[Party]:
    claim = schema.read_stored(from_json(record.payload))
    own = filings(schema, claim, record.claim_time, record.sequence)

    def near(filing: parties.Filing, most: int, later: bool) -> list[parties.Row]:
        return [
            row for row in parties.nearest(connection, filing, most, later=later) if row.claim_id != record.claim_id
        ]

    found = {
        name: (
            near(filing, EARLIER + 1, later=False),
            near(filing, LATER + 1, later=True),
            near(among_frauds(filing), FRAUDS, later=True)[::-1] + near(among_frauds(filing), FRAUDS, later=False),
        )
        for name, filing in own.items()
    }
    linked = _linked(
        connection, schema, own, {row.claim_id: row for lists in found.values() for rows in lists for row in rows}
    )
    return [
        {
            "field": name,
            "value": shown(schema, claim, name),
            "earlier": [linked[row.claim_id] for row in earlier[:EARLIER]],
            "later": [linked[row.claim_id] for row in later[:LATER]],
            "frauds": [linked[row.claim_id] for row in frauds],
            "more": len(earlier) > EARLIER or len(later) > LATER,
        }
        for name, (earlier, later, frauds) in found.items()
    ]


def shown(schema: Schema, claim: Claim, name: str | None) -> Any:
    return show(schema.by_name[name].kind, claim.get(name)) if name else None


def _linked(
    connection: Connection, schema: Schema, own: dict[str, parties.Filing], rows: dict[str, parties.Row]
) -> dict[str, LinkedClaim]:
    if not rows:
        return {}
    roles, statuses = schema.spec.columns, cases.statuses(connection, rows)
    outcomes: dict[str, Any] = labels.latest(connection, "verdict", rows) | labels.standing(connection, rows)
    linked: dict[str, LinkedClaim] = {}
    for claim_id, row in rows.items():
        claim = schema.read_stored(from_json(row.payload))
        theirs = {filing.party for filing in filings(schema, claim, None, 0).values()}
        linked[claim_id] = {
            "claim_id": claim_id,
            "time": shown(schema, claim, roles.time),
            "amount": shown(schema, claim, roles.amount),
            "decision": row.decision,
            "fraud_probability": row.fraud_probability,
            "verdict": outcomes[claim_id].verdict if claim_id in outcomes else None,
            "case_status": statuses.get(claim_id),
            "shares": [name for name, filing in own.items() if filing.party in theirs],
        }
    return linked
