"""Erasures and the access log."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table("erasures", sa.Column("id", sa.Integer(), primary_key=True))
