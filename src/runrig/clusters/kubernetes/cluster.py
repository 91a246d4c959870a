"""A Kubernetes cluster's side of the `Cluster` interface. The operator decides; this writes and watches."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path

from lightkube.config.kubeconfig import KubeConfig

from runrig.clusters import accepting
from runrig.clusters.interface import Changes, Interrupted, NotAttempted, R
from runrig.clusters.kubernetes import entering
from runrig.clusters.kubernetes.chronicle import Chronicle
from runrig.clusters.kubernetes.disks import Disks
from runrig.clusters.kubernetes.documents import document_of, secrets_of
from runrig.clusters.kubernetes.gauging import Gauges
from runrig.clusters.kubernetes.mirror import Mirror
from runrig.clusters.logs import archived_log, read_log, whole_mark
from runrig.clusters.streams import Opening, Session, Stream
from runrig.kube import objects
from runrig.kube.api import INSTANCE_TYPE, POLICY, PROJECT, SECRET, WORKLOAD, Api, Json, key_of
from runrig.kube.informer import following
from runrig.model.base import DEFAULT_PROJECT, Resource
from runrig.model.clusters import Policy
from runrig.model.custom_resources import POLICY_NAME, PolicySpec
from runrig.model.errors import Conflict, Invalid, NotFound, RunrigError, Unavailable
from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.queueing import Forecast
from runrig.model.workloads import Phase, Workload
from runrig.model.workspaces import Consumption, Disk
from runrig.scheduling.admission import check_policy
from runrig.scheduling.forecast import foresee

_ANSWER_SECONDS = 3  # How long a write waits for the operator's answer, which it can do without.
_ARCHIVE_SECONDS = 15
_PROJECT_SECONDS = 10
_MEMORY_SECONDS = 600  # How long an ended Workload waits for an operator that is away.

log = logging.getLogger(__name__)


def _api(name: str, config: Json) -> Api:
    return Api(KubeConfig.from_dict(config), f"cluster {name}")


async def check_usable(name: str, config: Json) -> str:
    """Returns what tells this cluster from any other."""
    async with _api(name, config) as api:
        try:
            [policy] = (await api.get(POLICY))["items"]
            await api.get(WORKLOAD, limit=1)
        except (NotFound, LookupError, ValueError):
            raise Invalid(
                f"runrig's chart is not installed at {api.server}: install it with Helm first"
            ) from None
    return str(policy["metadata"]["uid"])


class KubernetesCluster:
    """Of a server's replicas, one `archives` logs, into a folder from which all of them read."""

    def __init__(self, name: str, config: Json, server: str, home: Path, archives: bool) -> None:
        self._name, self._server, self._home, self._archiving = name, server, home, archives
        self._api = _api(name, config)
        self._mirror = Mirror(self._api, name, server)
        self._disks, self._gauges = Disks(self._api, self._policy), Gauges(self._api)
        self._archives: dict[str, tuple[Chronicle, asyncio.Task[None]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._api, following(*self._mirror.informers):
            self._spawn(self._keep_syncing())
            try:
                yield
            finally:
                self._closed = True
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)

    async def apply(self, resource: R) -> R:
        mirror = self._mirror
        mirror.check()
        if isinstance(resource, Disk):
            if resource.project != DEFAULT_PROJECT:
                await self._provide_project(resource.project)
            await self._disks.make(resource)
            return resource
        if isinstance(resource, Node):
            await self._drain(self._existing(resource).name, resource.drained)
        elif resource.revision and isinstance(resource, Policy):
            await self._set_policy(self._existing(resource), resource)
        elif resource.revision:
            informer = mirror.types if isinstance(resource, InstanceType) else mirror.workloads
            present = self._existing(resource)
            if not (change := _change(present, resource)):
                return present
            written = await self._api.patch(informer.kind, mirror.stored(present).key, {"spec": change})
            if change.get("priority") and "priority" not in written["spec"]:
                raise self._outdated("priority")
            await informer.shows(written)
        else:
            await self._create(resource)
        self._sync()
        return self._existing(resource)

    async def delete(self, resource: Resource) -> int:
        mirror, present = self._mirror, self._mirror.get(type(resource), resource.name)
        if isinstance(resource, Disk):
            mirror.check()
            await self._disks.remove(resource)
        elif isinstance(present, InstanceType):
            mirror.check()
            accepting.check_deletable(mirror.snapshot(), present, all(p.derive for p in mirror.all(Policy)))
            stored = mirror.stored(present)
            await self._api.delete(INSTANCE_TYPE, stored.key, uid=stored.uid)
            await mirror.types.until(
                lambda: all(e.stored.uid != stored.uid for e in mirror.types.items.values())
            )
            self._sync()
        elif isinstance(present, Workload):
            if not present.state.phase.ended:
                raise Conflict(f"{present.name} is in use, and cannot be deleted")
            # What was made with kubectl stays until its maker deletes it.
            if mirror.is_ours(stored := mirror.stored(present)):
                self._spawn(self._delete_once_archived(stored))
        return mirror.revision

    def watch(self) -> AsyncGenerator[Changes]:
        return self._mirror.watch()

    async def dry_run(self, workload: Workload) -> Workload:
        self._mirror.check()
        accepted, trial = accepting.accepted(self._mirror.snapshot(), workload), self._mirror.trial()
        return await asyncio.to_thread(lambda: accepting.previewed(trial(), accepted))

    async def forecast(self) -> Forecast:
        self._mirror.check()
        trial = self._mirror.trial()
        return await asyncio.to_thread(lambda: foresee(trial(), time.time()))

    def logs(self, workload: Workload, offset: int, follow: bool) -> AsyncGenerator[bytes]:
        path = archived_log(self._home, workload.uid)
        ended_since: float | None = None
        expected_by = time.monotonic() + _ARCHIVE_SECONDS  # Another replica may have heard of it first.

        def finished() -> bool:
            nonlocal ended_since, expected_by
            if self._closed:
                raise Interrupted
            if live := self._mirror.get(Workload, workload.name):
                expected_by = 0
            gone = self._mirror.revision and time.monotonic() > expected_by
            if not (workload.state.phase.ended or (live.state.phase.ended if live else gone)):
                return not follow
            ended_since = ended_since or time.monotonic()
            copying = live and _has_run(live) and not whole_mark(path).exists()
            return not copying or time.monotonic() - ended_since > _ARCHIVE_SECONDS

        return read_log(path, offset, finished)

    def exec(self, workload: Workload, opening: Opening) -> AbstractAsyncContextManager[Session]:
        return entering.command(self._api, self._pod_of(workload), opening)

    def connect(self, workload: Workload, port: int) -> AbstractAsyncContextManager[Stream]:
        return entering.connection(self._api, self._pod_of(workload), port)

    async def consumption(self, workload: Workload) -> Consumption:
        try:
            return await self._gauges.read(self._pod_of(workload))
        except RunrigError:
            return Consumption()

    def _pod_of(self, workload: Workload) -> entering.Pod:
        self._mirror.check()
        live = self._mirror.get(Workload, workload.name)
        if not (live and live.uid == workload.uid and live.state.phase is Phase.RUNNING):
            raise Conflict(f"{workload.name} is not running: only a running one can be entered")
        stored = self._mirror.stored(live)
        return entering.Pod((stored.key[0], stored.document["status"]["pod"]), live)

    def _policy(self) -> PolicySpec:
        entry = self._mirror.policies.named(POLICY_NAME)
        return (entry.stored.spec if entry else None) or PolicySpec()

    def _existing(self, resource: R) -> R:
        if present := self._mirror.get(type(resource), resource.name):
            return present
        raise NotFound(f"{resource.name} is no longer in cluster {self._name}")

    async def _create(self, resource: Resource) -> None:
        snapshot = self._mirror.snapshot()
        if isinstance(resource, Workload):
            informer, noun = self._mirror.workloads, "run"
            document = document_of(accepting.accepted(snapshot, resource), self._server)
            if resource.project != DEFAULT_PROJECT:  # The chart makes that one.
                await self._provide_project(resource.project)
        else:
            assert isinstance(resource, InstanceType)
            accepting.check_room_for_type(snapshot)
            informer, noun, document = self._mirror.types, "type", objects.type_document(resource)
        try:
            made = await self._api.create(informer.kind, document)
        except Conflict:
            raise accepting.name_in_use(noun, resource.name) from None
        if isinstance(resource, Workload):
            try:
                if dropped := document["spec"].keys() - made["spec"].keys():
                    raise self._outdated(min(dropped))
                for secret in secrets_of(resource, made):
                    await self._api.create(SECRET, secret)
            except RunrigError:
                with suppress(RunrigError):  # Its pod could never start, or not as it was asked to.
                    await self._api.delete(WORKLOAD, key_of(made), uid=made["metadata"]["uid"])
                raise
        await informer.shows(made)
        if isinstance(resource, Workload) and resource.spec.sweep and resource.spec.sweep.index:
            return  # A large sweep would wait for as many passes.
        with suppress(Unavailable):
            key = key_of(document)
            await informer.until(
                lambda: key not in informer.items or informer.items[key].stored.status, _ANSWER_SECONDS
            )

    def _outdated(self, field: str) -> Invalid:
        """An API server drops, without a word, a field that its CRD lacks."""
        return Invalid(
            f"cluster {self._name} does not know `{field}`: apply the chart's CRDs, and upgrade it"
        )

    async def _set_policy(self, present: Policy, wanted: Policy) -> None:
        """The queue's settings are replaced as a whole. A merge would keep a quota that was removed."""
        changes = [{"op": "add", "path": "/spec/derive", "value": wanted.derive}]
        if requeued := wanted.queue != present.queue:
            check_policy(self._mirror.snapshot(), wanted.queue)
            changes.append({"op": "add", "path": "/spec/queue", "value": objects.dump(wanted.queue)})
        written = await self._api.patch(POLICY, ("", POLICY_NAME), changes)
        if requeued and "queue" not in written["spec"]:
            raise self._outdated("queue")
        await self._mirror.policies.shows(written)

    async def _drain(self, name: str, reason: str | None) -> None:
        """It goes through the Policy, so that a server needs no right to change Nodes."""
        policies, devices = self._mirror.policies, self._mirror.devices
        await policies.shows(
            await self._api.patch(POLICY, ("", POLICY_NAME), {"spec": {"drained": {name: reason}}})
        )

        def answered() -> bool:
            entry = devices.named(name)
            return not (entry and isinstance(entry.resource, Node)) or entry.resource.drained == reason

        await devices.until(answered)

    async def _provide_project(self, name: str) -> None:
        """The operator answers a Project with a namespace, and with the server's rights in it."""
        deadline = time.monotonic() + _PROJECT_SECONDS
        while True:
            try:
                status = objects.parse_project(await self._api.get(PROJECT, ("", name))).status
            except NotFound:
                status = None
                with suppress(Conflict):
                    await self._api.create(PROJECT, PROJECT.new({"name": name}, spec={}))
            if status and status.phase == "Ready":
                return
            if time.monotonic() > deadline:
                cause = status.conditions[0].message if status else "see whether its operator runs"
                raise NotAttempted(f"cluster {self._name} has no namespace for project {name}: {cause}")
            await asyncio.sleep(0.1)

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _keep_syncing(self) -> None:
        while True:
            await self._mirror.changed.wait()
            self._mirror.changed.clear()
            self._sync()
            await asyncio.sleep(0.02)

    def _sync(self) -> None:
        """A log is being copied by the time that anyone learns of its run's start."""
        self._mirror.sync()
        if not self._archiving:
            return
        started = {each.uid: each for each in self._mirror.all(Workload) if _has_run(each)}
        for uid in self._archives.keys() - started.keys():
            # One that lost its place as it started has no attempt for now, and its log goes on later.
            self._archives.pop(uid)[1].cancel()
        for uid, workload in started.items():
            stored = self._mirror.stored(workload)
            if uid in self._archives:
                self._archives[uid][0].update(stored, workload)
            else:
                chronicle = Chronicle(self._api, archived_log(self._home, uid), stored, workload)
                self._archives[uid] = chronicle, self._spawn(chronicle.run())

    async def _delete_once_archived(self, stored: objects.StoredWorkload) -> None:
        """With it go its pods, and so the cluster's copy of its log, and its lessons for the scheduler."""
        key, uid, ticks = stored.key, stored.uid, stored.status.ticks if stored.status else ()
        self._sync()
        if uid in self._archives:
            await asyncio.shield(self._archives[uid][1])

        def remembered() -> bool:
            memory = self._mirror.memory()
            return max(ticks, default=0) <= (memory.tick if memory else 0)

        with suppress(Unavailable):
            await self._mirror.policies.until(remembered, _MEMORY_SECONDS)
        while True:
            try:
                return await self._api.delete(WORKLOAD, key, uid=uid)
            except (NotFound, Conflict):
                return None
            except RunrigError as error:
                log.warning("cannot delete the ended workload %s; will try again: %s", key[1], error)
                await asyncio.sleep(30)


def _has_run(workload: Workload) -> bool:
    return any(attempt.started_at for attempt in workload.state.attempts)


def _change(present: Resource, wanted: Resource) -> Json | None:
    """The fields of a spec that users may change."""
    if isinstance(wanted, InstanceType):
        return {"state": wanted.state, "displayName": wanted.display_name}
    assert isinstance(present, Workload)
    assert isinstance(wanted, Workload)
    if present.state.phase.ended or present.spec.stopped_by:
        return None
    if wanted.spec.stopped_by:
        return {"stoppedBy": wanted.spec.stopped_by}
    return None if wanted.spec.priority == present.spec.priority else {"priority": wanted.spec.priority}
