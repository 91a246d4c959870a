from runrig.scheduling.forecast import preview
from tests.builders import Scheduler, cards, h100, node, outside


def test_users_take_turns():
    cluster = Scheduler(node("a", cards()))
    for user in ["ann"] * 4 + ["bob"] * 2 + ["cy"]:
        cluster.submit(user, gpus=1)
    order = []
    while cluster.placed:
        [name] = cluster.placed
        order.append(name)
        cluster.end(name, 3600)
    assert order == ["ann-1", "bob-5", "cy-7", "ann-2", "bob-6", "ann-3", "ann-4"]


def test_a_waiting_run_holds_up_no_other_flavor():
    cluster = Scheduler(node("a", cards() + h100()))
    cluster.submit(type="l40s")
    waiting = cluster.submit(type="l40s")
    others = cluster.submit(type="h100"), cluster.submit()
    assert all(name in cluster.placed for name in others)
    assert cluster.reasons == {
        waiting: "waiting for 1 whole card of NVIDIA-L40S: no card is free (1 of 1 in use by other runs)"
    }


def test_a_stream_of_slices_cannot_starve_a_whole_card_run():
    cluster = Scheduler(node("a", cards()))
    first = cluster.submit("ann", slice=20)
    whole = cluster.submit("bob", gpus=1)
    later = cluster.submit("ann", slice=20)
    assert "kept for a run whose turn comes first" in cluster.reasons[later]
    assert cluster.end(first) == [whole]


def test_a_run_that_waits_for_an_outside_process_keeps_nothing_from_others():
    cluster = Scheduler(node("a", cards(processes=outside("/usr/bin/python", 20480, user="dee"))))
    whole, part = cluster.submit("ann", gpus=1), cluster.submit("bob", slice=50)
    assert "used outside runrig by python (user dee, pid 99, 20Gi)" in cluster.reasons[whole]
    assert part in cluster.placed


def test_reasons_name_what_is_short():
    cluster = Scheduler(node("a", cards(number=2) + cards(healthy=False, note="it fell off the bus"), cpu=36))
    sick = cluster.submit(gpus=3)
    assert "card 2 of a is unhealthy: it fell off the bus" in cluster.reasons[sick]
    cluster.submit(cpus=30)
    short = cluster.submit(gpus=1)
    assert "needs 12 CPU and 128Gi of RAM, and node a has 6 CPU" in cluster.reasons[short]


def test_compute_is_booked_as_well_as_memory():
    cluster = Scheduler(node("a", cards()))
    cluster.submit(slice=10, compute=80)
    waiting = cluster.submit(slice=30)
    assert "more than 20% compute left" in cluster.reasons[waiting]


def test_small_work_packs_onto_one_card():
    cluster = Scheduler(node("a", cards(number=3)))
    slices = [cluster.submit(slice=2) for _ in range(50)]
    shares = [cluster.submit(shares=number) for number in (3, 4, 3)]
    assert len({card for name in slices for card in cluster.cards_of(name)}) == 1
    assert len({card for name in shares for card in cluster.cards_of(name)}) == 1
    assert cluster.views("l40s") == "1/1 10/10 100/100 0/0"


def test_half_a_card_takes_half_of_it_and_half_of_its_cores():
    cluster = Scheduler(node("a", cards()))
    halves = [cluster.submit(slice=50) for _ in range(3)]
    assert [name in cluster.placed for name in halves] == [True, True, False]
    assert 2 * cluster.jobs[halves[0]].demand.milli_cpu == cluster.demand(gpus=1).milli_cpu


def test_a_cluster_can_change_between_pack_and_spread():
    cluster = Scheduler(*(node(name, cards(number=4)) for name in "abc"), placement="spread")
    names = [cluster.submit(gpus=1) for _ in range(4)]
    cluster.snapshot.set_policy(cluster.snapshot.policy.but(placement="pack"))
    names += [cluster.submit(gpus=1) for _ in range(2)]
    assert [cluster.placed[name].node for name in names] == list("abcaaa")


def test_shares_span_cards_only_when_they_must():
    cluster = Scheduler(node("a", cards(number=2)))
    assert sorted(grant.amount for grant in cluster.placed[cluster.submit(shares=13)].grants) == [3, 10]


def test_partitions_leave_the_largest_profile_possible():
    cluster = Scheduler(node("a", h100(mig=True)))
    names = [cluster.submit(partition=profile) for profile in ("1g.10gb", "2g.20gb", "4g.40gb")]
    assert [cluster.placed[name].grants[0].start for name in names] == [6, 4, 0]


def test_a_partition_made_by_hand_is_lent_to_one_run():
    cluster = Scheduler(node("a", h100(partitions=["7g.80gb"])))
    first, second = cluster.submit(partition="7g.80gb"), cluster.submit(partition="7g.80gb")
    assert cluster.placed[first].grants[0].partition == "MIG-0"
    assert "1 partition made by hand" in cluster.reasons[second]


def test_a_preview_agrees_with_the_queue_and_books_nothing():
    cluster = Scheduler(node("a", cards()))
    foreseen = preview(cluster.snapshot.copy(), cluster.job(slice=60), cluster.now)
    assert cluster.views("l40s") == "1/1 10/10 100/100 0/0"
    assert cluster.members[cluster.submit(slice=60)] == foreseen
    foreseen = preview(cluster.snapshot.copy(), cluster.job(slice=60), cluster.now)
    waiting = cluster.submit(slice=60)
    assert cluster.outlook(waiting) == foreseen
    assert cluster.reasons[waiting] == foreseen.reason
