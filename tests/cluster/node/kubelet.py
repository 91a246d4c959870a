"""The node as a whole: it follows the pods that are bound to it, and admits them one at a time."""

import asyncio
import shutil

from tests.cluster.node import heartbeat, server
from tests.cluster.node.api import Api
from tests.cluster.node.containers import Attempt
from tests.cluster.node.devices import DeviceManager
from tests.cluster.node.pods import Pod
from tests.cluster.node.resources import Rejected, amounts, check_fit
from tests.cluster.node.settings import Settings

POLL_SECONDS = 0.05


class Node:
    def __init__(self, folder):
        self.folder, self.settings = folder, Settings.load(folder)
        self.name = self.settings.name
        self.capacity = {
            "cpu": self.settings.cpu,
            "memory": f"{self.settings.memory // 1024}Ki",
            "ephemeral-storage": "4Ti",
            "pods": 250,
        }
        self.api, self.devices = Api(self.settings, folder), DeviceManager(self)
        self.pods = {}  # By UID, as the API server has them.
        self.synced = False  # Whether `pods` has been complete, so that grants may be freed.
        self.manifest = self.port = None
        self._living = set()  # These include pods that were deleted by force, and are still stopping.
        self._tasks = asyncio.TaskGroup()

    def spawn(self, work):
        """A fault in any task ends the stand-in, so that no test passes on half a node."""
        self._tasks.create_task(work)

    async def run(self):
        async with self._tasks:
            self.spawn(self._poll())
            await self.devices.serve()
            self.port = await server.serve(self)
            await heartbeat.register(self)
            self.spawn(heartbeat.keep_lease(self))
            self.spawn(heartbeat.keep_status(self))
            async for kind, found in self.api.follow(
                "/api/v1/pods", fieldSelector=f"spec.nodeName={self.name}"
            ):
                if kind == "LISTED":
                    await self._replace(found)
                elif kind == "DELETED":
                    self._forget(found["metadata"]["uid"])
                else:
                    await self._accept(found)

    async def _poll(self):
        while True:
            self.settings = Settings.load(self.folder)
            for pod in self._living:
                pod.poll()
            await asyncio.sleep(POLL_SECONDS)

    async def _replace(self, manifests):
        listed = {manifest["metadata"]["uid"] for manifest in manifests}
        for uid in self.pods.keys() - listed:
            self._forget(uid)
        known = {folder.name for folder in self.folder.glob("pods/*")}
        for uid in known - listed - {pod.uid for pod in self._living}:
            self._sweep(self.folder / "pods" / uid)
        for manifest in sorted(
            manifests, key=lambda m: (m["metadata"]["uid"] not in known, m["metadata"]["creationTimestamp"])
        ):
            await self._accept(manifest)
        self.synced = True
        (self.folder / "registered").touch()

    def _sweep(self, folder):
        """End what is left of a pod that went while the stand-in was dead."""
        for container in folder.glob("containers/*"):
            for attempt in Attempt.all(container):
                attempt.destroy()
        shutil.rmtree(folder, ignore_errors=True)

    def _forget(self, uid):
        # Its devices are free from now on, though its containers may not have stopped.
        if pod := self.pods.pop(uid, None):
            pod.gone = True
            pod.wake.set()

    async def _accept(self, manifest):
        if pod := self.pods.get(manifest["metadata"]["uid"]):
            pod.update(manifest)
            return
        # It is in the pod-resources list from here, with no devices yet.
        pod = Pod(self, manifest)
        self.pods[pod.uid] = pod
        if pod.active and not pod.deleted:
            try:
                await self._admit(pod)
            except Rejected as error:
                pod.reject(error)
        self._living.add(pod)
        self.spawn(self._live(pod))

    async def _admit(self, pod):
        """Devices come first, so a lack of them is an UnexpectedAdmissionError and not an OutOf."""
        await self.devices.allocate(pod)
        allocatable = amounts(self.manifest["status"]["allocatable"])
        for name in self.devices.resources:
            allocatable[name] = max(allocatable[name], len(self.devices.in_use(name)))
        others = [other.requests for other in self.pods.values() if other.active and other is not pod]
        check_fit(pod.requests, others, allocatable)

    async def _live(self, pod):
        await pod.run()
        self._living.remove(pod)
