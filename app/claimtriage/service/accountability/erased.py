"""What was erased, and may not come back."""

from collections.abc import Collection

from sqlalchemy import Connection


def erased_among(connection: Connection, claim_ids: Collection[str]) -> set[str]:
    return set()
