"""The local cluster's side of the `Cluster` interface: what it accepts, and what it refuses."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

from runrig.clusters import accepting
from runrig.clusters.interface import Carrier, Changes, R
from runrig.clusters.local import entering
from runrig.clusters.local.launching import attempt_id, check_launchable, log_id
from runrig.clusters.local.runner import Runner
from runrig.clusters.local.state import State, Store
from runrig.clusters.logs import read_log
from runrig.clusters.streams import Opening, Session, Stream
from runrig.devices.machine import Machine
from runrig.host.workplaces import Workplaces
from runrig.lifecycle import steps
from runrig.metrics.counters import DEFAULT, Counters
from runrig.model.base import LOCAL_CLUSTER, Resource
from runrig.model.clusters import Policy
from runrig.model.errors import Conflict, NotFound
from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.queueing import Forecast
from runrig.model.workloads import Workload
from runrig.model.workspaces import Consumption, Disk
from runrig.scheduling.admission import check_policy
from runrig.scheduling.forecast import foresee


class LocalCluster:
    def __init__(
        self,
        machines: Sequence[Machine],
        store: Store,
        home: Path,
        counters: Counters = DEFAULT,
        system: bool = False,
    ) -> None:
        self._state = State(store)
        self._runner = Runner(self._state, machines, home, counters, Workplaces(home, system))

    @asynccontextmanager
    async def running(self, carrier: Carrier | None = None) -> AsyncIterator[None]:
        self._runner.freight.carrier = carrier
        await self._state.load()
        async with self._runner.running():
            yield

    async def apply(self, resource: R) -> R:
        kind = type(resource)
        if isinstance(resource, Disk):
            await asyncio.to_thread(self._runner.disks.make, resource)
            return resource
        if isinstance(resource, Node):
            await self._runner.drain(self._existing(resource).name, resource.drained)
            return self._existing(resource)
        async with self._state.transaction():
            present = self._state.get(kind, resource.name)
            if resource.revision:
                self._state.put(self._changed(self._existing(resource), resource))
            elif present:
                raise accepting.name_in_use("run" if kind is Workload else "type", resource.name)
            else:
                self._state.put(self._created(resource))
        return self._existing(resource)

    async def delete(self, resource: Resource) -> int:
        if isinstance(resource, Disk):
            await asyncio.to_thread(self._runner.disks.remove, resource.name)
            return self._state.revision
        async with self._state.transaction():
            present = self._existing(resource)
            if isinstance(present, InstanceType):
                accepting.check_deletable(self._state.snapshot, present, self._state.policy.derive)
            elif not (isinstance(present, Workload) and present.state.phase.ended):
                raise Conflict(f"{present.name} is in use, and cannot be deleted")
            self._state.drop(present)
        return self._state.revision

    def metrics(self) -> bytes:
        return self._runner.monitor.exposition

    def watch(self) -> AsyncGenerator[Changes]:
        return self._state.watch()

    async def dry_run(self, workload: Workload) -> Workload:
        async with self._state.reading():
            workload, trial = self._accepted(workload), self._state.snapshot.copy()
        return await asyncio.to_thread(accepting.previewed, trial, workload)

    async def forecast(self) -> Forecast:
        async with self._state.reading():
            trial = self._state.snapshot.copy()
        return await asyncio.to_thread(foresee, trial, datetime.now(UTC).timestamp())

    def logs(self, workload: Workload, offset: int, follow: bool) -> AsyncGenerator[bytes]:
        def finished() -> bool:
            live = self._state.get(Workload, workload.name)
            return not follow or live is None or live.state.phase.ended

        return read_log(self._runner.attempts.log(log_id(workload)), offset, finished)

    def exec(self, workload: Workload, opening: Opening) -> AbstractAsyncContextManager[Session]:
        return entering.execute(self._runner.attempts, workload, opening)

    def connect(self, workload: Workload, port: int) -> AbstractAsyncContextManager[Stream]:
        return entering.connect(self._runner.attempts, workload, port)

    async def consumption(self, workload: Workload) -> Consumption:
        if not (workspace := workload.spec.workspace):
            return Consumption()
        return await asyncio.to_thread(self._runner.disks.consumption, workspace.disk, attempt_id(workload))

    def _existing(self, resource: R) -> R:
        present = self._state.get(type(resource), resource.name)
        if present is None:
            raise NotFound(f"{resource.name} is no longer in cluster {LOCAL_CLUSTER}")
        return present

    def _created(self, resource: Resource) -> Resource:
        if isinstance(resource, Workload):
            return self._accepted(resource)
        accepting.check_room_for_type(self._state.snapshot)
        return resource

    def _accepted(self, workload: Workload) -> Workload:
        workload = accepting.accepted(self._state.snapshot, workload)
        check_launchable(workload)
        return workload

    def _changed(self, present: Resource, wanted: Resource) -> Resource:
        if isinstance(wanted, InstanceType):
            return present.but(state=wanted.state, display_name=wanted.display_name)
        if isinstance(wanted, Policy):
            check_policy(self._state.snapshot, wanted.queue)
            return present.but(derive=wanted.derive, queue=wanted.queue)
        assert isinstance(present, Workload)
        assert isinstance(wanted, Workload)
        if present.state.phase.ended or present.spec.stopped_by:
            return present
        if not wanted.spec.stopped_by:
            return present.but(spec=present.spec.but(priority=wanted.spec.priority))
        stopped = present.but(spec=present.spec.but(stopped_by=wanted.spec.stopped_by))
        # One that has had a place may have outputs, which the runner keeps before it ends.
        return stopped if present.state.attempts else steps.withdrawn(stopped, datetime.now(UTC))
