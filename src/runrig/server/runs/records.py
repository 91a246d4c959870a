"""The history of runs. A run stays here after its cluster has forgotten it."""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Float,
    Index,
    Integer,
    Table,
    Text,
    false,
    func,
    select,
)

from runrig.model.base import Page
from runrig.model.errors import Conflict
from runrig.model.runs import Run
from runrig.model.workloads import Workload
from runrig.server.accounts.callers import Caller
from runrig.server.columns import Key, Moment
from runrig.server.database import metadata
from runrig.server.records import Paging, count

runs = Table(
    "runs",
    metadata,
    Column("name", Key, primary_key=True),
    Column("cluster", Key, nullable=False),
    Column("project", Key, nullable=False),
    Column("owner", Key, nullable=False),
    Column("ended", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("document", Text, nullable=False),
    Column("placed", Boolean, nullable=False, server_default=false()),  # It holds a place now.
    Column("notes", JSON, nullable=False, server_default="[]"),
    Column("sweep", Key),
    Column("log_expired", Boolean, nullable=False, server_default=false()),
    Index(None, "sweep", "ended"),
    Index(None, "ended", "created_at"),
    Index(None, "owner", "created_at"),
    Index(None, "created_at", "name"),
    Index(None, "project", "created_at", "name"),
    Index(None, "placed", "cluster"),
)
# What retention leaves of a run. Its name stays taken, and its holdings stay someone's.
expired_runs = Table(
    "expired_runs",
    metadata,
    Column("name", Key, primary_key=True),
    Column("uid", Key, nullable=False),
    Column("project", Key, nullable=False),
    Column("owner", Key, nullable=False),
)
# Counting a long history would take longer than reading a page of it.
tallies = Table(
    "ended_runs",
    metadata,
    Column("project", Key, primary_key=True),
    Column("owner", Key, primary_key=True),
    Column("runs", Integer, nullable=False),
)
# Each attempt that held cards, written with its run.
# `used` is how many it kept busy, if that is known, over the `measured` part of its time.
holdings = Table(
    "holdings",
    metadata,
    Column("run", Key, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("began", Float, nullable=False),  # In Unix time.
    Column("ended", Float),
    Column("cards", Float, nullable=False),
    Column("used", Float),
    Column("measured", Float, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Index(None, "ended"),
)
# Names of runs that are on their way to a cluster.
claims = Table(
    "run_claims",
    metadata,
    Column("name", Key, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("cluster", Key),
)


class Recorded(NamedTuple):
    """`project` and `owner` say who may see it."""

    workload: Workload
    cluster: str
    project: str
    owner: str
    notes: list[Any]

    @property
    def run(self) -> Run:
        return Run.of(self.workload, self.cluster)


def find(connection: Connection, name: str) -> Recorded | None:
    row = connection.execute(runs.select().filter_by(name=name)).first()
    if not row:
        return None
    return Recorded(
        Workload.model_validate_json(row.document), row.cluster, row.project, row.owner, row.notes
    )


def unfinished(connection: Connection, cluster: str) -> list[Workload]:
    documents = connection.scalars(select(runs.c.document).filter_by(cluster=cluster, ended=False))
    return list(map(Workload.model_validate_json, documents))


def placed(connection: Connection, clusters: Collection[str]) -> list[Run]:
    """Everyone's."""
    query = select(runs.c.document, runs.c.cluster).filter_by(placed=True).where(runs.c.cluster.in_(clusters))
    return sorted(map(_run, connection.execute(query)), key=lambda run: run.created_at)


def page(
    connection: Connection,
    caller: Caller,
    wanted: dict[str, str],
    ended_too: bool,
    newest_first: bool,
    paging: Paging,
) -> Page[Run]:
    """`wanted` may have a `project`, an `owner` and a `sweep`."""
    query = select(runs.c.document, runs.c.cluster).filter_by(**wanted).where(*seen_by(caller, runs))
    total = count(connection, query.filter_by(ended=False))
    if ended_too and "sweep" in wanted:
        total = count(connection, query)
    elif ended_too:
        tally = select(func.sum(tallies.c.runs)).filter_by(**wanted).where(*seen_by(caller, tallies))
        total += connection.scalar(tally) or 0
    else:
        query = query.filter_by(ended=False)
    # Rows are skipped one by one, so a page in the second half is found from the other end.
    size, after = min(paging.per_page, total - paging.first), max(0, total - paging.first - paging.per_page)
    from_end = ended_too and after < paging.first
    order = [each.desc() if newest_first != from_end else each for each in runs.c["created_at", "name"]]
    query = query.order_by(*order).limit(max(0, size)).offset(after if from_end else paging.first)
    items = list(map(_run, connection.execute(query)))
    return Page(items=items[::-1] if from_end else items, total=total)


def live_counts(connection: Connection, caller: Caller) -> tuple[int, int]:
    """How many of the runs that the caller may see have a place, and how many wait."""
    query = select(runs.c.placed, func.count()).filter_by(ended=False).where(*seen_by(caller, runs))
    counts = {row[0]: row[1] for row in connection.execute(query.group_by(runs.c.placed))}
    return counts.get(True, 0), counts.get(False, 0)


def disown(connection: Connection, column: Literal["project", "owner"], name: str) -> None:
    """For a project or a user that is removed, so that a new one of that name does not get the runs."""
    if live := connection.scalar(
        select(runs.c.name).where(runs.c[column] == name).filter_by(ended=False).limit(1)
    ):
        raise Conflict(f"runs of {name} wait or run, such as {live}: stop them, or let them end")
    gone = f"-{name}"  # No name starts so.
    for table in (runs, expired_runs):
        connection.execute(table.update().where(table.c[column] == name).values({column: gone}))
    connection.execute(tallies.delete().where(tallies.c[column].in_([name, gone])))
    counted = select(runs.c.project, runs.c.owner, func.count()).where(runs.c[column] == gone)
    connection.execute(
        tallies.insert().from_select(list(tallies.c), counted.group_by(runs.c.project, runs.c.owner))
    )


def seen_by(caller: Caller, table: Table) -> list[ColumnElement[bool]]:
    if caller.administrator:
        return []
    conditions: list[ColumnElement[bool]] = [table.c.project.in_(caller.projects)]
    if private := [name for name, standing in caller.projects.items() if not standing.sees_all_runs]:
        own = table.c.owner == caller.name
        conditions.append(
            own if len(private) == len(caller.projects) else own | table.c.project.not_in(private)
        )
    return conditions


def _run(row: Any) -> Run:
    return Run.of(Workload.model_validate_json(row.document), row.cluster)
