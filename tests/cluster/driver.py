"""kubectl and pod manifests, for the tests of the stand-in itself."""

import json
import subprocess
import time

from tests.cluster.harness import TEST_IMAGE

WAIT = "trap exit TERM; sleep 900 & wait"


def until(look, seconds=60):
    """The first true thing that `look` returns, or the last false one."""
    deadline = time.monotonic() + seconds
    while not (seen := look()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return seen


def pod(name, script=WAIT, container=None, node="n1", **spec):
    on_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [on_node]}}
    main = {"name": "main", "image": TEST_IMAGE, "command": ["sh", "-c", script]} | (container or {})
    usual = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "containers": [main]}
    spec = usual | {"affinity": {"nodeAffinity": affinity}} | spec
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


class Driver:
    def __init__(self, cluster):
        self.cluster = cluster

    def run(self, *arguments, typed="", **variables):
        command, env = [*self.cluster.kubectl, *arguments], self.cluster.env | variables
        options = {"input": typed, "env": env, "text": True, "capture_output": True, "timeout": 90}
        return subprocess.run(command, check=False, **options)

    def __call__(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def create(self, *items):
        manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        self("create", "--validate=false", "-f", "-", typed=manifest)

    def get(self, *arguments):
        return json.loads(self("get", *arguments, "-o", "json"))

    def status(self, name):
        return self.get("pod", name)["status"]

    def phases(self, prefix=""):
        found = {item["metadata"]["name"]: item["status"]["phase"] for item in self.get("pods")["items"]}
        return {name: phase for name, phase in found.items() if name.startswith(prefix)}

    def reaches(self, prefix, **counts):
        """Whether the pods whose names start so come to be in these phases."""
        wanted = sorted(phase for phase, count in counts.items() for _ in range(count))
        return until(lambda: sorted(self.phases(prefix).values()) == wanted)

    def sees(self, name):
        """A pod's log, once it has one."""
        return until(lambda: self.run("logs", name).stdout).strip()

    def clear(self):
        # `kubectl delete --all` goes one pod at a time, and at its client's rate.
        self("delete", "--raw", "/api/v1/namespaces/default/pods")
        assert until(lambda: not self.phases())
