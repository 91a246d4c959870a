"""A cluster's custom resources in the model's terms, with revisions of our own over all their kinds."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import ValidationError

from runrig.clusters.interface import Changes, NotAttempted, R
from runrig.kube import api, objects
from runrig.kube.api import Api, Json, key_of
from runrig.kube.informer import Informer
from runrig.model.base import PROJECT_PREFIX, Resource
from runrig.model.clusters import Policy
from runrig.model.custom_resources import POLICY_NAME, StoredMemory
from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.queueing import QueuePolicy
from runrig.model.readings import NodeReading
from runrig.model.workloads import Demand, Workload
from runrig.scheduling.snapshot import Snapshot

SERVER_LABEL = "runrig.dev/server"
# How the server sized a run, which stands in for the operator's word until there is one.
DEMAND_ANNOTATION = "runrig.dev/demand"


class Entry(NamedTuple):
    stored: objects.Stored[Any, Any]
    resource: Resource | None


class Mirror:
    """`server` tells this server's workloads from those of kubectl or of another server."""

    def __init__(self, client: Api, name: str, server: str) -> None:
        self.revision = 0
        self.changed = asyncio.Event()
        self._name, self._server, self._address = name, server, client.server
        self.policies = Informer(client, api.POLICY, self._policy, self.changed.set)
        self.devices = Informer(client, api.DEVICES, self._node, self.changed.set)
        self.types = Informer(client, api.INSTANCE_TYPE, self._type, self.changed.set)
        self.workloads = Informer(client, api.WORKLOAD, self._workload, self.changed.set)
        self.informers = self.policies, self.devices, self.types, self.workloads
        self._entries: dict[tuple[type[Resource], str], Entry] = {}
        self._resources: dict[tuple[type[Resource], str], Resource] = {}
        self._heard: dict[str, NodeReading] = {}  # By node, since the last changes.
        self._told: dict[str, datetime] = {}
        self._watchers: set[asyncio.Queue[Changes | None]] = set()
        self._snapshot, self._indexed = Snapshot(), dict[str, Workload]()

    def check(self) -> None:
        for informer in self.informers:
            if informer.problem:
                raise NotAttempted(informer.problem)

    def get(self, kind: type[R], name: str) -> R | None:
        found = self._resources.get((kind, name))
        return found if isinstance(found, kind) else None

    def all(self, kind: type[R]) -> list[R]:
        return [found for found in self._resources.values() if isinstance(found, kind)]

    def stored(self, resource: Resource) -> objects.Stored[Any, Any]:
        return self._entries[type(resource), resource.name].stored

    def is_ours(self, stored: objects.Stored[Any, Any]) -> bool:
        return stored.label(SERVER_LABEL) == self._server

    def memory(self) -> StoredMemory | None:
        entry = self.policies.named(POLICY_NAME)
        return entry.stored.status.memory if entry and entry.stored.status else None

    def snapshot(self) -> Snapshot:
        """To check a request against. It is kept from call to call, and is not for deciding on."""
        nodes, workloads = self.all(Node), self._live()
        if self._snapshot.nodes.keys() - {node.name for node in nodes}:
            self._snapshot, self._indexed = Snapshot(), {}
        snapshot = self._snapshot
        snapshot.set_policy(self._queue())
        snapshot.types = {kind.name: kind for kind in self.all(InstanceType)}
        for node in nodes:
            if node.name not in snapshot.nodes or snapshot.nodes[node.name].node is not node:
                snapshot.set_node(node)
        for name in self._indexed.keys() - workloads.keys():
            snapshot.remove(name)
        for name, workload in workloads.items():
            if self._indexed.get(name) is not workload:
                snapshot.follow(name, workload)
        self._indexed = workloads
        return snapshot

    def trial(self) -> Callable[[], Snapshot]:
        """What builds the operator's snapshot as it now is, on any thread."""
        facts, memory = (self.all(InstanceType), self.all(Node), self._live(), self._queue()), self.memory()
        return lambda: Snapshot.of(*facts, memory.read() if memory else None)

    def _queue(self) -> QueuePolicy:
        return next((policy.queue for policy in self.all(Policy)), QueuePolicy())

    def _live(self) -> dict[str, Workload]:
        """With those outside the projects, which take room too."""
        workloads = (each for _, each in self.workloads.items.values() if isinstance(each, Workload))
        return {each.name: each for each in workloads if each.attempt or not each.spec.stopped_by}

    def sync(self) -> None:
        """Take in what the informers have seen, and tell the watchers."""
        changes = None
        if not any(informer.problem for informer in self.informers):
            changes = self._changes()
            if self.revision and not (changes.changed or changes.deleted):
                if not changes.readings:
                    return
                changes.revision = self.revision
            self.revision = changes.revision
        for queue in self._watchers:
            queue.put_nowait(changes)

    async def watch(self) -> AsyncGenerator[Changes]:
        """It raises while the cluster cannot be followed."""
        self.check()
        self.sync()
        queue: asyncio.Queue[Changes | None] = asyncio.Queue()
        self._watchers.add(queue)
        try:
            yield Changes(self.revision, list(self._resources.values()), complete=True)
            while True:
                if changes := await queue.get():
                    yield changes
                self.check()
        finally:
            self._watchers.remove(queue)

    def _changes(self) -> Changes:
        before, changes = self._entries, Changes(self.revision + 1)
        self._entries = {
            (type(entry.resource), entry.resource.name): entry
            for informer in self.informers
            for entry in informer.items.values()
            # Workloads outside the projects take room, but their logs are not the server's to read.
            if entry.resource
            and (informer is not self.workloads or entry.stored.key[0].startswith(PROJECT_PREFIX))
        }
        changes.deleted = [self._resources.pop(key) for key in before.keys() - self._entries.keys()]
        for key, (_, resource) in self._entries.items():
            old = before.get(key)
            if resource and not (old and (old.resource is resource or old.resource == resource)):
                self._resources[key] = resource.but(revision=changes.revision)
                changes.changed.append(self._resources[key])
        changes.readings = self._readings()
        return changes

    def _readings(self) -> list[NodeReading]:
        """Those not told yet, with runs named as the server knows them."""
        new = {node: each for node, each in self._heard.items() if each.at != self._told.get(node)}
        self._heard = {}
        if not new:
            return []
        self._told = {node: at for node, at in self._told.items() if (Node, node) in self._entries}
        self._told |= {node: each.at for node, each in new.items()}
        runs: dict[object, str] = {
            pod: resource.name
            for stored, resource in self._entries.values()
            if isinstance(resource, Workload)
            for pod in stored.pods
        }
        return [
            each.but(
                node=node,
                cluster=self._name,
                holders=tuple(one.but(run=runs.get((one.namespace, one.pod))) for one in each.holders),
            )
            for node, each in new.items()
        ]

    def _policy(self, document: Json) -> Entry:
        stored = objects.parse_policy(document)
        troubles = (
            [each.message for each in stored.status.conditions]
            if stored.status
            else ["its operator has not started"]
        )
        policy = Policy(
            name=self._name,
            derive=not stored.spec or stored.spec.derive,
            drained=stored.spec.drained if stored.spec else {},
            queue=stored.spec.queue if stored.spec else QueuePolicy(),
            server=self._address,
            problem="; ".join(filter(None, troubles)) or None,
        )
        return Entry(stored, policy)

    def _node(self, document: Json) -> Entry:
        with suppress(KeyError, ValidationError):
            self._heard[key_of(document)[1]] = NodeReading.model_validate(document.pop("spec")["reading"])
        stored = objects.parse_devices(document)
        return Entry(stored, stored.status.node.but(cluster=self._name) if stored.status else None)

    def _type(self, document: Json) -> Entry:
        stored = objects.parse_type(document)
        kind = objects.instance_type_of(stored)
        return Entry(stored, kind and kind.but(cluster=self._name))

    def _workload(self, document: Json) -> Entry:
        stored = objects.parse_workload(document)
        demand = created = None
        with suppress(ValueError):
            demand = Demand.model_validate_json(stored.annotation(DEMAND_ANNOTATION) or "")
            created = datetime.fromisoformat(stored.annotation(objects.CREATED_ANNOTATION) or "").astimezone()
        if not (workload := stored.workload or objects.workload_of(stored, demand)):
            return Entry(stored, None)
        if not stored.status:
            workload = workload.with_status(reason=f"waiting for the operator of cluster {self._name}")
        if self.is_ours(stored):
            return Entry(stored, workload.but(created_at=created or workload.created_at))
        # A server's names are never used twice and have no dots, while kubectl may use a name again.
        return Entry(stored, workload.but(name=f"{workload.name}.{workload.uid[:8]}"))
