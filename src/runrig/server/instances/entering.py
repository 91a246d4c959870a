"""Who may get into an instance or a run, and the one way by which every gateway does.

Whoever is inside acts as its user, with their keys and their Unix account. So an owner of its project, who
may stop it, may not enter it.
"""

import hmac
import time
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, select

from runrig.clusters.interface import Cluster
from runrig.clusters.streams import Opening, Session, Stream
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.errors import Conflict, Forbidden, Unavailable
from runrig.model.workloads import Phase, Workload
from runrig.server.accounts.callers import Caller
from runrig.server.audit.records import audit
from runrig.server.instances import records
from runrig.server.instances.finding import look_up
from runrig.server.instances.records import Kept, instances
from runrig.server.projects.records import projects
from runrig.server.runs import finding as run_finding
from runrig.server.runs import records as runs
from runrig.server.services import Services

_NOTE_SECONDS = 2


def token_of(services: Services, disk: str) -> str:
    """An instance's own, for what it serves. It lasts as long as the server's does."""
    return hmac.new(
        (services.status.token or "").encode(), f"instance {disk}".encode(), "sha256"
    ).hexdigest()[:32]


def may_enter(caller: Caller, project: str, owner: str, shared: bool = False) -> bool:
    return caller.administrator or (caller.works_in(project) and (shared or caller.name == owner))


@dataclass
class Door:
    """It is right as of its making. A gateway asks again every few seconds, and leaves if it is refused."""

    services: Services
    caller: Caller
    workload: Workload
    cluster: str
    instance: Kept | None
    _noted: float = 0

    @property
    def _cluster(self) -> Cluster:
        return self.services.clusters.reachable(self.cluster).cluster

    def exec(self, opening: Opening) -> AbstractAsyncContextManager[Session]:
        return self._cluster.exec(self.workload, opening)

    def connect(self, port: int) -> AbstractAsyncContextManager[Stream]:
        """A port that the instance declares leads to the one that it was given in its place."""
        ports = self.workload.spec.workspace.ports if self.workload.spec.workspace else {}
        return self._cluster.connect(self.workload, ports.get(port, port))

    async def on_record(self, how: str) -> None:
        """`how` is such as ssh, terminal or web."""
        noun, name = ("instance", self.instance.name) if self.instance else ("run", self.workload.name)
        facts = self.workload.project, self.cluster
        await self.services.database.write(
            lambda c: audit(c, self.caller, f"{noun}.enter", name, *facts, how=how)
        )

    async def note_activity(self) -> None:
        """For each thing that a person types or sends. It costs nothing to call often."""
        if self.instance and time.monotonic() - self._noted > _NOTE_SECONDS:
            self._noted = time.monotonic()
            noting = instances.update().filter_by(name=self.instance.name).values(active_at=datetime.now(UTC))
            with suppress(Unavailable):
                await self.services.database.write(lambda connection: connection.execute(noting).rowcount)


async def _check(
    services: Services, caller: Caller, kept: Kept | None, workload: Workload, cluster: str
) -> None:
    spec, name = workload.spec, kept.name if kept else workload.name
    if not may_enter(caller, workload.project, spec.user, bool(kept and kept.wish.shared)):
        cure = f"they can share it with `runrig instances set {name} --shared on`" if kept else "ask them"
        raise Forbidden(f"only {spec.user} may get into {name}: {cure}")
    # Its user may since have lost the right to the server's account, or another member may never have had it.
    if cluster == LOCAL_CLUSTER and spec.account is None and not (spec.confined or caller.administrator):
        trusted = select(projects.c.trusted).filter_by(name=workload.project)
        if services.settings.system or not await services.database.read(lambda c: c.scalar(trusted)):
            raise Forbidden(f"{name} has the server's own rights, which you lack: ask an administrator")


async def into_instance(services: Services, caller: Caller, name: str) -> Door:
    found = await services.database.read(lambda connection: look_up(connection, caller, name))
    if found.workload:
        await _check(services, caller, found.kept, found.workload, found.kept.cluster)
    if not found.running:
        (phase, reason), at_rest = found.state, found.instance.at_rest
        cure = f"`runrig instances start {name}` starts it" if at_rest else "try again once it is ready"
        raise Conflict(f"{name} is {phase.lower()}{f' ({reason})' * bool(reason)}: {cure}")
    return Door(services, caller, found.running, found.kept.cluster, found.kept)


async def into_run(services: Services, caller: Caller, name: str) -> Door:
    def read(connection: Connection) -> tuple[runs.Recorded, Kept | None]:
        found = run_finding.look_up(connection, caller, name)
        workspace = found.workload.spec.workspace
        kept = records.find(connection, workspace.instance) if workspace else None
        return found, kept if kept and kept.run == name else None

    found, kept = await services.database.read(read)
    if found.workload.state.phase is not Phase.RUNNING:
        raise Conflict(f"{name} is {found.workload.state.phase.lower()}: only a running one can be entered")
    await _check(services, caller, kept, found.workload, found.cluster)
    return Door(services, caller, found.workload, found.cluster, kept)
