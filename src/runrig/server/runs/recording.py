"""Take a cluster's changes to workloads into the history, with the notes and notices that follow."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, select

from runrig.clusters.interface import Changes
from runrig.model.notices import Notice
from runrig.model.usage import measured_part
from runrig.model.workloads import Interruption, Phase, Workload
from runrig.server.notices.records import post
from runrig.server.pipelines.records import wake
from runrig.server.records import upsert
from runrig.server.runs import events
from runrig.server.runs.records import expired_runs, find, holdings, runs, tallies, unfinished
from runrig.server.sweeps.records import last_word

_AT_ONCE = 1000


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
    for first in range(0, len(present), _AT_ONCE):
        _store(connection, cluster, _unexpired(connection, present[first : first + _AT_ONCE]))


def _unexpired(connection: Connection, workloads: list[Workload]) -> list[Workload]:
    """One that was made with kubectl may outlast its record, and another may then be made under its name."""
    query = select(*expired_runs.c["name", "uid"]).where(expired_runs.c.name.in_([w.name for w in workloads]))
    uids = {row.name: row.uid for row in connection.execute(query)}
    if anew := [w.name for w in workloads if uids.get(w.name, w.uid) != w.uid]:
        connection.execute(expired_runs.delete().where(expired_runs.c.name.in_(anew)))
        connection.execute(holdings.delete().where(holdings.c.run.in_(anew)))
    return [w for w in workloads if uids.get(w.name) != w.uid]


def _store(connection: Connection, cluster: str, workloads: list[Workload]) -> None:
    query = select(*runs.c["name", "project", "owner", "ended", "notes"]).where(
        runs.c.name.in_([w.name for w in workloads])
    )
    before: dict[str, Row[*tuple[Any, ...]]] = {row.name: row for row in connection.execute(query)}
    rows, notices, ends = [], list[Notice](), Counter[tuple[str, str]]()
    sweeps: dict[str, Workload] = {}
    for workload in workloads:
        old, phase, spec = before.get(workload.name), workload.state.phase, workload.spec
        project, owner = (old.project, old.owner) if old else (workload.project, spec.user)
        had_ended = bool(old and old.ended)
        ends[project, owner] += phase.ended - had_ended
        notices += _new_preemptions(connection, workload)
        if phase.ended and not had_ended:
            if spec.sweep and not spec.provenance.rerun_of:
                sweeps[spec.sweep.name] = workload
            elif not _expected(workload):
                notices.append(_notice(workload))
        rows.append(
            {
                "name": workload.name,
                "cluster": cluster,
                "project": project,
                "owner": owner,
                "ended": phase.ended,
                "placed": phase in (Phase.STARTING, Phase.RUNNING),
                "created_at": workload.created_at,
                "sweep": spec.sweep and spec.sweep.name,
                "notes": events.noted(old.notes if old else [], workload),
                # A shell's variables often hold secrets, and history has no need of them.
                "document": workload.model_dump_json(exclude={"spec": {"origin": {"environment"}}}),
            }
        )
    upsert(connection, runs, rows)
    if before:  # An attempt can be taken back.
        connection.execute(holdings.delete().where(holdings.c.run.in_(list(before))))
    upsert(connection, holdings, [row for workload in workloads for row in _holdings(workload)])
    for (project, owner), more in ends.items():
        adding = tallies.update().filter_by(project=project, owner=owner).values(runs=tallies.c.runs + more)
        if more and not connection.execute(adding).rowcount:
            connection.execute(tallies.insert().values(project=project, owner=owner, runs=more))
    notices += filter(None, (last_word(connection, workload) for workload in sweeps.values()))
    post(connection, notices)
    wake(
        connection, {name for w in workloads if w.state.phase.ended and (name := w.spec.provenance.pipeline)}
    )


def _holdings(workload: Workload) -> Iterator[dict[str, object]]:
    ask = workload.state.demand.ask
    for attempt in workload.state.attempts:
        ended = attempt.ended_at or workload.state.ended_at
        if cards := attempt.cards(ask) or _sevenths(ask.profile):
            yield {
                "run": workload.name,
                "attempt": attempt.number,
                "began": attempt.placed_at.timestamp(),
                "ended": ended and ended.timestamp(),
                "cards": cards,
                "used": attempt.use and attempt.use.mean_cards,
                "measured": measured_part(attempt.but(ended_at=ended)),
                "simulated": any(member.simulated for member in attempt.members),
            }


def _sevenths(profile: str | None) -> float:
    """For a partition whose share of its card is not on record."""
    slices = re.search(r"([0-9])g\.", profile or "")
    return int(slices[1]) / 7 if slices else 0


def _expected(workload: Workload) -> bool:
    """Whether its user knows of its end already. A pipeline tells of its own, once."""
    spec = workload.spec
    if spec.provenance.pipeline and not spec.provenance.rerun_of:
        return True
    warned = bool(spec.workspace and _preemptions(workload))
    return workload.state.phase is Phase.STOPPED and (spec.stopped_by == spec.user or warned)


def _preemptions(workload: Workload) -> list[Interruption]:
    interruptions = (attempt.interruption for attempt in workload.state.attempts)
    return [each for each in interruptions if each and each.cause == "preempted"]


def _new_preemptions(connection: Connection, workload: Workload) -> Iterator[Notice]:
    if not (preemptions := _preemptions(workload)):
        return
    old, workspace = find(connection, workload.name), workload.spec.workspace
    noun, name = ("instance", workspace.instance) if workspace else ("run", workload.name)
    for each in preemptions[len(_preemptions(old.workload)) if old else 0 :]:
        when = f"{each.until.astimezone(UTC):%H:%M:%S} UTC"
        fate = (
            f"It will be stopped at {when}, and keeps its files"
            if workspace
            else f"It has until {when} to save its state, and is then queued again"
        )
        yield Notice(
            id=0,
            at=datetime.now(UTC),
            user=workload.spec.user,
            kind=f"{noun}.preempted",
            subject=name,
            project=workload.project,
            message=f"{noun} {name} is preempted: {each.message}. {fate}",
        )


def _notice(workload: Workload) -> Notice:
    phase, reason = workload.state.phase.lower(), workload.state.reason
    told = reason if reason and reason.startswith(phase) else phase + f": {reason}" * bool(reason)
    return Notice(
        id=0,
        at=datetime.now(UTC),
        user=workload.spec.user,
        kind=f"run.{phase}",
        subject=workload.name,
        project=workload.project,
        message=f"run {workload.name} {told}",
    )
