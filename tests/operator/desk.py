"""The operator's controllers over documents that a test lays before them, with their writes noted down.

It shows what they decide. It is no API server, and says nothing of what one would accept.
"""

import asyncio
from copy import deepcopy
from datetime import timedelta

from runrig.agent.daemon import orders_of
from runrig.kube import api
from runrig.kube.objects import dump
from runrig.model.custom_resources import DevicesSpec
from runrig.operator.daemon import writes_due
from runrig.operator.view import Caches, Settings, View
from runrig.operator.workloads import Workloads

NAMESPACE = "runrig-system"
SETTINGS = Settings("runrig", NAMESPACE, "me", "runrig:test", "images/driver", "images/toolkit")


def merged(document, change):
    both = document | {
        k: merged(document.get(k, {}), v) if isinstance(v, dict) else v for k, v in change.items()
    }
    return {key: value for key, value in both.items() if value is not None}


class Desk:
    label = "the desk"

    def __init__(self, **policy):
        self.documents, self.writes, self.later = {}, 0, timedelta()
        self.events, self.operator, self.has_dra, self.settings = [], None, False, SETTINGS
        self.put(api.POLICY.new({"name": "runrig"}, spec=policy), api.POLICY)

    def put(self, document, kind):
        name = document["metadata"]["name"]
        filled = {"uid": name, "resourceVersion": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}
        self.documents[kind, name] = merged({"metadata": filled}, document)

    def change(self, kind, name, **change):
        self.documents[kind, name] = merged(self.documents[kind, name], change)

    def all(self, kind):
        return {name: each for (of, name), each in self.documents.items() if of == kind}

    def by_path(self):
        """As a mock of an API server takes them."""
        return {kind.path(*api.key_of(each)): each for (kind, _), each in self.documents.items()}

    def add_node(self, name, report, labels=None, counts=None):
        status = {
            "conditions": [{"type": "Ready", "status": "True"}],
            "allocatable": {"cpu": "64", "memory": "1Ti", "pods": "110"} | (counts or {}),
            "nodeInfo": {"containerRuntimeVersion": "containerd://2.0.0"},
        }
        metadata = {"name": name, "labels": {"kubernetes.io/os": "linux"} | (labels or {})}
        self.put(api.NODE.new(metadata, spec={}, status=status), api.NODE)
        self.put(api.DEVICES.new({"name": name}, spec=dump(report)), api.DEVICES)
        self.add_pod(f"agent-{name}", name, component="agent")

    def add_pod(self, name, node, limits=None, component=None, waiting=None):
        metadata = {
            "name": name,
            "namespace": NAMESPACE if component else "team",
            "labels": {"app.kubernetes.io/component": component},
        }
        status = {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": str(not waiting)}],
            "containerStatuses": [{"state": {"waiting": {"reason": waiting}} if waiting else {}}],
        }
        spec = {"nodeName": node, "containers": [{"resources": {"requests": limits or {}}}]}
        self.put(api.POD.new(metadata, spec=spec, status=status), api.POD)

    def report(self, node):
        return DevicesSpec.model_validate(self.documents[api.DEVICES, node]["spec"])

    def tell_of(self, node, **changes):
        self.documents[api.DEVICES, node]["spec"] = dump(self.report(node).but(**changes))

    def orders(self, node):
        return orders_of(self.documents[api.NODE, node], self.documents[api.DEVICES, node])

    def labels(self, node):
        return self.documents[api.NODE, node]["metadata"]["labels"]

    def condition(self, node, kind):
        [found] = [
            each for each in self.documents[api.DEVICES, node]["status"]["conditions"] if each["type"] == kind
        ]
        return f"{found['reason']}: {found['message']}"

    def view(self):
        caches = Caches(self, NAMESPACE, lambda: None)
        for informer in caches.all:
            for document in self.all(informer.kind).values():
                informer._take("ADDED", deepcopy(document))
        caches.domains.served = self.has_dra
        view = View(caches, self.settings)
        view.now += self.later
        return view

    def one_pass(self):
        """Returns whether it wrote. With no `operator` each is by a new one, which remembers nothing."""
        view, before = self.view(), self.writes
        jobs = writes_due(view, self, self.operator or Workloads(self))

        async def carry_out():
            for job in jobs:
                await job()

        asyncio.run(carry_out())
        return self.writes > before

    def settle(self):
        assert not all(self.one_pass() for _ in range(12)), "it never stops writing"

    async def create(self, kind, document):
        self.writes += 1
        self.put(document, kind)

    async def patch(self, kind, key, change):
        self.writes += 1
        self.change(kind, key[1], **change)

    async def set_status(self, kind, stored, status):
        self.writes += 1
        self.documents[kind, stored.name]["status"] = dump(status)

    set_health = set_status

    async def remove(self, kind, key, _owner=None):
        self.writes += 1
        del self.documents[kind, key[1]]

    async def delete(self, kind, stored):
        await self.remove(kind, stored.key)

    async def delete_pod(self, pod, _owner=None):
        await self.remove(api.POD, pod.key)

    def tell(self, stored, reason, message, warning):
        self.events.append((stored.name, reason, message, warning))
