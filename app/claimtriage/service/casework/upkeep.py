"""Keeping the search words and the parties' timelines up with the claims, in the pauses between scoring."""

from datetime import UTC, datetime, timedelta

from claimtriage.service.casework.party_index import index_parties
from claimtriage.service.casework.search import index_words
from claimtriage.service.casework.summaries import live_schema
from claimtriage.service.deployment import Deployment
from claimtriage.store import parties, versions

RUSH = 50  # claims a second, which is far above any insurer's average


def index_casework(deployment: Deployment) -> bool:
    """One short round, and whether more is waiting. A search or a case's page does a round of its own too."""
    if arriving(deployment, RUSH) or not (schema := live_schema(deployment)):
        return False
    return index_words(deployment.database, schema) | index_parties(deployment.database, schema)


def arriving(deployment: Deployment, claims: int = 1) -> bool:
    """Whether so many came in the last second, through any worker."""
    with deployment.database.read() as connection:
        since = parties.received_at(connection, versions.pulse(connection).last_sequence - claims + 1)
    return since is not None and abs(datetime.now(UTC) - since) < timedelta(seconds=1)
