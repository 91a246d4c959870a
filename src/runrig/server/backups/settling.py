"""Make restored records true. Since their moment, the old server may have run anything that was unfinished.

Runs on Kubernetes are left as they are, since their cluster tells how they stand.
"""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, select

from runrig.lifecycle import steps
from runrig.model.pipelines import Pipeline
from runrig.model.workloads import Phase, Workload
from runrig.server.clusters.store import local_resources
from runrig.server.keeping.records import parcels
from runrig.server.pipelines.records import pipelines, triggers, wake
from runrig.server.repositories.records import pushes
from runrig.server.runs.records import runs
from runrig.server.storage.records import buckets_where
from runrig.storage.folder import FolderBucket

_NOT_STARTED = "waiting when the backup was taken, and not started after the restore"


@dataclass
class Settled:
    lost: int
    stopped: int
    paused: int = 0


def settle(connection: Connection, home: Path, taken_at: datetime, take_over: bool) -> Settled:
    settled = Settled(_note_lost_parcels(connection, home), _stop_runs(connection, taken_at, take_over))
    if not take_over:
        _stop_pipelines(connection)
        connection.execute(
            pushes.update().filter_by(handled=False).values(handled=True, lines=[_NOT_STARTED])
        )
        pausing = triggers.update().filter_by(paused=False).values(paused=True, note="paused by a restore")
        settled.paused = connection.execute(pausing).rowcount
    return settled


def _stop_runs(connection: Connection, at: datetime, take_over: bool) -> int:
    """The server takes each end into the history when it starts, and tells the run's user."""
    stopped = 0
    for row in connection.execute(local_resources.select().filter_by(kind="Workload")).all():
        workload = Workload.model_validate_json(row.document)
        if workload.state.phase.ended or (take_over and not workload.attempt):
            continue
        reason = _NOT_STARTED
        if workload.attempt:
            workload = steps.with_attempt(workload, ended_at=max(at, workload.attempt.placed_at))
            reason = "under way when the backup was taken, so how it ended is not known"
        ended = workload.with_status(phase=Phase.STOPPED, reason=f"{reason}; run it again", ended_at=at)
        this = local_resources.update().filter_by(kind=row.kind, name=row.name)
        stopped += connection.execute(this.values(document=ended.model_dump_json())).rowcount
    return stopped


def _stop_pipelines(connection: Connection) -> None:
    """A step that has a run ends as that does."""
    for document in connection.scalars(select(pipelines.c.document).filter_by(ended=False)).all():
        pipeline = Pipeline.model_validate_json(document)
        left = tuple(
            step if step.ended or step.runs else step.but(state="Stopped", reason=_NOT_STARTED)
            for step in pipeline.steps
        )
        wake(connection, [pipeline.name], document=pipeline.but(steps=left).model_dump_json())


def _note_lost_parcels(connection: Connection, home: Path) -> int:
    """Those that were left out, or were cleaned up or replaced while the backup was being taken."""
    lost, unfinished = 0, set(connection.scalars(select(runs.c.name).filter_by(ended=False)))
    for vault in buckets_where(connection, vault=True, place="folder"):
        (folder := FolderBucket(vault.name, home / "data" / "buckets" / vault.id)).make()
        for row in connection.execute(parcels.select().filter_by(vault=vault.name, state="kept")).all():
            if not folder.stat(row.key):
                anew = row.kind == "code" or row.name in unfinished
                change = parcels.delete() if anew else parcels.update().values(state="gone")
                lost += connection.execute(change.filter_by(key=row.key)).rowcount
    return lost
