"""Cases that are referred, assigned, due and searched, their history, and each party's claims."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)
BY_SAVING = ["status", "expected_saving", "sequence"]


def upgrade() -> None:
    op.add_column("cases", sa.Column("source", sa.Text(), nullable=False, server_default="cost"))
    for name in ("duplicate", "novel", "false_alarm", "searchable"):
        op.add_column("cases", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("cases", sa.Column("due_at", MOMENT))
    op.add_column("cases", sa.Column("assignee", sa.Text()))
    op.add_column("cases", sa.Column("held_until", MOMENT))
    op.add_column("cases", sa.Column("reported_on", sa.Date()))
    op.add_column("cases", sa.Column("report_reference", sa.Text()))
    _fill_cases()
    op.create_index("cases_by_due_date", "cases", ["status", "due_at", "opening_sequence"])
    for name, columns, where in [
        ("cases_by_source", ["source", "status", "due_at", "opening_sequence"], "source <> 'cost'"),
        ("cases_by_assignee", ["assignee", "closed_at", "opening_sequence"], "assignee IS NOT NULL"),
        ("closed_cases", ["closed_at", "opening_sequence"], "closed_at IS NOT NULL"),
        ("late_cases", ["closed_at", "opening_sequence"], "due_at < closed_at"),
        ("duplicate_cases", BY_SAVING, "duplicate"),
        ("novel_cases", BY_SAVING, "novel"),
        ("false_alarm_cases", BY_SAVING, "false_alarm"),
        ("unsearchable_cases", ["status", "sequence"], "NOT searchable"),
    ]:
        op.create_index(name, "cases", columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
    op.create_table(
        "case_events",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("claim_id", sa.Text(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text()),
    )
    op.create_index("case_events_by_claim", "case_events", ["claim_id", "id"])
    op.create_table(
        "case_words",
        sa.Column("claim_id", sa.Text(), primary_key=True),
        sa.Column("word", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("cases_by_word", "case_words", ["word", "claim_id"])
    op.create_table(
        "party_claims",
        sa.Column("party", sa.BigInteger(), primary_key=True),
        sa.Column("time", sa.Double(), primary_key=True),
        sa.Column("sequence", sa.BigInteger(), primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("party_claims_by_sequence", "party_claims", ["sequence"])
    op.create_table(
        "casework_counters",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("value", sa.BigInteger(), nullable=False),
    )


def _fill_cases() -> None:
    """Replies are searched as text, since PostgreSQL's JSON refuses the NUL that a claim's value may hold."""
    due = "opened_at + interval '336 hours'"
    if op.get_bind().dialect.name == "sqlite":
        due = "datetime(substr(opened_at, 1, 19), '+14 days') || substr(opened_at, 20)"
    op.execute(
        rf"""
        UPDATE cases SET
            due_at = {due},
            source = (SELECT basis FROM decisions WHERE sequence = cases.opening_sequence),
            (duplicate, novel, false_alarm) = (
                SELECT reply LIKE '%"similar_claims"\:[{{%', reply LIKE '%"novel"],"warnings"%',
                    reply LIKE '%"informative"\:true%' AND cases.expected_saving < 0
                FROM decisions WHERE sequence = cases.sequence
            )
        """
    )
