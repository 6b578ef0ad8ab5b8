"""Filing claims under their parties, off the scoring path. The model's own index holds only what the model reads."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic_core import from_json
from sqlalchemy import Connection

from claimtriage.claims.schema import Claim, Schema
from claimtriage.features.history.events import OLDEST, digest
from claimtriage.store import counters, erasures, labels, parties, versions
from claimtriage.store.database import Database
from claimtriage.store.parties import Filing

CHUNK = 500  # revisions or labels under one hold of the write lock


class Progress(NamedTuple):
    columns: int  # a digest of the entities; a spec with others starts the index again
    sequence: int = 0
    label: int = 0


_COUNTERS: tuple[counters.Name, ...] = "party_columns", "party_sequence", "party_label"


def filings(schema: Schema, claim: Claim, time: float | None, sequence: int) -> dict[str, Filing]:
    """A claim's place in the timeline of each party that it names."""
    return {
        name: Filing(digest([name, claim[name]]), OLDEST if time is None else time, sequence)
        for name in schema.spec.columns.entities
        if claim.get(name) is not None
    }


def among_frauds(filing: Filing) -> Filing:
    """A party's confirmed frauds are filed again, under its key plus one, so that no busy party buries them."""
    return filing._replace(party=filing.party + 1)


def index_parties(database: Database, schema: Schema) -> bool:
    """File the next revisions and fraud labels, and say whether more are waiting."""
    if not schema.spec.columns.entities:
        return False
    with database.read() as connection:
        pulse, start = versions.pulse(connection), _progress(connection, schema)
        end = start._replace(sequence=min(start.sequence + CHUNK, pulse.last_sequence))
        if end.sequence == pulse.last_sequence:
            end = end._replace(label=min(start.label + CHUNK, pulse.last_label))
        if not start.sequence:  # the labels so far are met along with their claims
            end = end._replace(label=pulse.last_label)
        if end == start:
            return False
        erased = erasures.count_claims(connection)
        rows = list(parties.revisions_between(connection, start.sequence, end.sequence))
        changed = {row.claim_id for row in rows if row.revision > 1}
        if start.sequence:
            changed |= labels.frauds_between(connection, start.label, end.label)
        rows += parties.revisions_of(connection, changed) if changed else []
        new = _file(connection, schema, rows)
    with database.write() as connection:
        if _progress(connection, schema) != start or erasures.count_claims(connection) != erased:
            return True  # another worker was first, or what was read may be gone
        parties.refile(connection, {row.sequence for row in rows}, new)
        for name, value in zip(_COUNTERS, end, strict=True):
            counters.write(connection, name, value)
    return end.sequence < pulse.last_sequence or end.label < pulse.last_label


def _progress(connection: Connection, schema: Schema) -> Progress:
    columns = digest(repr(schema.by_name[name]) for name in schema.spec.columns.entities)
    stored = Progress(*(counters.read(connection, name) for name in _COUNTERS))
    return stored if stored.columns == columns else Progress(columns)


def _file(connection: Connection, schema: Schema, rows: Sequence[parties.Row]) -> list[Filing]:
    """The last of each claim's rows is its latest revision."""
    latest = {row.claim_id: row for row in rows}
    frauds = {claim_id for claim_id, label in labels.standing(connection, latest).items() if label.verdict == "fraud"}
    new: list[Filing] = []
    for claim_id, row in latest.items():
        own = filings(schema, schema.read_stored(from_json(row.payload)), row.claim_time, row.sequence).values()
        new += [*own, *map(among_frauds, own)] if claim_id in frauds else own
    return new
