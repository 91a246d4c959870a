"""A test cluster: its start, its end, and the faults that tests inflict on it.

All of its state is in files, so any process can attach to one that another started.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.cluster import credentials, processes, tools
from tests.cluster.control_plane import ControlPlane, free_ports
from tests.cluster.node.containers import Attempt
from tests.cluster.node.settings import TEST_IMAGE, Settings
from tests.cluster.tools import ClusterError

__all__ = ["TEST_IMAGE", "Cluster", "ClusterError"]

CHECKOUT = Path(__file__).parents[2]


class Cluster:
    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        try:
            facts = json.loads((self.folder / "cluster.json").read_text())
        except FileNotFoundError:
            raise ClusterError(f"there is no cluster in {self.folder}") from None
        self.version, self._roots, programs = facts["version"], Path(facts["roots"]), Path(facts["programs"])
        self._plane = ControlPlane(self.folder / "control-plane", programs, facts["ports"])
        self.url, self.audit_log = self._plane.url, self._plane.audit_log
        self.kubeconfig = self._plane.folder / "admin.kubeconfig"
        cache = str(self.folder / "cache")
        self.kubectl = [str(programs / "kubectl"), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={cache}"]
        self.helm = [str(programs / "helm"), f"--kubeconfig={self.kubeconfig}"]
        self.env = tools.environment() | {"KUBECACHEDIR": cache}  # For kubectl, helm and other clients.

    @classmethod
    def up(cls, folder, nodes, **settings):
        """Return once pods can be scheduled. `settings` are those of `Settings`, for every node."""
        folder = Path(folder).absolute()
        if folder.exists() and any(folder.iterdir()):
            raise ClusterError(f"{folder} is not empty: take its cluster down, or choose another folder")
        programs = tools.install()
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        # A Unix socket's path holds 107 bytes, so the nodes' roots cannot lie under `folder` or TMPDIR.
        roots = tempfile.mkdtemp(prefix="rr", dir="/tmp")
        facts = {
            "version": tools.version(),
            "programs": str(programs),
            "roots": roots,
            "ports": free_ports(3),
        }
        processes.write(folder / "cluster.json", json.dumps(facts))
        cluster = cls(folder)
        try:
            cluster._start(nodes, settings)
        except BaseException:
            cluster.down()
            raise
        return cluster

    def _start(self, nodes, settings):
        self._plane.prepare()
        self._plane.start()
        for node in nodes:
            self._prepare_node(node, settings)
            self._spawn_node(node.name)
        for needed in ("serviceaccounts/default", "configmaps/kube-root-ca.crt"):
            path = f"/api/v1/namespaces/default/{needed}"
            self._plane.wait("the controller manager", lambda path=path: self._plane.get(path))
        for name in self.nodes:
            self._await_node(name)

    def down(self):
        for name in self.nodes:
            self.lose_node(name)
        self._plane.stop()
        for folder in (self._roots, self.folder):
            shutil.rmtree(folder, ignore_errors=True)

    def stop_apiserver(self):
        self._plane.stop_apiserver()

    def start_apiserver(self):
        self._plane.start()

    def compact(self):
        """Break every watch, and answer 410 to any that resumes. The API server is away for some seconds."""
        self._plane.compact()

    @property
    def nodes(self):
        return sorted(path.parent.name for path in self.folder.glob("nodes/*/settings.json"))

    def _node(self, name):
        if name not in self.nodes:
            raise ClusterError(f"the cluster has no node named {name!r}")
        return self.folder / "nodes" / name

    def _record(self, name):
        return self._node(name) / "node.process"

    def add_node(self, node, **settings):
        self._prepare_node(node, settings)
        self.start_node(node.name)

    def _prepare_node(self, node, settings):
        folder, root = self.folder / "nodes" / node.name, Path(tempfile.mkdtemp(dir=self._roots))
        chosen = Settings(
            name=node.name,
            cpu=node.cpu,
            memory=node.memory,
            os=node.os,
            arch=node.arch,
            root=str(root),
            server=self.url,
            authority=str(self._plane.authority),
            version=self.version,
            kubectl=self.kubectl[0],
            **settings,
        )
        folder.mkdir(parents=True)
        credentials.issue(self._plane.folder, folder, "node", f"system:node:{node.name}", "system:nodes")
        chosen.save(folder)

    def _spawn_node(self, name):
        if not processes.running(self._record(name)):
            (self._node(name) / "registered").unlink(missing_ok=True)
            command = [sys.executable, "-m", "tests.cluster.node", self._node(name)]
            processes.spawn(command, self._record(name), self.node_log(name), cwd=CHECKOUT, env=self.env)

    def _await_node(self, name):
        def schedulable():
            if not (self._node(name) / "registered").exists():
                return False
            node = json.loads(self._plane.get(f"/api/v1/nodes/{name}") or "{}")
            taints = {taint["key"] for taint in node.get("spec", {}).get("taints", [])}
            return node and not taints & {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}

        self._plane.wait(f"node {name}", schedulable, self._record(name))

    def start_node(self, name, wait=True):
        """Pass `wait=False` while the API server is stopped."""
        self._spawn_node(name)
        if wait:
            self._await_node(name)

    def kill_node(self, name):
        """Kill the stand-in alone, as `kill -9` would a kubelet: its containers go on."""
        processes.kill(self._record(name))

    def lose_node(self, name):
        """Kill the stand-in and its containers, as a power cut would."""
        self.kill_node(name)
        for folder in self._node(name).glob("pods/*/containers/*"):
            for attempt in Attempt.all(folder):
                attempt.destroy()

    def remove_node(self, name):
        self.lose_node(name)
        shutil.rmtree(self._node(name))
        subprocess.run([*self.kubectl, "delete", "node", name], env=self.env, check=True, capture_output=True)

    def configure(self, name, **settings):
        """Change a node's `Settings` as it runs. A new `kubelet_folder` waits for its next start."""
        replace(Settings.load(self._node(name)), **settings).save(self._node(name))

    def set_runtime(self, name, runtime):
        self.configure(name, runtime=runtime)

    def node_root(self, name):
        """The folder that is `/` to the node's host paths."""
        return Path(Settings.load(self._node(name)).root)

    def node_log(self, name):
        return self._node(name) / "node.log"

    def _attempts(self, namespace, pod, container):
        """The latest start of each container of a pod, the newest pod first if its name was used again."""
        found = []
        for path in self.folder.glob("nodes/*/pods/*/pod.json"):
            try:
                facts = json.loads(path.read_text())
            except FileNotFoundError:
                continue
            if (facts["namespace"], facts["name"]) == (namespace, pod):
                found.append(
                    (facts["admitted"], path.parent, [container] if container else facts["containers"])
                )
        return [
            attempt
            for _, folder, names in sorted(found, reverse=True)
            for name in names
            for attempt in Attempt.all(folder / "containers" / name)[-1:]
        ]

    def container_pids(self, namespace, pod, container=None):
        """The id of the main process of each running container."""
        return [pid for attempt in self._attempts(namespace, pod, container) if (pid := attempt.pid)]

    def container_edits(self, namespace, pod, container=None):
        """What plugins and CDI gave a container, by default the pod's first. See `node.edits.resolve`."""
        attempts = self._attempts(namespace, pod, container)
        if not attempts:
            raise ClusterError(f"no container of {namespace}/{pod} has started")
        return attempts[0].facts["edits"]
