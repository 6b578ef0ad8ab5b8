"""Who viewed or exported what."""

from claimtriage.store.database import Database


def log_access(database: Database, author: str, action: str, claim_id: str | None = None, detail: str = "") -> None:
    """`action` is a verb and its object, such as "view case". `detail` holds nothing personal."""
