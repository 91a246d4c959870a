"""Routes for instance types. Anyone may read them, and administrators change them."""

from typing import Annotated

from fastapi import APIRouter, Depends

from runrig.model.base import Page, shorten
from runrig.model.errors import Conflict, NotFound
from runrig.model.instance_types import InstanceType, NewInstanceType
from runrig.scheduling.derivation import custom_type
from runrig.server.accounts.callers import ADMINISTRATORS_ONLY
from runrig.server.clusters.records import nodes
from runrig.server.instance_types.records import instance_types
from runrig.server.records import Paging
from runrig.server.services import Using

router = APIRouter(prefix="/instance-types", tags=["instance types"])


async def _named(services: Using, name: str, cluster: str | None = None) -> InstanceType:
    """`cluster` is needed where several have a type of that name."""
    if cluster:
        services.clusters.follower(cluster)
    kinds = await services.database.read(lambda connection: instance_types.named(connection, name))
    kinds = [kind for kind in kinds if cluster in (None, "", kind.cluster)]
    if len(kinds) > 1:
        raise Conflict(
            f"{' and '.join(kind.cluster for kind in kinds[:5])} each have a {name}: add --cluster"
        )
    if not kinds:
        raise NotFound(f"there is no instance type {shorten(name)}: give a whole name from `runrig types`")
    return kinds[0]


Named = Annotated[InstanceType, Depends(_named)]


@router.get("")
async def list_instance_types(services: Using, paging: Annotated[Paging, Depends()]) -> Page[InstanceType]:
    return await services.database.read(lambda connection: instance_types.page(connection, paging))


@router.post("", status_code=201, dependencies=ADMINISTRATORS_ONLY)
async def add_instance_type(services: Using, new: NewInstanceType) -> InstanceType:
    follower = services.clusters.follower(new.cluster)
    present = await services.database.read(lambda connection: nodes.all(connection, new.cluster))
    return await follower.apply(custom_type(new, present))


@router.get("/{name}")
async def get_instance_type(kind: Named) -> InstanceType:
    return kind


@router.post("/{name}/activate", dependencies=ADMINISTRATORS_ONLY)
async def activate_instance_type(services: Using, kind: Named) -> InstanceType:
    return await services.clusters.follower(kind.cluster).apply(kind.but(state="Active"))


@router.post("/{name}/deactivate", dependencies=ADMINISTRATORS_ONLY)
async def deactivate_instance_type(services: Using, kind: Named) -> InstanceType:
    """The type takes no new work. Running work goes on."""
    return await services.clusters.follower(kind.cluster).apply(kind.but(state="Inactive"))


@router.delete("/{name}", status_code=204, dependencies=ADMINISTRATORS_ONLY)
async def delete_instance_type(services: Using, kind: Named) -> None:
    await services.clusters.follower(kind.cluster).delete(kind)
