import fcntl
import os
import shutil
import signal
import subprocess

import pytest
from hypothesis import settings
from platformdirs import user_cache_path

from tests import postgresql as postgres
from tests.rig import Rig
from tests.shared_data import lacking

LONGEST = ("console", "examples", "fuzz", "manual", "soak")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_configure():
    """Under `nohup` or `&`, commands would inherit ignored signals. A handler is not inherited."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_addoption(parser):
    parser.addoption("--kubeconfig", help="run the cluster tests on this cluster, which has runrig's chart")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes a whole file, and so starts its servers once. The longest go first."""
    items.sort(key=lambda item: item.path.parent.name not in LONGEST)
    for item in items:
        if "server_and_registry" in item.fixturenames:
            item.add_marker(pytest.mark.registry)
        if "ceph" in item.fixturenames:
            item.add_marker(pytest.mark.ceph)
        item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid():
        lacking("root")


@pytest.fixture(scope="session")
def postgresql():
    if not postgres.programs():
        lacking("PostgreSQL 15 or newer")
    with postgres.running() as server:
        yield server


@pytest.fixture
def rig(tmp_path):
    """A home with no server yet."""
    with Rig(tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rig")) as made:
        yield made.up()


@pytest.fixture
def served(shared_rig):
    """A server on the example fleet, shared by a module's tests. Each finds it idle."""
    yield shared_rig
    shared_rig.stop_runs()


@pytest.fixture(scope="session")
def helm():
    if found := shutil.which("helm"):
        return found
    if not shutil.which("micromamba"):
        lacking("helm, or micromamba to install it")
    prefix = user_cache_path("runrig-tests", ensure_exists=True) / "helm"
    with (prefix.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "bin" / "helm").exists():
            install = [
                "micromamba",
                "create",
                "-q",
                "-y",
                "-p",
                prefix,
                "-c",
                "conda-forge",
                "kubernetes-helm",
            ]
            subprocess.run(install, check=True)
    return prefix / "bin" / "helm"
