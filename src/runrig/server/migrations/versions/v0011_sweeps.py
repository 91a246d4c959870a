"""The sweep that each run is of."""

import sqlalchemy as sa
from alembic import op

from runrig.server.columns import Key

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("runs", sa.Column("sweep", Key))
    op.create_index("ix_runs_sweep_ended", "runs", ["sweep", "ended"])
