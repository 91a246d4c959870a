"""From a caller's request to a workload with a name that no run has ever had, and on to a cluster."""

import pwd
import uuid
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy import Connection

from runrig.clusters.interface import NotAttempted
from runrig.model.base import DEFAULT_PROJECT, LOCAL_CLUSTER
from runrig.model.errors import CodeWanted, Conflict, Forbidden, Invalid, NameTaken, RunrigError, Unavailable
from runrig.model.keeping import Provenance
from runrig.model.projects import Project
from runrig.model.queueing import Sweep
from runrig.model.runs import NewRun, Run
from runrig.model.workloads import Origin, Workload, WorkloadSpec
from runrig.model.workspaces import Workspace
from runrig.parcels.machines import machine_id
from runrig.server.accounts.callers import Caller
from runrig.server.audit.records import audited
from runrig.server.clusters.following import Follower
from runrig.server.images.registry import registry_of
from runrig.server.projects import records as projects
from runrig.server.runs import naming
from runrig.server.runs.handing import for_a_pod
from runrig.server.runs.provisioning import check_kept, settled
from runrig.server.services import Services


@dataclass(frozen=True)
class Background:
    """What the server itself knows of a request, which no caller may say.

    A pipeline tries one name until its run is on record, so it waits less for its own earlier claim.
    """

    provenance: Provenance = field(default_factory=Provenance)
    builds: bool = False
    claim_lasts: timedelta = naming.CLAIM_LASTS
    workspace: Workspace | None = None
    sweep: Sweep | None = None


async def submit(
    services: Services, caller: Caller, new: NewRun, dry_run: bool, known: Background | None = None
) -> Run:
    background = known or Background()
    workload, clusters = await drafted(services, caller, new, background)
    if dry_run:
        return await first_that_could(services, workload, clusters)
    follower = await destination(services, new, workload, clusters)

    def claim(connection: Connection) -> None:
        naming.claim(connection, [workload.name], follower.name, background.claim_lasts)
        check_kept(connection, workload.project, workload.spec.provenance)

    sendable = await as_sent(services, workload, follower.name)
    facts = {"project": workload.project, "cluster": follower.name}
    async with audited(services.database, caller, "run.add", workload.name, claim, **facts):
        return await send(services, follower, sendable)


async def drafted(
    services: Services, caller: Caller, new: NewRun, background: Background
) -> tuple[Workload, list[str]]:
    """With the clusters that it may go to."""

    def prepare(connection: Connection) -> tuple[Project, str, Provenance]:
        project = projects.get(connection, caller, new.project or default_project(caller))
        if not caller.works_in(project.name):
            raise Forbidden(
                f"a viewer of {project.name} cannot start runs: ask its owner to make you a member"
            )
        check_priority(caller, project.name, new.priority)
        if new.name:
            naming.check_free(connection, [new.name], background.claim_lasts)
        provenance = settled(connection, caller, project.name, new, background.provenance)
        return project, new.name or naming.made_up(connection, new.command, provenance.rerun_of), provenance

    project, name, provenance = await services.database.read(prepare)
    if new.image and (registry := registry_of(services)):
        new = new.but(image=await registry.pin(project.name, new.image))
    workload = _workload(services, caller, project, name, new, provenance)
    spec = workload.spec.but(builds=background.builds, workspace=background.workspace, sweep=background.sweep)
    return workload.but(spec=spec), await candidates(services, caller, project, new.cluster)


async def destination(services: Services, new: NewRun, workload: Workload, clusters: list[str]) -> Follower:
    # Only a dry run is sure to have made nothing if it fails, and so may be tried elsewhere.
    name = (await first_that_could(services, workload, clusters)).cluster if clusters[1:] else clusters[0]
    follower = services.clusters.reachable(name)
    await _check_code(services, new, workload, name)
    return follower


async def as_sent(services: Services, workload: Workload, cluster: str) -> Workload:
    return workload if cluster == LOCAL_CLUSTER else await for_a_pod(services, workload, cluster)


async def send(services: Services, follower: Follower, workload: Workload) -> Run:
    """Its name must have been claimed."""
    try:
        return Run.of(await follower.apply(workload), follower.name)
    except (Invalid, Conflict, Forbidden, NotAttempted) as refusal:
        if not isinstance(refusal, NameTaken):
            await services.database.write(partial(naming.give_up, name=workload.name))
        raise


