"""Routes for clusters, their settings and their nodes."""

from typing import Annotated

from fastapi import APIRouter, Depends

from runrig.model.base import Page
from runrig.model.clusters import NewCluster, Policy, PolicyChange
from runrig.model.hardware import Node
from runrig.server.accounts.callers import ADMINISTRATORS_ONLY
from runrig.server.clusters.records import nodes, policies
from runrig.server.records import Paging
from runrig.server.services import Services, Using

router = APIRouter(tags=["clusters"])


async def _described(services: Services, names: list[str]) -> list[Policy]:
    recorded = await services.database.read(lambda c: {name: policies.get(c, name, name) for name in names})
    return [
        services.clusters.described(name, recorded[name]) for name in names if name in services.clusters.names
    ]


@router.get("/clusters")
async def list_clusters(services: Using, paging: Annotated[Paging, Depends()]) -> Page[Policy]:
    names, first = services.clusters.names, (paging.page - 1) * paging.per_page
    return Page(items=await _described(services, names[first : first + paging.per_page]), total=len(names))


@router.post("/clusters", status_code=201, dependencies=ADMINISTRATORS_ONLY)
async def add_cluster(services: Using, new: NewCluster) -> Policy:
    """`kubeconfig` is the file's text. It is kept encrypted, and no route gives it back."""
    await services.clusters.connect(new.name, new.kubeconfig, new=True)
    return (await _described(services, [new.name]))[0]


@router.patch("/clusters/{name}", dependencies=ADMINISTRATORS_ONLY)
async def change_cluster(services: Using, name: str, change: PolicyChange) -> Policy:
    if change.kubeconfig is not None:
        await services.clusters.connect(name, change.kubeconfig, new=False)
    follower = services.clusters.follower(name)
    if change.derive is not None:
        await follower.apply(Policy(name=name, revision=1, derive=change.derive))
    return (await _described(services, [name]))[0]


@router.delete("/clusters/{name}", status_code=204, dependencies=ADMINISTRATORS_ONLY)
async def remove_cluster(services: Using, name: str) -> None:
    await services.clusters.remove(name)


@router.get("/nodes")
async def list_nodes(services: Using, paging: Annotated[Paging, Depends()]) -> Page[Node]:
    """Each card's `processes` are those that runrig did not start."""
    return await services.database.read(lambda connection: nodes.page(connection, paging))
