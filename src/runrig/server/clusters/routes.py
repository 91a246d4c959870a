"""Routes for clusters' settings and their nodes."""

from typing import Annotated

from fastapi import APIRouter, Depends

from runrig.model.base import Page
from runrig.model.clusters import Policy, PolicyChange
from runrig.model.hardware import Node
from runrig.server.accounts.callers import ADMINISTRATORS_ONLY
from runrig.server.clusters.records import nodes, policies
from runrig.server.records import Paging
from runrig.server.services import Using

router = APIRouter(tags=["clusters"])


@router.get("/clusters")
async def list_clusters(services: Using, paging: Annotated[Paging, Depends()]) -> Page[Policy]:
    return await services.database.read(lambda connection: policies.page(connection, paging))


@router.patch("/clusters/{name}", dependencies=ADMINISTRATORS_ONLY)
async def change_cluster(services: Using, name: str, change: PolicyChange) -> Policy:
    follower = services.follower(name)
    [policy] = await services.database.read(lambda connection: policies.all(connection, name))
    return await follower.apply(policy.but(**change.model_dump(exclude_none=True, by_alias=False)))


@router.get("/nodes")
async def list_nodes(services: Using, paging: Annotated[Paging, Depends()]) -> Page[Node]:
    """Each card's `processes` are those that runrig did not start."""
    return await services.database.read(lambda connection: nodes.page(connection, paging))
