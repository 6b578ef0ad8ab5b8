"""Try one claim on the live model, the policy and the stored history, and record nothing."""

from claimtriage.claims.schema import Claim
from claimtriage.features.history.memory import Past
from claimtriage.service.deciding.assessment import Assessment, assess
from claimtriage.service.deciding.live_history import recall_and_record
from claimtriage.service.deployment import Deployment, Live
from claimtriage.service.indexing import catch_up, index_chunk
from claimtriage.store import cases, claims, versions
from claimtriage.store.database import Database

NO_ID = ""  # which no stored claim has


def try_claim(deployment: Deployment, sent: object) -> Assessment:
    """What scoring would say now, but for audits and capacity, so that nobody can learn which claims they spare.

    The id may be left out. With a stored claim's id, this is that claim's next revision.
    """
    live = deployment.live()
    schema = live.model.schema
    payload = schema.payload(sent)
    named = any(payload.get(name) is not None for name in schema.spec.columns.id)
    claim_id = (named and schema.claim_id(payload)) or NO_ID
    claim = schema.read(payload, live.model.required)
    past = _past(deployment.database, live, claim_id, claim) if live.model.memory else None
    with deployment.database.read() as connection:
        held = cases.held(connection, [claim_id])
    return assess(live, [claim_id], [claim], held, past).assessments[0]


def _past(database: Database, live: Live, claim_id: str, claim: Claim) -> Past:
    """Scoring's own look-up, which also files the claim, so it is rolled back."""
    catch_up(database, live.model)
    with database.write() as connection:
        pulse = versions.pulse(connection)
        while live.model.streams and index_chunk(connection, live.model, pulse):
            pass
        sequence, stored = pulse.last_sequence + 1, claims.latest(connection, {claim_id})
        past = recall_and_record(connection, live, [claim_id], [claim], [sequence], stored, sequence, pulse.last_label)
        connection.rollback()
    return past
