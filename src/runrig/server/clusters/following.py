"""Keep the server's records in step with one cluster.

Routes write to the cluster and read from the records. A write returns once the records show it.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from runrig.clusters.interface import Changes, Cluster, R
from runrig.model.base import Resource
from runrig.model.errors import Unavailable
from runrig.model.workloads import Workload
from runrig.server.clusters.records import nodes, policies
from runrig.server.database import Database
from runrig.server.instance_types.records import instance_types
from runrig.server.runs import records as runs

PATIENCE_SECONDS = 30

log = logging.getLogger(__name__)


def record(connection: Connection, cluster: str, changes: Changes) -> None:
    for write in (policies.record, nodes.record, instance_types.record, runs.record):
        write(connection, cluster, changes)


class Follower:
    """`problem` says why the records are not being kept up."""

    def __init__(self, name: str, cluster: Cluster, database: Database) -> None:
        self.name, self.cluster, self._database = name, cluster, database
        self.problem: str | None = None
        self._revision = 0
        self._advanced = asyncio.Condition()
        self._run_changed: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self.keep_following())
        try:
            await self.reach(1)
            yield
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def apply(self, resource: R) -> R:
        applied = await self.cluster.apply(resource)
        await self.reach(applied.revision)
        return applied

    async def delete(self, resource: Resource) -> None:
        await self.reach(await self.cluster.delete(resource))

    def next_change(self, run: str) -> asyncio.Event:
        """Set when the run's record next changes. Take it before reading the record."""
        return self._run_changed.setdefault(run, asyncio.Event())

    def wake_watchers(self) -> None:
        for changed in list(self._run_changed.values()):
            changed.set()
        self._run_changed.clear()

    async def reach(self, revision: int) -> None:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS), self._advanced:
                await self._advanced.wait_for(lambda: self._revision >= revision)
        except TimeoutError:
            raise Unavailable("that was done, but is not on record yet: see the server's log") from None

    async def keep_following(self) -> None:
        while True:
            try:
                async with aclosing(self.cluster.watch()) as watch:
                    async for changes in watch:
                        await self._take(changes)
            except Unavailable as error:
                self.problem = str(error)
                await asyncio.sleep(0.2)
            except Exception:
                log.exception("cannot record cluster %s; will try again", self.name)
                await asyncio.sleep(1)

    async def _take(self, changes: Changes) -> None:
        await self._database.write(lambda connection: record(connection, self.name, changes))
        self.problem = None
        if changes.complete or any(
            isinstance(old, Workload) and not old.state.phase.ended for old in changes.deleted
        ):
            self.wake_watchers()
        async with self._advanced:
            self._revision = changes.revision
            self._advanced.notify_all()
        for workload in changes.changed:
            if isinstance(workload, Workload):
                if changed := self._run_changed.pop(workload.name, None):
                    changed.set()
                if workload.state.phase.ended:
                    await self.cluster.delete(workload)  # It is history now.
