"""The records keep up with a busy cluster. A request is answered only once they show it."""

import asyncio
from contextlib import aclosing
from datetime import UTC, datetime
from types import SimpleNamespace

from runrig.clusters.interface import Changes
from runrig.clusters.local.state import MOST_BEHIND
from runrig.lifecycle import steps
from runrig.model.clusters import Policy
from runrig.model.instance_types import InstanceType
from runrig.server.clusters.following import Recorder
from tests.clusters.bench import Bench
from tests.rig import L40S


def test_a_watcher_that_is_far_behind_catches_up_in_one_step(tmp_path):
    async def scenario():
        cluster = bench.cluster
        async with aclosing(cluster.watch()) as watch:
            first = (await anext(watch)).changed
            [policy] = [each for each in first if isinstance(each, Policy)]
            [kind] = [each for each in first if each.name == L40S]
            for grace in range(1, MOST_BEHIND + 2):
                await cluster.apply(policy.but(queue=policy.queue.but(grace=grace)))
            gone, back = (kind.but(name=name, derived=False, revision=0) for name in ("gone", "back"))
            for each in (gone, back):
                await cluster.delete(await cluster.apply(each))
            return await cluster.apply(back), await anext(watch)

    bench = Bench(tmp_path)
    last, changes = bench.serve(scenario)
    assert changes.revision == last.revision
    assert [each.queue.grace for each in changes.changed if isinstance(each, Policy)] == [MOST_BEHIND + 1]
    assert [each for each in changes.changed if isinstance(each, InstanceType)] == [last]
    assert [each.name for each in changes.deleted] == ["gone"]


def test_ended_runs_wait_for_their_turns_to_be_deleted_together(tmp_path):
    async def scenario():
        together, deleted = asyncio.Barrier(3), []

        async def delete(workload):
            await together.wait()
            deleted.append(workload.name)

        accepted = [await bench.cluster.dry_run(bench.workload(name, "true")) for name in "abcd"]
        ended = [steps.withdrawn(each, datetime.now(UTC)) for each in accepted[:3]]
        replica = SimpleNamespace(write_as_leader=lambda _: asyncio.sleep(0))
        await Recorder("local", SimpleNamespace(delete=delete), replica)._take(
            Changes(1, [*ended, accepted[3]])
        )
        return sorted(deleted)

    bench = Bench(tmp_path)
    assert bench.serve(scenario) == ["a", "b", "c"]
