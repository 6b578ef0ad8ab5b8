"""Erase a claim or a party. Every step is a short transaction that is safe to repeat, so a second run finishes one
that was cut short."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field
from pydantic_core import from_json
from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.claims.values import fold
from claimtriage.errors import InputError
from claimtriage.features.history.events import Stream, digest
from claimtriage.service.accountability.erased import claim_digest
from claimtriage.service.accountability.erasure_plan import Plan, Retrain, under_suspicion
from claimtriage.service.accountability.mentions import remove_mentions
from claimtriage.service.accountability.models import Reading
from claimtriage.service.accountability.watch_lists import ERASED, clear_policies
from claimtriage.service.casework.verdicts import Feedback
from claimtriage.service.chunks import parts, write_a_chunk
from claimtriage.service.indexing import Rows, forget
from claimtriage.service.retries import digest_of
from claimtriage.store import claims, erasures, keys, scrubbing, traces, versions
from claimtriage.store.database import Database

CLAIMS_A_TURN, EVENTS_A_TURN = 25, 500
COMPACTED_UP_TO = 100 * 2**20  # bytes; writing more anew would keep scoring waiting for over a second or two
NEEDS_REASON = {"reason": "is needed to erase a claim that has an open case or a confirmed fraud"}


class Erasure(TypedDict):
    id: int
    created_at: datetime
    author: str
    reason: str | None
    party_column: Annotated[str | None, Field(description="Null where one claim was erased.")]
    claims: int
    retrain: list[Retrain]
    finished_at: Annotated[datetime | None, Field(description="If null, ask for the same erasure again.")]
    compacted_at: Annotated[datetime | None, Field(description="If null, run `claimtriage compact` at a quiet time.")]


def require_reason(plan: Plan) -> None:
    if plan.findings["needs_reason"] and not _has_reason(plan):
        raise InputError.of(NEEDS_REASON)


def erase(database: Database, plan: Plan, author: str) -> Erasure:
    require_reason(plan)
    with write_a_chunk(database) as connection:
        erasure = _record(connection, plan, author)
        _clear_policies(connection, plan, author)
    for claim_ids in parts(plan.claim_ids, CLAIMS_A_TURN):
        with write_a_chunk(database) as connection:
            _remove_claims(connection, plan, erasure, claim_ids)

    # Nothing can index or mention the claims again now. What events are left are of versions that do not load.
    with database.read() as connection:
        events, first = traces.erased_events(connection), erasures.first_sequence(connection, erasure)
    for some in parts(events, EVENTS_A_TURN):
        with write_a_chunk(database) as connection:
            traces.remove_events(connection, some)
    if first:
        remove_mentions(database, first)

    compacted = scrub(database)
    with database.write() as connection:
        now = datetime.now(UTC)
        erasures.change(connection, erasure, finished_at=now)
        if compacted:
            erasures.note_compacted(connection, now)
    return next(record for record in list_erasures(database) if record["id"] == erasure)


def scrub(database: Database) -> bool:
    """Get what was deleted off the disk. Returns whether the database was small enough to be compacted too."""
    small = scrubbing.size(database) <= COMPACTED_UP_TO
    scrubbing.scrub(database, compact=small)
    return small


def compact(database: Database) -> None:
    started = datetime.now(UTC)
    scrubbing.scrub(database, compact=True)
    with database.write() as connection:
        erasures.note_compacted(connection, started)


def list_erasures(database: Database) -> list[Erasure]:
    with database.read() as connection:
        rows = erasures.every(connection)
    records: Any = [{name: getattr(row, name) for name in Erasure.__annotations__} for row in rows]
    return records


def _record(connection: Connection, plan: Plan, author: str) -> int:
    """A run that finishes or repeats an earlier one adds to its record."""
    earlier, retrain = plan.earlier, plan.findings["retrain"]
    values = {"reason": _reason(plan), "horizon": plan.horizon}
    if earlier:
        named = {one["version"]: one for one in (*earlier.retrain, *retrain)}
        erasures.change(connection, earlier.id, **values, retrain=[named[version] for version in sorted(named)])
        return earlier.id
    subject = {"party_column": plan.column, "subject": plan.subject}
    return erasures.add(connection, **values, **subject, created_at=datetime.now(UTC), author=author, retrain=retrain)


def _has_reason(plan: Plan) -> bool:
    return bool(plan.request.reason or (plan.earlier and plan.earlier.reason))


def _reason(plan: Plan) -> str | None:
    """The reason is kept, so what it repeats of the erased ids and value is taken out."""
    if not (reason := plan.request.reason):
        return plan.earlier.reason if plan.earlier else None
    folded = fold(reason)
    for value in (plan.request.claim_id or plan.request.value or "", *plan.claim_ids):
        if fold(value) in folded:
            reason = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", ERASED, reason, flags=re.IGNORECASE)
    return reason


def _clear_policies(connection: Connection, plan: Plan, author: str) -> None:
    policies = traces.every_policy(connection)
    cleared = clear_policies(policies, plan.identities).policies
    for version, policy in cleared.items():
        traces.rewrite_policy(connection, version, policy)
    if (live := max(policies, default=0)) in cleared:  # workers keep a policy until there is a newer one
        versions.add_policy(connection, versions.policy(connection, live), author, datetime.now(UTC))


def _remove_claims(connection: Connection, plan: Plan, erasure: int, claim_ids: Sequence[str]) -> None:
    if not _has_reason(plan) and under_suspicion(connection, claim_ids):  # a case has opened since the plan was made
        raise InputError.of(NEEDS_REASON)
    if not (rows := claims.all_of(connection, claim_ids)):
        return
    secret, sequences = keys.deployment_secret(connection), {sequence for sequence, *_ in rows}
    erasures.block(connection, [erasures.ErasedRevision(at, claim_digest(secret, c), erasure) for at, c, _ in rows])
    traces.remove(connection, claim_ids, sequences, _receipts(connection, claim_ids, sequences))
    forgotten = set[Stream]()
    for version, reading in plan.readings.items():
        traces.remove_clusters(connection, version, _families(reading, rows) if reading else None)
        if reading and (streams := set(reading.streams) - forgotten):
            forget(connection, reading.schema, streams, rows)
            forgotten |= streams


def _families(reading: Reading, rows: Rows) -> set[int]:
    """Those in which the claims may have started a cluster, whose centre is then a claim's own values."""
    if not (kinds := reading.kinds):
        return set()
    read = (reading.schema.read_stored(from_json(payload)) for *_, payload in rows)
    return {digest(kinds.family(tuple(map(c.get, kinds.columns)))) for c in read if kinds.cluster(c) is None}


def _receipts(connection: Connection, claim_ids: Collection[str], sequences: set[int]) -> list[str]:
    """A receipt's number is a verdict's id or a decision's sequence, and only its request's digest tells which."""
    verdicts = traces.label_ids(connection, claim_ids)
    found = traces.receipts(connection, sequences | verdicts)
    return [row.token for row in found if row.result_id in (verdicts if _is_of_verdict(row) else sequences)]


def _is_of_verdict(row: traces.Row) -> bool:
    given: Any = {name: getattr(row, name) for name in Feedback.model_fields}
    ways = (Feedback.model_construct(**given | unsaid) for unsaid in ({}, {"claim_id": None}, {"decision_id": None}))
    digests = (digest_of(way.as_request()) for way in ways)
    return row.source == "verdict" and row.request_digest in digests
