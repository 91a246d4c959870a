"""Routes for the queue and for quotas. People see their own projects' part, and administrators all."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends
from sqlalchemy import Connection

from runrig.model.base import Page
from runrig.model.errors import Conflict
from runrig.model.places import Place
from runrig.model.quotas import ProjectQuota, QuotaChange
from runrig.server.accounts.callers import Administrator, AnyCaller, Caller
from runrig.server.clusters.routes import Chosen
from runrig.server.projects.records import no_project
from runrig.server.projects.routes import Visible
from runrig.server.queue import quotas
from runrig.server.queue.boards import Board, board_of
from runrig.server.records import Paged, Paging
from runrig.server.services import Using

router = APIRouter(tags=["queue"])


async def boards_for(services: Using, caller: AnyCaller, clusters: Chosen) -> dict[str, Board]:
    names = [name for name in services.clusters.seen_by(caller) if clusters is None or name in clusters]
    return dict(zip(names, await asyncio.gather(*(board_of(services, name) for name in names)), strict=True))


Boards = Annotated[dict[str, Board], Depends(boards_for)]


def as_seen_by(caller: Caller, place: Place) -> Place:
    return place if caller.sees_run(place.project or "", place.user or "") else place.anonymous


@router.get("/queue")
async def list_places(caller: AnyCaller, boards: Boards, paging: Paged) -> Page[Place]:
    """For each cluster, the runs that wait in their order, and then those that hold a place."""
    page = paging.cut([place for board in boards.values() for place in board.places])
    return page.but(items=[as_seen_by(caller, place) for place in page.items])


@router.get("/quotas")
async def list_quotas(
    services: Using, caller: AnyCaller, boards: Boards, paging: Paged, project: str | None = None
) -> Page[ProjectQuota]:
    """A row for each flavor of which a project has a quota, holds some, waits for some or has used some."""
    if project and not (caller.administrator or project in caller.projects):
        raise no_project(project)
    rows = [
        ProjectQuota(cluster=cluster, **dict(standing))
        for cluster, board in boards.items()
        for standing in board.standings or ()
    ]
    if lost := [cluster for cluster, board in boards.items() if board.standings is None]:
        rows += await services.database.read(partial(quotas.on_record, clusters=lost))
    rows = [row for row in rows if caller.administrator or row.project in caller.projects]
    rows = [row for row in rows if not project or row.project == project]
    return paging.cut(sorted(rows, key=lambda row: (row.project, row.cluster, row.flavor)))


@router.patch("/projects/{name}/quotas/{flavor}")
async def set_quota(
    services: Using,
    project: Visible,
    caller: Administrator,
    clusters: Chosen,
    flavor: str,
    change: QuotaChange,
) -> ProjectQuota:
    """`flavor` is any unique part of one. `cluster` is needed where several of the project's have it."""
    if not (within := clusters or project.clusters):
        raise Conflict(
            f"{project.name} is granted no cluster: run `runrig projects grant {project.name} CLUSTER`"
        )

    def known(connection: Connection) -> set[tuple[str, str]]:
        return quotas.on_offer(connection, within) | quotas.with_quotas(connection, project.name, within)

    cluster, flavor = quotas.matching(flavor, await services.database.read(known), "flavor")
    await quotas.store(services, caller, project.name, (cluster, flavor), change)
    rows = await list_quotas(
        services, caller, {cluster: await board_of(services, cluster)}, Paging(), project.name
    )
    unset = ProjectQuota(project=project.name, cluster=cluster, flavor=flavor)  # Another has just removed it.
    return next((row for row in rows.items if row.flavor == flavor), unset)


@router.delete("/projects/{name}/quotas/{flavor}", status_code=204)
async def remove_quota(
    services: Using, project: Visible, caller: Administrator, clusters: Chosen, flavor: str
) -> None:
    """The project then has no guarantee and no limit."""
    known = await services.database.read(partial(quotas.with_quotas, project=project.name, clusters=clusters))
    await quotas.remove(
        services, caller, project.name, quotas.matching(flavor, known, f"quota of {project.name}")
    )
