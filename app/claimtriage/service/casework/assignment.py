"""Who works which case: take, release, hand over, and the next one in turn."""

from sqlalchemy import Connection

from claimtriage.errors import ConflictError, ErasedError, InputError, did_you_mean
from claimtriage.service.access import Caller, Role
from claimtriage.service.casework.actions import HOLD, Desk, at_desk
from claimtriage.service.casework.summaries import CaseSummary
from claimtriage.service.deployment import Deployment
from claimtriage.service.retries import Retry
from claimtriage.store import cases, claims, counters, idempotency, keys, queue
from claimtriage.store.queue import Wanted

# Audits are left out, since those that get worked must be a random sample of those that were drawn.
BY_SAVING = Wanted(free=True, no_audits=True)
AUDITS = Wanted(free=True, sources=["audit"])
BY_DUE_DATE = (
    AUDITS,
    Wanted(free=True, overdue=True),
    Wanted(free=True, sources=["rule"]),
    Wanted(free=True, sources=["duplicate"]),
    Wanted(free=True, sources=["referral"]),
)
TURNS = [turn for other in BY_DUE_DATE for turn in (BY_SAVING, other)]


def next_case(deployment: Deployment, caller: Caller, idempotency_key: str | None = None) -> CaseSummary | None:
    """Give the caller the free case whose turn it is. A turn that nobody waits for goes to the largest saving."""
    retry = Retry.of("next case", caller, idempotency_key, None) if idempotency_key else None
    with at_desk(deployment, caller) as desk:
        if retry and (claim_id := _given_before(desk.connection, retry)):
            return desk.summary(claim_id)
        turn = counters.read(desk.connection, "turn")
        for wanted in (TURNS[turn % len(TURNS)], BY_SAVING, AUDITS):
            for case in queue.find(desk.connection, wanted, desk.now, limit=1):
                desk.record(case, "taken", assignee=caller.name)
                counters.write(desk.connection, "turn", turn + 1)
                if retry:
                    idempotency.add(desk.connection, [idempotency.Receipt(*retry, case.sequence)])
                return desk.summary(case.claim_id)
    return None


def take_case(deployment: Deployment, caller: Caller, claim_id: str) -> CaseSummary:
    with at_desk(deployment, caller) as desk:
        case = desk.open_case(claim_id)
        if case.holder is None:
            desk.record(case, "taken", assignee=caller.name)
        elif case.holder == caller.name:
            cases.change(desk.connection, claim_id, held_until=desk.now + HOLD)
        else:
            raise ConflictError(f"{case.holder} has this case; they or an admin can hand it over")
        return desk.summary(claim_id)


def release_case(deployment: Deployment, caller: Caller, claim_id: str) -> CaseSummary:
    with at_desk(deployment, caller) as desk:
        case = desk.open_case(claim_id)
        if case.holder:
            _require_say(desk, case)
            desk.record(case, "released", assignee=None)
        return desk.summary(claim_id)


def hand_over(deployment: Deployment, caller: Caller, claim_id: str, to: str) -> CaseSummary:
    with at_desk(deployment, caller) as desk:
        case, names = desk.open_case(claim_id), _colleagues(desk.connection)
        if to not in names:
            raise InputError.of({"to": f"must name an active investigator's or admin's key{did_you_mean(to, names)}"})
        if case.holder != to:
            _require_say(desk, case)
            desk.record(case, "handed_over", to, assignee=to)
        return desk.summary(claim_id)


def colleagues(deployment: Deployment) -> list[str]:
    """Those to whom a case can be handed."""
    with deployment.database.read() as connection:
        return _colleagues(connection)


def _colleagues(connection: Connection) -> list[str]:
    active = (key.name for key in keys.every(connection) if not key.revoked_at and key.role != Role.SCORER)
    return sorted(active, key=str.casefold)


def _require_say(desk: Desk, case: queue.Row) -> None:
    if case.holder not in (None, desk.caller.name) and desk.caller.role is not Role.ADMIN:
        raise ConflictError(f"{case.holder} has this case; only they or an admin can pass it on")


def _given_before(connection: Connection, retry: Retry) -> str | None:
    receipt = idempotency.find(connection, [retry.token]).get(retry.token)
    if receipt is None:
        return None
    if record := claims.by_sequence(connection, [receipt.result_id]).get(receipt.result_id):
        return record.claim_id
    raise ErasedError("the case that this Idempotency-Key was answered with has been erased")
