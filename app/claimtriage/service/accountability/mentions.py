"""Erased claims in other claims' replies, where a duplicate is shown with its twin's id and values."""

from collections.abc import Callable, Collection
from functools import partial

from pydantic_core import from_json, to_json
from sqlalchemy import Connection

from claimtriage.service.accountability.erased import erased_among
from claimtriage.service.chunks import parts, write_a_chunk
from claimtriage.store import traces
from claimtriage.store.database import Database

ERASED_TWIN = "an earlier claim like this one has been erased"
CHUNK = 100


def mentioning(connection: Connection, first: int, among: Callable[[Collection[str]], set[str]]) -> set[int]:
    """The decisions that name a claim which `among` picks. None can come before those claims' `first` revision."""
    named = {
        sequence: [twin["claim_id"] for twin in from_json(reply)["similar_claims"]]
        for sequence, reply in traces.replies_with_similar(connection, first)
    }
    wanted = among({claim_id for ids in named.values() for claim_id in ids})
    return {sequence for sequence, ids in named.items() if not wanted.isdisjoint(ids)}


def remove_mentions(database: Database, first: int) -> None:
    """It goes by the record of erasures, so it can finish a run whose claims are gone already."""
    with database.read() as connection:
        found = sorted(mentioning(connection, first, partial(erased_among, connection)))
    for some in parts(found, CHUNK):
        with write_a_chunk(database) as connection:
            replies = {at: from_json(text) for at, text in traces.replies(connection, some)}
            gone = erased_among(connection, [t["claim_id"] for r in replies.values() for t in r["similar_claims"]])
            for sequence, reply in replies.items():
                reply["similar_claims"] = [twin for twin in reply["similar_claims"] if twin["claim_id"] not in gone]
                reply["warnings"] = list(dict.fromkeys([*reply["warnings"], ERASED_TWIN]))
                traces.rewrite_reply(connection, sequence, to_json(reply).decode())
