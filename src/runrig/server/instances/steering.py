"""Add, start, change, stop and delete instances. Each start is a run, named here before it is made."""

import asyncio
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection

from runrig.clusters.interface import NotAttempted
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.errors import Conflict, Forbidden, Invalid, NameTaken, NotFound, RunrigError, Unavailable
from runrig.model.instances import IdlePolicy, Instance, InstanceChange, NewInstance
from runrig.model.runs import SIZES, Sizing
from runrig.server.accounts.callers import Caller
from runrig.server.audit.records import audit, audited
from runrig.server.instances import records, volumes
from runrig.server.instances.finding import START_PATIENCE, Standing, find_instance, look_up
from runrig.server.instances.planning import Plan, disk_of, plan
from runrig.server.instances.records import Kept, instances
from runrig.server.projects.records import check_exists
from runrig.server.records import count
from runrig.server.runs import naming
from runrig.server.runs.submitting import Background, submit
from runrig.server.services import Services

MAX_FOR_A_USER = 100
_RUNS_KEPT = 20
_STOP_SECONDS = 45


def _planned(kept: Kept, made: Plan) -> Kept:
    mounted = tuple(mount.volume for mount in made.mounts)
    facts = {"image": made.request.image, "ports": made.ports, "warnings": made.warnings}
    return kept.but(wish=made.wish, demand=made.demand, mounted=mounted, **facts)


def _check_free(connection: Connection, caller: Caller, name: str) -> None:
    if records.find(connection, name):
        raise NameTaken(
            f"an instance named {name} exists already, and a server has one set of names: choose another"
        )
    if count(connection, instances.select().filter_by(owner=caller.name)) >= MAX_FOR_A_USER:
        raise Conflict(f"you have {MAX_FOR_A_USER} instances, the limit: delete one first")


def _check_own(caller: Caller, kept: Kept, verb: str) -> None:
    if caller.name != kept.owner:
        raise Forbidden(f"{kept.name} runs as {kept.owner}, so only they may {verb} it: ask them")
    if not caller.works_in(kept.project):
        raise Forbidden(f"a viewer of {kept.project} cannot {verb} it: ask an owner to make you a member")
    if kept.deleting:
        raise Conflict(
            f"{kept.name} is being deleted: finish that with `runrig instances delete {kept.name}`"
        )


async def add(services: Services, caller: Caller, new: NewInstance, dry_run: bool) -> Instance:
    await services.database.read(lambda connection: _check_free(connection, caller, new.name))
    made = await plan(services, caller, new)
    now, disk = datetime.now(UTC), f"workspace-{uuid.uuid4().hex}"
    kept = _planned(
        Kept(id=disk, owner=caller.name, created_at=now, wish=made.wish, demand=made.demand), made
    )
    if not dry_run:
        return await _launch(services, caller, None, kept, made)
    run = made.preview
    shown = Standing(kept, None, None, IdlePolicy()).instance
    return shown.but(
        phase=run.phase.value, reason=run.reason, node=run.node, grants=run.grants, simulated=run.simulated
    )


async def start(services: Services, caller: Caller, found: Standing) -> Instance:
    _check_own(caller, found.kept, "start")
    if found.state[0] == "Stopping":
        raise Conflict(f"{found.kept.name} is still stopping: start it in a moment")
    if not found.instance.at_rest:
        return found.instance
    made = await plan(services, caller, found.kept.wish)
    return await _launch(services, caller, found.kept, _planned(found.kept, made), made)


async def _launch(
    services: Services, caller: Caller, before: Kept | None, kept: Kept, made: Plan
) -> Instance:
    def claim(connection: Connection) -> Kept:
        check_exists(connection, kept.project)
        if before is None:
            _check_free(connection, caller, kept.name)
        elif records.find(connection, kept.name) != before:
            raise Conflict(f"{kept.name} has just been changed: see `runrig instances`, and try again")
        for mount in made.mounts:
            if (
                volume := volumes.existing(connection, kept.project, mount.volume)
            ).deleting or volume.disk.name != mount.disk:
                raise Conflict(f"volume {mount.volume} has just been deleted: leave it out")
        runs = (*kept.runs[1 - _RUNS_KEPT :], naming.made_up(connection, (kept.name,), None))
        records.store(
            connection,
            begun := kept.but(runs=runs, asked_at=datetime.now(UTC), answered=False, extended_until=None),
        )
        audit(
            connection,
            caller,
            "instance.start" if before else "instance.add",
            kept.name,
            kept.project,
            kept.cluster,
        )
        return begun

    def undo(connection: Connection) -> None:
        if not ((present := records.find(connection, kept.name)) and present.run == begun.run):
            return
        if before:
            records.store(connection, before.but(wish=before.wish.but(shared=present.wish.shared)))
        else:
            connection.execute(instances.delete().filter_by(name=kept.name))

    cluster, workspace = services.clusters.reachable(kept.cluster).cluster, made.workspace(kept.id)
    begun, own = await services.database.write(claim), disk_of(kept.wish, kept.id)
    try:
        for disk in (own, *made.volumes):
            await cluster.apply(disk)
        await submit(
            services, caller, made.request.but(name=begun.run), False, Background(workspace=workspace)
        )
    except (Invalid, Conflict, Forbidden, NotFound, NotAttempted):
        if not before:
            with suppress(RunrigError):
                await cluster.delete(own)
        await services.database.write(undo)
        raise
    return (await find_instance(services, caller, kept.name)).instance


