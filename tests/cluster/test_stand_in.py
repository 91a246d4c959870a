"""The stand-in node does what a kubelet does, as seen through a real API server."""

import asyncio
import json
import re
import socket
import subprocess
import time
from pathlib import Path

import aiohttp
import psutil
import pytest

from runrig.model.fleet import FleetNode
from tests.cluster import credentials, tools
from tests.cluster.driver import WAIT, Driver, pod, until
from tests.cluster.harness import Cluster
from tests.cluster.ledger import trial
from tests.shared_data import lacking

pytestmark = pytest.mark.cluster
MOVED_KUBELET = "/var/snap/microk8s/common/var/lib/kubelet"
ECHO_SERVER = """
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
while True:
    with server.accept()[0] as client:
        client.sendall(client.recv(100).upper())
"""


@pytest.fixture(scope="module")
def cluster(request, tmp_path_factory):
    if request.config.getoption("--kubeconfig"):
        pytest.skip("tests the stand-in node, not your cluster")
    if lack := tools.missing():
        lacking(lack)
    made = Cluster.up(tmp_path_factory.mktemp("cluster"), [FleetNode(name="n1", cpu=8, memory="64Gi")])
    try:
        trial.start_plugin(Driver(made))
        yield Cluster(made.folder)
        assert not [name for name in made.nodes if "Traceback" in made.node_log(name).read_text()]
    finally:
        made.down()
    command_lines = (" ".join(process.info["cmdline"] or []) for process in psutil.process_iter(["cmdline"]))
    assert not [line for line in command_lines if str(made.folder) in line]
    assert not made.folder.exists()


@pytest.fixture
def kubectl(cluster):
    driver = Driver(cluster)
    yield driver
    driver.clear()


def state(kubectl, name, kind):
    """The pod's first container's state, once it is of that kind."""
    return until(lambda: kubectl.status(name).get("containerStatuses", [{}])[0].get("state", {}).get(kind))


def waits_for(kubectl, name, reason):
    return until(lambda: state(kubectl, name, "waiting")["reason"] == reason)


def mounting(name, script, path, **source):
    """A pod whose script has the folder of its one volume in $0."""
    container = {"command": ["sh", "-c", script, path], "volumeMounts": [{"name": "v", "mountPath": path}]}
    return pod(name, container=container, volumes=[{"name": "v", **source}])


def talk(cluster, path, protocol, *messages):
    """Send messages over a WebSocket, and return what each channel gave until it closed."""

    async def converse():
        keys, heard = cluster.kubeconfig.parent, {}
        options = {"protocols": [protocol], "ssl": credentials.tls(keys / "ca.crt", keys, "admin")}
        url = f"{cluster.url}/api/v1/namespaces/default/pods/{path}"
        async with aiohttp.ClientSession() as session, session.ws_connect(url, **options) as channels:
            for message in messages:
                await channels.send_bytes(message)
            async for message in channels:
                heard[message.data[0]] = heard.get(message.data[0], b"") + message.data[1:]
        await asyncio.sleep(0.25)  # aiohttp does not wait for TLS to shut down.
        return heard

    return asyncio.run(asyncio.wait_for(converse(), 30))


def test_the_ledger_trial(kubectl):
    passed = 0
    for claim, holds in trial.verdicts(kubectl):
        assert holds, (claim, kubectl.phases())
        passed += 1
    assert passed == 13


