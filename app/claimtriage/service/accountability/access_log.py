"""Who viewed or exported what."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from claimtriage.claims.schema import is_id
from claimtriage.store import access_log
from claimtriage.store.database import Database


class Access(TypedDict):
    id: int
    at: datetime
    author: str
    action: str
    claim_id: str | None
    erased: Annotated[bool, Field(description="It was of a claim that has been erased since.")]
    detail: str


def log_access(database: Database, author: str, action: str, claim_id: str | None = None, detail: str = "") -> None:
    """Call it before showing anything, and outside any transaction: it returns once the entry is on disk, or raises.

    `action` is a verb and its object, such as "view case". `detail` holds nothing personal, so no search text.
    """
    named = claim_id if claim_id and is_id(claim_id) else None
    access_log.add(database, datetime.now(UTC), author, action, named, detail)


def read_log(
    database: Database, author: str | None, claim_id: str | None, before: int | None, limit: int
) -> list[Access]:
    """The newest entries first, below the id `before`."""
    if not all(is_id(text) and text.encode(errors="replace").decode() == text for text in (author, claim_id) if text):
        return []
    with database.read() as connection:
        rows = access_log.page(connection, author, claim_id, before, limit)
    return [
        {
            "id": row.id,
            "at": row.at,
            "author": row.author,
            "action": row.action,
            "claim_id": row.claim_id,
            "erased": row.sequence is not None and row.claim_id is None,
            "detail": row.detail,
        }
        for row in rows
    ]
