"""The life of one pod. Each pass works from the manifest and the files, so a restart loses nothing."""

import asyncio
import json
import logging
import shutil
import time
from contextlib import suppress

from tests.cluster import processes
from tests.cluster.node import status
from tests.cluster.node.api import ApiError, changed_conditions, holds, timestamp
from tests.cluster.node.containers import Attempt
from tests.cluster.node.launch import launch
from tests.cluster.node.resources import Waiting, is_sidecar, requests
from tests.cluster.node.volumes import Volumes

log = logging.getLogger(__name__)
PASS_SECONDS = 0.5
RETRY_SECONDS = 1
DEADLINE = "DeadlineExceeded", "Pod was active on the node longer than the specified deadline"


def back_off(attempt):
    return min(0.5 * 2 ** min(attempt.number, 4), 5)


class Pod:
    def __init__(self, node, manifest):
        self.node, self.manifest = node, manifest
        self.namespace, self.name, self.uid = (manifest["metadata"][k] for k in ("namespace", "name", "uid"))
        self.path = f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"
        self.folder = node.folder / "pods" / self.uid
        self.requests, self.volumes = requests(self.spec), Volumes(self)
        names = [container["name"] for container in self.containers]
        self.attempts = {name: Attempt.all(self.folder / "containers" / name) for name in names}
        self.waiting = {}  # Why a container could not be started, by name.
        self.failure = None  # The reason and message of a failure that is the pod's own.
        self.rejected = self.gone = self.removed = False
        self.wake = asyncio.Event()
        self._retry_at, self._signalled, self._warned = {}, set(), set()
        self._stopping_since = self._next_pass = None
        self._released = False
        self.poll()
        self.finished = self._reported_finished and not self._running
        record = self.folder / "pod.json"
        self.admitted = json.loads(record.read_text())["admitted"] if record.exists() else time.time()
        self.folder.mkdir(parents=True, exist_ok=True)
        mains = [container["name"] for container in self.spec["containers"]]
        facts = {"namespace": self.namespace, "name": self.name, "admitted": self.admitted}
        processes.write(record, json.dumps(facts | {"containers": list(dict.fromkeys(mains + names))}))

    @property
    def spec(self):
        return self.manifest["spec"]

    @property
    def containers(self):
        return self.spec.get("initContainers", []) + self.spec["containers"]

    @property
    def active(self):
        return not (self.finished or self.rejected)

    @property
    def deleted(self):
        return self.gone or "deletionTimestamp" in self.manifest["metadata"]

    @property
    def _reported_finished(self):
        return self.manifest["status"].get("phase") in ("Succeeded", "Failed")

    @property
    def _running(self):
        return [attempts[-1] for attempts in self.attempts.values() if attempts and not attempts[-1].end]

    def latest(self, name):
        return self.attempts[name][-1] if self.attempts[name] else None

    def succeeded(self, container):
        attempt = self.latest(container["name"])
        return bool(attempt and attempt.end and attempt.end[0] == 0)

    def survived(self, name):
        """Whether a container was started before the stand-in was, and not lost with the whole node."""
        attempt = self.latest(name)
        return bool(attempt) and not (attempt.end and attempt.end[1] == "Unknown")

    def _is_passed(self, container):
        return bool(self.attempts[container["name"]]) if is_sidecar(container) else self.succeeded(container)

    @property
    def initialized(self):
        return all(map(self._is_passed, self.spec.get("initContainers", [])))

    def is_due(self, container):
        """Whether a container has yet to be started, or started again."""
        attempt = self.latest(container["name"])
        if not attempt:
            return True
        if not attempt.end or self._stopping_since:
            return False
        policy = container.get("restartPolicy", self.spec["restartPolicy"])
        if self.succeeded(container):
            return is_sidecar(container) or (policy == "Always" and container in self.spec["containers"])
        return policy != "Never"

    @property
    def _has_run_its_course(self):
        def over(container):
            return not self.is_due(container) and self.latest(container["name"]).end

        failed = (over(each) and not self.succeeded(each) for each in self.spec.get("initContainers", []))
        return any(failed) or all(map(over, self.spec["containers"]))

    def reject(self, error):
        self.rejected, self.failure = True, (error.reason, f"Pod was rejected: {error}")

    def poll(self):
        for attempt in self._running:
            if attempt.poll():
                attempt.end_sessions()
                self.wake.set()

    def _has_come(self, moment):
        """Whether a time has come. If it has not, there will be a pass when it does."""
        if moment > time.time():
            self._next_pass = min(self._next_pass, moment)
            return False
        return True

    async def run(self):
        while not (self.gone and self.removed):
            self.wake.clear()
            self._next_pass = time.time() + PASS_SECONDS
            for step in (self._advance, self._report):
                try:
                    await step()
                except ApiError as error:
                    # The Node authorizer learns of a new pod a moment after the node does.
                    self._has_come(time.time() + (0.05 if error.status == 403 else PASS_SECONDS))
                    log.log(logging.INFO if error.status else logging.DEBUG, "%s: %s", self.name, error)
            with suppress(TimeoutError):
                async with asyncio.timeout(None if self._is_settled else self._next_pass - time.time()):
                    await self.wake.wait()

    @property
    def _is_settled(self):
        return self.finished and self._reported_finished and not self.gone and self.deleted == self._released

    async def _advance(self):
        if self.finished:
            return
        deadline = self.spec.get("activeDeadlineSeconds")
        over = self.failure or self.deleted or self._reported_finished or self._has_run_its_course
        if not over and deadline and self._has_come(self.admitted + deadline):
            self.failure = DEADLINE
        if over or self.failure:
            self._stop()
        else:
            await self._start()

    async def _start(self):
        try:
            await self.volumes.refresh()
        except (Waiting, ApiError) as error:
            if isinstance(error, Waiting):
                await self._warn(error.reason, str(error))
            elif not self.volumes.ready:
                raise
        if not self.volumes.ready or not self._has_come(self.admitted + self.node.settings.start_seconds):
            return
        for container in self.containers:
            if self.is_due(container):
                await self._start_container(container)
            if container not in self.spec["containers"] and not self._is_passed(container):
                return

    async def _start_container(self, container):
        name, last = container["name"], self.latest(container["name"])
        if not self._has_come(max(self._retry_at.get(name, 0), last.end[2] + back_off(last) if last else 0)):
            return
        try:
            attempt = await launch(self, container, last.number + 1 if last else 0)
        except Waiting as error:
            self.waiting[name], self._retry_at[name] = error, time.time() + RETRY_SECONDS
            await self._warn("Failed", str(error))
            return
        self.waiting.pop(name, None)
        for old in self.attempts[name][:-1]:
            shutil.rmtree(old.folder, ignore_errors=True)
        self.attempts[name] = [*self.attempts[name][-1:], attempt]
        if attempt.end:
            self.wake.set()

    def _stop(self):
        self._stopping_since = self._stopping_since or time.time()
        grace = self.manifest["metadata"].get("deletionGracePeriodSeconds")
        grace = max(1, self.spec["terminationGracePeriodSeconds"] if grace is None else grace)
        for attempt in self._running:
            if self._has_come(self._stopping_since + grace):
                attempt.kill()
            elif attempt not in self._signalled and attempt.terminate():
                self._signalled.add(attempt)
        self.finished = not self._running

    async def _report(self):
        # A pod that has been reported finished never changes again.
        if not self.gone and not self._reported_finished:
            wanted, conditions = status.describe(self)
            changed = changed_conditions(self.manifest["status"], conditions)
            if changed or not holds(self.manifest["status"], wanted):
                wanted |= {"conditions": changed} if changed else {}
                patch = {"metadata": {"uid": self.uid}, "status": wanted}
                self.update(await self.node.api.call("PATCH", f"{self.path}/status", patch))
        if self.finished and self.deleted and (self.gone or self._reported_finished):
            # The logs go now, even if a finalizer keeps the object.
            self.removed = True
            shutil.rmtree(self.folder, ignore_errors=True)
            if not self.gone and not self._released:
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": self.uid}}
                await self.node.api.call("DELETE", self.path, options)
                self._released = True

    def update(self, manifest):
        """The watch may bring a manifest older than the reply to the last report."""
        if int(manifest["metadata"]["resourceVersion"]) > int(self.manifest["metadata"]["resourceVersion"]):
            self.manifest = manifest
            self.wake.set()

    async def _warn(self, reason, message):
        if message not in self._warned:
            self._warned.add(message)
            subject = {"kind": "Pod", "namespace": self.namespace, "name": self.name, "uid": self.uid}
            event = {
                "metadata": {"generateName": f"{self.name[:200]}-"},
                "involvedObject": subject | {"apiVersion": "v1"},
                "type": "Warning",
                "reason": reason,
                "message": message,
                "source": {"component": "kubelet", "host": self.node.name},
                "count": 1,
            } | dict.fromkeys(["firstTimestamp", "lastTimestamp"], timestamp(time.time()))
            with suppress(ApiError):
                await self.node.api.call("POST", f"/api/v1/namespaces/{self.namespace}/events", event)
