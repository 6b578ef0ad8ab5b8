"""Cases from the first database format."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from pydantic_core import to_json

from claimtriage.store.tables.casework import cases
from claimtriage.store.tables.claims import decisions, revisions
from tests.support.databases import rows

OPENED = datetime(2024, 3, 20, 23, 59, 59, 999999, UTC)
DECOY = '"similar_claims":[{ "informative":true "novel"],"warnings" \x00'


def add_case(connection, sequence, basis, saving, **reply):
    parts = {"reasons": [{"value": DECOY}], "false_positive": None, "similar_claims": [], "signals": [], "warnings": []}
    claim = {"sequence": sequence, "claim_id": str(sequence)}
    numbers = dict.fromkeys(("model_version", "policy_version", "fraud_probability", "investigation_chance"), 0)
    texts = dict.fromkeys(("decision_id", "author", "decision", "inputs"), str(sequence))
    decision = {"sequence": sequence, "decided_at": OPENED, "basis": basis, "reply": to_json(parts | reply).decode()}
    connection.execute(revisions.insert(), claim | {"revision": 1, "received_at": OPENED, "source": "", "payload": ""})
    connection.execute(decisions.insert(), decision | numbers | texts)
    case = {"status": "open", "expected_saving": saving, "opening_sequence": sequence, "opened_at": OPENED}
    connection.execute(cases.insert(), claim | case)


def test_they_gain_a_source_marks_and_a_due_date(empty_site):
    with empty_site.database.engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "claimtriage.migrations:.")
        command.upgrade(config, "0001")
        add_case(connection, 1, "case", -5.0)
        add_case(connection, 2, "duplicate", 5.0, similar_claims=[{}], signals=["behaviour_changed", "novel"])
        add_case(connection, 3, "cost", -5.0, false_positive={"informative": True})
    query = sa.select(*cases.c["source", "duplicate", "novel", "false_alarm", "due_at"]).order_by(cases.c.sequence)
    due = OPENED + timedelta(14)
    assert rows(empty_site.database, query) == [
        ("case", False, False, False, due),
        ("duplicate", True, True, False, due),
        ("cost", False, False, True, due),
    ]
