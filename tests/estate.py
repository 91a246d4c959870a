"""Servers in this process that share several clusters, any of which can be cut off.

Each cluster is the shipped local one under another name, behind the `Cluster` interface. So this tests what a
server does with several clusters, and none of Kubernetes.
"""

import asyncio
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, contextmanager, suppress
from copy import copy

from runrig import Client
from runrig.cli.courier import Courier
from runrig.clusters.interface import Changes, Interrupted
from runrig.clusters.local.cluster import LocalCluster
from runrig.devices.fleet import load_fleet
from runrig.model.clusters import Policy
from runrig.model.errors import RunrigError, Unavailable
from runrig.model.workloads import Handover, Workload
from runrig.model.workspaces import Consumption, Disk
from runrig.server.clusters.connector import Connector
from runrig.server.serving import serving
from runrig.server.settings import Settings
from tests.rig import EXAMPLE_FLEET

TOKEN = "t" * 32
_PODS = ThreadPoolExecutor()  # They wait for a server, which needs the loop's own threads.


class Unstored:
    async def load(self):
        return []

    async def save(self, changed, deleted):
        pass


class AsInAPod:
    """It does for a process what a pod's Secret and couriers do, through the server's routes."""

    def __init__(self):
        self.handovers, self._files = {}, {}

    async def bring(self, workload, files):
        self._files[workload.name] = files
        await self._carry(Courier.bring, workload.name)
        return (self.handovers.get(workload.name) or Handover()).but(masked=())

    async def take(self, run, project, output):
        await self._carry(Courier.take, run)

    async def _carry(self, step, run):
        told = (self.handovers.get(run) or Handover()).variables
        if "RUNRIG_COURIER_URL" in told:
            with Courier(told["RUNRIG_COURIER_URL"], told["RUNRIG_COURIER_TOKEN"]) as courier:
                await asyncio.get_running_loop().run_in_executor(_PODS, step, courier, run, self._files[run])


class Elsewhere:
    def __init__(self, name, cluster, carrier):
        self.carrier = carrier
        self.name, self._cluster, self.cut = name, cluster, asyncio.Event()
        self._closed = False

    @asynccontextmanager
    async def running(self):
        try:
            yield
        finally:
            self._closed = True

    async def logs(self, *arguments):
        async with aclosing(self._cluster.logs(*arguments)) as chunks:
            async for chunk in chunks:
                if self._closed:
                    raise Interrupted
                yield chunk

    def _check(self):
        if self.cut.is_set():
            raise Unavailable("its API server does not answer")

    def _renamed(self, resource, name):
        if isinstance(resource, Workload | Disk):
            return resource
        return resource.but(name=name) if isinstance(resource, Policy) else resource.but(cluster=name)

    async def apply(self, resource):
        self._check()
        if isinstance(resource, Workload):
            self.carrier.handovers.setdefault(resource.name, resource.handover)
        return self._renamed(await self._cluster.apply(self._renamed(resource, "local")), self.name)

    async def delete(self, resource):
        self._check()
        return await self._cluster.delete(resource)

    async def dry_run(self, workload):
        self._check()
        return await self._cluster.dry_run(workload)

    async def forecast(self):
        self._check()
        return await self._cluster.forecast()

    def exec(self, workload, opening):
        self._check()
        return self._cluster.exec(workload, opening)

    def connect(self, workload, port):
        self._check()
        return self._cluster.connect(workload, port)

    async def consumption(self, workload):
        return Consumption() if self.cut.is_set() else await self._cluster.consumption(workload)

    async def watch(self):
        async with aclosing(self._cluster.watch()) as watch:
            while True:
                self._check()
                news, cut = asyncio.ensure_future(anext(watch)), asyncio.ensure_future(self.cut.wait())
                try:
                    await asyncio.wait([news, cut], return_when=asyncio.FIRST_COMPLETED)
                finally:
                    for task in (news, cut):
                        task.cancel()
                    await asyncio.wait([news, cut])
                if not news.cancelled():
                    seen = news.result()
                    changed = [self._renamed(each, self.name) for each in seen.changed]
                    yield Changes(seen.revision, changed, seen.deleted, seen.complete)


class Replica:
    def __init__(self, status, stop, task):
        self.url, self.client, self._stop, self.task = status.url, Client(status.url, TOKEN), stop, task

    def end(self):
        self.client.close()
        self._stop()
        self.task.result(30)


class Estate:
    def __init__(self, folder, database, loop, stack):
        self.folder, self._database, self._loop, self._stack = folder, database, loop, stack
        self.clusters, self.replicas = {}, []

    def serve(self, home="home", **settings):
        clusters, ready = self.clusters, Future()

        class ByName(Connector):
            async def check(self, name, kubeconfig):
                return name, name

            def open(self, name, kept, leading):
                return copy(clusters[name])

        settings = Settings(
            self.folder / home, local=False, database=self._database, token=TOKEN, **{"port": 0} | settings
        )
        task = asyncio.run_coroutine_threadsafe(
            serving(settings, lambda *told: ready.set_result(told), ByName), self._loop
        )
        task.add_done_callback(lambda _: ready.done() or ready.set_exception(task.exception()))
        self.replicas.append(Replica(*ready.result(60), task))
        return self.replicas[-1]

    def add_cluster(self, client, name, fleet=EXAMPLE_FLEET, **options):
        (self.folder / name).mkdir()
        cluster = LocalCluster(
            load_fleet(fleet, self.folder / name / "fleet"), Unstored(), self.folder / name
        )
        asyncio.run_coroutine_threadsafe(
            self._stack.enter_async_context(cluster.running(carrier := AsInAPod())), self._loop
        ).result(30)
        self.clusters[name] = Elsewhere(name, cluster, carrier)
        return client.add_cluster(name, kubeconfig="", **options)

    def cut(self, name):
        self._loop.call_soon_threadsafe(self.clusters[name].cut.set)

    def mend(self, name):
        self._loop.call_soon_threadsafe(self.clusters[name].cut.clear)

    def stop_runs(self):
        for name in self.clusters:
            self.mend(name)
        for client in (replica.client for replica in self.replicas if not replica.task.done()):
            while runs := client.runs():
                with suppress(RunrigError):  # A cluster may not be back yet.
                    client.wait(client.stop(runs[-1].name).name)


@contextmanager
def estate(folder, database=None):
    """Replicas need RUNRIG_SECRET_KEY, since each has a home of its own."""
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    made = Estate(folder, database, loop, stack)
    try:
        yield made
    finally:
        made.stop_runs()
        for replica in made.replicas:
            replica.end()
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result(30)
        asyncio.run_coroutine_threadsafe(loop.shutdown_default_executor(), loop).result(30)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
