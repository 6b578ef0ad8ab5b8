"""A person sends a stored claim to investigation."""

from datetime import timedelta

from pydantic_core import from_json

from claimtriage.decision.policy import Policy
from claimtriage.service.access import Caller
from claimtriage.service.casework.actions import Desk, at_desk
from claimtriage.service.casework.handling import NoteText, OnCase
from claimtriage.service.casework.opening import case_for
from claimtriage.service.casework.summaries import CaseSummary
from claimtriage.service.casework.verdicts import find_claim
from claimtriage.service.deployment import Deployment
from claimtriage.service.notifying.announcing import announce_referral
from claimtriage.service.retries import Retry
from claimtriage.store import cases, claims, idempotency, versions


class Referral(OnCase):
    note: NoteText | None = None


def refer(
    deployment: Deployment, caller: Caller, referral: Referral, idempotency_key: str | None = None
) -> CaseSummary:
    """Open the claim's case, or open it again. A case that is open already only gains the note.

    Observe mode and capacity restrain the model, not people, so neither stops a referral.
    """
    claim_id = referral.claim_id
    retry = Retry.of("referral", caller, idempotency_key, referral.model_dump()) if idempotency_key else None
    with at_desk(deployment, caller) as desk:
        records = find_claim(desk.connection, claim_id)
        if retry and (first := idempotency.find(desk.connection, [retry.token]).get(retry.token)):
            retry.confirm(first)
            return desk.summary(claim_id)
        was_open = cases.statuses(desk.connection, [claim_id]).get(claim_id) == "open"
        if not was_open:
            _open(desk, next((record for record in records[::-1] if record.reply), records[-1]))
        case = desk.case(claim_id)
        if not (was_open and desk.just_did(case, "referred", referral.note)):
            desk.record(case, "referred", referral.note)
        if retry:
            idempotency.add(desk.connection, [idempotency.Receipt(*retry, case.sequence)])
        return desk.summary(claim_id)


def _open(desk: Desk, record: claims.Record) -> None:
    """With no decision there is no estimate of the saving, which then counts as 0."""
    version = versions.pulse(desk.connection).policy_version
    due = desk.now + timedelta(versions.policy(desk.connection, version).due_days if version else Policy.due_days)
    case = cases.OpenCase(record.claim_id, 0.0, record.sequence, record.sequence, desk.now, due, "referral")
    if record.reply:
        case = case_for(from_json(record.reply), record.sequence, desk.now, due)._replace(source="referral")
    cases.open_all(desk.connection, [case])
    announce_referral(desk.connection, record.claim_id, record.decision_id, desk.now)
