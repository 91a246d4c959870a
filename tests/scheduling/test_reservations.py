import pytest

from runrig.model.errors import Invalid
from runrig.model.hardware import Fabric
from runrig.model.queueing import Quota, Sweep
from tests.builders import Scheduler, cards, h100, node

HOUR = 3600


def start(cluster, name):
    return round(cluster.outlook(name).estimated_start.timestamp())


def test_a_smaller_run_passes_only_if_its_time_limit_keeps_the_reservation():
    cluster = Scheduler(node("a", cards(number=2)))
    first = cluster.submit(gpus=1, time=HOUR)
    large = cluster.submit(gpus=2, time=HOUR)
    endless, long, short = (cluster.submit(gpus=1, time=time) for time in (None, 2 * HOUR, HOUR / 2))
    assert set(cluster.placed) == {first, short}
    assert [cluster.outlook(name).position for name in (large, endless, long)] == [1, 2, 3]
    assert [start(cluster, name) for name in (large, endless, long)] == [HOUR, 2 * HOUR, 2 * HOUR]
    assert cluster.outlook(large).reserved
    assert cluster.end(short) == []
    assert "a short --time may let it pass" in cluster.reasons[endless]
    assert cluster.end(first) == [large]


def test_what_a_reservation_does_not_need_is_free_for_any_run():
    cluster = Scheduler(node("a", cards(number=4)), node("b", cards()))
    cluster.submit(gpus=3, time=HOUR)
    cluster.submit(gpus=4)
    assert cluster.placed[cluster.submit(gpus=1)].node == "b"


def test_cpu_work_leaves_the_cores_that_a_reservation_needs():
    cluster = Scheduler(node("a", cards(number=2), cpu=30))
    first = cluster.submit(gpus=1, time=HOUR)
    large = cluster.submit(gpus=2)
    greedy, modest = cluster.submit(cpus=7), cluster.submit("bob", cpus=6)
    assert (greedy in cluster.placed, modest in cluster.placed) == (False, True)
    assert cluster.end(first) == [large]


def test_strict_order_blocks_no_other_flavor_and_loose_order_starves_no_gang():
    cluster = Scheduler(node("a", cards()), node("b", cards()), node("c", h100()))
    running = cluster.submit(type="l40s")
    gang = cluster.submit("bob", type="l40s", nodes=2)
    assert "on each of 2 nodes: only 1 node has room" in cluster.reasons[gang]
    assert cluster.submit(type="l40s") not in cluster.placed
    assert cluster.submit(type="h100") in cluster.placed
    assert cluster.end(running) == [gang]
    assert [member.node for member in cluster.members[gang]] == ["a", "b"]


def test_priority_can_change_while_a_run_waits():
    cluster = Scheduler(node("a", cards()))
    running, early, late = (cluster.submit(gpus=1) for _ in range(3))
    cluster.prioritise(late, 5)
    assert (cluster.outlook(late).position, cluster.outlook(early).position) == (1, 2)
    assert cluster.end(running) == [late]


def test_a_stream_of_urgent_runs_delays_another_by_the_patience_alone():
    cluster = Scheduler(node("a", cards(number=2)), patience="10h")
    running = [cluster.submit("ann", gpus=1, priority=9) for _ in range(2)]
    humble = cluster.submit("bob", gpus=2, priority=-9)
    while humble not in cluster.placed:
        assert cluster.now < 13 * HOUR
        cluster.submit("ann", gpus=1, priority=9)
        running += cluster.end(running.pop(0), HOUR)
    assert cluster.now > 10 * HOUR


def test_a_guarantee_does_not_let_a_project_starve_its_own_large_run():
    cluster = Scheduler(node("a", cards(number=4)), quotas={"default": Quota(guarantee=2)})
    first, large, _ = cluster.submit(gpus=1), cluster.submit(gpus=4), cluster.submit(gpus=1)
    assert cluster.end(first) == [large]


def test_where_there_is_no_estimate_it_says_why():
    cluster = Scheduler(node("a", cards(number=2) + cards(healthy=False, note="lost")))
    cluster.submit(gpus=2)
    stuck, behind = cluster.outlook(cluster.submit(gpus=3)), cluster.outlook(cluster.submit(gpus=1))
    assert (stuck.estimated_start, stuck.no_estimate) == (
        None,
        "the end of other runs would not make room for it",
    )
    assert (behind.estimated_start, behind.no_estimate) == (None, "work ahead of it has no time limit")


def test_an_array_keeps_to_its_cap_and_holds_up_nobody():
    cluster = Scheduler(node("a", cards(number=4)))
    sweep = [
        cluster.submit(gpus=1, time=HOUR, sweep=Sweep(name="s", index=index, count=5, most=2))
        for index in range(5)
    ]
    assert list(cluster.placed) == sweep[:2]
    assert "at most 2 at once" in cluster.reasons[sweep[2]]
    assert [start(cluster, name) for name in sweep[2:]] == [HOUR, HOUR, 2 * HOUR]
    assert cluster.submit(gpus=2) in cluster.placed
    assert cluster.end(sweep[0]) == [sweep[2]]


def rack(name, clique):
    return node(name, cards(fabric=Fabric(state="ready", clique=clique)))


def test_a_gang_waits_for_one_clique_unless_none_is_large_enough():
    cluster = Scheduler(rack("a", "x"), rack("b", "y"), rack("c", "x"), rack("d", "y"), rack("e", "z"))
    gangs = [cluster.submit(gpus=1, nodes=2) for _ in range(2)]
    assert [[(m.node, m.clique) for m in cluster.members[name]] for name in gangs] == [
        [("a", "x"), ("c", "x")],
        [("b", "y"), ("d", "y")],
    ]
    cluster.end(gangs[0])
    single = cluster.submit(gpus=1)
    assert cluster.placed[single].node in "ac"
    waiting = cluster.submit(gpus=1, nodes=2)
    assert "several NVLink cliques" in cluster.reasons[waiting]
    for name in (waiting, single, gangs[1]):
        cluster.end(name)
    assert {member.clique for member in cluster.members[cluster.submit(gpus=1, nodes=3)]} == {None}


def test_a_gang_takes_back_a_guarantee_by_ending_one_borrowed_gang():
    cluster = Scheduler(*(node(name, cards()) for name in "abcd"), quotas={"ice": Quota(guarantee=2)})
    _, younger = cluster.submit(gpus=1, nodes=2), cluster.submit(gpus=1, nodes=2)
    owner = cluster.submit("bob", "ice", gpus=1, nodes=2)
    assert list(cluster.preempted) == [younger]
    assert cluster.end(younger) == [owner]


def test_more_nodes_than_there_are_is_refused_at_once():
    with pytest.raises(Invalid, match=r"only 2 nodes could give 1 whole card .* --nodes 2 or fewer"):
        Scheduler(node("a", cards()), node("b", cards())).submit(gpus=1, nodes=3)
