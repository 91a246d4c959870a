"""Routes for clusters, their settings and their nodes. A user sees those that their projects are granted."""

from typing import Annotated

from fastapi import APIRouter, Depends

from runrig.model.base import Page
from runrig.model.clusters import NewCluster, Policy, PolicyChange
from runrig.model.instance_types import Flavor
from runrig.scheduling.books import Pool
from runrig.server.accounts.callers import Administrator, AnyCaller, Caller
from runrig.server.clusters.changing import change_policy
from runrig.server.clusters.records import nodes, policies
from runrig.server.records import Paged
from runrig.server.services import Services, Using

router = APIRouter(tags=["clusters"])


def _as_seen_by(caller: Caller, policy: Policy) -> Policy:
    quotas = {name: each for name, each in policy.queue.quotas.items() if name in caller.projects}
    return policy if caller.administrator else policy.but(queue=policy.queue.but(quotas=quotas))


async def _described(services: Services, caller: Caller, names: list[str]) -> list[Policy]:
    found = await services.database.read(lambda connection: policies.all(connection, policies.within(names)))
    recorded = {policy.name: _as_seen_by(caller, policy) for policy in found}
    return [services.clusters.described(name, recorded.get(name)) for name in names]


async def visible_cluster(services: Using, caller: AnyCaller, name: str) -> Policy:
    await services.clusters.check_visible(caller, name)
    return (await _described(services, caller, [name]))[0]


Visible = Annotated[Policy, Depends(visible_cluster)]


async def chosen_clusters(
    services: Using, caller: AnyCaller, cluster: str | None = None
) -> frozenset[str] | None:
    """Those that a list should cover. None is all."""
    if not cluster:
        return caller.clusters
    await services.clusters.check_visible(caller, cluster)
    return frozenset([cluster])


Chosen = Annotated[frozenset[str] | None, Depends(chosen_clusters)]


@router.get("/clusters")
async def list_clusters(services: Using, caller: AnyCaller, paging: Paged) -> Page[Policy]:
    return paging.cut(await _described(services, caller, services.clusters.seen_by(caller)))


@router.post("/clusters", status_code=201)
async def add_cluster(services: Using, caller: Administrator, new: NewCluster) -> Policy:
    """`kubeconfig` is the file's text. It is kept encrypted, and no route gives it back."""
    await services.clusters.connect(caller, new.name, new.kubeconfig, new.projects)
    return await visible_cluster(services, caller, new.name)


@router.get("/clusters/{name}")
async def get_cluster(cluster: Visible) -> Policy:
    return cluster


@router.patch("/clusters/{name}")
async def change_cluster(
    services: Using, cluster: Visible, caller: Administrator, change: PolicyChange
) -> Policy:
    name = cluster.name
    if change.kubeconfig is not None:
        await services.clusters.connect(caller, name, change.kubeconfig, None)

    def changed(policy: Policy) -> Policy:
        derive = policy.derive if change.derive is None else change.derive
        return policy.but(derive=derive, queue=policy.queue.but(**change.of_queue))

    if details := change.model_dump(exclude={"kubeconfig"}, exclude_none=True):
        await change_policy(services, caller, name, changed, "cluster.change", name, **details)
    return await visible_cluster(services, caller, name)


@router.delete("/clusters/{name}", status_code=204)
async def remove_cluster(services: Using, cluster: Visible, caller: Administrator) -> None:
    await services.clusters.remove(caller, cluster.name)


@router.get("/clusters/{name}/flavors")
async def list_flavors(services: Using, cluster: Visible, paging: Paged) -> Page[Flavor]:
    """What a new instance type may be of."""
    present = await services.database.read(
        lambda connection: nodes.all(connection, nodes.within([cluster.name]))
    )
    pools = sorted({pool for node in present for pool in Pool.all_on(node)})
    return paging.cut(
        [Flavor(name=flavor, cluster=cluster.name, os=os, arch=arch) for flavor, os, arch in pools]
    )
