"""Installing beside a GPU Operator, and uninstalling. The ledger trial's device plugin plays NVIDIA's."""

import pytest

from tests.cluster import chart
from tests.cluster.driver import WAIT, until
from tests.cluster.harness import CHECKOUT
from tests.kubernetes.lab import FLEET, WHOLE

pytestmark = pytest.mark.cluster
DEPLOY = f"{WHOLE}.deploy.device-plugin"
MICROK8S = "/var/snap/microk8s/common/var/lib/kubelet"


def their_plugin():
    container = {
        "name": "plugin",
        "image": "runrig:test",
        "command": ["python", "-m", "tests.cluster.ledger.plugin", "--whole-only"],
        "workingDir": str(CHECKOUT),
        "env": [{"name": "KUBELET_DIR", "value": "/kubelet"}],
        "volumeMounts": [{"name": "kubelet", "mountPath": "/kubelet"}],
    }
    volumes = [{"name": "kubelet", "hostPath": {"path": "/var/lib/kubelet"}}]
    pod = {"nodeSelector": {DEPLOY: "true"}, "containers": [container], "volumes": volumes}
    labels = {"app": "their-plugin"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "their-plugin"}, "spec": spec}


def with_a_fourth_node(folder):
    path = folder / "fleet.yaml"
    path.write_text(
        FLEET.read_text() + "  - {name: fourth, cpu: 64, memory: 512Gi, cards: {model: A10, count: 4}}\n"
    )
    return path, chart.read_fleet(path).nodes[-1]


def test_a_label_hands_a_node_over_from_the_gpu_operator_and_back(lab, tmp_path):
    cluster, (fleet, node) = lab.stand_in, with_a_fourth_node(tmp_path)
    lab.kubectl("label", "nodes", "--all", "runrig.dev/agent=true")
    chart.install(cluster, fleet, agent={"nodes": "labelled"})
    cluster.add_node(node)
    try:
        theirs = [
            f"{DEPLOY}=true",
            f"{WHOLE}.product=NVIDIA-A10",
            f"{WHOLE}.memory=23028",
            f"{WHOLE}.count=4",
        ]
        lab.kubectl("label", "node", "fourth", *theirs)
        before = lab.node("fourth")["metadata"]["labels"]
        lab.kubectl.create(their_plugin(), lab.plain("plain", 1, {DEPLOY: "true"}))
        assert until(lambda: lab.capacities().get("nvidia-a10-linux-amd64") == "3/3 0/0 0/0 0/0")
        assert not lab.ours("agent", "fourth")
        lab.kubectl.create(
            lab.workload("whole", f"echo $LAB_GPUS; {WAIT}", type="a10", gpus=2),
            lab.workload("part", type="a10", slice=10),
        )
        statuses = lab.reach(Running=1, Queued=1)
        assert lab.kubectl.sees(statuses["whole"]["pod"]).count("gpu-") == 2
        assert "runrig.dev/agent=true" in statuses["part"]["reason"]

        lab.kubectl("label", "node", "fourth", "runrig.dev/agent=true")
        lab.reach(Running=2)
        assert lab.node("fourth")["metadata"]["labels"][DEPLOY] == "false"
        assert until(lambda: lab.capacities()["nvidia-a10-linux-amd64"] == "0/0 0/0 90/90 0/0")

        lab.kubectl("delete", "workload", "part")
        lab.kubectl("label", "node", "fourth", "runrig.dev/agent-")
        assert until(lambda: lab.node("fourth")["metadata"]["labels"] == before)
        assert until(lambda: lab.capacities()["nvidia-a10-linux-amd64"] == "1/1 0/0 0/0 0/0")
        assert lab.reach(Running=1)["whole"]["pod"] == statuses["whole"]["pod"]
    finally:
        lab.kubectl("delete", "daemonset", "their-plugin", "--ignore-not-found")
        lab.clear()
        cluster.remove_node("fourth")
        chart.install(cluster, FLEET)
        lab.kubectl("label", "nodes", "--all", "runrig.dev/agent-")


def test_the_kubelets_folders_and_the_nodes_to_use_are_chart_values(lab, tmp_path):
    cluster, (fleet, node) = lab.stand_in, with_a_fourth_node(tmp_path)
    paths = {"devicePlugins": f"{MICROK8S}/device-plugins", "podResources": f"{MICROK8S}/pod-resources"}
    cluster.add_node(node, kubelet_folder=MICROK8S)
    try:
        lab.kubectl("taint", "node", "fourth", "team=vision:NoSchedule")
        chart.install(
            cluster,
            fleet,
            paths=paths,
            nodeSelector={"kubernetes.io/hostname": "fourth"},
            tolerations=[{"key": "team", "value": "vision"}],
        )
        lab.kubectl.create(lab.workload("part", type="a10", slice=10))
        assert lab.reach(Running=1)["part"]["node"] == "fourth"
        assert until(lambda: len(lab.ours("agent")) == len(lab.kubectl.get("devices")["items"]) == 1)
    finally:
        lab.kubectl("delete", "workloads", "--all")
        cluster.remove_node("fourth")
        chart.install(cluster, FLEET)


def test_uninstalling_removes_our_labels_and_leaves_work_running_for_the_next_install(lab):
    cluster = lab.stand_in
    lab.kubectl.create(
        lab.workload("part", type="l40s", slice=40),
        lab.plain("plain", 1, {"kubernetes.io/hostname": "mixed"}),
    )
    pod = lab.reach(Running=1)["part"]["pod"]
    assert lab.kubectl.reaches("", Running=2)
    pids = [cluster.container_pids(lab.namespace, name) for name in (pod, "plain")]
    chart.helm(cluster, "uninstall", "runrig")
    try:
        assert until(lambda: not lab.ours("agent") and not lab.ours("operator"))
        for node in lab.kubectl.get("nodes")["items"]:
            keys = [*node["metadata"]["labels"], *node["metadata"].get("annotations", {})]
            assert not [key for key in keys if key.startswith(("nvidia.com/", "runrig.dev/"))]
    finally:
        chart.install(cluster, FLEET)
    assert [cluster.container_pids(lab.namespace, name) for name in (pod, "plain")] == pids
    assert until(lambda: lab.capacities()["nvidia-l40s-linux-amd64"] == "1/1 10/10 100/160 0/0")
