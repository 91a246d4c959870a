from runrig.model.workloads import Grant, Member
from tests.builders import Scheduler, cards, h100, node, outside


def test_three_nodes_give_gpustacks_table():
    cluster = Scheduler(node("a", h100()), node("b", h100(mig=True)), node("c", cards()))
    assert cluster.views("h100") == "1/1 10/10 100/100 1/7"
    assert cluster.views("l40s") == "1/1 10/10 100/100 0/0"
    assert cluster.views("cpu") == "0/0 0/0 0/0 0/0"


def test_four_cards_in_four_states_beside_two_free_ones():
    cluster = Scheduler(node("a", cards(number=4)), node("b", cards(number=2)))
    for index, size in enumerate([{"gpus": 1}, {"shares": 3}, {"slice": 30}]):
        demand = cluster.demand(**size)
        grant = Grant(card=f"a{index}", index=index, amount=demand.ask.amount)
        cluster.snapshot.book(cluster.job(**size), [Member(node="a", grants=(grant,))], 0)
    assert cluster.views("l40s") == "2/3 20/37 100/370 0/0"


def test_the_cpu_view_counts_cores_that_card_work_holds():
    cluster = Scheduler(node("a", cards(), cpu=16), node("b", cpu=8))
    assert str(cluster.kind("cpu").capacity.cpu) == "16/24"
    cluster.submit(gpus=1)
    assert str(cluster.kind("cpu").capacity.cpu) == "12/12"
    assert str(cluster.kind("l40s").capacity.cpu) == "0/0"


def test_a_card_is_in_one_mode_until_its_last_run_ends():
    cluster = Scheduler(node("a", cards()))
    first, second = cluster.submit(shares=3), cluster.submit(shares=2)
    assert cluster.views("l40s") == "0/0 5/5 0/0 0/0"
    cluster.end(first)
    assert cluster.views("l40s") == "0/0 8/8 0/0 0/0"
    cluster.end(second)
    assert cluster.views("l40s") == "1/1 10/10 100/100 0/0"


def test_an_unhealthy_card_counts_nowhere():
    assert Scheduler(node("a", cards() + cards(healthy=False))).views("l40s") == "1/1 10/10 100/100 0/0"


def test_a_display_server_leaves_the_card_free_but_not_its_memory():
    cluster = Scheduler(node("a", cards(processes=outside("Xorg", 900, display=True))))
    assert cluster.views("l40s") == "1/1 10/10 98/98 0/0"


def test_outside_work_leaves_only_slices_of_the_rest():
    cluster = Scheduler(node("a", cards(processes=outside("python", 46068 // 4))))
    assert cluster.views("l40s") == "0/0 0/0 75/75 0/0"


def test_partitions_count_by_profile():
    cluster = Scheduler(node("a", h100(mig=True)))
    cluster.submit(partition="3g.40gb")
    assert cluster.views("h100") == "0/0 0/0 0/0 1/4"
    assert cluster.kind("h100").profiles == {
        "1g.10gb": 4,
        "1g.20gb": 2,
        "2g.20gb": 2,
        "3g.40gb": 1,
        "4g.40gb": 1,
        "7g.80gb": 0,
    }