def check_priority(caller: Caller, project: str, priority: int) -> None:
    if priority > 0 and not caller.manages(project):
        raise Forbidden(
            f"a priority above 0 takes an owner of {project} or an administrator: ask one, or give 0 or less"
        )


async def _check_code(services: Services, new: NewRun, workload: Workload, cluster: str) -> None:
    provenance = workload.spec.provenance
    if cluster != LOCAL_CLUSTER and not services.settings.url:
        if provenance.code or provenance.inputs:
            raise Invalid(
                f"pods of {cluster} fetch code and inputs from the server, which has no address for them: "
                "ask an administrator to start it with --url"
            )
    elif (
        new.offers_code and not new.code and not (cluster == LOCAL_CLUSTER and workload.spec.origin.directory)
    ):
        await services.clusters.reachable(cluster).cluster.dry_run(workload)  # A refusal should come first.
        raise CodeWanted(f"a run on {cluster} cannot use your folder: send it to project {workload.project}")


def default_project(caller: Caller) -> str:
    theirs = sorted(filter(caller.works_in, caller.projects)) or sorted(caller.projects)
    if caller.works_in(DEFAULT_PROJECT):
        return DEFAULT_PROJECT
    if not theirs:
        raise Forbidden(
            "you are in no project yet: ask an administrator or a project's owner to add you to one"
        )
    if len(theirs) > 1:
        raise Invalid(f"you are in several projects: give --project with one of {', '.join(theirs[:8])}")
    return theirs[0]


async def candidates(services: Services, caller: Caller, project: Project, named: str | None) -> list[str]:
    if named:
        await services.clusters.check_visible(caller, named)
    granted = [name for name in services.clusters.seen_by(caller) if name in project.clusters]
    if not granted or (named and named not in granted):
        raise Forbidden(
            f"project {project.name} is not granted {f'cluster {named}' if named else 'any cluster'}: an "
            f"administrator can run `runrig projects grant {project.name} {named or 'CLUSTER'}`"
        )
    return [named] if named else granted


async def first_that_could(services: Services, workload: Workload, clusters: list[str]) -> Run:
    refusals: dict[str, RunrigError] = {}
    for name in clusters:
        try:
            return Run.of(await services.clusters.reachable(name).cluster.dry_run(workload), name)
        except (Invalid, Conflict, Forbidden, Unavailable) as refusal:
            refusals[name] = refusal
    gravest = max(refusals.values(), key=lambda refusal: refusal.status)
    if len(refusals) == 1:
        raise gravest
    causes = "; ".join(f"on {name}, {refusal}" for name, refusal in list(refusals.items())[:3])
    raise type(gravest)(f"no cluster can run this: {causes}")


def is_confined(services: Services, caller: Caller, project: Project) -> bool:
    """Whether they have neither a Unix account here nor the right to the server's."""
    return not (caller.administrator or (caller.account if services.settings.system else project.trusted))


def _workload(
    services: Services, caller: Caller, project: Project, name: str, new: NewRun, provenance: Provenance
) -> Workload:
    """On the local cluster it runs as the caller's Unix account if they have one, else as the server's.

    A job's code may be anyone's who can push, so an administrator's rights do not pass to it.
    """
    rights = replace(caller, administrator=False) if provenance.job else caller
    account, confined = None, is_confined(services, rights, project)
    elsewhere = new.machine not in (None, machine_id())
    if services.settings.system and caller.account:
        try:
            account = pwd.getpwnam(caller.account).pw_uid
        except KeyError:
            raise Forbidden(f"your Unix account {caller.account} is gone: tell an administrator") from None
    spec = WorkloadSpec(
        user=caller.name,
        account=account,
        confined=confined,
        type=new.type,
        ask=new.ask,
        command=new.command,
        image=new.image,
        env=new.env,
        nodes=new.nodes,
        priority=new.priority,
        retries=new.retries,
        provenance=provenance,
        origin=Origin()
        if confined or elsewhere
        else Origin(directory=new.directory, environment=new.environment, umask=new.umask),
    )
    return Workload(
        name=name,
        uid=uuid.uuid4().hex,
        project=project.name,
        created_at=datetime.now(UTC),
        spec=spec.but(time=new.time),
    )
