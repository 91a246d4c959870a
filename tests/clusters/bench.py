"""A local cluster by itself, where a launch or a record can be made to go wrong at a chosen moment."""

import asyncio
from contextlib import aclosing
from datetime import UTC, datetime

from runrig.clusters.local.cluster import LocalCluster
from runrig.devices.fleet import load_fleet
from runrig.model.workloads import Ask, Handover, Mode, Origin, Workload, WorkloadSpec
from tests.clusters.attempts import fleet, sh
from tests.rig import L40S


class Bench:
    """It is also the cluster's store and its carrier."""

    def __init__(self, folder):
        self.folder, self.stored, self.meanwhile = folder, {}, None
        self.supervisors = {}  # Each server here is the same process, and so the parent of them all.
        (folder / "fleet.yaml").write_text(fleet())

    async def load(self):
        return list(self.stored.values())

    async def save(self, changed, deleted):
        self.stored |= {(type(each), each.name): each for each in changed}
        for each in deleted:
            self.stored.pop((type(each), each.name), None)

    async def bring(self, workload, files):
        meanwhile, self.meanwhile = self.meanwhile, None
        if meanwhile:
            await meanwhile()
        return Handover()

    def serve(self, scenario):
        async def serve():
            self.cluster = LocalCluster(load_fleet(self.folder / "fleet.yaml"), self, self.folder)
            self.cluster._runner.attempts._supervisors = self.supervisors
            async with self.cluster.running(self), asyncio.timeout(60):
                return await scenario()

        return asyncio.run(serve())

    def workload(self, name, line, project="default", **spec):
        given = {"type": L40S, "ask": Ask(mode=Mode.EXCLUSIVE), "origin": Origin(directory=str(self.folder))}
        spec = WorkloadSpec(user="ann", command=sh(line), **given | spec)
        return Workload(name=name, uid=name, project=project, created_at=datetime.now(UTC), spec=spec)

    async def ended(self, name):
        return await self.seen(name, lambda state: state.phase.ended)

    async def seen(self, name, holds):
        async with aclosing(self.cluster.watch()) as watch:
            async for changes in watch:
                for each in changes.changed:
                    if isinstance(each, Workload) and each.name == name and holds(each.state):
                        return each
        raise AssertionError

    async def log(self, workload):
        return b"".join([chunk async for chunk in self.cluster.logs(workload, 0, follow=True)]).decode()
