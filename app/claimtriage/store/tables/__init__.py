"""The tables, by subject."""

from claimtriage.store.tables import access, accountability, casework, claims, history, models, webhooks
from claimtriage.store.tables.base import metadata

__all__ = ["access", "accountability", "casework", "claims", "history", "metadata", "models", "webhooks"]
