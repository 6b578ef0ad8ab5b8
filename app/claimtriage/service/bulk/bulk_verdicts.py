"""Take a file of verdicts: check all of it, then store it a chunk at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from claimtriage.claims.formats import FormatOptions
from claimtriage.claims.schema import is_id
from claimtriage.claims.values import quote
from claimtriage.service.accountability.erased import erased_among
from claimtriage.service.bulk.verdict_files import VerdictFile, read_verdict_file
from claimtriage.service.casework.verdicts import Feedback, as_label, store_verdicts
from claimtriage.service.chunks import parts, write_a_chunk
from claimtriage.service.deployment import Deployment
from claimtriage.service.indexing import catch_up
from claimtriage.store import cases, labels

CHUNK = 1_000
DETAILS = "verdict", "note", "recovered_amount", "fraud_kind"


@dataclass
class Taken:
    """What became of the file's rows."""

    blank: int
    unread_columns: list[str]
    stored: int = 0
    corrections: int = 0  # of those stored, the ones that overrule another verdict
    repeated: int = 0
    erased: int = 0
    unknown_rows: list[int] = field(default_factory=list)
    outdated_rows: list[int] = field(default_factory=list)  # repeats of what was since corrected or reopened


class _Row(NamedTuple):
    number: int
    claim_id: str
    feedback: Feedback


def import_verdicts(
    deployment: Deployment, path: Path, author: str, formats: Mapping[str, str], skip_unknown: bool = False
) -> Taken:
    """`formats` overrule the live spec's. After an interruption, the same file adds only what is missing."""
    database, model = deployment.database, deployment.live().model
    spec = model.schema.spec
    file = read_verdict_file(path, spec, FormatOptions.model_validate(spec.formats.model_dump() | dict(formats)))
    taken = Taken(file.blank, file.unread)
    with database.read() as connection:
        rows = [
            row
            for part in parts(list(file.rows), CHUNK)
            for row in _resolve(connection, file, part, taken, skip_unknown)
        ]
    rows = _one_for_each_claim(rows, file, taken)
    may_skip = taken.unknown_rows and not skip_unknown
    file.refuse_faults("; --skip-unknown leaves out those that name nothing stored" if may_skip else "")
    for part in parts(rows, CHUNK):
        before = taken.stored
        with write_a_chunk(database) as connection:
            _store(connection, part, author, taken)
        if taken.stored > before:  # or a live batch would have all these labels to index
            catch_up(database, model)
    return taken


def _resolve(
    connection: Connection, file: VerdictFile, numbers: Sequence[int], taken: Taken, skip_unknown: bool
) -> Iterator[_Row]:
    """The rows that name a stored claim."""
    sent = [file.rows[number] for number in numbers]
    decided = labels.claims_decided(
        connection, {one.decision_id for one in sent if one.decision_id and is_id(one.decision_id)}
    )
    named = {one.claim_id for one in sent if one.claim_id}
    stored = labels.latest_decisions(connection, named)
    erased = erased_among(connection, missing) if (missing := named - stored.keys()) else set()
    for number, one in zip(numbers, sent, strict=True):
        claim_id = decided.get(one.decision_id) if one.decision_id else one.claim_id if one.claim_id in stored else None
        if one.claim_id in erased:
            taken.erased += 1
        elif claim_id is None:
            taken.unknown_rows.append(number)
            if not skip_unknown:
                what = "decision" if one.decision_id else "claim"
                file.faults[number] = f"there is no {what} with the id {quote(one.decision_id or one.claim_id)}"
        elif one.claim_id not in (None, claim_id):
            file.faults[number] = f"its decision belongs to claim {quote(claim_id)}, not {quote(one.claim_id)}"
        else:
            yield _Row(number, claim_id, one)


def _one_for_each_claim(rows: list[_Row], file: VerdictFile, taken: Taken) -> list[_Row]:
    """A file's order does not say which of two verdicts came later, so they must agree."""
    first: dict[str, _Row] = {}
    for row in rows:
        if (other := first.setdefault(row.claim_id, row)) is row:
            continue
        taken.repeated += 1
        if name := next((n for n in DETAILS if getattr(row.feedback, n) != getattr(other.feedback, n)), None):
            file.faults[row.number] = f"row {other.number} gives the same claim another {name}; keep one of them"
    return list(first.values())


def _store(connection: Connection, rows: Sequence[_Row], author: str, taken: Taken) -> None:
    ids, now = [row.claim_id for row in rows], datetime.now(UTC)
    latest, given = labels.latest_decisions(connection, ids), labels.given(connection, ids)
    statuses = cases.statuses(connection, given.keys()) if given else {}
    new = []
    for number, claim_id, feedback in rows:
        earlier = given.get(claim_id, [])
        overrules = bool(earlier) and earlier[-1].verdict != feedback.verdict
        if claim_id not in latest:  # since the file was checked
            taken.erased += 1
        elif not any(_says_as_much(verdict, feedback) for verdict in earlier):
            new.append(as_label(feedback, claim_id, feedback.decision_id or latest[claim_id], author, now))
            taken.corrections += overrules
        elif overrules or statuses.get(claim_id) == "open":
            taken.outdated_rows.append(number)
        else:
            taken.repeated += 1
    if new:
        store_verdicts(connection, new, now)
    taken.stored += len(new)


def _says_as_much(verdict: labels.Given, feedback: Feedback) -> bool:
    return all(getattr(feedback, name) in (None, said) for name, said in zip(verdict._fields, verdict, strict=True))
