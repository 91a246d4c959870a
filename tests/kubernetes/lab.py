"""A cluster with runrig's chart, as its users drive it: the test cluster, or somebody's own.

Tests make things in a namespace of their own, and take their hardware from what they find idle.
"""

import json
import os
import secrets
import shlex
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.cluster import chart
from tests.cluster.driver import WAIT, Driver, until
from tests.cluster.harness import TEST_IMAGE

FLEET = Path(__file__).with_name("fleet.yaml")
SHOW = f'echo "[$RUNRIG_CARDS]"; {WAIT}'
WHOLE = "nvidia.com/gpu"


class Lab:
    def __init__(self, stand_in=None, kubeconfig=None):
        self._stand_in, self.namespace = stand_in, f"rr-test-{secrets.token_hex(3)}"
        if stand_in:
            self.command, env, self.image, self.system = (
                stand_in.kubectl,
                stand_in.env,
                TEST_IMAGE,
                chart.NAMESPACE,
            )
        else:
            env = dict(os.environ)
            self.command = [*shlex.split(env.get("KUBECTL", "kubectl")), f"--kubeconfig={kubeconfig}"]
            self.image, self.system = (
                env.get("TEST_IMAGE", "debian:stable-slim"),
                env.get("RUNRIG_NAMESPACE", chart.NAMESPACE),
            )
        self.kubectl = Driver(
            SimpleNamespace(kubectl=[*self.command, f"--namespace={self.namespace}"], env=env)
        )
        self.kubectl("create", "namespace", self.namespace)
        assert until(lambda: self.kubectl.get("serviceaccounts")["items"])
        self.idle = self.capacities()

    @property
    def stand_in(self):
        """The test cluster, for a test that inflicts faults or knows the fleet."""
        return self._stand_in or pytest.skip("changes the cluster or its nodes, so it needs the stand-ins")

    def need_containers(self):
        if self._stand_in:
            pytest.skip("needs real containers: run `make test-cluster KUBECONFIG=FILE`")

    def types(self):
        return {kind["metadata"]["name"]: kind for kind in self.kubectl.get("instancetypes")["items"]}

    def capacities(self):
        return {name: kind.get("status", {}).get("accelerator") for name, kind in self.types().items()}

    def shows(self, pool, accelerator):
        return until(lambda: self.capacities()[pool.type] == accelerator)

    def pool(self):
        """A type whose cards are all idle, divisible and on nodes with no other model."""
        nodes = [item["status"]["node"] for item in self.kubectl.get("devices")["items"]]
        for name, kind in sorted(self.types().items()):
            flavor, views = kind["spec"]["flavor"], kind["status"]["capacity"]
            hosts = [
                n for n in nodes if any(c.get("model", "").replace(" ", "-") == flavor for c in n["cards"])
            ]
            cards = [card for node in hosts for card in node["cards"]]
            if cards and views["exclusive"]["remaining"] == len(cards) == views["sliced"]["remaining"] / 100:
                return SimpleNamespace(
                    type=name, flavor=flavor, cards=[card["id"] for card in cards], nodes=hosts
                )
        return pytest.skip("needs a card model whose cards are all idle and served by runrig's agent")

    def plain(self, name, cards=1, selector=None, script=SHOW, resource=WHOLE):
        limits = {resource: cards} if cards else {}
        container = {
            "name": "main",
            "image": self.image,
            "command": ["sh", "-c", script],
            "resources": {"limits": limits},
        }
        spec = {
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "tolerations": [{"key": WHOLE, "operator": "Exists"}],
            "nodeSelector": selector or {},
            "containers": [container],
        }
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}

    def workload(self, name, script=SHOW, **spec):
        spec = {"image": self.image, "command": ["sh", "-c", script]} | spec
        return {
            "apiVersion": "runrig.dev/v1alpha1",
            "kind": "Workload",
            "metadata": {"name": name},
            "spec": spec,
        }

    def statuses(self):
        return {
            item["metadata"]["name"]: item.get("status", {})
            for item in self.kubectl.get("workloads")["items"]
        }

    def reach(self, seconds=90, **counts):
        """The workloads' statuses, once they are in these phases."""
        wanted = sorted(phase for phase, count in counts.items() for _ in range(count))
        until(lambda: sorted(s.get("phase", "") for s in self.statuses().values()) == wanted, seconds)
        statuses = self.statuses()
        assert sorted(s.get("phase", "") for s in statuses.values()) == wanted, self.kubectl(
            "get", "workloads,pods", "-A"
        )
        return statuses

    def cards_of(self, pod):
        return list(filter(None, self.kubectl.sees(pod).splitlines()[0].strip("[]").split(",")))

    def stop(self, name):
        self.kubectl(
            "patch", "workload", name, "--type=merge", "--patch", json.dumps({"spec": {"stoppedBy": "ann"}})
        )

    def set_queue(self, **settings):
        """Replace the Policy's quotas and the like. It skips on a cluster whose own these would be."""
        assert self.stand_in
        change = json.dumps([{"op": "add", "path": "/spec/queue", "value": settings}])
        self.kubectl("patch", "policies.runrig.dev", "runrig", "--type=json", "--patch", change)

    def ours(self, component, node=None):
        """The chart's pods, or holders."""
        selector = f"--selector=app.kubernetes.io/component={component}"
        pods = self.kubectl.get("pods", f"--namespace={self.system}", selector)["items"]
        return [pod["metadata"]["name"] for pod in pods if node in (None, pod["spec"].get("nodeName"))]

    def kill(self, component, node=None):
        pods = self.ours(component, node)
        pids = [pid for pod in pods for pid in self.stand_in.container_pids(self.system, pod)]
        assert pids
        for pid in pids:
            os.kill(pid, signal.SIGKILL)

    def node(self, name):
        return self.kubectl.get("node", name)

    def allocatable(self, node, count, resource=WHOLE):
        return until(lambda: self.node(node)["status"]["allocatable"].get(resource, "0") == str(count))

    def clear(self):
        """End everything, and check that nothing leaks: every card comes back, and no holder stays."""
        for root, plural in (("/apis/runrig.dev/v1alpha1", "workloads"), ("/api/v1", "pods")):
            self.kubectl("delete", "--raw", f"{root}/namespaces/{self.namespace}/{plural}")
        assert until(lambda: not self.kubectl.phases())
        assert until(lambda: self.idle.items() <= self.capacities().items()), self.kubectl(
            "get", "runrig,pods", "-A"
        )
        if self._stand_in:
            assert until(lambda: not self.ours("holder"))


def grants(status):
    return status["attempts"][-1]["members"][0]["grants"]
