"""Routes for sweeps. Their runs are seen, stopped and changed by the same people as any run."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from runrig.model.base import shorten
from runrig.model.errors import Conflict, Forbidden, NotFound, RunrigError
from runrig.model.runs import PriorityChange, Run
from runrig.model.sweeps import NewSweep, SweepState
from runrig.model.workloads import Workload
from runrig.server.accounts.callers import AnyCaller, Caller
from runrig.server.audit.records import audited
from runrig.server.runs import naming
from runrig.server.runs.records import runs
from runrig.server.runs.routes import AS_IT_COMES
from runrig.server.runs.submitting import check_priority
from runrig.server.services import Services, Using
from runrig.server.sweeps import making, records

_AT_ONCE = 500

router = APIRouter(prefix="/sweeps", tags=["sweeps"])


async def find_sweep(services: Using, caller: AnyCaller, name: str) -> SweepState:
    if found := await services.database.read(partial(records.find, caller=caller, name=name)):
        return found
    raise NotFound(f"you have no sweep named {shorten(name)}: see `runrig ps --all`")


Found = Annotated[SweepState, Depends(find_sweep)]


def _line(run: Run) -> str:
    return run.model_dump_json(ensure_ascii=True) + "\n"


def _stream(lines: AsyncIterator[str], status: int = 200) -> StreamingResponse:
    return StreamingResponse(lines, status, AS_IT_COMES, "application/x-ndjson")


@router.post("", status_code=201, response_class=StreamingResponse)
async def add_sweep(
    services: Using, caller: AnyCaller, new: NewSweep, dry_run: Annotated[bool, Query(alias="dryRun")] = False
) -> StreamingResponse:
    """A line of JSON for each run as it is made. If the rest cannot be, the last has the `detail`.

    With `dryRun`, nothing is made: the one line is the first run as it would be.
    """
    preview = (await making.rehearse(services, caller, new))[1] if dry_run else None
    made = None if dry_run else await making.begin(services, caller, new)

    async def lines() -> AsyncIterator[str]:
        try:
            if preview:
                yield _line(preview)
            elif made:
                async for run in made:
                    yield _line(run)
        except RunrigError as error:
            yield json.dumps({"detail": str(error), "status": error.status}) + "\n"

    return _stream(lines(), 201)


@router.get("/{name}")
async def get_sweep(sweep: Found) -> SweepState:
    """`GET /runs?sweep=NAME` lists its runs."""
    return sweep


@router.get("/{name}/watch", response_class=StreamingResponse)
async def watch_sweep(services: Using, sweep: Found) -> StreamingResponse:
    """A line of JSON for each of its runs that has ended, and then for each as it does, until all have."""
    told = set[str]()

    def look(connection: Connection) -> tuple[list[Run], bool]:
        more = records.is_being_made(connection, sweep.name)
        rows = connection.execute(records.of(sweep, "name", "ended")).all()
        untold = [row.name for row in rows if row.name not in told]
        names = [row.name for row in rows if row.ended and row.name not in told][:_AT_ONCE]
        found = connection.execute(records.of(sweep, "document", "cluster").where(runs.c.name.in_(names)))
        news = [Run.of(Workload.model_validate_json(row.document), row.cluster) for row in found]
        return news, more or len(untold) > len(news)

    async def lines() -> AsyncIterator[str]:
        while True:
            changed = services.database.next_change()
            news, more = await services.database.read(look)
            told.update(run.name for run in news)
            if news:
                yield "".join(map(_line, news))
            if not more:
                return
            if len(news) < _AT_ONCE:
                await asyncio.sleep(0.1 + sweep.count / 10_000)  # A large sweep takes longer to look through.
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed(), 10)

    return _stream(lines())


def _check_may_change(caller: Caller, sweep: SweepState, verb: str) -> None:
    if not caller.may_stop(sweep.project, sweep.user):
        raise Forbidden(f"you may not {verb} {sweep.name}: ask its user, or an owner of {sweep.project}")


async def _change_all(services: Services, sweep: SweepState, **changes: object) -> None:
    follower = services.clusters.reachable(sweep.cluster)

    async def change(workload: Workload) -> None:
        with suppress(NotFound):  # Its cluster has forgotten it, so it has ended.
            await follower.apply(workload.but(spec=workload.spec.but(**changes)))

    live = await services.database.read(partial(records.live, sweep=sweep))
    for first in range(0, len(live), making.BATCH):
        await asyncio.gather(*map(change, live[first : first + making.BATCH]))


@router.post("/{name}/stop")
async def stop_sweep(services: Using, caller: AnyCaller, sweep: Found) -> SweepState:
    """Ask for all its runs to end. If it is still being made, no more follow."""
    _check_may_change(caller, sweep, "stop")
    facts = {"project": sweep.project, "cluster": sweep.cluster}
    no_more = partial(naming.give_up, name=sweep.name)
    async with audited(services.database, caller, "sweep.stop", sweep.name, no_more, **facts):
        async with services.replica.turn(f"sweep {sweep.name}"):
            pass  # The batch that was on its way is on record now.
        await _change_all(services, sweep, stopped_by=caller.name)
    return await find_sweep(services, caller, sweep.name)


@router.post("/{name}/priority")
async def set_priority(
    services: Using, caller: AnyCaller, sweep: Found, change: PriorityChange
) -> SweepState:
    """For each of its runs that has not ended."""
    _check_may_change(caller, sweep, "change")
    check_priority(caller, sweep.project, change.priority)
    if await services.database.read(partial(records.is_being_made, name=sweep.name)):
        raise Conflict(f"the runs of {sweep.name} are still being made: try again when they are")
    if not (sweep.waiting or sweep.running):
        raise Conflict(f"{sweep.name} has ended, so it has no more use for a priority: see `runrig ps`")
    facts: dict[str, Any] = {"project": sweep.project, "cluster": sweep.cluster, "priority": change.priority}
    async with (
        services.replica.turn(f"sweep {sweep.name}"),
        audited(services.database, caller, "sweep.priority", sweep.name, **facts),
    ):
        await _change_all(services, sweep, priority=change.priority)
    return await find_sweep(services, caller, sweep.name)
