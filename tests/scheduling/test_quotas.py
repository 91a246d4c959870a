import pytest

from runrig.model.errors import Invalid
from runrig.model.queueing import QueuePolicy, Quota
from runrig.scheduling.admission import check_policy
from runrig.scheduling.forecast import forecast
from tests.builders import Scheduler, cards, node

HOUR, DAY = 3600, 86400


def shared(number=4, nodes="a", **guarantees):
    quotas = {project: Quota(guarantee=amount) for project, amount in guarantees.items()}
    return Scheduler(*(node(name, cards(number=number)) for name in nodes), quotas=quotas)


def test_idle_cards_are_lent_and_only_as_many_as_needed_are_taken_back():
    cluster = shared(crops=2, ice=2)
    borrowers = [cluster.submit("ann", "crops", gpus=1) for _ in range(4)]
    assert list(cluster.placed) == borrowers
    owner = cluster.submit("bob", "ice", gpus=1)
    assert list(cluster.preempted) == [borrowers[-1]]
    assert "guarantee is being freed" in cluster.reasons[owner]
    assert cluster.outlook(owner).estimated_start.timestamp() == pytest.approx(cluster.now + 60)
    cluster.settle()
    assert list(cluster.preempted) == [borrowers[-1]]
    assert cluster.end(borrowers[-1]) == [owner]
    assert borrowers[-1] in cluster.reasons


@pytest.mark.parametrize(
    ("running", "wanted", "ended"), [([2, 2, 3, 1], 3, [3]), ([4, 1, 1, 2], 2, [2]), ([4, 2, 2], 1, [2])]
)
def test_the_least_work_that_suffices_is_preempted(running, wanted, ended):
    cluster = shared(8, ice=4)
    for gpus in running:
        cluster.submit("ann", gpus=gpus)
    cluster.submit("bob", "ice", gpus=wanted)
    assert [cluster.jobs[name].demand.ask.amount for name in cluster.preempted] == ended


def test_a_whole_card_is_freed_of_the_fewest_slices():
    cluster = shared(2, ice=1)
    slices = [cluster.submit("ann", slice=10) for _ in range(13)]
    cluster.submit("bob", "ice", gpus=1)
    assert set(cluster.preempted) == set(slices[10:])


def test_nothing_is_preempted_in_vain_or_beyond_a_guarantee():
    cluster = shared(2, "ab", crops=1, ice=1, sea=2)
    for project in ("crops", "default", "ice"):
        cluster.submit("ann", project, gpus=1)
    cluster.submit("bob", "crops", gpus=2)
    assert not cluster.preempted


def test_work_that_ends_within_the_grace_is_left_to_end():
    cluster = shared(1, ice=1)
    short = cluster.submit("ann", gpus=1, time=30)
    owner = cluster.submit("bob", "ice", gpus=1)
    assert not cluster.preempted
    assert cluster.end(short) == [owner]


def test_freed_cards_go_to_their_owner_whatever_the_borrowers_priority():
    cluster = shared(2, ice=2)
    first, second = (cluster.submit("ann", gpus=1, priority=1000) for _ in range(2))
    owner = cluster.submit("bob", "ice", gpus=2)
    assert cluster.end(first) == []
    assert cluster.end(second) == [owner]


def test_two_projects_do_not_reclaim_from_each_other_without_end():
    cluster = shared(crops=2, ice=2)
    large = cluster.submit("ann", "crops", gpus=3)
    cluster.submit("bob", "ice", gpus=3)
    assert not cluster.preempted
    small = cluster.submit("bob", "ice", gpus=2)
    assert cluster.end(large) == [small]
    assert not cluster.preempted


def test_a_limit_holds_and_a_projects_small_runs_cannot_starve_its_large_one():
    cluster = Scheduler(node("a", cards(number=8)), quotas={"crops": Quota(limit=2)})
    first = cluster.submit("ann", "crops", gpus=1, time=HOUR)
    large = cluster.submit("ann", "crops", gpus=2)
    long, short = (cluster.submit("ann", "crops", gpus=1, time=time) for time in (2 * HOUR, 60))
    other = cluster.submit("bob", gpus=4)
    assert set(cluster.placed) == {first, short, other}
    assert "project crops holds 2 of its limit of 2 cards" in cluster.reasons[large]
    assert cluster.end(short) == []
    assert "quota is kept for a run whose turn comes first" in cluster.reasons[long]
    assert cluster.end(first) == [large]
    with pytest.raises(Invalid, match="needs 3 cards of NVIDIA-L40S, and project crops's limit is 2"):
        cluster.submit("ann", "crops", gpus=3)


