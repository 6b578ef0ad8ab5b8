"""What audits, capacity and reports need of a decision."""

import os

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    table = op.create_table(
        "secrets",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
    )
    op.bulk_insert(table, [{"name": "deployment", "secret": os.urandom(32)}])
    op.create_table(
        "alerts",
        sa.Column("day", sa.Integer(), primary_key=True),
        sa.Column("place", sa.Integer(), primary_key=True),
        sa.Column("admitted", sa.Integer(), nullable=False),
        sa.Column("worth", sa.Double(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.add_column("labels", sa.Column("fraud_kind", sa.Text()))
    op.add_column("decisions", sa.Column("stake", sa.Double(), nullable=False, server_default="0"))
    # A reply's expected saving is its probability times the stake, less the cost of investigating.
    cost = f"(SELECT {_number('policy', 'investigation')} FROM policies WHERE version = decisions.policy_version)"
    op.execute(
        f"UPDATE decisions SET stake = ({_number('reply', 'expected_saving')} + {cost}) / fraud_probability "
        "WHERE fraud_probability > 0"
    )


def _number(column: str, key: str) -> str:
    """Found as text, since PostgreSQL's JSON refuses the NUL that a claim's value may hold."""
    if op.get_bind().dialect.name == "sqlite":
        return f"json_extract({column}, '$.{key}')"
    return f"""CAST(substring(CAST({column} AS text) FROM '"{key}"\\: ?([-+.e0-9]+)') AS double precision)"""
