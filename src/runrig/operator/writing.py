"""Every write of the operator. Each needs the lease, and returns once the caches show it."""

import asyncio
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from runrig.kube.api import EVENT, POD, WORKLOAD, Api, Json, Key, Kind
from runrig.kube.leadership import Leadership
from runrig.kube.objects import Stored, StoredWorkload, dump
from runrig.model.custom_resources import Condition, Status
from runrig.model.errors import Conflict, Invalid, RunrigError
from runrig.operator.facts import Pod
from runrig.operator.view import Caches

Job = Callable[[], Awaitable[None]]

_MOST_EVENTS, _BURST, _EVENT_SECONDS = 5000, 50, 0.05


def condition(kind: str, trouble: str | None, reason: str) -> Condition:
    """True unless there is trouble, which `reason` then names in a word."""
    if trouble:
        return Condition(type=kind, status="False", reason=reason, message=trouble)
    return Condition(type=kind, status="True", reason=kind)


def changed_status(stored: Stored[Any, Any], status: Status) -> Status | None:
    """The status with its conditions dated, or None if that is what is stored."""
    now = datetime.now(UTC).replace(microsecond=0)
    since = (
        {(c.type, c.status): c.last_transition_time for c in stored.status.conditions}
        if stored.status
        else {}
    )
    dated = [
        each.but(last_transition_time=since.get((each.type, each.status), now)) for each in status.conditions
    ]
    status = status.but(conditions=tuple(dated))
    return None if status == stored.status else status


def _dropped(sent: object, kept: Any, path: str) -> str | None:
    """The path of a field that the API server has left out, as it does with those that its CRD lacks."""
    if sent is not None and kept is None:
        return path
    if isinstance(sent, list):
        parts = [(each, other, path) for each, other in zip(sent, kept, strict=False)]
    elif isinstance(sent, dict):
        parts = [(each, kept.get(key), f"{path}.{key}") for key, each in sent.items()]
    else:
        return None
    return next(filter(None, (_dropped(*part) for part in parts)), None)


class Writer:
    def __init__(self, api: Api, caches: Caches, leadership: Leadership) -> None:
        self._api, self._leadership, self._pods = api, leadership, caches.pods
        self._informers = {informer.kind: informer for informer in caches.all}
        self._events: deque[Json] = deque(maxlen=_MOST_EVENTS)
        self._sender: asyncio.Task[None] | None = None

    async def create(self, kind: Kind, document: Json) -> None:
        await self._leadership.hold()
        await self._informers[kind].shows(await self._api.create(kind, document))

    async def patch(self, kind: Kind, key: Key, change: Json) -> None:
        await self._leadership.hold()
        await self._informers[kind].shows(await self._api.patch(kind, key, change))

    async def set_status(self, kind: Kind, stored: Stored[Any, Any], status: Status) -> None:
        """It is a Conflict if the object has changed since the pass saw it."""
        sent = dump(status)
        await self._leadership.hold()
        written = await self._api.replace(kind, stored.document | {"status": sent}, "status")
        await self._informers[kind].shows(written)
        if written.get("status") != sent and (lost := _dropped(sent, written.get("status"), "status")):
            raise Invalid(f"the CRD of {kind.plural} is too old, and drops {lost}: apply the chart's CRDs")

    async def set_health(self, kind: Kind, stored: Stored[Any, Any], status: Status) -> None:
        """Set a status whose conditions are each worth an event when they turn bad in a new way."""
        await self.set_status(kind, stored, status)
        earlier = {each.message for each in stored.status.conditions} if stored.status else set()
        for health in status.conditions:
            if health.message and health.message not in earlier:
                self.tell(stored, health.reason, health.message, warning=True)

    async def remove(self, kind: Kind, key: Key, owner: StoredWorkload | None = None) -> None:
        await self._leadership.hold()
        await self._check_current(owner)
        await self._api.delete(kind, key)
        await self._informers[kind].until(lambda: not self._informers[kind].items.get(key))

    async def delete(self, kind: Kind, stored: Stored[Any, Any]) -> None:
        await self._leadership.hold()
        await self._api.delete(kind, stored.key, uid=stored.uid)
        informer = self._informers[kind]
        await informer.until(lambda: informer.items.get(stored.key) is not stored)

    async def delete_pod(self, pod: Pod, owner: StoredWorkload | None = None) -> None:
        """It is a Conflict if the pod has changed, and so perhaps started, since the pass saw it."""
        await self._leadership.hold()
        await self._check_current(owner)
        await self._api.delete(POD, pod.key, uid=pod.uid, resourceVersion=pod.version)
        await self._pods.until(lambda: self._pods.items.get(pod.key) is not pod)

    async def _check_current(self, owner: StoredWorkload | None) -> None:
        """A replica that has just become the leader may be behind on Workloads."""
        if owner:
            now, then = (
                each["metadata"]["resourceVersion"]
                for each in (await self._api.get(WORKLOAD, owner.key), owner.document)
            )
            if now != then:
                raise Conflict(f"workload {owner.name} has changed")

    def tell(self, stored: Stored[Any, Any], reason: str, message: str, warning: bool) -> None:
        """Leave an event, after a write. Nothing waits for it, and it may be lost. Warnings go first."""
        namespace, now = stored.key[0], datetime.now(UTC).isoformat()
        event = EVENT.new(
            {
                "namespace": namespace or "default",
                "name": f"{stored.name[:200].rstrip('.-')}.{secrets.token_hex(8)}",
            },
            involvedObject=stored.reference | {"namespace": namespace},
            type="Warning" if warning else "Normal",
            reason=reason,
            message=message,
            source={"component": "runrig-operator"},
            firstTimestamp=now,
            lastTimestamp=now,
            count=1,
        )
        (self._events.appendleft if warning else self._events.append)(event)
        if not self._sender or self._sender.done():
            self._sender = asyncio.create_task(self._send_events())

    async def _send_events(self) -> None:
        """Slowly in a burst, so that they take little from the writes that start work."""
        while self._events:
            with suppress(RunrigError):
                await self._api.create(EVENT, self._events.popleft())
            if len(self._events) > _BURST:
                await asyncio.sleep(_EVENT_SECONDS)

    def close(self) -> None:
        if self._sender:
            self._sender.cancel()
