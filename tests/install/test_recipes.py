"""The systemd units, and what of docs/three-machines.md needs no cluster. Neither systemd nor k3s starts."""

import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from tests.install.installs import ROOT, run
from tests.postgresql import free_port
from tests.shared_data import lacking

UNITS = ROOT / "deploy/systemd"
RECIPE = (ROOT / "docs/three-machines.md").read_text()


@pytest.mark.parametrize("name", ["runrig.service", "runrig-server.service"])
def test_systemd_finds_no_fault_in_a_unit(name, tmp_path):
    if not shutil.which("systemd-analyze"):
        lacking("systemd-analyze")
    (tmp_path / name).write_text((UNITS / name).read_text().replace("/usr/local/bin/runrig", sys.executable))
    # An unknown setting is only a warning, so the status alone says too little.
    command = ["systemd-analyze", "verify", "--man=no", tmp_path / name]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, [line for line in done.stderr.splitlines() if name in line]) == (0, [])


def test_the_recipes_server_takes_its_first_user_and_ends_as_systemd_expects(rig):
    port, home = str(free_port()), rig.folder / "state"

    def here(line):
        return shlex.split(re.sub(r"192\.0\.2\.1|0\.0\.0\.0", "127.0.0.1", line).replace("7460", port))

    def typed(start):
        return here(re.search(rf"runrig ({start}[^#\n]*)", RECIPE)[1])

    start = re.search(r"ExecStart=\S+ (.*)", (UNITS / "runrig-server.service").read_text())[1]
    start = start.replace("$OPTIONS", re.search(r"OPTIONS=([^']*)", RECIPE)[1])
    home.mkdir(0o700)
    with rig.start(*here(start), "--ssh-port=0", "--web-ports=off", env={"RUNRIG_HOME": str(home)}) as server:
        try:
            assert "is serving its clusters" in server.stderr.readline()
            rig.ok(*typed(r"login \S+ --with-token"), typed=(home / "token").read_text())
            password = rig.ok(*typed("users add")).strip()
            assert "as user-a" in rig.cli(*typed(r"login \S+ --user"), typed=password).stderr
            server.terminate()
            assert server.wait(60) in (0, -signal.SIGTERM)  # Any other would count as a failure.
        finally:
            server.kill()


def test_the_values_for_k3s_use_the_imported_image_and_its_containerds_file(helm):
    options = re.search(r"helm install (.*)", RECIPE)[1].split()
    text = run(helm, "template", *options, "--kubeconfig=/dev/null", "--kube-version=v1.34.3+k3s1", cwd=ROOT)
    made = [*filter(None, YAML(typ="safe").load_all(text))]
    pods = {
        each["metadata"]["name"]: each["spec"]["template"]
        for each in made
        if "template" in each.get("spec", {})
    }
    built = re.search(r"buildah build .*-t (\S+)", RECIPE)[1]
    for name in ("runrig-agent", "runrig-operator"):
        [container] = pods[name]["spec"]["containers"]
        assert (container["image"], container["imagePullPolicy"]) == (built, "IfNotPresent")
    agent = pods["runrig-agent"]["spec"]
    config = "--containerd-config=/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
    assert config in agent["containers"][0]["args"]
    folders = {volume["hostPath"]["path"] for volume in agent["volumes"] if "hostPath" in volume}
    assert folders >= {"/var/lib/kubelet/device-plugins", "/var/lib/kubelet/pod-resources", "/var/run/cdi"}
    assert not {"Ingress", "PersistentVolumeClaim"} & {each["kind"] for each in made}
    [policy] = [each for each in made if each["kind"] == "Policy"]
    assert policy["spec"]["storageClass"] == "local-path"
