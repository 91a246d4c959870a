"""Routes for runs. A project's runs are seen by its people, and stopped by their user or an owner."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from runrig.model.base import Page
from runrig.model.errors import Conflict, Forbidden, NotFound
from runrig.model.runs import NewRun, PriorityChange, Rerun, Run, RunEvent
from runrig.parcels.machines import machine_id
from runrig.server.accounts.callers import AnyCaller
from runrig.server.accounts.records import spelt
from runrig.server.audit.records import audited
from runrig.server.projects.records import no_project
from runrig.server.records import Paged
from runrig.server.runs import records
from runrig.server.runs.events import events_of
from runrig.server.runs.finding import Found, find_run
from runrig.server.runs.handing import log_of
from runrig.server.runs.provisioning import repeating
from runrig.server.runs.submitting import Background, check_priority, submit
from runrig.server.services import Using

AS_IT_COMES = {"X-Accel-Buffering": "no"}  # nginx would hold a stream back.

router = APIRouter(prefix="/runs", tags=["runs"])


@dataclass
class Listing:
    all: bool = False
    project: str | None = None
    user: str | None = None
    sweep: str | None = None
    sort: Literal["created", "-created"] = "created"


@router.get("")
async def list_runs(
    services: Using, caller: AnyCaller, listing: Annotated[Listing, Depends()], paging: Paged
) -> Page[Run]:
    """The runs that the caller may see and that wait or run. `all` adds those that have ended."""
    if listing.project and not (caller.administrator or listing.project in caller.projects):
        raise no_project(listing.project)
    user = listing.user and await services.database.read(partial(spelt, typed=listing.user))
    given = {"project": listing.project, "owner": user, "sweep": listing.sweep}
    wanted = {name: value for name, value in given.items() if value}
    return await services.database.read(
        lambda connection: records.page(
            connection, caller, wanted, listing.all, listing.sort == "-created", paging
        )
    )


@router.post("", status_code=201)
async def add_run(
    services: Using, caller: AnyCaller, new: NewRun, dry_run: Annotated[bool, Query(alias="dryRun")] = False
) -> Run:
    """With `dryRun`, nothing is made: the answer is the run as it would be, placed or waiting."""
    return await submit(services, caller, new, dry_run)


@router.get("/{name}")
async def get_run(caller: AnyCaller, found: Found) -> Run:
    env = found.workload.spec.env
    return found.run.but(env=env) if env and caller.works_in(found.project) else found.run


@router.get("/{name}/events")
async def list_events(found: Found, paging: Paged) -> Page[RunEvent]:
    """What has happened to the run, oldest first, with each reason for which it waited."""
    return paging.cut(events_of(found.workload, found.notes))


@router.get("/{name}/watch", response_class=StreamingResponse)
async def watch_run(services: Using, caller: AnyCaller, name: str, found: Found) -> StreamingResponse:
    """The run as a line of JSON, now and at each change, until it has ended."""

    async def lines() -> AsyncIterator[str]:
        run, told = found.run, None
        while not run.phase.ended:
            changed = services.clusters.next_change(found.cluster, name)
            run = (await find_run(services, caller, name)).run
            if not run.phase.ended:
                if run != told:
                    yield (told := run).model_dump_json(ensure_ascii=True) + "\n"
                await changed()
        yield run.model_dump_json(ensure_ascii=True) + "\n"

    return StreamingResponse(lines(), media_type="application/x-ndjson", headers=AS_IT_COMES)


@router.get("/{name}/logs", response_class=StreamingResponse)
async def get_logs(
    services: Using, found: Found, follow: bool = False, offset: Annotated[int, Query(ge=0)] = 0
) -> StreamingResponse:
    """The run's output from a byte onwards. With `follow`, the answer ends when the run does."""
    return StreamingResponse(
        await log_of(services, found, offset, follow),
        media_type="text/plain",
        headers=AS_IT_COMES | {"X-Content-Type-Options": "nosniff"},
    )


@router.post("/{name}/stop")
async def stop_run(services: Using, caller: AnyCaller, found: Found) -> Run:
    """Ask for the run to end. It has ended once its phase says so."""
    workload, name = found.workload, found.workload.name
    if not caller.may_stop(found.project, found.owner):
        raise Forbidden(f"you may not stop {name}: ask its user, or an owner of {found.project}")
    if not workload.state.phase.ended:
        follower = services.clusters.reachable(found.cluster)
        async with audited(
            services.database, caller, "run.stop", name, project=found.project, cluster=found.cluster
        ):
            with suppress(NotFound):  # Its cluster has forgotten it, so it has ended.
                await follower.apply(workload.but(spec=workload.spec.but(stopped_by=caller.name)))
    return (await find_run(services, caller, name)).run


@router.post("/{name}/priority")
async def set_priority(services: Using, caller: AnyCaller, found: Found, change: PriorityChange) -> Run:
    """It orders the run while it waits, now or after an attempt. Above 0 takes an owner of its project."""
    workload, name = found.workload, found.workload.name
    if not caller.may_stop(found.project, found.owner):
        raise Forbidden(f"you may not change {name}: ask its user, or an owner of {found.project}")
    check_priority(caller, found.project, change.priority)
    if workload.state.phase.ended:
        raise Conflict(f"{name} has ended, so it has no more use for a priority: see `runrig ps`")
    follower = services.clusters.reachable(found.cluster)
    facts: dict[str, Any] = {"project": found.project, "cluster": found.cluster, "priority": change.priority}
    async with (
        services.replica.turn(f"run {name}"),
        audited(services.database, caller, "run.priority", name, **facts),
    ):
        with suppress(NotFound):
            await follower.apply(workload.but(spec=workload.spec.but(priority=change.priority)))
    return (await find_run(services, caller, name)).run


@router.post("/{name}/rerun", status_code=201)
async def rerun(services: Using, caller: AnyCaller, found: Found, again: Rerun) -> Run:
    """A new run with the same code, image, size, variables and inputs, and the secrets as they are now."""
    spec = found.workload.spec
    if spec.workspace:
        raise Conflict(
            f"that was a run of an instance: use `runrig instances start {spec.workspace.instance}`"
        )
    new = repeating(found).but(name=again.name)
    if not caller.manages(found.project):
        new = new.but(priority=min(new.priority, 0))
    if new.directory and again.machine in (None, machine_id()):
        new = new.but(environment=again.environment)
    known = Background(spec.provenance.but(rerun_of=found.workload.name), spec.builds, sweep=spec.sweep)
    return await submit(services, caller, new, False, known)
