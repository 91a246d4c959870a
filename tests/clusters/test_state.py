import asyncio
from datetime import UTC, datetime

import pytest

from runrig.clusters import accepting
from runrig.clusters.local import cluster as local
from runrig.devices.fleet import load_fleet
from runrig.model.errors import Conflict, Unavailable
from runrig.model.workloads import Workload, WorkloadSpec
from tests.rig import EXAMPLE_FLEET, L40S


class FullDisk:
    full = False

    async def load(self):
        return []

    async def save(self, changed, deleted):
        if self.full:
            raise Unavailable("the disk is full")


def workload(name):
    spec = WorkloadSpec(user="ann", command=["true"], type=L40S)
    return Workload(name=name, uid=name, created_at=datetime.now(UTC), spec=spec)


def test_what_cannot_be_recorded_is_neither_booked_nor_launched(tmp_path):
    async def scenario():
        store = FullDisk()
        cluster = local.LocalCluster(load_fleet(EXAMPLE_FLEET), store, tmp_path)
        async with cluster.running():
            store.full = True
            with pytest.raises(Unavailable, match="full"):
                await cluster.apply(workload("a"))
            await asyncio.sleep(0.1)
            return await cluster.dry_run(workload("b"))

    assert asyncio.run(scenario()).attempt.members[0].node == "c"
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["bell"]


def test_a_users_queue_has_a_limit(tmp_path, monkeypatch):
    (tmp_path / "fleet.yaml").write_text(
        "nodes: [{name: a, cpu: 8, memory: 8Gi, cards: {model: L40S}, faults: {0: reset-required}}]"
    )
    monkeypatch.setattr(accepting, "MAX_WAITING_PER_USER", 2)

    async def scenario():
        cluster = local.LocalCluster(load_fleet(tmp_path / "fleet.yaml"), FullDisk(), tmp_path)
        async with cluster.running():
            for name in "abc":
                await cluster.apply(workload(name))

    with pytest.raises(Conflict, match="you have 2 runs waiting"):
        asyncio.run(scenario())
