"""Leader election by a Lease that is renewed only while there is something to write.

Every replica follows the cluster and works out what to do, and one may write only while it holds the lease.
An idle leader lets it lapse, and the first replica with work takes it. So an idle cluster sees no writes,
and a leader's death delays nothing by more than the lease's length.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from runrig.kube.api import LEASE, Api, Json
from runrig.kube.informer import Informer
from runrig.model.errors import Conflict, RunrigError

LEASE_SECONDS = 15
_RENEW_AFTER = 5  # A write that is let through has the rest of the lease in which to arrive.


class NotLeader(Exception):
    pass


class Leadership:
    def __init__(
        self, api: Api, namespace: str, name: str, identity: str, changed: Callable[[], None]
    ) -> None:
        self.leases = Informer(
            api, LEASE, self._note, changed, namespace, fieldSelector=f"metadata.name={name}"
        )
        self._api, self._namespace, self._name, self._identity = api, namespace, name, identity
        self._lock = asyncio.Lock()
        self._renewed = -float(LEASE_SECONDS)
        self._seen = "", 0.0

    def _note(self, lease: Json) -> Json:
        # A lease's age is told by this clock from when it was seen to change, since nodes' clocks differ.
        if lease["metadata"]["resourceVersion"] != self._seen[0]:
            self._seen = lease["metadata"]["resourceVersion"], time.monotonic()
        return lease

    async def hold(self) -> None:
        """Call it before each write. Raises NotLeader."""
        async with self._lock:
            now, lease = time.monotonic(), self.leases.named(self._name)
            holder = lease and lease["spec"].get("holderIdentity")
            if holder == self._identity and now - self._renewed < _RENEW_AFTER:
                return
            if holder and holder != self._identity and now - self._seen[1] < LEASE_SECONDS:
                raise NotLeader
            try:
                await self._write(lease, self._identity)
            except Conflict:
                raise NotLeader from None
            self._renewed = now

    async def release(self) -> None:
        """Spare the next leader the wait."""
        lease = self.leases.named(self._name)
        if lease and lease["spec"].get("holderIdentity") == self._identity:
            with suppress(RunrigError):
                await self._write(lease, "")

    async def _write(self, lease: Json | None, holder: str) -> None:
        spec = {
            "holderIdentity": holder,
            "leaseDurationSeconds": LEASE_SECONDS,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }
        if lease:
            written = await self._api.replace(LEASE, LEASE.new(lease["metadata"], spec=spec))
        else:
            place = {"namespace": self._namespace, "name": self._name}
            written = await self._api.create(LEASE, LEASE.new(place, spec=spec))
        await self.leases.shows(written)
