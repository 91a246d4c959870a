"""The history of runs. A run stays here after its cluster has forgotten it."""

from datetime import UTC, datetime

from sqlalchemy import Boolean, Column, Connection, DateTime, Index, String, Table, Text, select

from runrig.clusters.interface import Changes
from runrig.model.base import Page
from runrig.model.runs import Run
from runrig.model.workloads import Phase, Workload
from runrig.server.database import metadata
from runrig.server.records import Paging, upsert

_table = Table(
    "runs",
    metadata,
    Column("name", String, primary_key=True),
    Column("cluster", String, nullable=False),
    Column("project", String, nullable=False),
    Column("owner", String, nullable=False),
    Column("ended", Boolean, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("document", Text, nullable=False),
    Index(None, "ended", "created_at"),
    Index(None, "owner", "created_at"),
)


def unfinished(connection: Connection, cluster: str) -> list[Workload]:
    documents = connection.scalars(select(_table.c.document).filter_by(cluster=cluster, ended=False))
    return list(map(Workload.model_validate_json, documents))


def record(connection: Connection, cluster: str, changes: Changes) -> None:
    """A run that leaves its cluster unfinished ends here, so that nobody waits for it for ever."""
    present = [each for each in changes.changed if isinstance(each, Workload)]
    gone = [each for each in changes.deleted if isinstance(each, Workload) and not each.state.phase.ended]
    if changes.complete:
        names = {workload.name for workload in present}
        gone = [workload for workload in unfinished(connection, cluster) if workload.name not in names]
    reason = f"its Workload was deleted from cluster {cluster}, or that cluster was removed"
    present += [
        each.with_status(phase=Phase.STOPPED, reason=reason, ended_at=datetime.now(UTC)) for each in gone
    ]
    rows = [
        {
            "name": workload.name,
            "cluster": cluster,
            "project": workload.project,
            "owner": workload.spec.user,
            "ended": workload.state.phase.ended,
            "created_at": workload.created_at,
            # A shell's variables often hold secrets, and history has no need of them.
            "document": workload.model_dump_json(exclude={"spec": {"origin": {"environment"}}}),
        }
        for workload in present
    ]
    upsert(connection, _table, rows)


def find(connection: Connection, name: str) -> tuple[Workload, str] | None:
    """A workload, and its cluster."""
    row = connection.execute(select(_table.c.document, _table.c.cluster).filter_by(name=name)).first()
    return (Workload.model_validate_json(row.document), row.cluster) if row else None


def page(connection: Connection, paging: Paging, owner: str | None, ended_too: bool) -> Page[Run]:
    query = select(_table.c.document, _table.c.cluster).order_by(_table.c.created_at, _table.c.name)
    if owner is not None:
        query = query.filter_by(owner=owner)
    if not ended_too:
        query = query.filter_by(ended=False)
    rows, total = paging.fetch(connection, query)
    runs = [Run.of(Workload.model_validate_json(row.document), row.cluster) for row in rows]
    return Page(items=runs, total=total)