def test_pods_fail_with_the_kubelets_reasons(kubectl):
    greedy = {"resources": {"limits": {"cpu": "8100m"}}}
    kubectl.create(
        pod("bad-exit", "exit 3"),
        pod("bad-program", container={"command": ["no-such-program"]}),
        pod("bad-late", activeDeadlineSeconds=1),
        pod("bad-cpu", container=greedy, nodeName="n1"),
        pod("bad-cards", container={"resources": {"limits": {"nvidia.com/gpu": 5}}}, nodeName="n1"),
        pod("bad-init", initContainers=pod("", "exit 1", {"name": "init"})["spec"]["containers"]),
        pod("image", container={"image": "unknown:1"}),
        mounting("mount", "true", "/x", hostPath={"path": "/absent", "type": "Directory"}),
    )
    assert kubectl.reaches("bad", Failed=6)
    assert state(kubectl, "bad-exit", "terminated")["exitCode"] == 3
    unstarted = state(kubectl, "bad-program", "terminated")
    assert (unstarted["reason"], unstarted["exitCode"]) == ("StartError", 128)
    reasons = [kubectl.status(name)["reason"] for name in ("bad-late", "bad-cpu", "bad-cards")]
    assert reasons == ["DeadlineExceeded", "OutOfcpu", "UnexpectedAdmissionError"]
    assert waits_for(kubectl, "image", "ImagePullBackOff")
    assert "waiting to start" in kubectl.run("logs", "image").stderr
    assert "/absent is not a directory" in kubectl("get", "events", "--field-selector=reason=FailedMount")


def test_init_containers_come_first_and_failures_start_again(kubectl):
    script = 'echo x >>"$0/runs"; cat "$0/runs"; [ $(wc -l <"$0/runs") = 3 ]'
    manifest = mounting("again", script, "/data", emptyDir={})
    first = {"name": "init", "command": ["sh", "-c", 'echo init >"$0"', "/data/runs"]}
    manifest["spec"]["initContainers"] = [manifest["spec"]["containers"][0] | first]
    manifest["spec"]["restartPolicy"] = "OnFailure"
    kubectl.create(manifest)
    assert kubectl.reaches("again", Succeeded=1)
    assert kubectl.status("again")["containerStatuses"][0]["restartCount"] == 1
    assert kubectl("logs", "again").split() == ["init", "x", "x"]
    assert kubectl("logs", "again", "--previous").split() == ["init", "x"]


def test_a_container_gets_its_variables_and_no_others(cluster, kubectl):
    kubectl("create", "secret", "generic", "word", "--from-literal=key=hush")
    env = [
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        {"name": "a.word", "valueFrom": {"secretKeyRef": {"name": "word", "key": "key"}}},
        {"name": "MIXED", "value": "$(NODE) $$(NODE) $(LATER)"},
        {"name": "LATER", "value": "/host/file"},
    ]
    manifest = mounting("env", "", "/host", hostPath={"path": "/made", "type": "DirectoryOrCreate"})
    manifest["spec"]["containers"][0] |= {"command": ["env"], "args": ["ARG=$(a.word)"], "env": env}
    who = [cluster.kubectl[0], "auth", "whoami", "--kubeconfig"]
    kubectl.create(
        manifest, pod("who", container={"command": ["sh", "-c", '"$@" "$KUBECONFIG"', "sh", *who]})
    )
    assert kubectl.reaches("", Succeeded=2)
    seen = dict(line.split("=", 1) for line in kubectl("logs", "env").splitlines())
    assert all(seen.pop(name) for name in ("PATH", "HOME", "HOSTNAME", "KUBECONFIG"))
    assert seen == {
        "NODE": "n1",
        "a.word": "hush",
        "MIXED": "n1 $(NODE) $(LATER)",
        "LATER": f"{cluster.node_root('n1')}/made/file",
        "ARG": "hush",
    }
    assert "system:serviceaccount:default:default" in kubectl("logs", "who")


def test_an_optional_config_map_appears_in_its_volume(kubectl):
    script = 'until cat "$0/key" 2>/dev/null; do sleep 0.1; done'
    kubectl.create(mounting("config", script, "/config", configMap={"name": "late", "optional": True}))
    assert kubectl.reaches("config", Running=1)
    kubectl("create", "configmap", "late", "--from-literal=key=value")
    assert kubectl.reaches("config", Succeeded=1)
    assert kubectl("logs", "config") == "value"


def test_logs_are_followed_cut_and_timed(kubectl):
    kubectl.create(pod("talk", "echo one; echo two >&2; sleep 2; echo three"))
    assert state(kubectl, "talk", "running")
    assert kubectl("logs", "talk", "--follow") == "one\ntwo\nthree\n"
    assert kubectl("logs", "talk", "--tail=2", "--limit-bytes=6") == "two\nth"
    times = [line.split()[0] for line in kubectl("logs", "talk", "--timestamps").splitlines()]
    assert times[0] < times[1] < times[2]
    assert kubectl("logs", "talk", f"--since-time={times[2]}") == "three\n"


