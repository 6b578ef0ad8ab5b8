"""Score claims and record the decisions: one look-up, one prediction and one transaction for a whole batch."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from pydantic_core import from_json, to_json
from sqlalchemy import Connection

from claimtriage.arrays import Floats
from claimtriage.claims.schema import Claim, Payload
from claimtriage.decision.rulings import Rationing
from claimtriage.errors import ErasedError, TriageError, UnauthorizedError
from claimtriage.service.access import BAD_KEY, Caller
from claimtriage.service.accountability.erased import erased_among
from claimtriage.service.casework.opening import open_cases
from claimtriage.service.deciding.assessment import Assessed, Assessment, Decided, as_json, assess
from claimtriage.service.deciding.live_history import recall_and_record
from claimtriage.service.deciding.rationing import admit_alerts
from claimtriage.service.deployment import Deployment, Live
from claimtriage.service.indexing import index_chunk
from claimtriage.service.notifying.announcing import announce_decisions
from claimtriage.service.retries import Retry
from claimtriage.store import cases, claims, idempotency, versions


@dataclass(slots=True)
class Submission:
    caller: Caller
    claims: list[object]
    idempotency_key: str | None = None
    ids: Sequence[str] = ()  # for a file, whose claims have their ids even where the spec names no id column


@dataclass(slots=True)
class Revision:
    """A claim's revision: a stored one, or one that this batch decides."""

    sequence: int
    number: int
    payload: Payload
    reply: bytes = b""


@dataclass(slots=True)
class Entry:
    """One submitted claim on its way through the batch."""

    author: str
    claim_id: str
    payload: Payload
    retry: Retry | None


@dataclass
class Scored:
    replies: list[list[bytes | TriageError] | TriageError] = field(default_factory=list)  # by submission
    decided: list[Assessment] = field(default_factory=list)  # without the retries


def score_and_record(
    deployment: Deployment,
    submissions: Sequence[Submission],
    *,
    coming: Floats | None = None,
    now: datetime | None = None,
) -> Scored:
    """When this returns, every reply is on disk. A bad claim gets its own error and spoils no other.

    For a part of a file, `coming` is the worth of its later alerts, for which capacity is kept.
    """
    with deployment.database.write() as connection:
        pulse = versions.pulse(connection)
        live = deployment.live_at(connection, pulse)
        while live.model.streams and index_chunk(connection, live.model, pulse):
            pass
        size = sum(len(submission.claims) for submission in submissions)
        batch = Batch(connection, live, pulse, size, coming, now or datetime.now(UTC))
        entries = [batch.identify(s, at) for s in submissions for at in range(len(s.claims))]
        batch.look_up([entry for entry in entries if isinstance(entry, Entry)])
        outcomes = [batch.admit(entry) if isinstance(entry, Entry) else entry for entry in entries]
        scored = Scored(decided=batch.decide())
    replies = (outcome.reply if isinstance(outcome, Revision) else outcome for outcome in outcomes)
    for submission in submissions:
        own = [next(replies) for _ in submission.claims]
        scored.replies.append(UnauthorizedError(BAD_KEY) if submission.caller.name in live.revoked else own)
    return scored


