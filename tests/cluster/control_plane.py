"""etcd, the API server, the scheduler and the controller manager, as plain processes on loopback."""

import http.client
import json
import random
import socket
import subprocess
import time
from contextlib import closing, suppress

from tests.cluster import credentials, processes, tools
from tests.cluster.credentials import LOOPBACK
from tests.cluster.tools import ClusterError

NODE_GRACE = 15
CONTROLLERS = ("kube-scheduler", "kube-controller-manager")
WRITES = ["create", "update", "patch", "delete", "deletecollection"]


def free_ports(count):
    """Ports below the ephemeral range, so that no client takes one while its server is stopped."""
    ports = set()
    while len(ports) < count:
        with socket.socket() as probe, suppress(OSError):
            probe.bind((LOOPBACK, random.SystemRandom().randrange(20000, 32000)))
            ports.add(probe.getsockname()[1])
    return list(ports)


class ControlPlane:
    def __init__(self, folder, programs, ports):
        self.folder, self.programs = folder, programs
        self.port, self.etcd_port, self.peer_port = ports
        self.url = f"https://{LOOPBACK}:{self.port}"
        self.etcd_url = f"http://{LOOPBACK}:{self.etcd_port}"
        self.authority = folder / "ca.crt"
        self.audit_log = folder / "audit.log"

    def prepare(self):
        self.folder.mkdir()
        credentials.make_authority(self.folder)
        credentials.make_key(self.folder / "tokens.key")
        credentials.issue(self.folder, self.folder, "apiserver", "kube-apiserver")
        for stem, user in {"admin": "admin", **{name: f"system:{name}" for name in CONTROLLERS}}.items():
            credentials.issue(self.folder, self.folder, stem, user, "system:masters")
            identity = {
                "client-certificate-data": credentials.embedded(self.folder / f"{stem}.crt"),
                "client-key-data": credentials.embedded(self.folder / f"{stem}.key"),
            }
            path = self.folder / f"{stem}.kubeconfig"
            path.touch(0o600)
            path.write_text(credentials.kubeconfig(self.url, self.authority, identity))
        audit = {
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["RequestReceived"],
            "rules": [{"level": "Metadata", "verbs": WRITES}],
        }
        connection = {
            "kubeconfig": str(self.folder / "kube-scheduler.kubeconfig"),
            "qps": 2000,
            "burst": 4000,
        }
        scheduler = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": connection,
            "leaderElection": {"leaderElect": False},
        }
        (self.folder / "audit.json").write_text(json.dumps(audit))
        (self.folder / "scheduler.json").write_text(json.dumps(scheduler))

    def _record(self, program):
        return self.folder / f"{program}.process"

    def _start(self, program, **flags):
        if not processes.running(self._record(program)):
            command = [self.programs / program]
            command += [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
            log = self.folder / f"{program}.log"
            processes.spawn(command, self._record(program), log, cwd=self.folder, env=tools.environment())

    def start(self):
        """Start whatever does not run, and return once the API server is ready."""
        peer = f"http://{LOOPBACK}:{self.peer_port}"
        self._start(
            "etcd",
            data_dir="etcd",
            listen_client_urls=self.etcd_url,
            advertise_client_urls=self.etcd_url,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        )
        self._start(
            "kube-apiserver",
            etcd_servers=self.etcd_url,
            bind_address=LOOPBACK,
            advertise_address=LOOPBACK,
            secure_port=self.port,
            endpoint_reconciler_type="none",  # An Endpoints object may not hold a loopback address.
            service_cluster_ip_range="10.96.0.0/24",
            tls_cert_file="apiserver.crt",
            tls_private_key_file="apiserver.key",
            client_ca_file="ca.crt",
            authorization_mode="Node,RBAC",
            enable_admission_plugins="NodeRestriction",
            allow_privileged="true",
            service_account_issuer=self.url,
            service_account_key_file="tokens.key",
            service_account_signing_key_file="tokens.key",
            kubelet_client_certificate="apiserver.crt",
            kubelet_client_key="apiserver.key",
            kubelet_certificate_authority="ca.crt",
            kubelet_preferred_address_types="InternalIP",
            audit_policy_file="audit.json",
            audit_log_path=self.audit_log,
        )
        self.wait("the API server", lambda: self.get("/readyz"), self._record("kube-apiserver"))
        self._start("kube-scheduler", config="scheduler.json", secure_port=0)
        self._start(
            "kube-controller-manager",
            kubeconfig="kube-controller-manager.kubeconfig",
            secure_port=0,
            leader_elect="false",
            root_ca_file="ca.crt",
            service_account_private_key_file="tokens.key",
            flex_volume_plugin_dir=self.folder / "flex",  # It would make one under /usr.
            node_monitor_grace_period=f"{NODE_GRACE}s",
            node_monitor_period="1s",
            kube_api_qps=500,
            kube_api_burst=1000,
        )

    def stop_apiserver(self):
        """The controllers stop too, as real ones do when they cannot renew their leases.

        Left running, they would wake with stale caches and declare healthy nodes lost.
        """
        for program in (*CONTROLLERS, "kube-apiserver"):
            processes.kill(self._record(program))

    def stop(self):
        self.stop_apiserver()
        processes.kill(self._record("etcd"))

    def compact(self):
        """The API server answers watches from a cache of its own, so that must be lost too."""
        self.stop_apiserver()
        revision = json.loads(self._etcdctl("put", "/test-cluster/compacted", "yes"))["header"]["revision"]
        self._etcdctl("compact", str(revision))
        self.start()

    def _etcdctl(self, *arguments):
        command = [self.programs / "etcdctl", f"--endpoints={self.etcd_url}", "--write-out=json", *arguments]
        return subprocess.run(command, env=tools.environment(), capture_output=True, check=True).stdout

    def get(self, path):
        """The body of the administrator's GET, or None if it fails."""
        context = credentials.tls(self.authority, self.folder, "admin")
        connection = http.client.HTTPSConnection(LOOPBACK, self.port, context=context, timeout=5)
        with closing(connection), suppress(OSError, http.client.HTTPException):
            connection.request("GET", path)
            with connection.getresponse() as response:
                return response.read() if response.status == 200 else None
        return None

    def wait(self, what, look, *records):
        """Wait for `look`, failing at once, with its log, if a process that it depends on ends."""
        records = records or [self._record(program) for program in CONTROLLERS]
        deadline = time.monotonic() + 120
        while not look():
            ended = [record for record in (self._record("etcd"), *records) if not processes.running(record)]
            if ended or time.monotonic() > deadline:
                log = (ended or records)[-1].with_suffix(".log")
                tail = "\n".join(log.read_text(errors="replace").splitlines()[-15:])
                raise ClusterError(f"{what} did not become ready. {log.name} ends:\n{tail}")
            time.sleep(0.1)
