"""Routes for projects. Administrators make them and grant them clusters; owners choose their members."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated, NewType

from fastapi import APIRouter, Depends
from sqlalchemy import Connection, select

from runrig.model.base import DEFAULT_PROJECT, Page, shorten
from runrig.model.errors import Conflict, Forbidden, Invalid, NotFound
from runrig.model.projects import Membership, MembershipChange, NewProject, Project, ProjectChange
from runrig.server.accounts.callers import Administrator, AnyCaller, Caller, as_administrator
from runrig.server.accounts.records import existing_user, find_user, no_user, users
from runrig.server.archives.records import readers
from runrig.server.audit.records import audit
from runrig.server.images.registry import registry_of
from runrig.server.instances import records as instances
from runrig.server.keeping import records as keeping
from runrig.server.pipelines import records as pipelines
from runrig.server.projects import records
from runrig.server.projects.records import grants, members, projects
from runrig.server.queue import quotas
from runrig.server.records import Paged
from runrig.server.repositories import records as repositories
from runrig.server.runs import records as runs
from runrig.server.services import Services, Using
from runrig.server.storage import records as storage

router = APIRouter(prefix="/projects", tags=["projects"])

OwnProject = NewType("OwnProject", Project)


async def visible_project(services: Using, caller: AnyCaller, name: str) -> Project:
    return await services.database.read(partial(records.get, caller=caller, name=name))


Visible = Annotated[Project, Depends(visible_project)]


async def managed_project(caller: AnyCaller, project: Visible) -> OwnProject:
    if not caller.manages(project.name):
        raise Forbidden(f"only an owner of {project.name} may change it: ask one")
    return OwnProject(project)


Managed = Annotated[OwnProject, Depends(managed_project)]


async def worked_project(caller: AnyCaller, project: Visible) -> Project:
    if not caller.works_in(project.name):
        raise Forbidden(f"a viewer of {project.name} cannot do that: ask its owner to make you a member")
    return project


Worked = Annotated[Project, Depends(worked_project)]


@router.get("")
async def list_projects(services: Using, caller: AnyCaller, paging: Paged) -> Page[Project]:
    return await services.database.read(lambda c: records.page(c, caller, records.visible_to(caller), paging))


@router.post("", status_code=201)
async def add_project(services: Using, caller: Administrator, new: NewProject) -> Project:
    _check_trust(services, new.trusted)
    for cluster in new.clusters:
        await services.clusters.check_visible(caller, cluster)

    def add(connection: Connection) -> Project:
        if connection.scalar(select(projects.c.name).filter_by(name=new.name)):
            raise Conflict(f"a project named {new.name} exists already: choose another name")
        facts = {"display_name": new.display_name or None, "private": new.private, "trusted": new.trusted}
        connection.execute(projects.insert().values(name=new.name, created_at=datetime.now(UTC), **facts))
        if new.owner:
            if not (owner := find_user(connection, new.owner)):
                raise NotFound(f"owner: {no_user(new.owner)}")
            records.join(connection, new.name, owner.name, "owner")
        records.grant(connection, [new.name], new.clusters)
        audit(
            connection,
            caller,
            "project.add",
            new.name,
            new.name,
            **new.model_dump(exclude={"name"}, exclude_defaults=True),
        )
        return records.get(connection, caller, new.name)

    return await services.database.write(add)


@router.get("/{name}")
async def get_project(project: Visible) -> Project:
    return project


@router.patch("/{name}")
async def change_project(
    services: Using, caller: AnyCaller, project: Managed, change: ProjectChange
) -> Project:
    """Only an administrator may change `trusted`."""
    values = {name: None if value == "" else value for name, value in change if value is not None}
    values = {name: value for name, value in values.items() if value != getattr(project, name)}
    if "trusted" in values:
        as_administrator(caller)
        _check_trust(services, change.trusted)

    def store(connection: Connection) -> Project:
        if values:
            connection.execute(projects.update().filter_by(name=project.name).values(values))
            audit(connection, caller, "project.change", project.name, project.name, **values)
        return records.get(connection, caller, project.name)

    return await services.database.write(store)


@router.delete("/{name}", status_code=204)
async def remove_project(services: Using, project: Visible, caller: Administrator) -> None:
    """Its images, secrets and quotas go. Its ended runs stay, for administrators alone to see."""
    if project.name == DEFAULT_PROJECT:
        raise Conflict("the default project stays: take its clusters or its members away instead")

    def remove(connection: Connection) -> None:
        runs.disown(connection, "project", project.name)
        pipelines.disown(connection, "project", project.name)
        for feature in (instances, storage, repositories, keeping):
            feature.forget_project(connection, project.name)
        connection.execute(projects.delete().filter_by(name=project.name))
        for table in (members, grants, readers):
            connection.execute(table.delete().filter_by(project=project.name))
        audit(connection, caller, "project.remove", project.name, project.name)

    def rehearse(connection: Connection) -> None:
        with connection.begin_nested() as trial:
            remove(connection)
            trial.rollback()

    await services.database.write(rehearse)  # Nothing goes if the removal will be refused.
    places = await services.database.read(partial(quotas.with_quotas, project=project.name, clusters=None))
    for cluster, _ in places:
        services.clusters.reachable(cluster)
    if registry := registry_of(services):
        await registry.empty(project.name)
    for place in sorted(places):
        await quotas.remove(services, caller, project.name, place)
    await services.database.write(remove)


@router.get("/{name}/members")
async def list_members(services: Using, project: Visible, paging: Paged) -> Page[Membership]:
    query = (
        select(members.c.user, members.c.role, users.c.display_name)
        .join(users, users.c.name == members.c.user)
        .where(members.c.project == project.name)
        .order_by(members.c.user)
    )
    return await services.database.read(lambda connection: paging.fetch(connection, query, Membership))


@router.put("/{name}/members/{user}")
async def set_member(
    services: Using, caller: AnyCaller, project: Managed, user: str, change: MembershipChange
) -> Membership:
    """Add a member, or change their role."""

    def store(connection: Connection) -> Membership:
        person = existing_user(connection, user)
        records.join(connection, project.name, person.name, change.role)
        _check_still_owned(connection, caller, project)
        audit(connection, caller, "member.set", person.name, project.name, role=change.role)
        return Membership(user=person.name, display_name=person.display_name, role=change.role)

    return await services.database.write(store)


@router.delete("/{name}/members/{user}", status_code=204)
async def remove_member(services: Using, caller: AnyCaller, project: Visible, user: str) -> None:
    """Anyone may leave. Their runs go on, and they no longer see them."""
    if user != caller.name:
        await managed_project(caller, project)

    def remove(connection: Connection) -> None:
        name = person.name if (person := find_user(connection, user)) else None
        if not (
            name and connection.execute(members.delete().filter_by(project=project.name, user=name)).rowcount
        ):
            raise NotFound(
                f"{shorten(user)} is not in {project.name}: see `runrig projects members {project.name}`"
            )
        _check_still_owned(connection, caller, project)
        audit(connection, caller, "member.remove", name, project.name)

    await services.database.write(remove)


@router.put("/{name}/clusters/{cluster}", status_code=204)
async def grant_cluster(services: Using, project: Visible, caller: Administrator, cluster: str) -> None:
    await services.clusters.check_visible(caller, cluster)

    def grant(connection: Connection) -> None:
        records.grant(connection, [project.name], [cluster])
        audit(connection, caller, "cluster.grant", cluster, project.name, cluster)

    await services.database.write(grant)


@router.delete("/{name}/clusters/{cluster}", status_code=204)
async def revoke_cluster(services: Using, project: Visible, caller: Administrator, cluster: str) -> None:
    """The project's runs that wait or run there go on."""
    if cluster not in project.clusters:
        raise NotFound(f"{project.name} is not granted {shorten(cluster)}: see `runrig projects`")

    def revoke(connection: Connection) -> None:
        connection.execute(grants.delete().filter_by(project=project.name, cluster=cluster))
        audit(connection, caller, "cluster.revoke", cluster, project.name, cluster)

    await services.database.write(revoke)


def _check_trust(services: Services, trusted: bool | None) -> None:
    if trusted and services.settings.system:
        raise Invalid(
            "trusted: its members would run as root; link their Unix accounts with `runrig users set`"
        )


def _check_still_owned(connection: Connection, caller: Caller, project: Project) -> None:
    owners = select(members.c.user).filter_by(project=project.name, role="owner")
    if project.role == "owner" and not caller.administrator and not connection.scalar(owners):
        raise Conflict(f"you are the last owner of {project.name}: make someone else an owner first")
