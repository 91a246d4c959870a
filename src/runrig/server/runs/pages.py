"""Pages for runs: the list, and one run with its events, its live log and its outputs."""

import codecs
from collections.abc import AsyncIterator
from contextlib import aclosing

from fastapi import APIRouter
from fastapi.sse import EventSourceResponse, ServerSentEvent
from starlette.responses import Response

from runrig.model.errors import RunrigError
from runrig.model.runs import Rerun
from runrig.model.workloads import Phase
from runrig.server.accounts.callers import AnyCaller
from runrig.server.console.visits import FORM, Pages, Visiting, inert
from runrig.server.keeping.outputs import fetch_outputs, list_outputs
from runrig.server.monitoring.charts import charts
from runrig.server.projects.routes import list_projects
from runrig.server.queue.boards import board_of
from runrig.server.records import Paging
from runrig.server.runs import routes
from runrig.server.runs.events import events_of
from runrig.server.runs.finding import Found
from runrig.server.runs.handing import log_of
from runrig.server.services import Using
from runrig.server.sweeps.routes import find_sweep

TAIL_BYTES = 1 << 18
LISTED_OUTPUTS = 20

router = APIRouter(prefix="/runs")


@router.get("")
async def list_runs(
    visit: Visiting,
    caller: AnyCaller,
    paging: Pages,
    live: bool = False,
    project: str = "",
    user: str = "",
    sweep: str = "",
) -> Response:
    listing = routes.Listing(all=not live, project=project, user=user, sweep=sweep, sort="-created")
    return await visit.page(
        "runs/list.html",
        runs=await routes.list_runs(visit.services, caller, listing, paging),
        projects=await list_projects(visit.services, caller, Paging()),
        listing=listing,
        sweep=await find_sweep(visit.services, caller, sweep) if sweep else None,
        paging=paging,
    )


@router.get("/{name}")
async def show_run(visit: Visiting, found: Found) -> Response:
    run = found.run
    history = visit.services.clusters.recent(run.cluster).of_run(run.project, run.name)
    outputs, no_outputs = None, None
    if run.phase.ended:
        try:
            outputs = await list_outputs(visit.services, found, Paging(per_page=LISTED_OUTPUTS))
        except RunrigError as error:  # They are cleaned up, or out of reach. The rest is still of use.
            no_outputs = str(error)
    places = (await board_of(visit.services, run.cluster)).places if run.phase is Phase.QUEUED else []
    attempts, present = found.workload.state.attempts, found.workload.attempt
    notice = (
        present.interruption if present and not (run.phase.ended or found.workload.spec.stopped_by) else None
    )
    return await visit.page(
        "runs/run.html",
        preemption=notice if notice and notice.cause == "preempted" else None,
        last=attempts[-1] if attempts else None,
        place=next((place for place in places if place.name == run.name and not place.members), None),
        run=run,
        outputs=outputs,
        no_outputs=no_outputs,
        charts=charts(history, sum(grant.memory_mib or 0 for each in run.members for grant in each.grants)),
        events=events_of(found.workload, found.notes),
        as_of=visit.services.clusters.as_of(found.cluster),
    )


@router.get("/{name}/log", response_class=EventSourceResponse)
async def follow_log(services: Using, found: Found) -> AsyncIterator[ServerSentEvent]:
    """The log's last part, and then what is added. A browser that comes back begins again."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    async with aclosing(await log_of(services, found, -TAIL_BYTES, follow=True)) as chunks:
        yield ServerSentEvent(event="begin", data="")
        async for chunk in chunks:
            yield ServerSentEvent(data=decoder.decode(chunk))
    yield ServerSentEvent(event="end", data="")


@router.get("/{name}/log.txt")
async def whole_log(services: Using, found: Found) -> Response:
    return inert(await routes.get_logs(services, found))


@router.get("/{name}/outputs.zip")
async def download_outputs(services: Using, found: Found) -> Response:
    return inert(await fetch_outputs(services, found))


@router.api_route("/{name}/rerun", methods=FORM)
async def rerun(visit: Visiting, caller: AnyCaller, found: Found) -> Response:
    if visit.sent:
        with visit.attempt():
            again = await routes.rerun(visit.services, caller, found, Rerun())
            return visit.go(f"/runs/{again.name}")
    return await visit.page("runs/rerun.html", run=found.run)


@router.api_route("/{name}/stop", methods=FORM)
async def stop_run(visit: Visiting, caller: AnyCaller, found: Found) -> Response:
    run = found.run
    back = visit.back(f"/runs/{run.name}")
    if visit.sent:
        with visit.attempt():
            await routes.stop_run(visit.services, caller, found)
            return visit.go(back)
    return await visit.confirm(
        visit.gettext("Stop %(name)s of %(user)s?", name=run.name, user=run.user),
        visit.gettext("Its processes are asked to end, and are killed ten seconds later. Its log stays."),
        visit.gettext("Stop"),
        back,
    )
