"""Routes for runs. Someone else's run is a 404 to all but administrators."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from runrig.model.base import Page, shorten
from runrig.model.errors import NotFound
from runrig.model.runs import NewRun, Run
from runrig.model.workloads import Workload
from runrig.server.accounts.callers import AnyCaller
from runrig.server.records import Paging
from runrig.server.runs import records
from runrig.server.runs.submitting import new_workload, submit
from runrig.server.services import Using

router = APIRouter(prefix="/runs", tags=["runs"])


class _Found(NamedTuple):
    workload: Workload
    cluster: str

    @property
    def run(self) -> Run:
        return Run.of(self.workload, self.cluster)


async def _find(services: Using, caller: AnyCaller, name: str) -> _Found:
    found = await services.database.read(lambda connection: records.find(connection, name))
    if not found or not (caller.administrator or found[0].spec.user == caller.name):
        raise NotFound(f"you have no run named {shorten(name)}: see `runrig ps --all`")
    return _Found(*found)


Found = Annotated[_Found, Depends(_find)]


@router.get("")
async def list_runs(
    services: Using, caller: AnyCaller, paging: Annotated[Paging, Depends()], all: bool = False
) -> Page[Run]:
    """The caller's runs, oldest first; an administrator sees everyone's. `all` adds those that have ended."""
    owner = None if caller.administrator else caller.name
    return await services.database.read(lambda connection: records.page(connection, paging, owner, all))


@router.post("", status_code=201)
async def add_run(
    services: Using, caller: AnyCaller, new: NewRun, dry_run: Annotated[bool, Query(alias="dryRun")] = False
) -> Run:
    """With `dryRun`, nothing is made: the answer is the run as it would be, placed or waiting."""
    async with new_workload(services, caller, new) as workload:
        return await submit(services, workload, new.cluster, dry_run)


@router.get("/{name}")
async def get_run(found: Found) -> Run:
    return found.run


@router.get("/{name}/watch", response_class=StreamingResponse)
async def watch_run(services: Using, caller: AnyCaller, name: str, found: Found) -> StreamingResponse:
    """The run as a line of JSON, now and at each change, until it has ended."""

    async def lines() -> AsyncIterator[str]:
        run = found.run
        while not run.phase.ended:
            changed = services.clusters.next_change(found.cluster, name)
            run = (await _find(services, caller, name)).run
            if not run.phase.ended:
                yield run.model_dump_json(ensure_ascii=True) + "\n"
                await changed()
        yield run.model_dump_json(ensure_ascii=True) + "\n"

    return StreamingResponse(lines(), media_type="application/x-ndjson")


@router.get("/{name}/logs", response_class=StreamingResponse)
async def get_logs(
    services: Using, found: Found, follow: bool = False, offset: Annotated[int, Query(ge=0)] = 0
) -> StreamingResponse:
    """The run's output from a byte onwards. With `follow`, the answer ends when the run does."""
    return StreamingResponse(
        services.clusters.logs(found.cluster, found.workload, offset, follow),
        media_type="text/plain",
        headers={"X-Content-Type-Options": "nosniff"},
    )


@router.post("/{name}/stop")
async def stop_run(services: Using, caller: AnyCaller, name: str, found: Found) -> Run:
    """Ask for the run to end. It has ended once its phase says so."""
    workload = found.workload
    if not workload.state.phase.ended:
        with suppress(NotFound):  # Its cluster has forgotten it, so it has ended.
            stopped = workload.but(spec=workload.spec.but(stopped_by=caller.name))
            await services.clusters.follower(found.cluster).apply(stopped)
    return (await _find(services, caller, name)).run
