"""Keep the server's records in step with one cluster.

Routes write to the cluster and read from the records. A write returns once the records show it.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from runrig.clusters.interface import Changes, Cluster, R
from runrig.model.base import LOCAL_CLUSTER, Resource
from runrig.model.clusters import Policy
from runrig.model.errors import Unavailable
from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.workloads import Workload
from runrig.server.clusters.records import credentials, nodes, policies
from runrig.server.instance_types.records import instance_types
from runrig.server.monitoring.history import Recent
from runrig.server.nodes import recording as node_recording
from runrig.server.records import count
from runrig.server.replicas import Replica
from runrig.server.runs import recording
from runrig.server.runs import records as runs
from runrig.server.tasks import in_background

PATIENCE_SECONDS = 30
_DELETED_AT_ONCE = 50

log = logging.getLogger(__name__)


def record(connection: Connection, cluster: str, changes: Changes) -> None:
    for write in (policies.record, node_recording.record, instance_types.record, recording.record):
        write(connection, cluster, changes)


class Follower:
    """In a replica that does not lead. It keeps no records, and waits for those that the leader keeps.

    `problem` says why the cluster cannot be followed, and `lost_at` since when, if it ever was.
    `heard` counts the cluster's changes, and `asked` those that this replica has made.
    """

    def __init__(self, name: str, cluster: Cluster, replica: Replica) -> None:
        self.name, self.cluster, self._replica = name, cluster, replica
        self.problem: str | None = None
        self.lost_at: datetime | None = None
        self.recent = Recent()
        self.heard = self.asked = 0
        self._answered = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with in_background(self.keep_following()):
            async with _patience():
                await self.ready()
            yield

    async def ready(self) -> None:
        """Until the cluster has answered, and is on record."""
        await self._answered.wait()
        await self._until(lambda connection: policies.get(connection, self.name, self.name))

    async def apply(self, resource: R) -> R:
        applied = await self.cluster.apply(resource)
        async with _patience():
            await self._recorded(applied, applied.revision, gone=False)
        self.asked += 1
        return applied

    async def delete(self, resource: Resource) -> None:
        revision = await self.cluster.delete(resource)
        async with _patience():
            await self._recorded(resource, revision, gone=True)

    def next_change(self, run: str) -> Callable[[], Awaitable[object]]:
        """Take it before reading a run's record, and await its call for the record's next change."""
        changed = self._replica.database.next_change()
        return lambda: asyncio.gather(changed(), asyncio.sleep(0.1))

    def wake_watchers(self) -> None:
        self._replica.database.announce_change()

    async def retire(self) -> None:
        """Once it no longer follows, so that whoever waits for it looks elsewhere."""
        self.wake_watchers()

    async def keep_following(self) -> None:
        while True:
            try:
                async with aclosing(self.cluster.watch()) as watch:
                    async for changes in watch:
                        self.recent.add(changes.readings)
                        if any(reading.holders for reading in changes.readings):
                            self._replica.database.announce_change()
                        if changes.lasting:
                            self.heard += 1
                            await self._take(changes)
                        self._set_problem(None)
                        self._answered.set()
            except Unavailable as error:
                self._set_problem(str(error))
                await asyncio.sleep(0.2)
            except Exception:
                log.exception("cannot record cluster %s; will try again", self.name)
                await asyncio.sleep(1)

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            if not self.problem and self._answered.is_set():
                self.lost_at = datetime.now(UTC)
            self.problem = problem
            self._replica.database.announce_change()

    async def _take(self, changes: Changes) -> None:
        pass

    async def _recorded(self, resource: Resource, revision: int, gone: bool) -> None:
        """Each replica numbers revisions for itself, so this goes by what the record says."""
        await self._until(lambda connection: _shows(connection, self.name, resource, gone))

    async def _until(self, holds: Callable[[Connection], object]) -> None:
        database = self._replica.database
        while True:
            changed = database.next_change()
            if await database.read(holds):
                return
            await changed()


class Recorder(Follower):
    """In the leader."""

    def __init__(self, name: str, cluster: Cluster, replica: Replica) -> None:
        super().__init__(name, cluster, replica)
        self._revision, self._retired = 0, False
        self._advanced = asyncio.Condition()
        self._run_changed: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()

    def next_change(self, run: str) -> Callable[[], Awaitable[object]]:
        return self._run_changed.setdefault(run, asyncio.Event()).wait

    def wake_watchers(self) -> None:
        for changed in list(self._run_changed.values()):
            changed.set()
        self._run_changed.clear()

    async def retire(self) -> None:
        await super().retire()
        async with self._advanced:
            self._retired = True
            self._advanced.notify_all()

    async def _recorded(self, resource: Resource, revision: int, gone: bool) -> None:
        async with self._advanced:
            await self._advanced.wait_for(lambda: self._revision >= revision or self._retired)
        if self._revision < revision:  # Its successor, in this replica or another, records the change.
            await super()._recorded(resource, revision, gone)

    async def _take(self, changes: Changes) -> None:
        def write(connection: Connection) -> None:
            # Another replica may have removed the cluster a moment ago.
            if self.name == LOCAL_CLUSTER or count(
                connection, credentials.select().filter_by(name=self.name)
            ):
                record(connection, self.name, changes)

        await self._replica.write_as_leader(write)
        if changes.complete or any(
            isinstance(old, Workload) and not old.state.phase.ended for old in changes.deleted
        ):
            self.wake_watchers()
        async with self._advanced:
            self._revision = changes.revision
            self._advanced.notify_all()
        workloads = [each for each in changes.changed if isinstance(each, Workload)]
        for workload in workloads:
            if changed := self._run_changed.pop(workload.name, None):
                changed.set()
        await self._delete([each for each in workloads if each.state.phase.ended])

    async def _delete(self, history: list[Workload]) -> None:
        """Together, since a busy cluster ends more runs while each waits for its turn."""
        for first in range(0, len(history), _DELETED_AT_ONCE):
            deleting = map(self.cluster.delete, history[first : first + _DELETED_AT_ONCE])
            for outcome in await asyncio.gather(*deleting, return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome


@asynccontextmanager
async def _patience() -> AsyncIterator[None]:
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            yield
        return
    raise Unavailable("that was done, but is not on record yet: see the server's log")


def _shows(connection: Connection, cluster: str, resource: Resource, gone: bool) -> bool:
    """Whether the record has what users may change of a resource."""
    if isinstance(resource, Workload):
        run = runs.find(connection, resource.name)
        if not run or run.workload.spec.stopped_by or run.workload.state.phase.ended:
            return bool(run)
        return not resource.spec.stopped_by and run.workload.spec.priority == resource.spec.priority
    if isinstance(resource, InstanceType):
        kind = instance_types.get(connection, cluster, resource.name)
        return not kind if gone else bool(kind and kind.state == resource.state)
    if isinstance(resource, Node):
        node = nodes.get(connection, cluster, resource.name)
        return bool(node and node.drained == resource.drained)
    assert isinstance(resource, Policy)
    policy = policies.get(connection, cluster, cluster)
    return bool(policy and (policy.derive, policy.queue) == (resource.derive, resource.queue))
