"""Cards as pod resources, for plain pods."""

import json

import pytest

from runrig.model.fleet import FleetNode
from tests.cluster import chart
from tests.cluster.driver import until
from tests.kubernetes.lab import FLEET, WHOLE
from tests.shared_data import cdi_validator

pytestmark = pytest.mark.cluster
ON_PAIR = {"kubernetes.io/hostname": "pair"}


def test_each_plain_pod_sees_its_own_card_and_one_that_asks_for_none_sees_none(lab, pool):
    selector, count = {f"{WHOLE}.product": pool.flavor}, len(pool.cards)
    lab.kubectl.create(
        *(lab.plain(f"gpu-{n}", 1, selector) for n in range(count + 1)), lab.plain("cpu", 0, selector)
    )
    assert lab.kubectl.reaches("gpu", Running=count, Pending=1)
    running = [name for name, phase in lab.kubectl.phases("gpu").items() if phase == "Running"]
    assert sorted(card for name in running for card in lab.cards_of(name)) == sorted(pool.cards)
    assert lab.cards_of("cpu") == []
    assert until(lambda: lab.capacities()[pool.type].startswith("0/0 0/0 0/0"))


def test_a_pod_gets_its_cards_through_cdi_and_the_spec_passes_the_schema(lab):
    cluster = lab.stand_in
    lab.kubectl.create(lab.plain("both", 2, ON_PAIR))
    cards, edits = lab.cards_of("both"), cluster.container_edits(lab.namespace, "both")
    assert sorted(edits["cdiDevices"]) == sorted(f"runrig.dev/gpu={card}" for card in cards)
    assert sorted(node["path"] for node in edits["deviceNodes"]) == ["/dev/nvidia0", "/dev/nvidia1"]
    for node in cluster.nodes:
        [spec] = (cluster.node_root(node) / "var/run/cdi").iterdir()
        cdi_validator().validate(json.loads(spec.read_text()))


def test_two_models_on_one_node_both_stay_visible(lab):
    assert "mixed" in lab.stand_in.nodes
    labels = lab.node("mixed")["metadata"]["labels"]
    assert [labels[key] for key in ("runrig.dev/gpu.Tesla-T4", "runrig.dev/gpu.NVIDIA-L4")] == ["1", "1"]
    assert (labels[f"{WHOLE}.product"], labels[f"{WHOLE}.family"]) == ("Tesla-T4", "turing")
    for flavor in ("l4-", "t4"):  # The kubelet cannot tell them apart, and would give the same one twice.
        lab.kubectl.create(lab.workload("one", type=flavor))
        [status] = lab.reach(Running=1).values()
        cards = {c["id"]: c["model"] for c in lab.kubectl.get("devices", "mixed")["spec"]["cards"]}
        assert cards[lab.cards_of(status["pod"])[0]].lower().endswith(flavor.strip("-"))
        lab.clear()


def test_a_part_of_a_card_is_refused_to_a_pod_that_passes_itself_off_as_its_holder(lab, pool):
    here = {"kubernetes.io/hostname": pool.nodes[0]["name"]}
    lab.kubectl.create(lab.plain("runrig-holder-x", len(pool.nodes[0]["cards"]), here))
    assert lab.kubectl.reaches("runrig-holder", Running=1)
    lab.kubectl.create(lab.plain("stray", 30, here, resource="runrig.dev/card-0"))
    assert lab.kubectl.reaches("stray", Failed=1)
    assert "is not held" in lab.kubectl.status("stray")["message"]


