"""Routes for instance types. Anyone may read them, and administrators change them."""

from typing import Annotated

from fastapi import APIRouter, Depends

from runrig.model.base import LOCAL_CLUSTER, Page, shorten
from runrig.model.errors import NotFound
from runrig.model.instance_types import InstanceType, NewInstanceType
from runrig.scheduling.derivation import custom_type
from runrig.server.accounts.callers import ADMINISTRATORS_ONLY
from runrig.server.clusters.records import nodes
from runrig.server.instance_types.records import instance_types
from runrig.server.records import Paging
from runrig.server.services import Using

router = APIRouter(prefix="/instance-types", tags=["instance types"])


async def _named(services: Using, name: str, cluster: str = LOCAL_CLUSTER) -> InstanceType:
    services.follower(cluster)
    if kind := await services.database.read(lambda connection: instance_types.get(connection, cluster, name)):
        return kind
    raise NotFound(f"there is no instance type {shorten(name)}: give a whole name from `runrig types`")


Named = Annotated[InstanceType, Depends(_named)]


@router.get("")
async def list_instance_types(services: Using, paging: Annotated[Paging, Depends()]) -> Page[InstanceType]:
    return await services.database.read(lambda connection: instance_types.page(connection, paging))


@router.post("", status_code=201, dependencies=ADMINISTRATORS_ONLY)
async def add_instance_type(services: Using, new: NewInstanceType) -> InstanceType:
    follower = services.follower(new.cluster)
    present = await services.database.read(lambda connection: nodes.all(connection, new.cluster))
    return await follower.apply(custom_type(new, present))


@router.get("/{name}")
async def get_instance_type(kind: Named) -> InstanceType:
    return kind


@router.post("/{name}/activate", dependencies=ADMINISTRATORS_ONLY)
async def activate_instance_type(services: Using, kind: Named) -> InstanceType:
    return await services.follower(kind.cluster).apply(kind.but(state="Active"))


@router.post("/{name}/deactivate", dependencies=ADMINISTRATORS_ONLY)
async def deactivate_instance_type(services: Using, kind: Named) -> InstanceType:
    """The type takes no new work. Running work goes on."""
    return await services.follower(kind.cluster).apply(kind.but(state="Inactive"))


@router.delete("/{name}", status_code=204, dependencies=ADMINISTRATORS_ONLY)
async def delete_instance_type(services: Using, kind: Named) -> None:
    await services.follower(kind.cluster).delete(kind)