def test_a_project_with_many_users_gets_no_more_than_one_with_few():
    cluster = shared(1)
    running = cluster.submit("zed", gpus=1)
    for user, project in [("ann", "crops"), ("bob", "crops"), ("cy", "crops"), ("dee", "ice")] * 4:
        cluster.submit(user, project, gpus=1)
    users = []
    for _ in range(6):
        [running] = cluster.end(running, HOUR)
        users.append(cluster.jobs[running].user)
    assert users == ["ann", "dee", "bob", "dee", "cy", "dee"]


@pytest.mark.parametrize(("days", "first"), [(0, "bob"), (35, "ann")])
def test_past_use_decays(days, first):
    cluster = shared(1)
    cluster.end(cluster.submit("ann", gpus=1), 10 * HOUR)
    cluster.now += days * DAY
    running = cluster.submit("bob", gpus=1)
    cluster.now += HOUR
    cluster.submit("ann", gpus=1), cluster.submit("bob", gpus=1)
    assert [cluster.jobs[name].user for name in cluster.end(running)] == [first]


def test_cards_that_come_free_together_are_divided():
    cluster = shared()
    running = cluster.submit("zed", gpus=4)
    for user in ["ann"] * 4 + ["bob"] * 4:
        cluster.submit(user, gpus=1)
    assert [cluster.jobs[name].user for name in cluster.end(running)] == ["ann", "bob"] * 2


def test_a_project_sees_its_standing():
    cluster = shared(crops=1)
    cluster.submit("ann", "crops", gpus=3), cluster.submit("ann", "crops", gpus=2)
    [standing] = forecast(cluster.snapshot, cluster.now + HOUR).standings
    assert (standing.total, standing.guarantee, standing.used, standing.borrowed, standing.waiting) == (
        4,
        1,
        3,
        2,
        2,
    )
    assert standing.recent_hours == pytest.approx(3, rel=0.01)


def test_guarantees_may_not_exceed_the_hardware():
    policy = QueuePolicy(quotas={name: {"NVIDIA-L40S": Quota(guarantee=2.5)} for name in ("crops", "ice")})
    with pytest.raises(Invalid, match="add up to 5 cards, and the cluster has 4"):
        check_policy(shared().snapshot, policy)


def hosts(**guarantees):
    """Each node's four cards need all of its cores."""
    nodes = (node(name, cards(number=4), cpu=32, memory="400Gi") for name in "ab")
    return Scheduler(*nodes, quotas={name: Quota(guarantee=amount) for name, amount in guarantees.items()})


def test_a_guarantee_goes_before_another_flavors_older_reservation():
    cluster = hosts(ice=4)
    cluster.submit("ann", gpus=1, time=HOUR)
    cluster.submit("ann", cpus=30, nodes=2)
    assert cluster.submit("bob", "ice", gpus=4) in cluster.placed
    assert not cluster.preempted


def test_borrowed_cores_are_taken_back_for_guaranteed_cards():
    cluster = hosts(ice=4)
    large, small = cluster.submit("ann", cpus=30), cluster.submit("ann", cpus=20)
    owner = cluster.submit("bob", "ice", gpus=4)
    assert list(cluster.preempted) == [small]
    assert cluster.end(small) == [owner]
    assert large in cluster.members


def test_cores_are_taken_back_before_cards_and_never_from_the_project_itself():
    cluster = hosts(ice=4)
    cluster.submit("ann", gpus=1)
    cores = cluster.submit("ann", cpus=30)
    cluster.submit("bob", "ice", gpus=4)
    assert list(cluster.preempted) == [cores]

    cluster = hosts(ice=4)
    cluster.submit("bob", "ice", cpus=30, nodes=2)
    cluster.submit("ann", cpus=1)
    cluster.submit("bob", "ice", gpus=4)
    assert not cluster.preempted
