"""Cases that are referred, assigned and due."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("cases", sa.Column("source", sa.Text(), nullable=False, server_default="cost"))
    op.add_column("cases", sa.Column("due_at", sa.DateTime(timezone=True)))
    op.execute("UPDATE cases SET source = (SELECT basis FROM decisions WHERE sequence = cases.opening_sequence)")