def test_deletion_is_graceful_and_a_finalizer_does_not_keep_the_log(cluster, kubectl):
    held = [pod("polite", f"echo up; {WAIT.replace('exit', repr('exit 0'))}")]
    held.append(pod("deaf", "trap '' TERM; echo up; sleep 900"))
    for manifest in held:
        manifest["metadata"]["finalizers"] = ["example.com/hold"]
    kubectl.create(*held)
    assert kubectl.sees("polite") == kubectl.sees("deaf") == "up"
    (pid,) = cluster.container_pids("default", "deaf")
    kubectl("delete", "pod", "polite", "deaf", "--wait=false")
    assert kubectl.reaches("", Succeeded=1, Failed=1)
    assert state(kubectl, "deaf", "terminated")["exitCode"] == 137
    assert not psutil.pid_exists(pid)
    assert until(lambda: "unable to retrieve container logs" in kubectl("logs", "deaf"))
    for name in ("polite", "deaf"):
        kubectl("patch", "pod", name, "-p", '{"metadata": {"finalizers": null}}')


def test_work_and_grants_survive_the_stand_ins_death(cluster, kubectl):
    script = 'until [ -e "$0/go" ]; do sleep 0.1; done; echo done; exit 7'
    kubectl.create(
        mounting("ends", script, "/gate", hostPath={"path": "/gate"}),
        trial.user("keeps", trial.WHOLE, "gpu-1"),
    )
    assert kubectl.reaches("", Running=2)
    pids = cluster.container_pids("default", "keeps")
    cluster.kill_node("n1")
    (cluster.node_root("n1") / "gate" / "go").touch()
    assert until(lambda: not cluster.container_pids("default", "ends"))
    cluster.start_node("n1")
    assert state(kubectl, "ends", "terminated")["exitCode"] == 7
    assert kubectl("logs", "ends") == "done\n"
    assert trial.whole_cards_become(kubectl, 4)
    kubectl.create(trial.user("rival", trial.WHOLE, "gpu-1"))
    assert kubectl.sees("rival") in ("gpu-0", "gpu-2", "gpu-3")
    assert cluster.container_pids("default", "keeps") == pids != []
    assert cluster.container_edits("default", "keeps")["deviceNodes"][0]["path"] == "/dev/gpu-1"


def test_cdi_names_are_resolved_unless_the_runtime_is_too_old(cluster, kubectl):
    def user(name):
        return pod(name, f"echo sees $CARD; {WAIT}", {"resources": {"limits": {"runrig.dev/cdi": 1}}})

    kubectl.create(user("new"))
    assert waits_for(kubectl, "new", "CreateContainerError")
    edits = {"env": ["CARD=zero"], "deviceNodes": [{"path": "/dev/card0", "hostPath": "/dev/zero"}]}
    spec = {
        "cdiVersion": "0.5.0",
        "kind": "runrig.dev/cdi",
        "devices": [{"name": "a", "containerEdits": edits}],
    }
    folder = Path(cluster.node_root("n1"), "var/run/cdi")
    folder.mkdir(parents=True)
    (folder / "lab.json").write_text(json.dumps(spec))
    assert kubectl.sees("new") == "sees zero"
    assert cluster.container_edits("default", "new")["deviceNodes"] == edits["deviceNodes"]
    kubectl.clear()
    cluster.set_runtime("n1", "containerd://1.6.20")
    assert until(lambda: "containerd://1.6.20" in kubectl("get", "node", "n1", "-o", "wide"))
    kubectl.create(user("old"))
    assert kubectl.sees("old") == "sees"
    cluster.set_runtime("n1", "containerd://2.0.0")


