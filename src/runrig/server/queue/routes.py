"""Routes for the queue and for quotas. People see their own projects' part, and administrators all."""

from functools import partial

from fastapi import APIRouter
from sqlalchemy import Connection

from runrig.model.errors import Conflict
from runrig.model.quotas import ProjectQuota, QuotaChange
from runrig.server.accounts.callers import Administrator
from runrig.server.clusters.records import policies
from runrig.server.clusters.routes import Chosen
from runrig.server.projects.routes import Visible
from runrig.server.queue import quotas
from runrig.server.services import Using

router = APIRouter(tags=["queue"])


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
    policy = await services.database.read(partial(policies.get, cluster=cluster, name=cluster))
    quota = policy.queue.quotas.get(project.name, {}).get(flavor) if policy else None
    return ProjectQuota(project=project.name, cluster=cluster, flavor=flavor, **dict(quota or ()))


@router.delete("/projects/{name}/quotas/{flavor}", status_code=204)
async def remove_quota(
    services: Using, project: Visible, caller: Administrator, clusters: Chosen, flavor: str
) -> None:
    """The project then has no guarantee and no limit."""
    known = await services.database.read(partial(quotas.with_quotas, project=project.name, clusters=clusters))
    await quotas.remove(
        services, caller, project.name, quotas.matching(flavor, known, f"quota of {project.name}")
    )
