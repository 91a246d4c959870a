"""Launches that go wrong, or are overtaken, at a chosen moment."""

import asyncio
import re
from contextlib import aclosing

import pytest

from runrig.clusters.local.launching import check_launchable
from runrig.host.attempts import Attempts
from runrig.model.clusters import Policy
from runrig.model.errors import Forbidden, Unavailable
from runrig.model.queueing import Quota
from tests.clusters.attempts import suffer
from tests.clusters.bench import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def breaking(monkeypatch, method, error):
    """Make it fail for the second member."""
    real = getattr(Attempts, method)

    def broken(self, member, *arguments):
        if member == "a-1-1":
            raise error
        real(self, member, *arguments)

    monkeypatch.setattr(Attempts, method, broken)


@pytest.mark.parametrize(("method", "started"), [("stage", False), ("start", True)])
def test_a_member_that_cannot_be_launched_leaves_none_running(bench, monkeypatch, method, started):
    breaking(monkeypatch, method, OSError("no room"))

    async def scenario():
        await bench.cluster.apply(bench.workload("a", "sleep 600", nodes=2))
        return await bench.ended("a")

    ended = bench.serve(scenario)
    assert re.fullmatch("member 1 on .: could not start: no room", ended.state.reason)
    first = Attempts(bench.folder / "runs").observe("a-1")
    assert (first.state, ended.attempt.exit_code) == ("exited" if started else "absent", 125)


def test_the_next_server_starts_the_rest_of_a_gang_as_it_was_planned(bench, monkeypatch):
    line = """echo $MASTER_PORT; touch $RUNRIG_OUTPUT/$RANK
        until [ -e $RUNRIG_OUTPUT/$((1 - RANK)) ]; do sleep 0.02; done"""

    async def cut_short():
        gang = await bench.cluster.apply(bench.workload("a", line, nodes=2, time="60s"))
        async with aclosing(bench.cluster.logs(gang, 0, follow=True)) as log:
            await anext(log)

    async def adopted():
        return await bench.log(ended := await bench.ended("a")), ended

    async def take(*_):
        pass

    bench.take = take
    with monkeypatch.context() as patch:
        breaking(patch, "start", asyncio.CancelledError())
        bench.serve(cut_short)
    log, ended = bench.serve(adopted)
    assert (ended.state.phase, len(ended.state.attempts)) == ("Succeeded", 1)
    assert re.fullmatch(r"\[0\] (\d+)\n\[1\] \1\n", log)


def test_a_preemption_that_comes_during_a_launch_is_not_written_over(bench):
    async def reclaim():
        await bench.cluster.apply(bench.workload("b", "true", project="owner", nodes=2))
        raise Unavailable(
            "the store is down"
        )  # So the runner records a reason, on the status that it had read.

    async def scenario():
        async with aclosing(bench.cluster.watch()) as watch:
            [policy] = [each for each in (await anext(watch)).changed if isinstance(each, Policy)]
        quotas = {"owner": {"NVIDIA-L40S": Quota(guarantee=2)}}
        await bench.cluster.apply(policy.but(queue=policy.queue.but(quotas=quotas)))
        bench.meanwhile = reclaim
        await bench.cluster.apply(bench.workload("a", "true"))
        return await bench.ended("a"), await bench.ended("b")

    borrower, owner = bench.serve(scenario)
    first, second = borrower.state.attempts
    assert (first.interruption.cause, first.started_at) == ("preempted", None)
    assert (owner.state.phase, borrower.state.phase) == ("Succeeded", "Succeeded")
    assert owner.state.ended_at <= second.started_at


def test_a_run_whose_node_went_before_its_launch_moves_at_no_cost(bench):
    async def placed():
        bench.meanwhile = asyncio.Event().wait
        return await bench.cluster.apply(bench.workload("a", "echo $RUNRIG_NODE"))

    async def adopted():
        return await bench.log(await bench.ended("a"))

    first = bench.serve(placed).attempt.members[0].node
    bench.meanwhile, other = None, "ab".replace(first, "")
    suffer(bench, other)
    assert bench.serve(adopted).splitlines() == [
        f"runrig: attempt 1 ended, and the run is queued again: its node {first} is gone",
        other,
    ]


def test_containers_that_may_not_share_the_machines_network_cannot_be_a_gang(bench):
    with pytest.raises(Forbidden, match="leave out --nodes"):
        check_launchable(bench.workload("a", "true", nodes=2, image="alpine", confined=True))
