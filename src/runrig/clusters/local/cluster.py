"""The local cluster's side of the `Cluster` interface: what it accepts, and what it refuses."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

from runrig.clusters.interface import Changes, R
from runrig.clusters.local.launching import attempt_id, check_launchable
from runrig.clusters.local.runner import Runner
from runrig.clusters.local.state import State, Store
from runrig.devices.machine import Machine
from runrig.lifecycle import steps
from runrig.model.base import LOCAL_CLUSTER, Resource
from runrig.model.errors import Conflict, NotFound
from runrig.model.instance_types import InstanceType
from runrig.model.workloads import Phase, Workload, WorkloadStatus
from runrig.scheduling import reasons
from runrig.scheduling.admission import admit
from runrig.scheduling.queue import preview

MAX_WAITING_PER_USER = 20_000
MAX_TYPES = 1000
_LOG_CHUNK = 1 << 18


class LocalCluster:
    def __init__(self, machines: Sequence[Machine], store: Store, home: Path) -> None:
        self._state = State(store)
        self._runner = Runner(self._state, machines, home)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._state.load()
        async with self._runner.running():
            yield

    async def apply(self, resource: R) -> R:
        kind = type(resource)
        async with self._runner.transaction():
            present = self._state.get(kind, resource.name)
            if resource.revision:
                self._state.put(self._changed(self._existing(resource), resource))
            elif present:
                noun = "run" if kind is Workload else "type"
                raise Conflict(f"a {noun} named {resource.name} exists already: choose another name")
            else:
                self._state.put(self._created(resource))
        applied = self._existing(resource)
        if isinstance(applied, Workload):
            self._runner.wake(attempt_id(applied))
        return applied

    async def delete(self, resource: Resource) -> int:
        async with self._runner.transaction():
            present = self._existing(resource)
            if isinstance(present, InstanceType):
                self._check_deletable(present)
            elif not (isinstance(present, Workload) and present.state.phase.ended):
                raise Conflict(f"{present.name} is in use, and cannot be deleted")
            self._state.drop(present)
        return self._state.revision

    def watch(self) -> AsyncGenerator[Changes]:
        return self._state.watch()

    async def dry_run(self, workload: Workload) -> Workload:
        async with self._state.reading():
            workload = self._accepted(workload)
            outcome = preview(self._state.snapshot, workload.spec.user, workload.state.demand)
        if isinstance(outcome, str):
            return workload.with_status(reason=outcome)
        return steps.placed(workload, outcome, datetime.now(UTC)).with_status(reason=None)

    async def logs(self, workload: Workload, offset: int, follow: bool) -> AsyncGenerator[bytes]:
        pause = 0.01
        while True:
            # Its end is recorded after its last output, so look for the end first.
            live = self._state.get(Workload, workload.name)
            ended = live is None or live.state.phase.ended
            path = self._runner.attempts.log(f"{workload.uid}-1")
            if path.exists() and (size := path.stat().st_size) > offset:
                pause = 0.01
                with path.open("rb") as file:
                    file.seek(offset)
                    while offset < size and (chunk := await asyncio.to_thread(file.read, _LOG_CHUNK)):
                        offset += len(chunk)
                        yield chunk
            if ended or not follow:
                return
            await asyncio.sleep(pause)
            pause = min(0.2, pause * 1.2)

    def _existing(self, resource: R) -> R:
        present = self._state.get(type(resource), resource.name)
        if present is None:
            raise NotFound(f"{resource.name} is no longer in cluster {LOCAL_CLUSTER}")
        return present

    def _created(self, resource: Resource) -> Resource:
        if isinstance(resource, Workload):
            return self._accepted(resource)
        if len(self._state.snapshot.types) >= MAX_TYPES:
            raise Conflict(f"a cluster holds at most {MAX_TYPES} types: delete one first")
        return resource

    def _accepted(self, workload: Workload) -> Workload:
        spec, snapshot = workload.spec, self._state.snapshot
        if sum(len(line.runs) for line in snapshot.lines() if line.user == spec.user) >= MAX_WAITING_PER_USER:
            raise Conflict(f"you have {MAX_WAITING_PER_USER} runs waiting, the limit: let some of them start")
        demand = admit(snapshot, spec.type, spec.ask)
        workload = workload.but(status=WorkloadStatus(demand=demand, reason=reasons.behind_own(demand)))
        check_launchable(workload)
        return workload

    def _changed(self, present: Resource, wanted: Resource) -> Resource:
        if isinstance(wanted, InstanceType):
            return present.but(state=wanted.state, display_name=wanted.display_name)
        if not (isinstance(present, Workload) and isinstance(wanted, Workload)):
            return wanted
        if present.state.phase.ended or present.spec.stopped_by or not wanted.spec.stopped_by:
            return present
        stopped = present.but(spec=present.spec.but(stopped_by=wanted.spec.stopped_by))
        return steps.withdrawn(stopped, datetime.now(UTC)) if present.state.phase is Phase.QUEUED else stopped

    def _check_deletable(self, kind: InstanceType) -> None:
        if kind.derived and self._state.derives:
            raise Conflict(
                f"{kind.name} is derived from the nodes, and would come straight back: deactivate it, "
                f"or first run `runrig clusters set {LOCAL_CLUSTER} --derive off`"
            )
        firsts = (line.first for line in self._state.snapshot.lines())
        if waiting := [run.name for run in firsts if run.demand.type == kind.name]:
            raise Conflict(
                f"runs are waiting for {kind.name}, such as {waiting[0]}: stop them, or let them start"
            )
