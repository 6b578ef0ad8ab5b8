"""What was erased, and may not come back."""

import math
from collections.abc import Collection
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Connection

from claimtriage.claims.spec import Spec
from claimtriage.claims.values import as_text, fold, fold_name
from claimtriage.service.chunks import parts
from claimtriage.store import claims, erasures, keys
from claimtriage.store.database import Database

if TYPE_CHECKING:  # scoring imports this module, and needs no Polars
    from claimtriage.claims.claim_table import ClaimTable

CHUNK = 2_000


def claim_digest(secret: bytes, claim_id: str) -> str:
    return blake2b(claim_id.encode(), digest_size=16, key=secret, person=b"erased claim").hexdigest()


def party_digest(secret: bytes, value: str) -> str:
    return blake2b(fold(value).encode(), digest_size=16, key=secret, person=b"erased party").hexdigest()


def names_of(column: str, specs: Collection[Spec]) -> set[str]:
    """The folded names that a column has had, before and after any renaming."""
    pairs = [{fold_name(old), fold_name(new)} for spec in specs for old, new in spec.aliases.items()]
    names = {fold_name(column)}
    while more := {name for pair in pairs if pair & names for name in pair} - names:
        names |= more
    return names


def erased_among(connection: Connection, claim_ids: Collection[str]) -> set[str]:
    secret = keys.deployment_secret(connection)
    by_digest = {claim_digest(secret, claim_id): claim_id for claim_id in claim_ids}
    return {by_digest[digest] for digest in erasures.blocked(connection, list(by_digest))}


def erased_meanwhile(database: Database, table: "ClaimTable") -> list[str]:
    """A caution for a version that is about to be registered, since no erasure could name it."""
    with database.read() as connection:
        gone = erased_among(connection, table.ids.to_list()) if erasures.count_claims(connection) else ()
    return [f"{len(gone):,} of its claims were erased while it was trained; retrain, and remove it."] if gone else []


def without_erased(database: Database, table: "ClaimTable") -> "ClaimTable":
    """Leave out erased claims, and an erased party's claims from before its erasure that are not stored now."""
    with database.read() as connection:
        if not (records := erasures.every(connection)):
            return table
        secret, ids = keys.deployment_secret(connection), table.ids.to_list()
        gone, early = erased_among(connection, ids), np.full(len(table), False)
        for column in {record.party_column for record in records} - {None}:
            horizons = {r.subject: r.horizon for r in records if r.party_column == column}
            names = names_of(column, [table.spec])
            for cells in (cells for cells in table.values if fold_name(cells.name) in names):
                digests = {value: party_digest(secret, as_text(value) or "") for value in cells.drop_nulls().unique()}
                for value, digest in digests.items():
                    if digest in horizons:
                        horizon = math.inf if horizons[digest] is None else horizons[digest]
                        early |= cells.eq_missing(value).to_numpy() & (table.times <= horizon)
        doubtful = [ids[row] for row in np.flatnonzero(early)]
        for part in parts(doubtful, CHUNK):
            gone |= set(part) - {claim_id for _, claim_id, _ in claims.all_of(connection, part)}
    return table.take(np.flatnonzero([claim_id not in gone for claim_id in ids])) if gone else table
