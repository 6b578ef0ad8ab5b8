"""Opening the cases that a batch's decisions call for."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from claimtriage.service.deciding.assessment import Assessment, Decided
from claimtriage.service.deployment import Live
from claimtriage.store import cases


def open_cases(connection: Connection, live: Live, investigated: Sequence[Decided], now: datetime) -> None:
    opened: dict[str, cases.OpenCase] = {}
    due = now + timedelta(live.policy.due_days)
    for decided in investigated:
        case = case_for(decided.assessment, decided.sequence, now, due)
        if first := opened.get(case.claim_id):
            duplicate = first.duplicate or case.duplicate
            case = case._replace(opening_sequence=first.opening_sequence, source=first.source, duplicate=duplicate)
        opened[case.claim_id] = case
    cases.open_all(connection, list(opened.values()))


def case_for(assessment: Assessment, sequence: int, now: datetime, due: datetime) -> cases.OpenCase:
    """The false-positive model orders the queue, and marks false alarms, where it has shown that it knows better."""
    opinion = assessment["false_positive"]
    revised = opinion if opinion and opinion["informative"] else None
    saving = (revised or assessment)["expected_saving"]
    marks = bool(assessment["similar_claims"]), "novel" in assessment["signals"], revised is not None and saving < 0
    return cases.OpenCase(assessment["claim_id"], saving, sequence, sequence, now, due, assessment["basis"], *marks)