class Batch:
    """The steps of `score_and_record`, and what each leaves for the next."""

    def __init__(
        self, connection: Connection, live: Live, pulse: versions.Pulse, size: int, coming: Floats | None, now: datetime
    ) -> None:
        self.connection, self.live, self.schema = connection, live, live.model.schema
        self.pulse, self.sequence, self.coming = pulse, pulse.last_sequence, coming
        self.now = now
        # Ids start with the time, so that their index grows at its end.
        start, random = f"{int(self.now.timestamp() * 1000):012x}", secrets.token_hex(20 * size)
        self.new_ids = (start + random[at : at + 20] for at in range(0, len(random), 20))
        self.latest: dict[str, Revision] = {}
        self.decided: dict[str, Revision] = {}
        self.stored: set[str] = set()
        self.held: set[str] = set()
        self.erased: set[str] = set()
        self.answered: dict[str, tuple[Retry | idempotency.Receipt, Revision]] = {}
        self.undecided: list[tuple[Entry, Claim, Revision]] = []
        self.revisions: list[claims.NewRevision] = []
        self.receipts: list[idempotency.Receipt] = []

    def identify(self, submission: Submission, position: int) -> Entry | TriageError:
        caller, sent, key = submission.caller, submission.claims[position], submission.idempotency_key
        if caller.name in self.live.revoked:
            return UnauthorizedError(BAD_KEY)
        try:
            payload = self.schema.payload(sent)
            claim_id = submission.ids[position] if submission.ids else self.schema.claim_id(payload)
        except TriageError as error:
            return error
        retry = Retry.of(f"score {position}", caller, key, sent) if key else None
        return Entry(caller.name, claim_id or next(self.new_ids), payload, retry)

    def look_up(self, entries: list[Entry]) -> None:
        stored = claims.latest(self.connection, {entry.claim_id for entry in entries})
        for claim_id, (latest, decided) in stored.items():
            self.latest[claim_id] = _revision(latest)
            if decided:
                self.decided[claim_id] = _revision(decided)
        self.stored = set(stored)
        if self.pulse.last_erasure:
            self.erased = erased_among(self.connection, {entry.claim_id for entry in entries})
        self.held = cases.held(self.connection, self.stored)
        receipts = idempotency.find(self.connection, {entry.retry.token for entry in entries if entry.retry})
        records = claims.by_sequence(self.connection, {receipt.result_id for receipt in receipts.values()})
        self.answered = {token: (first, _revision(records[first.result_id])) for token, first in receipts.items()}

    def admit(self, entry: Entry) -> Revision | TriageError:
        """The revision whose reply answers this claim. Retries come first: they hold whichever model is live."""
        retry = entry.retry
        if entry.claim_id in self.erased:
            return ErasedError("this claim was erased, and may not be stored again")
        try:
            if retry and retry.token in self.answered:
                first, answer = self.answered[retry.token]
                retry.confirm(first)
                return answer
            revision = self.decided.get(entry.claim_id)
            if not revision or not self.schema.same_values(revision.payload, entry.payload):
                revision = self._queue(entry, self.schema.read(entry.payload, self.live.model.required))
        except TriageError as error:
            return error
        if retry:
            self.answered[retry.token] = retry, revision
            self.receipts.append(idempotency.Receipt(*retry, revision.sequence))
        return revision

    def _queue(self, entry: Entry, claim: Claim) -> Revision:
        claim_id, revision = entry.claim_id, self.latest.get(entry.claim_id)
        # An imported revision that is sent unchanged gets its first decision. Anything else is a new revision.
        if (
            not revision
            or entry.payload.keys() - self.schema.by_name
            or not self.schema.same_values(revision.payload, entry.payload)
        ):
            self.sequence += 1
            revision = Revision(self.sequence, revision.number + 1 if revision else 1, entry.payload)
            time = claim.get(self.schema.spec.columns.time or "")
            assert not isinstance(time, str)
            payload = to_json(entry.payload).decode()
            self.revisions.append(
                claims.NewRevision(self.sequence, claim_id, revision.number, time, self.now, "live", payload)
            )
        self.latest[claim_id] = self.decided[claim_id] = revision
        self.undecided.append((entry, claim, revision))
        return revision

    def decide(self) -> list[Assessment]:
        idempotency.add(self.connection, self.receipts)
        if not self.undecided:
            return []
        entries, read, revisions = zip(*self.undecided, strict=True)
        ids, sequences = [entry.claim_id for entry in entries], [revision.sequence for revision in revisions]
        claims.add(self.connection, self.revisions)
        stored = self.stored.intersection(ids)
        past = recall_and_record(
            self.connection, self.live, ids, read, sequences, stored, self.sequence, self.pulse.last_label
        )
        admit = partial(admit_alerts, self.connection, self.live.policy.capacity, self.now, self.coming)
        assessed = assess(self.live, ids, read, self.held, past, Rationing(self.live.secret, admit))
        decided = list(map(Decided, sequences, self.new_ids, read, assessed.assessments))
        self._record(entries, revisions, decided, assessed)
        if not self.live.policy.observe:
            investigated = [one for one in decided if one.assessment["decision"] == "investigate"]
            open_cases(self.connection, self.live, investigated, self.now)
            if self.pulse.webhooks:
                announce_decisions(self.connection, decided, self.now)
        return assessed.assessments

    def _record(
        self, entries: Sequence[Entry], revisions: Sequence[Revision], decided: list[Decided], assessed: Assessed
    ) -> None:
        decisions: list[claims.NewDecision] = []
        figures = assessed.inputs.tolist(), assessed.stakes.tolist(), assessed.chances
        for entry, revision, (_, decision_id, _, assessment), row, stake, chance in zip(
            entries, revisions, decided, *figures, strict=True
        ):
            head = {"decision_id": decision_id, "claim_id": entry.claim_id, "revision": revision.number}
            revision.reply = as_json(head | assessment)
            decisions.append(
                claims.NewDecision(
                    revision.sequence,
                    decision_id,
                    self.now,
                    entry.author,
                    self.live.model_version,
                    self.live.policy_version,
                    assessment["fraud_probability"],
                    assessment["decision"],
                    assessment["basis"],
                    chance,
                    as_json(row).decode(),
                    revision.reply.decode(),
                    stake,
                )
            )
        claims.add(self.connection, (), decisions)


def _revision(record: claims.Record) -> Revision:
    return Revision(record.sequence, record.revision, from_json(record.payload), (record.reply or "").encode())
