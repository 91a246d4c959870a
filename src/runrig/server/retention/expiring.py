"""Remove what is older than the server's retention, a little at a time, so that other writes have turns.

A run's files go before its record says so, so a crash leaves none behind for good.
"""

import asyncio
import json
import shutil
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Table, select

from runrig.clusters.local.launching import log_id
from runrig.clusters.logs import archived_log
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.pipelines import Pipeline
from runrig.model.retention import span_of
from runrig.model.workloads import Workload
from runrig.server.audit.records import entries
from runrig.server.home import work_of
from runrig.server.instances import records as instances
from runrig.server.keeping.needs import needs_of
from runrig.server.keeping.records import AnyRow, masks, parcels
from runrig.server.notices.records import notices
from runrig.server.pipelines.records import pipelines
from runrig.server.records import upsert
from runrig.server.retention import records
from runrig.server.runs.records import expired_runs, runs, tallies
from runrig.server.services import Services

LOOK_SECONDS = 600
AT_ONCE = 500


async def expire(services: Services) -> None:
    if not services.replica.leading:
        return
    retention, now = await services.database.read(records.get), datetime.now(UTC)
    for table, span in ((notices, span_of(retention.notices)), (entries, span_of(retention.audit))):
        while span:
            if not await services.database.write(partial(_remove_entries, table=table, before=now - span)):
                break
    if span := span_of(retention.runs):
        # Only `runrig clean` removes outputs, and only their run leads to them.
        has_outputs = select(parcels.c.key).where(
            parcels.c.project == runs.c.project, parcels.c.name == runs.c.name
        )
        has_outputs = has_outputs.filter_by(kind="outputs", state="kept")
        await _expire_runs(services, now - span, ~has_outputs.exists(), _remove_runs)
        async for rows in _ended(services, pipelines, now - span):
            await services.database.write(partial(_remove_pipelines, rows=rows, before=now - span))
    if span := span_of(retention.logs):
        await _expire_runs(services, now - span, ~runs.c.log_expired, _note_logs)


def _remove_entries(connection: Connection, table: Table, before: datetime) -> int:
    old = select(table.c.id).where(table.c.at < before).order_by(table.c.id).limit(10 * AT_ONCE)
    return connection.execute(table.delete().where(table.c.id.in_(old))).rowcount


async def _ended(
    services: Services, table: Table, before: datetime, *conditions: ColumnElement[bool]
) -> AsyncIterator[Sequence[AnyRow]]:
    """Batches of the rows that have ended, and were made before then."""
    query = select(table).filter_by(ended=True).where(table.c.created_at < before, *conditions)
    at, name = table.c["created_at", "name"]

    def batch(connection: Connection, last: AnyRow | None) -> Sequence[AnyRow]:
        later = [at >= last.created_at, (at > last.created_at) | (name > last.name)] if last else []
        return connection.execute(query.where(*later).order_by(at, name).limit(AT_ONCE)).all()

    last = None
    while rows := await services.database.read(partial(batch, last=last)):
        yield rows
        last = rows[-1]


async def _expire_runs(
    services: Services,
    before: datetime,
    condition: ColumnElement[bool],
    record: Callable[..., None],
) -> None:
    home = services.settings.home
    work = work_of(home, services.settings.system)

    def spent(connection: Connection, rows: Sequence[AnyRow]) -> list[tuple[str, Workload]]:
        """A run whose folder is still there has outputs that could not be kept yet."""
        needed = set[str]().union(*(_needed(connection, each) for each in {row.project for row in rows}))
        going_on = set(connection.scalars(select(runs.c.sweep).filter_by(ended=False).distinct())) - {None}
        found = (
            (row.cluster, Workload.model_validate_json(row.document))
            for row in rows
            if row.name not in needed and row.sweep not in going_on and not (work / row.name).exists()
        )
        return [
            (cluster, each) for cluster, each in found if (each.state.ended_at or each.created_at) < before
        ]

    async for rows in _ended(services, runs, before, condition):
        if found := await services.database.read(partial(spent, rows=rows)):
            await asyncio.to_thread(_remove_logs, home, found)
            await services.database.write(partial(record, names=[workload.name for _, workload in found]))


def _needed(connection: Connection, project: str) -> set[str]:
    latest = {kept.run for kept in instances.of_project(connection, project) if kept.run}
    return needs_of(connection, project).outputs | latest


def _remove_logs(home: Path, found: list[tuple[str, Workload]]) -> None:
    for cluster, workload in found:
        if cluster != LOCAL_CLUSTER:
            archived_log(home, workload.uid).unlink(missing_ok=True)
            continue
        folders = {log_id(workload)} | {
            f"{workload.uid}-{attempt.number}" + f"-{rank}" * bool(rank)
            for attempt in workload.state.attempts
            for rank in range(len(attempt.members))
        }
        for folder in folders:
            with suppress(FileNotFoundError):
                shutil.rmtree(home / "runs" / folder)


def _note_logs(connection: Connection, names: list[str]) -> None:
    connection.execute(runs.update().where(runs.c.name.in_(names)).values(log_expired=True))
    connection.execute(masks.delete().where(masks.c.run.in_(names)))


def _remove_runs(connection: Connection, names: list[str]) -> None:
    rows = connection.execute(runs.delete().where(runs.c.name.in_(names)).returning(*runs.c)).all()
    left = [
        {"name": row.name, "uid": json.loads(row.document)["uid"], "project": row.project, "owner": row.owner}
        for row in rows
    ]
    upsert(connection, expired_runs, left)
    for (project, owner), gone in Counter((row.project, row.owner) for row in rows).items():
        connection.execute(
            tallies.update().filter_by(project=project, owner=owner).values(runs=tallies.c.runs - gone)
        )
    connection.execute(masks.delete().where(masks.c.run.in_(names)))


def _remove_pipelines(connection: Connection, rows: Sequence[AnyRow], before: datetime) -> None:
    """A rerun takes its event from its pipeline, so that stays for as long as any of its runs."""
    for row in rows:
        pipeline = Pipeline.model_validate_json(row.document)
        own = [run for step in pipeline.steps for run in step.runs]
        has_runs = connection.scalar(select(runs.c.name).where(runs.c.name.in_(own)).limit(1))
        if (pipeline.ended_at or pipeline.created_at) < before and not has_runs:
            connection.execute(pipelines.delete().filter_by(name=row.name))