def test_time_slicing_follows_nvidias_configuration_and_waits_for_a_card_in_use(lab):
    sliced = {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": WHOLE, "replicas": 3}]}}}
    data = {"off": "version: v1", "three": json.dumps(sliced)}
    chart.install(lab.stand_in, FLEET, devicePlugin={"config": {"data": data, "default": "off"}})
    lab.kubectl.create(lab.plain("whole", 1, ON_PAIR))
    [taken] = lab.cards_of("whole")
    try:
        lab.kubectl("label", "node", "pair", "nvidia.com/device-plugin.config=three")
        assert lab.allocatable("pair", 3)
        lab.kubectl("delete", "pod", "whole")
        assert lab.allocatable("pair", 6)
        labels = lab.node("pair")["metadata"]["labels"]
        assert [labels[f"{WHOLE}.{key}"] for key in ("product", "replicas", "count")] == [
            "NVIDIA-L40S-SHARED",
            "3",
            "2",
        ]
        lab.kubectl.create(
            *(lab.plain(f"part-{n}", 1, ON_PAIR) for n in range(4)), lab.workload("waits", type="l40s")
        )
        assert sum(lab.cards_of(f"part-{n}") == [taken] for n in range(4)) == 2
        assert "time-sliced for plain pods" in lab.reach(Queued=1)["waits"]["reason"]
    finally:
        lab.kubectl("label", "node", "pair", "nvidia.com/device-plugin.config-")


def test_a_node_that_would_ignore_cdi_offers_no_cards_and_says_the_cure(lab):
    cluster, config = lab.stand_in, lab.stand_in.node_root("pair") / "etc/containerd/config.toml"
    try:
        cluster.set_runtime("pair", "containerd://1.7.20")
        assert lab.allocatable("pair", 0)
        for kind in ("devices/pair", "policy/runrig"):
            assert until(lambda kind=kind: "enable_cdi = true" in lab.kubectl("get", kind))
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text('version = 2\n[plugins."io.containerd.grpc.v1.cri"]\nenable_cdi = true\n')
        assert lab.allocatable("pair", 2)
    finally:
        cluster.set_runtime("pair", "containerd://2.0.0")


def test_a_card_that_fails_leaves_the_pool_alone_and_comes_back(lab, tmp_path):
    faulty = tmp_path / "fleet.yaml"
    faulty.write_text(FLEET.read_text().replace("count: 2}", "count: 2}, faults: {0: lost}"))
    try:
        chart.install(lab.stand_in, faulty)
        assert lab.allocatable("pair", 1)
        lab.kubectl.create(lab.workload("one", type="l40s"), lab.workload("two", type="l40s"))
        assert until(lambda: "card 0 of pair is unhealthy" in lab.reach(Running=1, Queued=1)["two"]["reason"])
    finally:
        chart.install(lab.stand_in, FLEET)
    lab.reach(Running=2)


def test_a_node_with_no_cards_serves_cpu_work_and_says_why(lab):
    cluster = lab.stand_in
    cluster.add_node(FleetNode(name="bare", cpu=4, memory="8Gi"))
    try:
        assert until(
            lambda: "no NVIDIA card" in lab.kubectl.run("get", "devices", "bare", "-o", "yaml").stdout
        )
        assert not [key for key in lab.node("bare")["metadata"]["labels"] if key.startswith("nvidia.com/")]
        lab.kubectl.create(lab.workload("cpu"))
        assert lab.reach(Running=1)["cpu"]["node"] == "bare"
        lab.clear()
    finally:
        cluster.remove_node("bare")


def test_a_real_container_has_its_own_device_node_its_limits_and_no_token(lab, pool):
    lab.need_containers()
    script = (
        "ls -d /dev/nvidia[0-9]* | wc -l; cat /sys/fs/cgroup/memory.max; ls /var/run/secrets || echo none"
    )
    lab.kubectl.create(lab.workload("look", script, type=pool.type, slice=10))
    status = lab.reach(Succeeded=1)["look"]
    nodes, limit, *_, secrets = lab.kubectl("logs", status["pod"]).splitlines()
    [container] = lab.kubectl.get("pod", status["pod"])["spec"]["containers"]
    amount = container["resources"]["limits"]["memory"]
    assert (nodes, int(limit), secrets) == (
        "1",
        int(amount[:-2]) << {"Mi": 20, "Gi": 30}[amount[-2:]],
        "none",
    )


def test_the_image_runs_the_agent_within_its_memory(lab):
    lab.need_containers()
    for agent in lab.ours("agent")[:3]:
        status = lab.kubectl(
            "exec", f"--namespace={lab.system}", agent, "--", "grep", "VmRSS", "/proc/1/status"
        )
        assert 0 < int(status.split()[1]) < 100 * 1024


def test_a_real_container_finds_the_drivers_libraries(lab, pool):
    lab.need_containers()
    if pool.nodes[0]["simulated"]:
        pytest.skip("needs real cards")
    lab.kubectl.create(
        lab.workload("smi", "nvidia-smi -L; /sbin/ldconfig -p | grep libcuda.so.1", type=pool.type)
    )
    status = lab.reach(Succeeded=1)["smi"]
    assert sum(card in lab.kubectl("logs", status["pod"]) for card in pool.cards) == 1
