"""Priorities, quotas, preemption, retries and the scheduler's memory, over documents."""

import pytest

from runrig.kube import api
from runrig.kube.objects import CREATED_ANNOTATION, TAKE
from runrig.model.custom_resources import StoredMemory
from runrig.model.workloads import Carriage
from runrig.operator.workloads import Workloads
from tests.operator.yard import FLAVOR, Yard, variables

OWNED = {"grace": "90s", "quotas": {"owner": {FLAVOR: {"guarantee": 2}}}}


def test_a_priority_that_is_patched_in_goes_first():
    yard = Yard("a")
    for name in ("holds", "older", "newer"):
        yard.submit(name)
    yard.change(api.WORKLOAD, "newer", spec={"priority": 5})
    yard.end(*yard.run("holds"))
    yard.says("newer", "Starting")
    yard.says("older", "Queued")


def test_an_annotation_orders_a_burst_and_wins_no_seniority():
    yard = Yard("a")
    yard.submit("holds")
    for name, second, said in (("z", 20, "00:00:20.1"), ("y", 20, "00:00:20.2"), ("cheat", 21, "00:00:00")):
        yard.submit(name, settle=False)
        dates = {"creationTimestamp": f"2026-01-01T00:00:{second}Z"}
        notes = {CREATED_ANNOTATION: f"2026-01-01T{said}+00:00"}
        yard.change(api.WORKLOAD, name, metadata=dates | {"annotations": notes})
    for name in ("holds", "z", "y", "cheat"):
        yard.end(*yard.run(name))


def test_a_limit_and_a_sweeps_cap_hold_work_back():
    yard = Yard(queue={"quotas": {"small": {FLAVOR: {"limit": 1}}}})
    for index in range(2):
        yard.submit(f"small-{index}", "small", gpus=1)
        yard.submit(f"sweep-{index}", gpus=1, sweep={"name": "sweep", "index": index, "count": 2, "most": 1})
    yard.says("small-1", "Queued", "limit of 1 card")
    yard.says("sweep-1", "Queued", "at most 1 at once")
    yard.submit("large", "small")
    yard.says("large", "Queued", "not admitted")
    yard.end(*yard.run("sweep-0"))
    assert variables(*yard.pods("sweep-1"))["RUNRIG_ARRAY_INDEX"] == "1"


def test_nothing_starts_under_a_policy_that_is_not_valid():
    yard = Yard()
    yard.change(
        api.POLICY, "runrig", spec={"queue": {"quotas": {"team": {FLAVOR: {"guarantee": 2, "limit": 1}}}}}
    )
    yard.submit("run")
    yard.says("run", "Queued", "a guarantee of 2 is above the limit of 1")


@pytest.mark.parametrize(("files", "code", "grace"), [(False, 143, 90), (True, 0, 390)])
def test_a_preempted_job_is_told_keeps_its_pod_and_goes_again(files, code, grace):
    yard = Yard("a", queue=OWNED)
    yard.submit("borrows", added={"carriage": Carriage(files=files)})
    [first] = yard.run("borrows")
    assert first["spec"]["terminationGracePeriodSeconds"] == grace
    yard.submit("owns", "owner")
    yard.says("borrows", "Running", "being preempted")
    yard.says("owns", "Queued", "guarantee")
    assert [each[0] for each in yard.events if each[1] == "Preempted"] == ["borrows"]
    yard.obey(first, code)
    yard.says("borrows", "Queued", "attempt 1: preempted")
    yard.end(*yard.run("owns"))
    [second] = yard.run("borrows")
    assert variables(second)["RUNRIG_ATTEMPT"] == "2"
    assert first["metadata"]["name"] in yard.all(api.POD).keys() - {second["metadata"]["name"]}
    assert second["spec"].get("initContainers") == first["spec"].get("initContainers")


def test_a_job_at_its_time_limit_is_not_saved_by_a_preemption():
    yard = Yard("a", queue=OWNED)
    yard.submit("borrows", time="1h")
    [pod] = yard.run("borrows")
    yard.submit("owns", "owner", settle=False)
    yard.one_pass()
    yard.wait(3700)
    yard.end(pod, 143, reason="DeadlineExceeded")
    yard.says("borrows", "Failed", "time limit")


def test_a_preempted_pod_that_had_not_started_is_deleted():
    yard = Yard("a", queue=OWNED)
    yard.submit("borrows")
    [pod] = yard.pods("borrows")
    yard.tell_pod(pod, phase="Pending")
    yard.submit("owns", "owner")
    yard.says("borrows", "Queued")
    yard.run("owns")
    assert pod["metadata"]["name"] not in yard.all(api.POD)


def test_an_instance_runs_on_through_its_notice_and_is_then_stopped():
    yard = Yard("a", queue=OWNED)
    yard.instance("lab", "team")
    [pod] = yard.run("lab")
    yard.submit("owns", "owner")
    yard.says("lab", "Running", "will be stopped at")
    assert yard.deadline(pod) is None
    yard.wait(91)
    yard.obey(pod)
    yard.says("lab", "Stopped", "preempted")
    yard.run("owns")


@pytest.mark.parametrize("home", "ab")
def test_an_owners_instance_takes_back_the_node_that_has_its_disk(home):
    yard = Yard(queue=OWNED)
    pods = {}
    for name in ("one", "two"):
        yard.submit(name)
        pods[yard.status(name)["node"]] = yard.run(name)[0]
    yard.instance("lab", "owner", home)
    assert [node for node, pod in pods.items() if yard.deadline(pod)] == [home]
    yard.obey(pods[home])
    assert yard.status("lab")["node"] == home


