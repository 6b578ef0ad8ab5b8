"""What each Idempotency-Key was answered with."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from claimtriage.store.direct import insert_rows
from claimtriage.store.tables.claims import idempotency_keys


class Receipt(NamedTuple):
    token: str
    request_digest: str
    result_id: int


def add(connection: sa.Connection, receipts: Sequence[Receipt]) -> None:
    insert_rows(connection, idempotency_keys, receipts)


def find(connection: sa.Connection, tokens: Collection[str]) -> dict[str, Receipt]:
    if not tokens:
        return {}
    rows = connection.execute(sa.select(idempotency_keys).where(idempotency_keys.c.token.in_(tokens)))
    return {row.token: Receipt(*row) for row in rows}
