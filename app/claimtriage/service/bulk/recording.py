"""Score a file as if its claims had been posted: the decisions are stored, and cases open."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from pydantic_core import from_json

from claimtriage.arrays import Floats
from claimtriage.claims.claim_table import ClaimTable
from claimtriage.decision.audits import audit_sizes
from claimtriage.decision.rules import Decision
from claimtriage.decision.rulings import Basis, drawn, worth
from claimtriage.errors import TriageError
from claimtriage.service.access import Caller, Role
from claimtriage.service.bulk.files import assess_table, read_to_score
from claimtriage.service.bulk.importing import with_stored_ids
from claimtriage.service.bulk.score_sheets import RECORDED, as_sheet, check_scores_out, write_sheets
from claimtriage.service.deciding.assessment import Assessment
from claimtriage.service.deciding.scoring import Submission, score_and_record
from claimtriage.service.deployment import Deployment, Live
from claimtriage.store import claims

CHUNK = 500  # small, so that live scoring gets the write lock in between


@dataclass
class Recorded:
    table: ClaimTable
    new: Counter[str] = field(default_factory=Counter)  # decisions, by what they were
    repeated: int = 0  # claims that had their decision already
    refused: dict[str, str] = field(default_factory=dict)  # ids, and the causes


def record_file(
    deployment: Deployment, path: Path, out: Path | None, author: str, formats: Mapping[str, str]
) -> Recorded:
    """In time order, a chunk to a transaction. Run again after a crash, it stores nothing twice."""
    if out:
        check_scores_out(out, path)
    live = deployment.live()
    recorded = Recorded(with_stored_ids(deployment.database, read_to_score(live, path, formats)))
    history, caller = recorded.table.history(), Caller(author, Role.ADMIN)
    # The whole file is known, so the day's capacity can go to its best alerts wherever they stand in it.
    worths = _foreseen(deployment, live, history) if live.policy.capacity else None
    decision_ids: list[str | None] = []
    for chunk in history.chunks(CHUNK):
        ids, payloads = chunk.ids.to_list(), chunk.payloads()
        # With a key, an old file that is run again cannot undo the revisions that have come since.
        key = hashlib.sha256("\n".join([*ids, *payloads]).encode()).hexdigest()
        submission = Submission(caller, list(map(from_json, payloads)), key, ids)
        later = np.zeros(0) if worths is None else worths[len(decision_ids) + len(ids) :]
        scored = score_and_record(deployment, [submission], coming=later[~np.isnan(later)])
        if isinstance(replies := scored.replies[0], TriageError):
            raise replies
        recorded.new.update(assessment["decision"] for assessment in scored.decided)
        recorded.refused |= {i: str(r) for i, r in zip(ids, replies, strict=True) if isinstance(r, TriageError)}
        decision_ids += [
            from_json(reply)["decision_id"] if out and isinstance(reply, bytes) else None for reply in replies
        ]
    recorded.repeated = len(history) - recorded.new.total() - len(recorded.refused)
    if out:
        in_order = recorded.table.ids.replace_strict(history.ids, pl.Series(decision_ids, dtype=pl.String))
        write_sheets(_sheets(deployment, recorded, in_order), out)
    return recorded


def _foreseen(deployment: Deployment, live: Live, history: ClaimTable) -> Floats:
    """Each claim's worth as `capacity.Room` counts it, and NaN for one that will take no room."""
    outlooks = chain.from_iterable(assess_table(deployment, live, history, _outlooks))
    sizes = audit_sizes(history.amounts, live.model.usual_amount)
    audits = drawn(live.policy, live.secret, zip(history.ids, sizes.tolist(), strict=True))
    return np.array([worth(*outlook, audited) for outlook, audited in zip(outlooks, audits, strict=True)])


def _outlooks(assessments: list[Assessment]) -> list[tuple[Decision, Basis, float]]:
    return [(one["decision"], one["basis"], one["expected_saving"]) for one in assessments]


def _sheets(deployment: Deployment, recorded: Recorded, decision_ids: pl.Series) -> Iterator[pl.DataFrame]:
    """The stored replies, in the file's order. A refused claim has no decision, and its cause as a warning."""
    for start in range(0, len(decision_ids), 10 * CHUNK):
        ids, wanted = (column.slice(start, 10 * CHUNK).to_list() for column in (recorded.table.ids, decision_ids))
        with deployment.database.read() as connection:
            replies = claims.replies(connection, list(filter(None, wanted)))
        rows = [
            from_json(replies[decision_id])
            if decision_id in replies
            else {"claim_id": claim_id, "warnings": [recorded.refused.get(claim_id, "this claim was erased")]}
            for claim_id, decision_id in zip(ids, wanted, strict=True)
        ]
        yield as_sheet(rows, RECORDED)
