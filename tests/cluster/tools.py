"""The programs of the control plane, installed once for each user and version."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

DEFAULT_VERSION = "1.34.3"


class ClusterError(Exception):
    pass


def version():
    return os.environ.get("KUBERNETES_VERSION", "").removeprefix("v") or DEFAULT_VERSION


def _prefix(wanted):
    return user_cache_path("runrig-tests") / f"kubernetes-{wanted}"


def missing(wanted=None):
    """What stands in the way of `install`, with its cure, or None."""
    if sys.platform != "linux":
        return "Linux, for the test cluster"
    if (_prefix(wanted or version()) / "complete").exists() or shutil.which("micromamba"):
        return None
    return "micromamba, to install Kubernetes: put it on PATH (see its installation guide)"


def available(wanted=None):
    return missing(wanted) is None


def install(wanted=None):
    """The folder that holds etcd, the kube-* programs, kubectl and helm."""
    wanted = wanted or version()
    if lack := missing(wanted):
        raise ClusterError(f"the test cluster needs {lack}")
    prefix = _prefix(wanted)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            packages = [
                f"kubernetes-server={wanted}",
                f"kubernetes-client={wanted}",
                "etcd",
                "kubernetes-helm",
            ]
            # The server's dependencies include the kubelet, which these tests must never run.
            command = ["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", "--no-deps"]
            result = subprocess.run([*command, *packages], capture_output=True, text=True, check=False)
            if result.returncode:
                raise ClusterError(f"micromamba could not install Kubernetes {wanted}:\n{result.stderr}")
            (prefix / "complete").touch()
    return Path(prefix, "bin")


def environment():
    """This process's variables, less any that could send a client to another server."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(("KUBE", "HELM_", "ETCD")) and not name.upper().endswith("_PROXY")
    }