def test_a_waiting_instance_keeps_its_node_from_later_work():
    yard = Yard("a")
    yard.submit("holds", gpus=1, time="1h")
    yard.instance("lab", "team", "a")
    yard.submit("long", gpus=1, time="2h")
    yard.says("long", "Queued", "kept for a run whose turn comes first")


def test_retries_are_used_by_the_works_own_failures_alone():
    yard = Yard("abc")
    yard.submit("run", retries=1)
    yard.end(*yard.run("run"), 1)
    [pod] = yard.run("run")
    yard.sicken(yard.status("run")["node"], "Xid 48")
    yard.says("run", "Running")
    yard.end(pod, 1)
    [pod] = yard.run("run")
    yard.lose(yard.status("run")["node"])
    yard.says("run", "Running", "does not answer")
    yard.tell_pod(pod, {"deletionTimestamp": yard.now})
    yard.end(*yard.run("run"), 1)
    yard.says("run", "Failed", "exited with status 1")
    assert [each.get("outcome") for each in yard.status("run")["attempts"]] == [
        "exited with status 1",
        "card 0 of a failed: Xid 48",
        "its node b stopped answering",
        None,
    ]


def test_work_on_a_card_that_has_left_the_bus_is_halted_and_goes_elsewhere():
    yard = Yard()
    yard.submit("run")
    [pod] = yard.run("run")
    yard.sicken("a", "Xid 79: it has fallen off the bus")
    yard.obey(pod)
    assert yard.status("run")["node"] == "b"


def test_an_eviction_is_free_even_if_the_pods_end_is_never_seen():
    yard = Yard()
    yard.submit("run")
    [pod] = yard.run("run")
    evicted = [{"type": "DisruptionTarget", "status": "True", "message": "Eviction API: evicting"}]
    yard.tell_pod(pod, {"deletionTimestamp": yard.now}, conditions=evicted)
    assert len(yard.status("run")["attempts"]) == 1
    del yard.documents[api.POD, pod["metadata"]["name"]]
    yard.settle()
    assert variables(*yard.run("run"))["RUNRIG_ATTEMPT"] == "2"


def test_no_pod_is_made_while_an_earlier_one_may_run_on_a_node_that_answers():
    yard = Yard()
    yard.submit("run")
    [pod] = yard.pods("run")
    yard.tell_pod(pod, {"deletionTimestamp": yard.now})
    yard.says("run", "Starting", "is still ending")
    assert yard.pods("run") == []
    yard.lose("a")
    assert variables(*yard.run("run"))["RUNRIG_NODE"] == "b"


def test_outputs_that_an_attempt_lost_are_told_of():
    yard = Yard()
    yard.submit("run", retries=1)
    [pod] = yard.run("run")
    yard.tell_pod(pod, initContainerStatuses=[{"name": TAKE, "state": {"terminated": {"exitCode": 137}}}])
    yard.end(pod, 1)
    assert "its outputs were not kept" in yard.status("run")["attempts"][0]["outcome"]


def remembered(yard):
    yard.wait(11)
    memory = StoredMemory.model_validate(yard.all(api.POLICY)["runrig"]["status"]["memory"]).read()
    return memory.mix.arrivals, {use.project: round(use.seconds / 3600, 1) for use in memory.uses}


@pytest.mark.parametrize("operators", ["one", "a new one each pass", "two in turn"])
def test_each_arrival_is_learnt_once_and_each_attempt_charged_once(operators):
    yard = Yard(queue={"halfLife": "300d"})
    both = [None if operators == "a new one each pass" else Workloads(yard) for _ in range(2)]
    yard.operator = both[0]
    yard.submit("twice", retries=1)
    yard.submit("once", "other", gpus=1)
    [once] = yard.run("once")
    for turn in range(2):
        [pod] = yard.run("twice")
        yard.wait(3600)
        yard.operator = both[(turn + 1) % 2 if operators == "two in turn" else 0]
        yard.end(pod, 1)
    yard.end(once)
    assert remembered(yard) == (2, {"team": 4, "other": 2})
    before = yard.writes
    yard.operator = None
    assert (remembered(yard), yard.writes) == ((2, {"team": 4, "other": 2}), before)


def test_past_use_outlives_its_workloads_and_the_operator():
    yard = Yard("a")
    yard.operator = Workloads(yard)
    yard.submit("past", "heavy")
    [pod] = yard.run("past")
    yard.wait(7200)
    yard.submit("holds")
    yard.end(pod)
    del yard.documents[api.WORKLOAD, "past"]
    assert remembered(yard)[1] == {"heavy": 4}
    yard.operator = None
    yard.submit("older", "heavy")
    yard.submit("newer", "light")
    yard.end(*yard.run("holds"))
    yard.says("newer", "Starting")


def test_a_burst_of_arrivals_is_not_a_burst_of_writes_to_the_policy():
    yard, seen = Yard(), set()
    for number in range(6):
        yard.submit(f"run-{number}", gpus=1)
        seen.add(yard.all(api.POLICY)["runrig"]["status"]["memory"]["text"])
    assert (len(seen) < 3, remembered(yard)[0]) == (True, 6)
