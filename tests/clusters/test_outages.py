"""A database, a store or a disk that fails for a while costs no run an attempt, and books no card twice."""

import asyncio
import errno
import os
from pathlib import Path

import psutil
import pytest

from runrig.clusters.local import outages, runner
from runrig.host import nodes
from runrig.host.attempts import Attempts
from runrig.model.errors import Invalid, Unavailable
from runrig.model.workloads import Ask, Mode, Workload
from tests.clusters.attempts import fleet, until
from tests.clusters.bench import Bench
from tests.rig import H100, alive

FULL, DOWN = OSError(errno.ENOSPC, "No space left on device"), Unavailable("it is down")
WRITES = "echo w > $RUNRIG_OUTPUT/f"
PARTITION = {"type": H100, "ask": Ask(mode=Mode.PARTITIONED, profile="1g.10gb")}


class Failing(Bench):
    """`unanswered` saves are stored, and then fail. Each `take` raises the next of `take_errors`."""

    def __init__(self, folder):
        super().__init__(folder)
        self.unanswered, self.take_errors, self.kept = lambda changed: False, [], []

    async def save(self, changed, deleted):
        await super().save(changed, deleted)
        if self.unanswered(changed):
            raise DOWN

    async def take(self, run, project, output):
        if self.take_errors:
            raise self.take_errors.pop()
        self.kept += os.listdir(output)  # noqa: PTH208

    def with_partitions(self):
        (self.folder / "fleet.yaml").write_text(fleet("a").replace('"L40S"', '"H100 80GB", "mig": true'))

    def ran(self, line, **spec):
        async def scenario():
            await self.cluster.apply(self.workload("a", line, **spec))
            return await self.ended("a")

        return self.serve(scenario).state


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "LOOK_SECONDS", 0.05)
    return Failing(tmp_path)


def test_a_placement_whose_commit_went_unanswered_does_not_share_a_card_after_a_restart(bench):
    async def scenario():
        bench.unanswered = lambda _: True
        with pytest.raises(Unavailable):
            await bench.cluster.apply(bench.workload("a", "true"))
        assert (Workload, "a") in bench.stored
        bench.unanswered = lambda _: False
        await bench.cluster.apply(bench.workload("b", "true"))
        stored = [name for kind, name in bench.stored if kind is Workload]
        await bench.ended("b")
        return stored

    assert bench.serve(scenario) == ["b"]


def test_an_idle_cluster_takes_back_what_it_refused(bench, monkeypatch):
    monkeypatch.setattr(runner, "SURVEY_SECONDS", 0.05)

    async def scenario():
        bench.unanswered = bool
        with pytest.raises(Unavailable):
            await bench.cluster.apply(bench.workload("a", "true"))
        while (Workload, "a") in bench.stored:
            await asyncio.sleep(0.02)

    bench.serve(scenario)
    assert not (bench.folder / "runs" / "a-1").exists()


def test_nothing_is_launched_while_the_store_may_have_it_as_ended(bench, monkeypatch):
    stage, phases = Attempts.stage, []

    def failing_once(*arguments):
        phases.append(bench.stored[Workload, "a"].state.phase)
        if len(phases) == 1:
            raise OSError("a passing fault")
        stage(*arguments)

    monkeypatch.setattr(Attempts, "stage", failing_once)
    bench.unanswered = lambda changed: any(
        isinstance(each, Workload) and each.state.phase == "Failed" for each in changed
    )
    assert (bench.ran("true").phase, phases) == ("Succeeded", ["Starting", "Starting"])


def test_a_partition_that_cannot_be_recorded_at_once_costs_no_attempt(bench):
    def first_with_its_partition(changed):
        grants = [each.attempt.members[0].grants[0] for each in changed if isinstance(each, Workload)]
        if failing := any(grant.partition for grant in grants):
            bench.unanswered = lambda _: False
        return failing

    bench.with_partitions()
    bench.unanswered = first_with_its_partition
    assert bench.ran("true", **PARTITION).phase == "Succeeded"


@pytest.mark.parametrize("file", ["launch.json", "boot"])
def test_a_run_waits_for_room_on_the_disk(bench, monkeypatch, file):
    write, full = Path.write_text, [True]

    def writing(path, text):
        if path.name == file and full:
            write(path, "")
            raise FULL
        return write(path, text)

    async def scenario():
        for name in "ab":
            await bench.cluster.apply(bench.workload(name, "true"))
            await bench.seen(name, lambda state: "disk is full" in state.reason)
        waiting = await bench.seen("b", bool)
        await bench.cluster.apply(waiting.but(spec=waiting.spec.but(stopped_by="ann")))
        stopped = await bench.ended("b")
        full.clear()
        return stopped, await bench.ended("a")

    monkeypatch.setattr(Path, "write_text", writing)
    assert [each.state.phase for each in bench.serve(scenario)] == ["Stopped", "Succeeded"]


def test_a_run_gives_its_partition_back_on_a_full_disk(bench, monkeypatch):
    write = nodes.write_whole

    def only_the_first(path, text):
        if path.exists():
            raise FULL
        write(path, text)

    bench.with_partitions()
    monkeypatch.setattr(nodes, "write_whole", only_the_first)
    assert bench.ran("true", **PARTITION).phase == "Succeeded"


@pytest.mark.parametrize("error", [DOWN, FULL])
def test_finished_work_waits_to_keep_its_outputs(bench, error):
    bench.take_errors = [error] * 3
    state = bench.ran(WRITES)
    assert (state.phase, state.reason, bench.kept) == ("Succeeded", None, ["f"])


@pytest.mark.parametrize(("error", "patience"), [(DOWN, 0.2), (Invalid("they lie too deep"), 300)])
def test_but_not_for_ever_or_for_what_will_not_mend(bench, monkeypatch, error, patience):
    monkeypatch.setattr(outages, "PATIENCE_SECONDS", patience)
    bench.take_errors = [error] * 10_000
    state = bench.ran(WRITES)
    assert (state.phase, f"its outputs were not kept: {error}" in state.reason) == ("Failed", True)


def test_what_a_killed_supervisor_leaves_is_ended_while_its_gang_still_runs(bench):
    line = f"trap '' TERM; echo $$ > $RANK.new; mv $RANK.new $RANK.pid; {until('gate')}"

    async def scenario():
        gang = await bench.cluster.apply(bench.workload("a", line, nodes=2).but(uid=os.urandom(8).hex()))
        while len(files := sorted(bench.folder.glob("*.pid"))) < 2:
            await asyncio.sleep(0.02)
        orphan = psutil.Process(int(files[0].read_text()))
        orphan.parent().kill()
        try:
            await bench.seen(gang.name, lambda state: state.attempts[0].interruption)
            return alive(orphan.pid)
        finally:
            (bench.folder / "gate").touch()
            await bench.ended(gang.name)

    assert not bench.serve(scenario)
