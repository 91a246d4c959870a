"""Quotas, priorities, gangs and preemption, with kubectl alone."""

import json

import pytest

from tests.cluster.driver import WAIT, until

pytestmark = pytest.mark.cluster


@pytest.fixture
def quota(lab, pool):
    """The project of a Workload outside runrig's namespaces is its namespace."""

    def give(**quota):
        lab.set_queue(grace="5s", quotas={lab.namespace: {pool.flavor: quota}})

    lab.set_queue()
    yield give
    lab.set_queue()


def test_a_limit_holds_work_back_until_it_is_raised_and_a_priority_reorders_it(lab, pool, quota):
    quota(limit=1)
    lab.kubectl.create(lab.workload("first", type=pool.type))
    lab.reach(Running=1)
    lab.kubectl.create(*(lab.workload(name, type=pool.type) for name in ("older", "urgent")))
    assert until(lambda: "limit of 1 card" in str(lab.statuses()["older"]))
    lab.kubectl(
        "patch", "workload", "urgent", "--type=merge", "--patch", json.dumps({"spec": {"priority": 5}})
    )
    quota(limit=2)
    assert lab.reach(Running=2, Queued=1)["older"]["phase"] == "Queued"


def test_an_owner_takes_back_its_guarantee_and_the_borrower_saves_and_goes_again(lab, pool, quota, tmp_path):
    def borrower():
        return lab.kubectl.get("workload", "borrows", "--namespace=runrig-default").get("status", {})

    quota(guarantee=1)
    notes = tmp_path / "notes"
    script = f"trap 'echo saved >> {notes}; exit' TERM; echo $RUNRIG_ATTEMPT >> {notes}; sleep 900 & wait"
    borrows = lab.workload("borrows", script, type=pool.type, gpus=len(pool.cards))
    lab.kubectl("create", "--namespace=runrig-default", "-f", "-", typed=json.dumps(borrows))
    try:
        assert until(lambda: notes.exists() and borrower().get("phase") == "Running")
        lab.kubectl.create(lab.workload("owns", type=pool.type))
        lab.reach(Running=1)
        assert (borrower()["phase"], "preempted" in borrower()["reason"]) == ("Queued", True)
        assert until(lambda: "Preempted" in lab.kubectl("get", "events", "--namespace=runrig-default"))
        lab.stop("owns")
        assert until(lambda: notes.read_text().split() == ["1", "saved", "2"])
    finally:
        lab.kubectl("delete", "workload", "borrows", "--namespace=runrig-default")


def test_a_gangs_members_all_start_each_on_its_node_and_leave_no_service(lab):
    lab.kubectl.create(
        lab.workload("gang", f'echo "$RANK/$WORLD_SIZE $MASTER_ADDR"; {WAIT}', cpus=1, nodes=2)
    )
    status = lab.reach(Running=1)["gang"]
    pods = lab.kubectl.get("pods")["items"]
    [service] = lab.kubectl.get("services")["items"]
    first = f"{status['pod']}.{service['metadata']['name']}.{lab.namespace}.svc"
    assert [lab.kubectl.sees(pod["metadata"]["name"]) for pod in pods] == [f"0/2 {first}", f"1/2 {first}"]
    assert len({pod["spec"]["nodeName"] for pod in pods}) == 2
    lab.stop("gang")
    lab.reach(Stopped=1)
    assert until(lambda: not lab.kubectl.get("services")["items"])


def test_a_member_that_fails_ends_each_attempt_as_a_whole(lab):
    lab.kubectl.create(lab.workload("gang", f'[ "$RANK" = 0 ] || exit 3; {WAIT}', cpus=1, nodes=2, retries=1))
    status = lab.reach(Failed=1)["gang"]
    assert ("member 1" in status["reason"], [each["exitCode"] for each in status["attempts"]]) == (
        True,
        [3, 3],
    )
    assert "Running" not in lab.kubectl.phases().values()
