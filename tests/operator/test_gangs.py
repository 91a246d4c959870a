"""Gangs' pods, Services and ComputeDomains, as documents. There is no API server here."""

import subprocess

import pytest

from runrig.kube import api
from runrig.kube.objects import BRING, GATE, TAKE
from runrig.model.workloads import Carriage
from tests.operator.test_instances import valid
from tests.operator.yard import Yard, is_open, variables

CLIQUE = "7b968a6d.1"


def test_members_find_the_first_by_a_name_that_their_service_publishes():
    yard, name = Yard(), "x" * 63
    yard.submit(name, nodes=2, added={"carriage": Carriage(files=True)})
    [service], pods = yard.all(api.SERVICE).values(), yard.pods(name)
    assert all(valid(each | {"metadata": {}}) for each in (service, *pods))
    assert service["metadata"]["ownerReferences"][0]["uid"] == name
    assert (service["spec"]["clusterIP"], service["spec"]["publishNotReadyAddresses"]) == ("None", True)
    host = f"{pods[0]['spec']['hostname']}.{service['metadata']['name']}.runrig-team.svc"
    assert max(map(len, host.split("."))) <= 63
    for rank, pod in enumerate(pods):
        told, spec = variables(pod), pod["spec"]
        assert (told["MASTER_ADDR"], told["PET_NODE_RANK"], told["RUNRIG_NODE"]) == (
            host,
            str(rank),
            "ab"[rank],
        )
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        assert spec["subdomain"] == service["metadata"]["name"]
        assert [each["name"] for each in spec["initContainers"]] == [BRING, GATE, TAKE]
        assert spec["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == 2
    assert [yard.all(api.DEVICES)[node]["status"]["owners"][0]["pod"] for node in "ab"] == [
        pod["metadata"]["name"] for pod in pods
    ]


def test_the_gate_holds_until_its_file_says_go(tmp_path):
    yard, file = Yard(), tmp_path / "go"
    yard.submit("gang", nodes=2)
    [gate] = yard.pods("gang")[0]["spec"]["initContainers"]
    file.touch()
    with subprocess.Popen([*gate["command"][:-1], file]) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        file.write_text("true")
        assert process.wait(10) == 0


def test_no_gate_opens_before_all_are_at_theirs_and_the_gang_ends_with_its_last():
    yard = Yard()
    yard.submit("gang", nodes=2, time="1h")
    first, second = yard.pods("gang")
    yard.reach_gate(first)
    yard.tell_pod(second, phase="Pending")
    yard.says("gang", "Starting", "member 1 on b: its pod is starting")
    assert not any(map(is_open, yard.pods("gang")))
    yard.reach_gate(second)
    assert all(map(is_open, yard.pods("gang")))
    yard.begin(first)
    yard.says("gang", "Starting")
    yard.begin(second)
    first, second = yard.pods("gang")
    assert all(3600 < yard.deadline(pod) < 3610 for pod in (first, second))
    yard.end(first)
    yard.says("gang", "Running")
    yard.end(second)
    yard.says("gang", "Succeeded")
    assert (len(yard.pods("gang")), yard.all(api.SERVICE)) == (2, {})


@pytest.mark.parametrize("loss", ["taken", "refused", "unschedulable"])
def test_a_member_that_loses_its_place_costs_all_theirs_and_no_attempt(loss):
    yard = Yard("abc")
    yard.submit("gang", nodes=2)
    first, second = yard.pods("gang")
    yard.reach_gate(first)
    if loss == "taken":
        yard.add_pod("plain", "b", {"nvidia.com/gpu": "1"})
    elif loss == "refused":
        yard.tell_pod(second, phase="Failed", reason="UnexpectedAdmissionError")
    else:
        unplaced = [{"type": "PodScheduled", "status": "False", "message": "no"}]
        yard.change(api.POD, second["metadata"]["name"], status={"conditions": unplaced})
    yard.wait(61)
    assert not {pod["metadata"]["name"] for pod in (first, second)} & yard.all(api.POD).keys()
    assert (len(yard.status("gang")["attempts"]), len(yard.all(api.SERVICE))) == (1, 1)
    assert {variables(pod)["RUNRIG_ATTEMPT"] for pod in yard.run("gang")} == {"1"}


def test_a_member_that_is_lost_after_the_gates_opened_ends_the_others_and_costs_no_retry():
    yard = Yard("abc")
    yard.submit("gang", nodes=2)
    for pod in yard.pods("gang"):
        yard.reach_gate(pod)
    first, second = yard.pods("gang")
    yard.begin(first)
    yard.lose("b")
    yard.tell_pod(second, {"deletionTimestamp": yard.now})
    yard.says("gang", "Starting", "being stopped: its node b stopped answering")
    yard.obey(yard.pods("gang")[0])
    assert [variables(pod)["RUNRIG_NODE"] for pod in yard.run("gang")] == ["a", "c"]


def test_a_member_that_fails_ends_the_attempt_as_a_whole():
    yard = Yard()
    yard.submit("gang", nodes=2, retries=1)
    for _ in range(2):
        first, second = yard.run("gang")
        yard.end(second, 3)
        yard.says("gang", "Running", "being stopped: member 1 on b")
        yard.obey(first)
    yard.says("gang", "Failed", "member 1 on b: exited with status 3")
    assert [each["exitCode"] for each in yard.status("gang")["attempts"]] == [3, 3]


@pytest.mark.parametrize(
    ("stopped", "phase", "words"), [(False, "Failed", "not found"), (True, "Stopped", "ann")]
)
def test_a_gang_that_ends_at_its_gates_leaves_nothing(stopped, phase, words):
    yard = Yard()
    yard.submit("gang", nodes=2)
    first, second = yard.pods("gang")
    yard.reach_gate(first)
    if stopped:
        yard.change(api.WORKLOAD, "gang", spec={"stoppedBy": "ann"})
        yard.settle()
    else:
        waiting = {"waiting": {"reason": "ErrImagePull", "message": "not found"}}
        yard.tell_pod(second, containerStatuses=[{"state": waiting}])
    yard.says("gang", phase, words)
    assert (yard.pods("gang"), yard.all(api.SERVICE)) == ([], {})


@pytest.mark.parametrize(
    ("clique", "has_dra", "allowed"), [(CLIQUE, False, True), (None, True, True), (CLIQUE, True, False)]
)
def test_a_compute_domain_needs_a_clique_the_driver_and_the_policys_leave(clique, has_dra, allowed):
    yard = Yard(clique=clique, computeDomains=allowed)
    yard.has_dra = has_dra
    yard.submit("gang", nodes=2)
    assert (yard.all(api.COMPUTE_DOMAIN), "resourceClaims" in str(yard.run("gang"))) == ({}, False)


def test_a_gang_in_a_clique_claims_its_domains_channel_and_a_node_is_in_one_domain():
    yard = Yard(clique=CLIQUE)
    yard.has_dra = True
    yard.submit("one", nodes=2, gpus=1, settle=False)
    yard.submit("two", nodes=2, gpus=1)
    [(name, domain)] = yard.all(api.COMPUTE_DOMAIN).items()
    assert domain["spec"] == {"numNodes": 2, "channel": {"resourceClaimTemplate": {"name": name}}}
    for pod in yard.pods("one"):
        [claim] = pod["spec"]["resourceClaims"]
        assert claim["resourceClaimTemplateName"] == name
        assert pod["spec"]["containers"][0]["resources"]["claims"] == [{"name": claim["name"]}]
        assert valid(pod | {"metadata": {}})
    assert "resourceClaims" not in str(yard.pods("two"))
    assert [each[0] for each in yard.events if each[1] == "NoComputeDomain"] == ["two"]
    for pod in yard.run("one"):
        yard.end(pod)
    assert yard.all(api.COMPUTE_DOMAIN) == {}