async def change(services: Services, caller: Caller, found: Standing, wanted: InstanceChange) -> Instance:
    kept = found.kept
    _check_own(caller, kept, "change")
    given = {name: value for name, value in wanted if value is not None and name not in Sizing.model_fields}
    if wanted.type or wanted.size:
        given |= dict.fromkeys((*SIZES, "compute")) | wanted.size | {"type": wanted.type or kept.wish.type}
    emptied = [name for name in ("image", "command") if name in given and not given[name]]
    after = kept.but(wish=kept.wish.but(**given | dict.fromkeys(emptied)))
    if given.keys() - {"shared"}:
        if not found.instance.at_rest:
            raise Conflict(
                f"{kept.name} is {found.state[0].lower()}: first run `runrig instances stop {kept.name}`"
            )
        after = _planned(after, await plan(services, caller, after.wish))

    def store(connection: Connection) -> Instance:
        if (present := look_up(connection, caller, kept.name).kept).but(answered=kept.answered) != kept:
            raise Conflict(f"{kept.name} has just been changed: see `runrig instances`, and try again")
        records.store(connection, after.but(answered=present.answered))
        audit(
            connection, caller, "instance.change", kept.name, kept.project, kept.cluster, fields=sorted(given)
        )
        return look_up(connection, caller, kept.name).instance

    return await services.database.write(store)


async def halt(services: Services, found: Standing, by: str) -> None:
    if (workload := found.workload) and not workload.state.phase.ended:
        with suppress(NotFound):  # Its cluster has forgotten it, so it has ended.
            follower = services.clusters.reachable(found.kept.cluster)
            await follower.apply(workload.but(spec=workload.spec.but(stopped_by=by)))


def _check_may_stop(caller: Caller, kept: Kept, verb: str) -> None:
    if not caller.may_stop(kept.project, kept.owner):
        raise Forbidden(f"you may not {verb} {kept.name}: ask {kept.owner}, or an owner of {kept.project}")


async def stop(services: Services, caller: Caller, found: Standing) -> Instance:
    kept = found.kept
    _check_may_stop(caller, kept, "stop")
    if not found.instance.at_rest:
        if not found.workload:
            raise Conflict(
                f"{kept.name} is being sent to its cluster, which takes {START_PATIENCE.seconds}s at most: "
                "try again then"
            )
        facts: dict[str, Any] = {"project": kept.project, "cluster": kept.cluster}
        async with audited(services.database, caller, "instance.stop", kept.name, **facts):
            await halt(services, found, caller.name)
    return (await find_instance(services, caller, kept.name)).instance


async def delete(services: Services, caller: Caller, found: Standing) -> None:
    kept = found.kept
    _check_may_stop(caller, kept, "delete")
    if kept.cluster == LOCAL_CLUSTER and not services.clusters.has(LOCAL_CLUSTER):
        raise Conflict(
            f"{kept.name} has its workspace on the local cluster: start the server without --no-local"
        )
    await stop(services, caller, found)
    try:
        async with asyncio.timeout(_STOP_SECONDS):
            while not (await find_instance(services, caller, kept.name)).instance.at_rest:
                await asyncio.sleep(0.1)
    except TimeoutError:
        raise Unavailable(
            f"{kept.name} is still stopping, and keeps its workspace: delete it again later"
        ) from None

    def withdraw(connection: Connection) -> None:
        now = look_up(connection, caller, kept.name)
        if now.kept.id != kept.id or not now.instance.at_rest:
            raise Conflict(f"{kept.name} has just been started, and keeps its workspace: delete it again")
        records.store(connection, now.kept.but(deleting=True))

    def forget(connection: Connection) -> None:
        # Another request may have finished first, and the name have gone to a new instance.
        if (present := records.find(connection, kept.name)) and present.id == kept.id:
            connection.execute(instances.delete().filter_by(name=kept.name))
            audit(connection, caller, "instance.delete", kept.name, kept.project, kept.cluster)

    await services.database.write(withdraw)
    await volumes.remove_disk(services, kept.cluster, disk_of(kept.wish, kept.id))
    await services.database.write(forget)
