"""The local cluster's resources in memory, with the scheduler's index over them.

Changes are made in a transaction. They reach the store before any watcher, or any process, learns of them.
A save that fails may have been stored all the same, so the next one writes over all that it touched.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Protocol

from runrig.clusters.interface import Changes, R
from runrig.lifecycle import steps
from runrig.model.base import LOCAL_CLUSTER, Resource
from runrig.model.clusters import Policy
from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.queueing import Memory
from runrig.model.readings import NodeReading
from runrig.model.workloads import Phase, Workload
from runrig.scheduling import reasons
from runrig.scheduling.capacity import measured
from runrig.scheduling.derivation import derive_types
from runrig.scheduling.jobs import Job
from runrig.scheduling.queue import decide
from runrig.scheduling.snapshot import Snapshot

Key = tuple[type[Resource], str]

MOST_BEHIND = 16  # A watcher with more transactions to hear of is told only where they have led.


class Store(Protocol):
    async def load(self) -> list[Resource]: ...

    async def save(self, changed: Sequence[Resource], deleted: Sequence[Resource]) -> None:
        """All or nothing, and durable on return."""


def _merged(backlog: Sequence[Changes]) -> Changes:
    changed: dict[Key, Resource] = {}
    deleted: dict[Key, Resource] = {}
    for changes in backlog:
        for resources, into, out_of in (
            (changes.changed, changed, deleted),
            (changes.deleted, deleted, changed),
        ):
            for each in resources:
                into[type(each), each.name] = each
                out_of.pop((type(each), each.name), None)
    readings = [reading for changes in backlog for reading in changes.readings]
    return Changes(backlog[-1].revision, [*changed.values()], [*deleted.values()], readings=readings)


class State:
    def __init__(self, store: Store) -> None:
        self.snapshot = Snapshot()
        self.revision = 0
        self._store = store
        self._lock = asyncio.Lock()
        self._resources: dict[type[Resource], dict[str, Resource]] = {
            kind: {} for kind in (Policy, Node, InstanceType, Workload)
        }
        self._before: dict[Key, Resource | None] = {}
        self._in_doubt: dict[Key, Resource] = {}
        self._memory: Memory | None = None  # As it is stored. No watcher hears of it.
        self._lessons = 0
        self._explained: set[str] = set()
        self._room_changed = False
        self._watchers: set[asyncio.Queue[Changes]] = set()

    async def load(self) -> None:
        stored = await self._store.load()
        self.revision = max((resource.revision for resource in stored), default=0) + 1
        for resource in (Policy(name=LOCAL_CLUSTER, revision=self.revision), *stored):
            if isinstance(resource, Memory):
                self._memory = resource
            else:
                self._resources[type(resource)][resource.name] = resource
        self._reindex()

    def get(self, kind: type[R], name: str) -> R | None:
        found = self._resources[kind].get(name)
        return found if isinstance(found, kind) else None

    def all(self, kind: type[R]) -> list[R]:
        return [found for found in self._resources[kind].values() if isinstance(found, kind)]

    @property
    def policy(self) -> Policy:
        [policy] = self.all(Policy)
        return policy

    def put(self, resource: Resource) -> None:
        old = self._resources[type(resource)].get(resource.name)
        if old is None or resource.but(revision=old.revision) != old:
            self._set(type(resource), resource.name, resource.but(revision=self.revision + 1))

    def drop(self, resource: Resource) -> None:
        self._set(type(resource), resource.name, None)

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        """While this is held, no change is on its way to the store."""
        async with self._lock:
            yield

    async def confirm(self) -> None:
        """Make sure that the store has what is in memory, which is what a later server would go by."""
        async with self._lock:
            if self._in_doubt:
                await self._save([], [])

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[list[str]]:
        """Settle and store what the body changes. The list then names the workloads that got a place."""
        placed: list[str] = []
        async with self._lock:
            try:
                yield placed
                if self._before:
                    placed += self._settle()
                    await self._commit()
            finally:
                self._roll_back()

    async def watch(self) -> AsyncGenerator[Changes]:
        queue: asyncio.Queue[Changes] = asyncio.Queue()
        async with self._lock:
            everything = [resource for kind in self._resources.values() for resource in kind.values()]
            queue.put_nowait(Changes(self.revision, everything, complete=True))
            self._watchers.add(queue)
        try:
            while True:
                yield await queue.get()
                if queue.qsize() > MOST_BEHIND:
                    yield _merged([queue.get_nowait() for _ in range(queue.qsize())])
        finally:
            self._watchers.remove(queue)

    def announce(self, readings: list[NodeReading]) -> None:
        for queue in self._watchers if readings else ():
            queue.put_nowait(Changes(self.revision, readings=readings))

    def _settle(self) -> list[str]:
        kinds = {kind for kind, _ in self._before}
        if self.policy.derive and kinds != {Workload}:
            for kind in derive_types(self.all(Node), self.all(InstanceType)):
                self.put(kind)
        now = datetime.now(UTC)
        decisions, workloads = decide(self.snapshot, now.timestamp()), self._resources[Workload]
        no_longer_first = self._explained - decisions.reasons.keys()
        for name in [*decisions.placed, *decisions.preempted, *decisions.reasons, *no_longer_first]:
            if not isinstance(workload := workloads.get(name), Workload):
                continue
            if workload.state.phase is Phase.QUEUED and (members := decisions.placed.get(name)):
                self.put(steps.placed(workload, members, now))
            elif why := decisions.preempted.get(name):
                self.put(steps.preempted(workload, why, now, self.policy.queue.grace))
            elif workload.state.phase is Phase.QUEUED:
                behind = reasons.behind_own(workload.state.demand, workload.spec.nodes)
                self.put(steps.waiting(workload, decisions.reasons.get(name, behind)))
        self._explained = set(decisions.reasons)
        if decisions.placed or self._room_changed:
            for kind in self.all(InstanceType):
                self.put(measured(self.snapshot, kind))
        self._room_changed = False
        return list(decisions.placed)

    async def _commit(self) -> None:
        changes = Changes(self.revision + 1)
        for (kind, name), old in self._before.items():
            if new := self._resources[kind].get(name):
                changes.changed.append(new)
            elif old:
                changes.deleted.append(old)
        # Nodes are read from the hardware at each start.
        lasting = [new for new in changes.changed if not isinstance(new, Node)]
        memory = self.snapshot.memory if self.snapshot.lessons != self._lessons else None
        await self._save([*lasting, memory] if memory else lasting, changes.deleted)
        self._memory, self._lessons = memory or self._memory, self.snapshot.lessons
        self.revision = changes.revision
        self._before.clear()
        for queue in self._watchers:
            queue.put_nowait(changes)

    async def _save(self, changed: list[Resource], deleted: list[Resource]) -> None:
        touched = {(type(each), each.name): each for each in (*changed, *deleted)}
        for kind, name in self._in_doubt.keys() - touched.keys():
            if present := self._memory if kind is Memory else self._resources[kind].get(name):
                changed = [*changed, present]
            else:
                deleted = [*deleted, self._in_doubt[kind, name]]
        self._in_doubt |= touched
        await self._store.save(changed, deleted)
        self._in_doubt.clear()

    def _roll_back(self) -> None:
        if self._before:
            for (kind, name), old in self._before.items():
                if old:
                    self._resources[kind][name] = old
                else:
                    self._resources[kind].pop(name, None)
            self._before.clear()
            self._reindex()

    def _set(self, kind: type[Resource], name: str, new: Resource | None) -> None:
        old = self._resources[kind].get(name)
        self._before.setdefault((kind, name), old)
        if new:
            self._resources[kind][name] = new
        else:
            del self._resources[kind][name]

        if isinstance(new, Workload):
            held = name in self.snapshot.bookings
            if old is None:
                self.snapshot.arrive(Job.of(name, new))
            self.snapshot.follow(name, new)
            if held and name not in self.snapshot.bookings:
                self._room_changed = True
                self._explained.add(name)
        elif isinstance(new, Policy):
            self.snapshot.set_policy(new.queue)
        elif kind is not Workload:
            self._room_changed = True
            self.snapshot.types = {kind.name: kind for kind in self.all(InstanceType)}
            if isinstance(new, Node):
                self.snapshot.set_node(new)

    def _reindex(self) -> None:
        workloads = {each.name: each for each in self.all(Workload)}
        self.snapshot = Snapshot.of(
            self.all(InstanceType), self.all(Node), workloads, self.policy.queue, self._memory
        )
        self._lessons, self._explained = self.snapshot.lessons, set(self.snapshot.waiting)