@pytest.mark.parametrize("websockets", ["true", "false"])
def test_kubectl_exec(kubectl, websockets):
    kubectl.create(pod("host", container={"env": [{"name": "WORD", "value": "inside"}]}))
    assert kubectl.reaches("host", Running=1)
    options = {"typed": "typed\n" * 50_000, "KUBECTL_REMOTE_COMMAND_WEBSOCKETS": websockets}
    result = kubectl.run("exec", "-i", "host", "--", "sh", "-c", "cat; echo $WORD >&2; exit 5", **options)
    assert (result.returncode, result.stderr.splitlines()[0]) == (5, "inside")
    assert result.stdout == options["typed"]
    assert "not found" in kubectl.run("exec", "host", "--", "no-such-program").stderr


def test_exec_gives_a_websocket_client_a_terminal(cluster, kubectl):
    kubectl.create(pod("host"))
    assert kubectl.reaches("host", Running=1)
    script = "read line; stty size </dev/tty; exit $line"
    path = f"host/exec?stdin=1&stdout=1&tty=1&command=sh&command=-c&command={script.replace(';', '%3B')}"
    heard = talk(cluster, path, "v4.channel.k8s.io", b'\4{"Width": 99, "Height": 33}', b"\0" + b"6\n")
    assert heard[1].split() == [b"6", b"33", b"99"]
    assert json.loads(heard[3])["details"]["causes"] == [{"reason": "ExitCode", "message": "6"}]


def test_ports_are_forwarded(cluster, kubectl):
    kubectl.create(pod("echo", container={"image": "runrig:test", "command": ["python", "-c", ECHO_SERVER]}))
    port = int(kubectl.sees("echo"))
    heard = talk(cluster, f"echo/portforward?ports={port}", "v4.channel.k8s.io", b"\0hello")
    assert heard[0] == port.to_bytes(2, "little") + b"HELLO"
    with socket.create_server(("127.0.0.1", 0)) as outsider:
        heard = talk(cluster, f"echo/portforward?ports={outsider.getsockname()[1]}", "v4.channel.k8s.io")
    assert b"connection refused" in heard[1]
    command = [*cluster.kubectl, "port-forward", "--address=127.0.0.1", "echo", f":{port}"]
    with subprocess.Popen(command, env=cluster.env, stdout=subprocess.PIPE, text=True) as forwarder:
        try:
            local = int(re.search(r":(\d+) ->", forwarder.stdout.readline())[1])
            for word in (b"one", b"two"):
                with socket.create_connection(("127.0.0.1", local), 10) as client:
                    client.sendall(word)
                    assert (client.recv(100), client.recv(100)) == (word.upper(), b"")
        finally:
            forwarder.kill()


def test_a_watch_expires_and_the_node_goes_on(cluster, kubectl):
    version = json.loads(kubectl("get", "--raw", "/api/v1/pods"))["metadata"]["resourceVersion"]
    cluster.compact()
    event = kubectl("get", "--raw", f"/api/v1/pods?watch=1&resourceVersion={version}&timeoutSeconds=5")
    assert json.loads(event)["object"]["code"] == 410
    kubectl.create(pod("after", "true"))
    assert kubectl.reaches("after", Succeeded=1)
    writes = [json.loads(line) for line in cluster.audit_log.read_text().splitlines()]
    assert {"admin", "system:node:n1"} <= {write["user"]["username"] for write in writes}
    assert not {"get", "list", "watch"} & {write["verb"] for write in writes}


def test_a_lost_node_shows_and_returns(cluster, kubectl):
    cluster.add_node(FleetNode(name="n2", cpu=2, memory="4Gi", arch="arm64"), kubelet_folder=MOVED_KUBELET)
    assert Path(f"{cluster.node_root('n2')}{MOVED_KUBELET}/device-plugins/kubelet.sock").is_socket()
    assert kubectl.get("node", "n2")["metadata"]["labels"]["kubernetes.io/arch"] == "arm64"
    kubectl.create(pod("victim", node="n2"))
    assert kubectl.reaches("victim", Running=1)
    cluster.lose_node("n2")
    lost = time.monotonic()
    assert until(lambda: not cluster.container_pids("default", "victim"))
    assert until(lambda: "NotReady" in kubectl("get", "node", "n2"))
    assert time.monotonic() - lost < 30
    cluster.start_node("n2")
    assert state(kubectl, "victim", "terminated")["reason"] == "Unknown"
