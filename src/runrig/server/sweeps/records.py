"""A sweep is its runs. While they are being made, its name is claimed; once that is given up, none follow."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Select, func, select

from runrig.model.notices import Notice
from runrig.model.sweeps import SweepState
from runrig.model.workloads import Phase, Workload
from runrig.server.accounts.callers import Caller
from runrig.server.runs import naming
from runrig.server.runs.records import runs, seen_by

_SILENCE = timedelta(minutes=2)  # After so long with no further runs, the server that made them has died.


def find(connection: Connection, caller: Caller, name: str) -> SweepState | None:
    """It is of whoever made its first run. Someone else's rerun stands apart."""
    query = select(*runs.c["owner", "project", "cluster", "document"]).filter_by(sweep=name)
    first = connection.execute(
        query.where(*seen_by(caller, runs)).order_by(runs.c.created_at).limit(1)
    ).first()
    if not (first and (sweep := Workload.model_validate_json(first.document).spec.sweep)):
        return None
    counting = select(runs.c.ended, runs.c.placed, func.count()).group_by(runs.c.ended, runs.c.placed)
    rows = connection.execute(counting.filter_by(sweep=name, owner=first.owner, project=first.project))
    counts = {(row[0], row[1]): row[2] for row in rows}
    return SweepState(
        name=name,
        user=first.owner,
        project=first.project,
        cluster=first.cluster,
        count=sweep.count,
        most=sweep.most,
        waiting=counts.get((False, False), 0),
        running=counts.get((False, True), 0),
        ended=counts.get((True, False), 0),
    )


def of(sweep: SweepState, *columns: str) -> Select[*tuple[Any, ...]]:
    query = select(*runs.c[columns]).filter_by(sweep=sweep.name, owner=sweep.user, project=sweep.project)
    return query.order_by(runs.c.created_at)


def live(connection: Connection, sweep: SweepState) -> list[Workload]:
    """Those that wait come first, so that stopping the rest starts none of them.

    They are from the back of the queue, where a change makes no other run's reason change.
    """
    documents = connection.scalars(of(sweep, "document").filter_by(ended=False)).all()
    youngest_first = map(Workload.model_validate_json, reversed(documents))
    return sorted(youngest_first, key=lambda workload: workload.state.phase is not Phase.QUEUED)


def is_being_made(connection: Connection, name: str) -> bool:
    return naming.is_claimed(connection, name, _SILENCE)


def last_word(connection: Connection, ended: Workload) -> Notice | None:
    """One notice for the whole sweep, if this run was the last to end and its user did not stop it."""
    assert ended.spec.sweep
    sweep, user = ended.spec.sweep, ended.spec.user
    its = select(runs.c.document).filter_by(sweep=sweep.name, owner=user, project=ended.project)
    if ended.spec.stopped_by == user or connection.scalar(its.filter_by(ended=False).limit(1)):
        return None
    documents = connection.scalars(its).all()
    if len(documents) < sweep.count and is_being_made(connection, sweep.name):
        return None
    phases = Counter(Workload.model_validate_json(each).state.phase for each in documents)
    worst = next(phase for phase in (Phase.FAILED, Phase.STOPPED, Phase.SUCCEEDED) if phases[phase])
    tally = ", ".join(f"{phases[phase]:,} {phase.lower()}" for phase in Phase if phases[phase])
    return Notice(
        id=0,
        at=datetime.now(UTC),
        user=user,
        kind=f"sweep.{worst.lower()}",
        subject=sweep.name,
        project=ended.project,
        message=f"sweep {sweep.name} has ended: {tally}",
    )
