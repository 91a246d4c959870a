"""Routes for runs. Someone else's run is a 404 to all but administrators."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from runrig.model.base import LOCAL_CLUSTER, Page, shorten
from runrig.model.errors import NotFound
from runrig.model.runs import NewRun, Run
from runrig.model.workloads import Workload
from runrig.server.accounts.callers import AnyCaller
from runrig.server.clusters.following import Follower
from runrig.server.records import Paging
from runrig.server.runs import records
from runrig.server.runs.submitting import new_workload
from runrig.server.services import Using

router = APIRouter(prefix="/runs", tags=["runs"])


@dataclass
class _Found:
    workload: Workload
    follower: Follower

    @property
    def run(self) -> Run:
        return Run.of(self.workload, self.follower.name)


async def _find(services: Using, caller: AnyCaller, name: str) -> _Found:
    found = await services.database.read(lambda connection: records.find(connection, name))
    if not found or not (caller.administrator or found[0].spec.user == caller.name):
        raise NotFound(f"you have no run named {shorten(name)}: see `runrig ps --all`")
    return _Found(found[0], services.follower(found[1]))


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
    follower = services.follower(LOCAL_CLUSTER)
    async with new_workload(services, caller, new) as workload:
        accepted = await (follower.cluster.dry_run(workload) if dry_run else follower.apply(workload))
    return Run.of(accepted, follower.name)


@router.get("/{name}")
async def get_run(found: Found) -> Run:
    return found.run


@router.get("/{name}/watch", response_class=StreamingResponse)
async def watch_run(services: Using, caller: AnyCaller, name: str, found: Found) -> StreamingResponse:
    """The run as a line of JSON, now and at each change, until it has ended."""

    async def lines() -> AsyncIterator[str]:
        while True:
            changed = found.follower.next_change(name)
            run = (await _find(services, caller, name)).run
            yield run.model_dump_json(ensure_ascii=True) + "\n"
            if run.phase.ended:
                return
            await changed.wait()

    return StreamingResponse(lines(), media_type="application/x-ndjson")


@router.get("/{name}/logs", response_class=StreamingResponse)
async def get_logs(
    found: Found, follow: bool = False, offset: Annotated[int, Query(ge=0)] = 0
) -> StreamingResponse:
    """The run's output from a byte onwards. With `follow`, the answer ends when the run does."""
    return StreamingResponse(
        found.follower.cluster.logs(found.workload, offset, follow),
        media_type="text/plain",
        headers={"X-Content-Type-Options": "nosniff"},
    )


@router.post("/{name}/stop")
async def stop_run(services: Using, caller: AnyCaller, name: str, found: Found) -> Run:
    """Ask for the run to end. It has ended once its phase says so."""
    workload = found.workload
    with suppress(NotFound):  # Its cluster has forgotten it, so it has ended.
        await found.follower.apply(workload.but(spec=workload.spec.but(stopped_by=caller.name)))
    return (await _find(services, caller, name)).run
