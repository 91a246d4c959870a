"""The clusters that a server has: the local one, and Kubernetes clusters by their sealed credentials.

Each is followed in a task of its own, so one that cannot be reached holds up neither a start nor another.
"""

import asyncio
import json
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from runrig.clusters.interface import Changes
from runrig.clusters.logs import archived_log, read_log
from runrig.model.base import LOCAL_CLUSTER, shorten
from runrig.model.clusters import Policy
from runrig.model.errors import Conflict, NotFound, RunrigError, Unavailable, needs_extra
from runrig.model.workloads import Workload
from runrig.server.clusters.following import Follower, record
from runrig.server.clusters.records import credentials
from runrig.server.database import Database
from runrig.server.home import secret_of
from runrig.server.records import upsert
from runrig.server.runs import records as runs

MAX_CLUSTERS = 200

log = logging.getLogger(__name__)


class Clusters:
    def __init__(self, local: Follower, database: Database, home: Path) -> None:
        self._home, self._database = home, database
        self._followers = {LOCAL_CLUSTER: local}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._broken: dict[str, str] = {}
        self._changing = asyncio.Lock()

    @property
    def names(self) -> list[str]:
        """The local cluster first."""
        return [LOCAL_CLUSTER, *sorted((self._followers.keys() | self._broken.keys()) - {LOCAL_CLUSTER})]

    def follower(self, name: str) -> Follower:
        if name not in self._followers:
            self._check_known(name)
            raise Unavailable(f"cluster {name} cannot be used: {self._broken[name]}")
        return self._followers[name]

    def next_change(self, name: str, run: str) -> Callable[[], Awaitable[object]]:
        """Take it before reading a run's record, and await its call for the record's next change."""
        follower = self._followers.get(name)
        return follower.next_change(run).wait if follower else partial(asyncio.sleep, 1)

    def logs(self, name: str, workload: Workload, offset: int, follow: bool) -> AsyncGenerator[bytes]:
        if follower := self._followers.get(name):
            return follower.cluster.logs(workload, offset, follow)
        return read_log(archived_log(self._home, workload.uid), offset, lambda: True)

    def described(self, name: str, recorded: Policy | None) -> Policy:
        """What is on record may be from before the cluster was last reached."""
        policy = recorded or Policy(name=name, problem="it has no Policy: install runrig's chart there")
        trouble = self._broken.get(name) or self._followers[name].problem
        return policy.but(reachable=False, problem=trouble) if trouble else policy

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        for row in await self._database.read(
            lambda connection: connection.execute(credentials.select()).all()
        ):
            try:
                self._start(row.name, row.sealed)
            except RunrigError as error:
                self._broken[row.name] = str(error)
        try:
            yield
        finally:
            await asyncio.gather(*map(self._stop, list(self._tasks)))

    async def connect(self, name: str, kubeconfig: str, new: bool) -> None:
        """Add a cluster, or give one new credentials. They are tried before they are kept."""
        with needs_extra("kubernetes"):
            from runrig.clusters.kubernetes.cluster import check_usable
            from runrig.clusters.kubernetes.kubeconfig import essentials
            from runrig.server.sealing import Sealer

        async with self._changing:
            if not new:
                self._check_remote(name)
            elif name in self.names:
                raise Conflict(f"a cluster named {name} exists already: choose another name")
            elif len(self.names) > MAX_CLUSTERS:
                raise Conflict(f"a server has at most {MAX_CLUSTERS} clusters: remove one first")
            config = await asyncio.to_thread(essentials, kubeconfig)
            identity, sealed = await check_usable(name, config), Sealer(self._home).seal(json.dumps(config))

            def keep(connection: Connection) -> None:
                same = connection.execute(credentials.select().filter_by(identity=identity)).first()
                if same and same.name != name:
                    raise Conflict(f"that cluster is here already, as {same.name}")
                upsert(connection, credentials, [{"name": name, "identity": identity, "sealed": sealed}])

            await self._database.write(keep)
            await self._stop(name)
            await self._start(name, sealed).reach(1)

    async def remove(self, name: str) -> None:
        """Nothing in the cluster changes. The history of its runs stays, with their logs."""
        async with self._changing:
            self._check_remote(name)
            follower = self._followers.get(name)
            live = await self._database.read(lambda connection: runs.unfinished(connection, name))
            # The runs of a cluster that is gone for good can never be stopped.
            if live and follower and not follower.problem:
                raise Conflict(
                    f"runs wait or run on {name}, such as {live[0].name}: stop them, or let them end"
                )
            await self._stop(name)

            def forget(connection: Connection) -> None:
                connection.execute(credentials.delete().filter_by(name=name))
                record(connection, name, Changes(0, complete=True))

            await self._database.write(forget)

    def _check_known(self, name: str) -> None:
        if name not in self.names:
            raise NotFound(f"there is no cluster {shorten(name)}: choose from {', '.join(self.names[:20])}")

    def _check_remote(self, name: str) -> None:
        self._check_known(name)
        if name == LOCAL_CLUSTER:
            raise Conflict("the local cluster is this server's own machine: it has no kubeconfig, and stays")

    def _start(self, name: str, sealed: str) -> Follower:
        with needs_extra("kubernetes"):
            from runrig.clusters.kubernetes.cluster import KubernetesCluster
            from runrig.server.sealing import Sealer

        config = json.loads(Sealer(self._home).unseal(sealed))
        cluster = KubernetesCluster(name, config, secret_of(self._home, "server.id")[:16], self._home)
        follower = self._followers[name] = Follower(name, cluster, self._database)

        async def follow() -> None:
            try:
                async with cluster.running():
                    await follower.keep_following()
            except Exception:
                log.exception("cannot follow cluster %s", name)
                follower.problem = "the server has stopped following it: see the server's log, and restart it"

        self._tasks[name] = asyncio.create_task(follow())
        return follower

    async def _stop(self, name: str) -> None:
        self._broken.pop(name, None)
        if task := self._tasks.pop(name, None):
            task.cancel()
            await asyncio.wait([task])
            self._followers.pop(name).wake_watchers()
