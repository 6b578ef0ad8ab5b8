"""What an investigator writes on a case: notes, its due date, and a report to the authorities."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
)

from claimtriage.claims.values import as_text
from claimtriage.errors import ConflictError
from claimtriage.service.access import Caller
from claimtriage.service.casework.actions import at_desk
from claimtriage.service.casework.records import verdicts_on
from claimtriage.service.casework.summaries import CaseSummary
from claimtriage.service.casework.verdicts import Feedback, find_claim, record_verdict
from claimtriage.service.deployment import Deployment
from claimtriage.store import queue

EARLIEST, LATEST = date(2000, 1, 1), date(2199, 12, 31)


def _day(text: object) -> date:
    """Pydantic alone would read a number as seconds since 1970."""
    try:
        day = date.fromisoformat(str(text).strip())
    except ValueError:
        raise ValueError("must be a date, written as YYYY-MM-DD") from None
    if not EARLIEST <= day <= LATEST:
        raise ValueError(f"must lie from {EARLIEST} to {LATEST}")
    return day


def _has_come(day: date) -> date:
    if day > datetime.now(UTC).date() + timedelta(1):  # it may be tomorrow already where the caller is
        raise ValueError("may not lie in the future")
    return day


Day = Annotated[date, BeforeValidator(_day)]
NoteText = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000, pattern=r"^[^\x00]*$")
]
Reference = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]


class OnCase(BaseModel):
    """The id travels in the body, since not every id survives in a path."""

    model_config = ConfigDict(extra="forbid")

    claim_id: Annotated[str, BeforeValidator(as_text, json_schema_input_type=str | int), Field(min_length=1)]


class HandOver(OnCase):
    to: Annotated[str, Field(max_length=200, description="The name of an active investigator's or admin's key.")]


class Note(OnCase):
    note: NoteText


class DueDate(OnCase):
    due_on: Annotated[Day, Field(description="The case is overdue once this day has ended in UTC.")]


class AuthorityReport(OnCase):
    reported_on: Annotated[Annotated[Day, AfterValidator(_has_come)] | None, Field(description="Null withdraws it.")]
    reference: Annotated[Reference | None, BeforeValidator(as_text)] = None

    @field_validator("reference")
    @classmethod
    def _has_a_date(cls, reference: str | None, info: ValidationInfo) -> str | None:
        if reference and info.data.get("reported_on", "refused already") is None:
            raise ValueError("needs the date of its report")
        return reference


def add_note(deployment: Deployment, caller: Caller, note: Note) -> CaseSummary:
    with at_desk(deployment, caller) as desk:
        case = desk.case(note.claim_id)
        if not desk.just_did(case, "note", note.note):
            desk.record(case, "note", note.note)
        return desk.summary(note.claim_id)


def set_due_date(deployment: Deployment, caller: Caller, due: DueDate) -> CaseSummary:
    due_at = datetime.combine(due.due_on, time(23, 59, 59), UTC)
    with at_desk(deployment, caller) as desk:
        case = desk.open_case(due.claim_id)
        if case.due_at != due_at:
            desk.record(case, "due_date", due.due_on.isoformat(), due_at=due_at)
        return desk.summary(due.claim_id)


def record_report(deployment: Deployment, caller: Caller, report: AuthorityReport) -> CaseSummary:
    with at_desk(deployment, caller) as desk:
        case, day, reference = desk.case(report.claim_id), report.reported_on, report.reference
        if (case.reported_on, case.report_reference) != (day, reference):
            detail = ", ".join(str(part) for part in (day, reference) if part) or None
            desk.record(case, "reported", detail, reported_on=day, report_reference=reference)
        return desk.summary(report.claim_id)


def judge(deployment: Deployment, caller: Caller, feedback: Feedback, seen: int) -> None:
    """Give a verdict, unless the caller is unaware of a colleague's or of a revision. `seen` counts those shown."""
    with deployment.database.read() as connection:
        records = find_claim(connection, claim_id := feedback.claim_id or "")
        case = queue.of_claim(connection, claim_id, datetime.now(UTC))
        unseen = verdicts_on(connection, caller, claim_id)[seen:]
    if others := [verdict for verdict in unseen if verdict.author != caller.name]:
        raise ConflictError(f"{others[-1].author} has just given the verdict {others[-1].verdict}; yours was not saved")
    current = [record.decision_id for record in records if case and record.sequence == case.sequence]
    if feedback.decision_id and current and feedback.decision_id not in current:
        raise ConflictError("the claim has just been revised; your verdict was not saved, so look at it again")
    record_verdict(deployment.database, caller, feedback, None)
