"""Some weeks in a synthetic claims office, played through the real service so that the console has a past."""

import random
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import polars as pl
from pydantic_core import from_json

from claimtriage.demo.health_claims import DAYS, FIRST_DAY, RESUBMISSION_DAYS
from claimtriage.service.access import Caller, Role, create_key
from claimtriage.service.casework.assignment import take_case
from claimtriage.service.casework.handling import Note, add_note
from claimtriage.service.casework.upkeep import index_casework
from claimtriage.service.casework.verdicts import Feedback, record_verdict
from claimtriage.service.deciding.scoring import Submission, score_and_record
from claimtriage.service.deployment import Deployment
from claimtriage.service.policy import policies
from claimtriage.store.backdating import backdated

PLAYED = timedelta(weeks=12)
POLICY = {
    "audit_share": 0.02,
    "rules": [{"name": "Large bill on paper", "when": "channel == 'paper' and amount > 1500"}],
}
SYSTEM = Caller("claims-system", Role.SCORER)
INVESTIGATORS = [Caller(f"investigator-{number}", Role.INVESTIGATOR) for number in (1, 2, 3)]
TAKEN_A_DAY = 0.12  # of the free cases, which leaves a backlog with some of it overdue
FINISHED_A_DAY = 0.45  # of those in hand
STEPS = "Asked the provider for the visit record.", "Left a message for the member.", "Waiting for the itemised bill."
FINDINGS = {
    None: "The records support the bill.",
    "forged_bill": "The provider has no record of this bill.",
    "upcoded_service": "The record describes a simpler service than the one billed.",
    "upcoded_item": "A cheaper item was supplied.",
    "duplicate": "This visit was already paid under another claim.",
    "unnecessary_service": "Nothing in the record calls for this test.",
}


def ending_on(last_day: date, claims: pl.DataFrame) -> pl.DataFrame:
    """Generated claims, moved in time. The last weeks are cut off, since duplicates grow scarce in them."""
    moved = claims.with_columns(pl.col(pl.Date) + (last_day - FIRST_DAY - timedelta(DAYS - RESUBMISSION_DAYS)))
    return moved.filter(pl.col("submitted") <= last_day)


def at(day: date, hour: float) -> datetime:
    return min(datetime.combine(day, time(), UTC) + timedelta(hours=hour), datetime.now(UTC))


class Office:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._database, self._random = deployment, deployment.database, random.Random(0)
        self._claims: dict[str, dict[str, Any]] = {}
        self._free: list[str] = []
        self._held: dict[str, Caller] = {}

    def open(self) -> None:
        for caller in (SYSTEM, *INVESTIGATORS):
            create_key(self._database, *caller)  # the keys are thrown away: only their names are wanted
        policies.save(self._database, policies.propose(self._deployment, POLICY), "demo")

    def play(self, claims: pl.DataFrame) -> None:
        for (day,), arrivals in claims.group_by("submitted", maintain_order=True):
            self._score(arrivals, at(day, 7.5))
            if day.weekday() < 5:
                self._finish_cases(day)
                with backdated(self._database, at(day, self._random.uniform(9, 17))):
                    self._take_cases()
        while index_casework(self._deployment):
            pass

    def _score(self, arrivals: pl.DataFrame, now: datetime) -> None:
        sent = from_json(arrivals.write_json())
        (replies,) = score_and_record(self._deployment, [Submission(SYSTEM, sent)], now=now).replies
        assert isinstance(replies, list)
        for claim, reply in zip(sent, replies, strict=True):
            if not isinstance(reply, bytes):
                raise reply
            if from_json(reply)["decision"] == "investigate":
                self._claims[claim["claim_id"]] = claim
                self._free.append(claim["claim_id"])

    def _take_cases(self) -> None:
        for claim_id in self._some(self._free, TAKEN_A_DAY):
            self._free.remove(claim_id)
            self._held[claim_id] = investigator = self._random.choice(INVESTIGATORS)
            take_case(self._deployment, investigator, claim_id)
            note = Note(claim_id=claim_id, note=f"Synthetic note: {self._random.choice(STEPS)}")
            add_note(self._deployment, investigator, note)

    def _finish_cases(self, day: date) -> None:
        for claim_id in self._some(list(self._held), FINISHED_A_DAY):
            scheme, amount = self._claims[claim_id]["scheme"], self._claims[claim_id]["amount"]
            feedback = Feedback(
                claim_id=claim_id,
                verdict="fraud" if scheme else "legitimate",
                note=f"Synthetic note: {FINDINGS[scheme]}",
                fraud_kind=scheme and scheme.replace("_", " "),
                recovered_amount=round(amount * self._random.uniform(0.6, 1), 2) if scheme else None,
            )
            now = at(day, self._random.uniform(9, 17))
            record_verdict(self._database, self._held.pop(claim_id), feedback, None, now=now)

    def _some(self, claim_ids: list[str], share: float) -> list[str]:
        return [claim_id for claim_id in claim_ids if self._random.random() < share]
