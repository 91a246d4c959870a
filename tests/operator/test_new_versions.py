"""What an upgrade of the chart does to work that runs, over documents: a new operator, with new settings."""

from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from runrig.kube import api
from runrig.kube.definitions import definitions
from runrig.kube.objects import gang_name, pod_names
from runrig.model.custom_resources import Holding
from runrig.model.hardware import Card
from runrig.model.workloads import Attempt, Carriage, Member
from runrig.operator.manifests import holder_key
from runrig.operator.sites import DEPLOY_LABEL
from tests.operator.desk import NAMESPACE
from tests.operator.yard import FLAVOR, Yard

WORK = ("gang", "slice", "lab")
INVALID = {"quotas": {"team": {FLAVOR: {"guarantee": 2, "limit": 1}}}}


@pytest.fixture(scope="module")
def busy():
    yard = Yard("abc", clique="7b968a6d.1")
    yard.has_dra = True
    yard.submit("gang", nodes=2, time="1h", added={"carriage": Carriage(files=True)})
    yard.submit("slice", gpus=None, slice=30)
    [holder] = [each for name, each in yard.all(api.POD).items() if "holder" in name]
    name, card = holder["metadata"]["name"], holder["metadata"]["annotations"]["runrig.dev/card"]
    yard.tell_of("c", holdings=(Holding(namespace=NAMESPACE, pod=name, card=card, whole=True),))
    yard.tell_pod(holder, phase="Running")
    yard.instance("lab", "team", gpus=1)
    for name in WORK:
        yard.run(name)
    for pod in yard.all(api.POD).values():  # As an API server does.
        resources = pod["spec"]["containers"][0]["resources"]
        asked = resources.get("limits", {}) | resources.get("requests", {})
        resources["requests"] = {name: str(amount) for name, amount in asked.items()}
    yard.settle()
    return yard


@pytest.fixture
def yard(busy):
    upgraded = deepcopy(busy)
    upgraded.settings = replace(
        busy.settings, identity="new", image="runrig:new", driver_image="mirror/driver"
    )
    return upgraded


def work(yard):
    kinds = api.POD, api.SERVICE, api.COMPUTE_DOMAIN, api.CLAIM, api.WORKLOAD
    return deepcopy({kind.plural: yard.all(kind) for kind in kinds})


@pytest.mark.parametrize(
    "values",
    [
        {"defaultImage": "other", "outputGrace": "1s", "nodeLostAfter": "1s", "storageClass": "other"},
        {"tolerations": [{"key": "new"}], "computeDomains": False, "queue": {"grace": "1s"}},
        {"queue": {"placement": "spread", "quotas": {"team": {FLAVOR: {"limit": 1}}}}},
        {"driver": {"enabled": True}, "toolkit": {"enabled": True}, "migManager": {"enabled": True}},
        {"agent": {"enabled": False}},
        {"nodeSelector": {"pool": "other"}},
        {"queue": INVALID},
    ],
    ids=lambda values: next(iter(values)),
)
def test_a_new_image_and_new_values_touch_no_running_work(yard, values):
    before = work(yard)
    yard.change(api.POLICY, "runrig", spec=values)
    yard.wait(120)
    assert work(yard) == before
    for name in WORK:
        for pod in yard.pods(name):
            yard.end(pod)
    assert [yard.status(name)["phase"] for name in WORK] == ["Succeeded"] * 3
    assert not [name for name in yard.all(api.POD) if "holder" in name]


def test_work_goes_on_while_agents_are_replaced_and_new_work_has_the_new_image(yard):
    nodes = deepcopy(yard.all(api.NODE))
    for name, node in nodes.items():
        del yard.documents[api.POD, f"agent-{name}"]
        gone = {resource: "0" for resource in node["status"]["allocatable"] if "/" in resource}
        yard.change(api.NODE, name, status={"allocatable": gone})
    before = work(yard)
    yard.wait(120)
    assert work(yard) == before
    for node in nodes.values():
        yard.put(node, api.NODE)
    yard.submit("new", gpus=None, slice=30, added={"carriage": Carriage(files=True)})
    [pod] = yard.pods("new")
    assert {each["image"] for each in pod["spec"]["initContainers"]} == {"runrig:new"}
    assert before["pods"].items() <= yard.all(api.POD).items()


@pytest.mark.parametrize(
    ("beyond", "phase"), [({"spec": {"retries": 99}}, "Failed"), ({"status": {"phase": "Asleep"}}, "Asleep")]
)
def test_work_that_this_version_cannot_read_runs_to_its_end_and_keeps_its_pods(yard, beyond, phase):
    pods = [pod for name in WORK for pod in yard.pods(name)]
    for name in WORK:
        yard.change(api.WORKLOAD, name, **beyond)
    before = work(yard)
    yard.settle()
    assert work(yard) == before
    yard.submit("new", gpus=1)
    assert yard.pods("new") == []
    for pod in pods:
        yard.end(pod)
    yard.says("gang", phase)
    assert {pod["metadata"]["name"] for pod in pods} <= yard.all(api.POD).keys()


def pruned(value, schema):
    """What an API server keeps of it."""
    if isinstance(value, list):
        return [pruned(each, schema["items"]) for each in value]
    if not isinstance(value, dict):
        return value
    known = {key: schema.get("properties", {}).get(key, schema.get("additionalProperties")) for key in value}
    return {key: pruned(value[key], part) for key, part in known.items() if part}


def test_this_versions_crds_drop_nothing_of_what_its_operator_writes(yard):
    yard.change(api.POLICY, "runrig", spec={"queue": {"quotas": {"owner": {FLAVOR: {"guarantee": 4}}}}})
    yard.submit("owns", "owner", nodes=2)
    yard.says("gang", "Running", "being preempted")
    schemas = {each["spec"]["names"]["kind"]: each["spec"]["versions"][0]["schema"] for each in definitions()}
    for (kind, _), each in yard.documents.items():
        if kind.name in schemas:
            schema = schemas[kind.name]["openAPIV3Schema"]["properties"]["status"]
            assert pruned(each["status"], schema) == each["status"]


def test_a_policy_that_is_not_valid_takes_no_node_from_the_gpu_operator():
    yard = Yard("", agent={"nodes": "labelled"})
    yard.add_node("theirs", Yard("a").report("a"), {"nvidia.com/gpu.deploy.device-plugin": "true"})
    del yard.documents[api.POD, "agent-theirs"]
    yard.change(api.POLICY, "runrig", spec={"queue": INVALID})
    yard.settle()
    labels = yard.labels("theirs")
    assert (DEPLOY_LABEL in labels, labels["nvidia.com/gpu.deploy.device-plugin"]) == (False, "true")


def test_the_names_by_which_an_operator_finds_an_earlier_ones_pods_never_change():
    """With other names it would take running pods for strays, and delete them."""
    one = Attempt(number=1, members=(Member(node="a"),), placed_at=datetime(2026, 1, 1, tzinfo=UTC))
    two = one.but(members=one.members * 2)
    assert [*pod_names("run", "uid", one), gang_name("run", "uid", two), *pod_names("run", "uid", two)] == [
        "run-80c52318",
        "run-80c52318",
        "run-80c52318-0",
        "run-80c52318-1",
    ]
    card = Card(vendor="nvidia", index=3, id="GPU-1")
    assert holder_key("ours", "a.example.org", card) == ("ours", "runrig-holder-a-3-8b953231")
