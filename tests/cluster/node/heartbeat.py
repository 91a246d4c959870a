"""The Node object and its Lease."""

import asyncio
import logging
import time
from datetime import UTC, datetime

from tests.cluster.credentials import LOOPBACK
from tests.cluster.node.api import ApiError, changed_conditions, holds, timestamp
from tests.cluster.node.resources import quantity

log = logging.getLogger(__name__)
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
LEASE_SECONDS = 2
CONDITIONS = [
    {"type": "MemoryPressure", "status": "False", "reason": "KubeletHasSufficientMemory", "message": None},
    {"type": "DiskPressure", "status": "False", "reason": "KubeletHasNoDiskPressure", "message": None},
    {"type": "PIDPressure", "status": "False", "reason": "KubeletHasSufficientPID", "message": None},
    {"type": "Ready", "status": "True", "reason": "KubeletReady", "message": None},
]


def _changes(node, status):
    """The patch that brings a Node's status up to date."""
    settings = node.settings
    wanted = {
        "addresses": [
            {"type": "InternalIP", "address": LOOPBACK},
            {"type": "Hostname", "address": node.name},
        ],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": node.port}},
        "nodeInfo": {
            "architecture": settings.arch,
            "operatingSystem": settings.os,
            "osImage": "stand-in node",
            "kubeletVersion": f"v{settings.version}",
            "containerRuntimeVersion": settings.runtime,
        },
    }
    patch = {key: value for key, value in wanted.items() if not holds(status.get(key), value)}
    for key, counts in zip(("capacity", "allocatable"), node.devices.counts(), strict=True):
        # A resource that was written into the capacity by hand becomes allocatable too.
        amounts, present = status.get("capacity", {}) | node.capacity | counts, status.get(key, {})
        if any(name not in present or quantity(present[name]) != quantity(amounts[name]) for name in amounts):
            patch[key] = {name: str(amount) for name, amount in amounts.items()}
    if changed := changed_conditions(status, CONDITIONS):
        patch["conditions"] = [each | {"lastHeartbeatTime": timestamp(time.time())} for each in changed]
    return patch


async def _report(node):
    path = f"/api/v1/nodes/{node.name}"
    node.manifest = await node.api.call("GET", path)
    if patch := _changes(node, node.manifest["status"]):
        node.manifest = await node.api.call("PATCH", f"{path}/status", {"status": patch})


async def register(node):
    """Only at the start: a Node that is deleted later stays deleted."""
    labels = {"kubernetes.io/hostname": node.name}
    for prefix in ("kubernetes.io", "beta.kubernetes.io"):
        labels |= {f"{prefix}/os": node.settings.os, f"{prefix}/arch": node.settings.arch}
    manifest = {"metadata": {"name": node.name, "labels": labels}, "status": _changes(node, {})}
    while True:
        try:
            try:
                await node.api.call("POST", "/api/v1/nodes", manifest)
            except ApiError as error:
                if error.status != 409:
                    raise
            return await _report(node)
        except ApiError as error:
            log.info("cannot register yet: %s", error)
            await asyncio.sleep(0.5)


async def keep_status(node):
    while True:
        reported = time.monotonic()
        while time.monotonic() < reported + node.settings.status_seconds:
            await asyncio.sleep(0.1)
        try:
            await _report(node)
        except ApiError as error:
            log.info("cannot report the node: %s", error)


async def keep_lease(node):
    owner = {"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": node.manifest["metadata"]["uid"]}
    while True:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        lease = {
            "metadata": {"name": node.name, "ownerReferences": [owner]},
            "spec": {"holderIdentity": node.name, "leaseDurationSeconds": 40, "renewTime": now},
        }
        try:
            try:
                await node.api.call("PATCH", f"{LEASES}/{node.name}", lease)
            except ApiError as error:
                if error.status != 404:
                    raise
                await node.api.call("POST", LEASES, lease)
        except ApiError as error:
            log.info("cannot renew the lease: %s", error)
        await asyncio.sleep(LEASE_SECONDS)
