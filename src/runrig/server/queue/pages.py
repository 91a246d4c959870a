"""The queue's page, and the forms for a quota and for a priority."""

from datetime import UTC, datetime
from functools import partial

from fastapi import APIRouter
from starlette.responses import Response

from runrig.model.base import DEFAULT_PROJECT
from runrig.model.hardware import CPU_FLAVOR
from runrig.model.quotas import QuotaChange
from runrig.model.runs import PriorityChange
from runrig.server.accounts.callers import Administrator, AnyCaller
from runrig.server.clusters.routes import chosen_clusters, list_clusters
from runrig.server.console.visits import FORM, Pages, Visiting
from runrig.server.projects.routes import list_projects, visible_project
from runrig.server.queue import quotas, routes
from runrig.server.queue.timeline import timeline
from runrig.server.records import Paging
from runrig.server.runs import routes as runs
from runrig.server.runs.finding import Found
from runrig.server.sweeps import routes as sweeps

router = APIRouter()


@router.get("/queue")
async def show_queue(visit: Visiting, caller: AnyCaller, boards: routes.Boards, paging: Pages) -> Response:
    places = [place for board in boards.values() for place in board.places]
    return await visit.page(
        "queue/queue.html",
        timeline=timeline(places, datetime.now(UTC)),
        waiting=paging.cut([place for place in places if not place.members]),
        seen=partial(routes.as_seen_by, caller),
        quotas=await routes.list_quotas(visit.services, caller, boards, Paging()),
        clusters=(await list_clusters(visit.services, caller, Paging())).items,
        paging=paging,
    )


@router.api_route("/queue/quota", methods=FORM)
async def change_quota(visit: Visiting, caller: Administrator) -> Response:
    services, form = visit.services, visit.form
    listed = (await list_projects(services, caller, Paging())).items
    projects = {each.name: each for each in listed}
    project = projects[visit.chosen("project", list(projects)) or DEFAULT_PROJECT]
    had = await services.database.read(partial(quotas.with_quotas, project=project.name, clusters=None))
    known = had | await services.database.read(partial(quotas.on_offer, clusters=project.clusters))
    clusters = sorted({name for name, _ in known})
    cluster = visit.chosen("cluster", clusters)
    flavors = sorted(
        (flavor for name, flavor in known if name == cluster), key=lambda each: (each == CPU_FLAVOR, each)
    )
    flavor = visit.chosen("flavor", flavors)
    if visit.sent:
        with visit.attempt():
            within, typed = (
                await chosen_clusters(services, caller, form.get("cluster")),
                form.get("flavor", ""),
            )
            project = await visible_project(services, caller, form.get("project", ""))
            if "remove" in form:
                await routes.remove_quota(services, project, caller, within, typed)
            else:
                change = visit.parsed(QuotaChange, limit=form.get("limit", "").strip() or None)
                await routes.set_quota(services, project, caller, within, typed, change)
            return visit.go("/queue", visit.gettext("Saved."))
    stored = await services.database.read(partial(quotas.on_record, clusters=[cluster or ""]))
    return await visit.page(
        "queue/quota.html",
        lists={"project": list(projects), "cluster": clusters, "flavor": flavors},
        chosen={"project": project.name, "cluster": cluster, "flavor": flavor},
        quota=next((each for each in stored if (each.project, each.flavor) == (project.name, flavor)), None),
    )


@router.api_route("/runs/{name}/priority", methods=FORM)
async def change_priority(visit: Visiting, caller: AnyCaller, found: Found) -> Response:
    run, services = found.run, visit.services
    back = visit.back(f"/runs/{run.name}")
    if visit.sent:
        with visit.attempt("priority"):
            change = visit.parsed(PriorityChange)
            if run.sweep and visit.form.get("whole") == "on":
                sweep = await sweeps.find_sweep(services, caller, run.sweep.name)
                await sweeps.set_priority(services, caller, sweep, change)
            else:
                await runs.set_priority(services, caller, found, change)
            return visit.go(back, visit.gettext("Saved."))
    return await visit.page("queue/priority.html", run=run, back=back)
