"""What is left of a run that has expired, and which runs' logs have."""

import sqlalchemy as sa
from alembic import op

from runrig.server.columns import Key

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("runs", sa.Column("log_expired", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "expired_runs",
        sa.Column("name", Key),
        sa.Column("uid", Key, nullable=False),
        sa.Column("project", Key, nullable=False),
        sa.Column("owner", Key, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_expired_runs"),
    )
