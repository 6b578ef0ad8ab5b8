"""Investigators' verdicts."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from sqlalchemy import Connection

from claimtriage.claims.schema import is_id
from claimtriage.claims.values import as_text
from claimtriage.errors import InputError, NotFoundError
from claimtriage.service.access import Caller
from claimtriage.service.notifying.announcing import announce_verdicts
from claimtriage.service.retries import Retry
from claimtriage.store import cases, claims, idempotency, labels
from claimtriage.store.database import Database

Finding = Literal["fraud", "legitimate", "inconclusive"]
Id = Annotated[str | None, BeforeValidator(as_text, json_schema_input_type=str | int | None)]
FraudKind = Annotated[
    str, Field(max_length=100, pattern=r"^[^\x00-\x1f\x7f]*$", description="The scheme, such as 'phantom billing'.")
]


def _blank_to_none(text: object) -> object:
    return text.strip() or None if isinstance(text, str) else text


class Feedback(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, json_schema_extra={"examples": [{"claim_id": "C1", "verdict": "fraud"}]}
    )

    claim_id: Id = None
    decision_id: Id = None
    verdict: Annotated[Finding, BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)]
    note: Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*$")] | None = None
    recovered_amount: Annotated[float, Field(ge=0, strict=True)] | None = None
    fraud_kind: Annotated[FraudKind | None, BeforeValidator(_blank_to_none)] = None

    @model_validator(mode="after")
    def _names_a_claim(self) -> Self:
        if self.claim_id is None and self.decision_id is None:
            raise ValueError("give claim_id or decision_id")
        return self

    def as_request(self) -> dict[str, Any]:
        """What an idempotency receipt digests. Those from before there was a kind of fraud must still match."""
        return self.model_dump(exclude=None if self.fraud_kind else {"fraud_kind"})


class Verdict(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    claim_id: str
    decision_id: str | None
    verdict: Finding
    source: Annotated[labels.Source, Field(description="'import' is a label that came with a training file.")]
    author: str
    recorded_at: datetime
    note: Annotated[str | None, Field(description="Left out for a scorer.")] = None
    recovered_amount: float | None
    fraud_kind: str | None = None


def record_verdict(
    database: Database, caller: Caller, feedback: Feedback, idempotency_key: str | None, now: datetime | None = None
) -> Verdict:
    retry = Retry.of("feedback", caller, idempotency_key, feedback.as_request()) if idempotency_key else None
    with database.write() as connection:
        claim_id, decision_id = _resolve(connection, feedback)
        verdicts = _verdicts(connection, claim_id)
        if retry and (first := idempotency.find(connection, [retry.token]).get(retry.token)):
            retry.confirm(first)
            return Verdict.model_validate(next(row for row in verdicts if row.id == first.result_id))
        now = now or datetime.now(UTC)
        label = as_label(feedback, claim_id, decision_id, caller.name, now)
        if not verdicts or not _repeats(connection, verdicts[-1], label):
            store_verdicts(connection, [label], now, by=caller.name)
            verdicts = _verdicts(connection, claim_id)
        if retry:
            idempotency.add(connection, [idempotency.Receipt(*retry, verdicts[-1].id)])
    return Verdict.model_validate(verdicts[-1])


def as_label(feedback: Feedback, claim_id: str, decision_id: str | None, author: str, now: datetime) -> labels.NewLabel:
    details = decision_id, feedback.note, feedback.recovered_amount, feedback.fraud_kind
    return labels.NewLabel(claim_id, "verdict", feedback.verdict, now.timestamp(), now, author, *details)


def store_verdicts(
    connection: Connection, new: Sequence[labels.NewLabel], now: datetime, by: str | None = None
) -> None:
    """Every verdict comes this way: it is stored, closes its claim's case, and is announced."""
    labels.add(connection, new)
    cases.close_all(connection, [label.claim_id for label in new], now, by)
    announce_verdicts(connection, new, now)


def _verdicts(connection: Connection, claim_id: str) -> list[Any]:
    return [row for row in labels.of_claim(connection, claim_id) if row.source == "verdict"]


def _repeats(connection: Connection, stored: Any, label: labels.NewLabel) -> bool:
    """The same verdict is news again once a referral has reopened the case."""
    same = ("author", "decision_id", "verdict", "note", "recovered_amount", "fraud_kind")
    alike = all(getattr(stored, name) == getattr(label, name) for name in same)
    return alike and not cases.referred_since(connection, label.claim_id, stored.recorded_at)


def _resolve(connection: Connection, feedback: Feedback) -> tuple[str, str | None]:
    """The claim, and the decision that the verdict answers: the one named, or else the claim's latest."""
    if feedback.decision_id:
        record = find_decision(connection, feedback.decision_id)
        if feedback.claim_id not in (None, record.claim_id):
            raise InputError.of({"decision_id": "this decision belongs to another claim than claim_id"})
        return record.claim_id, record.decision_id
    records = find_claim(connection, feedback.claim_id or "")
    return records[0].claim_id, next((record.decision_id for record in records[::-1] if record.decision_id), None)


def find_decision(connection: Connection, decision_id: str) -> claims.Record:
    if is_id(decision_id) and (record := claims.by_decision(connection, decision_id)):
        return record
    raise NotFoundError("there is no decision with this id", {"decision_id": "unknown"})


def find_claim(connection: Connection, claim_id: str) -> list[claims.Record]:
    if is_id(claim_id) and (records := claims.of_claim(connection, claim_id)):
        return list(records)
    raise NotFoundError("there is no claim with this id", {"claim_id": "unknown"})
