"""The soak's rig on this machine: `runrig up --fleet` on PostgreSQL, and the ways to break it.

A rig gives the driver a `url` and an administrator's `token`; the name of its `cluster`; the `whole` type, of
six cards on three nodes, and the `partitioned` type, of one card of 80 GB; a `journal` that all workloads can
append to, and `read_journal`; `faults`, by name; and at the end its `complaints` and `leftovers`.
A fault is a context manager that takes a `random.Random`, and gives what the checker should know of it.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx2
import psutil

from tests import postgresql
from tests.soak.relay import Relay

NODES = {name: {"model": "L40S", "count": 2} for name in "abc"} | {"m": {"model": "H100 80GB", "mig": True}}


class LocalRig:
    cluster, whole, partitioned = "local", "l40s", "h100"

    def __init__(self, folder):
        self.journal, self._folder, self._disk = folder / "journal", folder, folder / "disk"
        self._home, self._log = self._disk / "home", folder / "server.log"
        self._buckets = self._home / "data" / "buckets"
        self.token, self._port = os.urandom(16).hex(), postgresql.free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self._stack, self._server, self._server_fault = ExitStack(), None, threading.Lock()
        self._ending = threading.Event()
        self.faults = {
            "server killed": self._server_killed,
            "server paused": self._server_paused,
            "supervisors killed": self._supervisors_killed,
            "database killed": self._database_killed,
            "database cut off": lambda _: self._relay_set("cut", True),
            "database silent": lambda _: self._relay_set("silent", True),
            "commits unanswered": self._commits_unanswered,
            "storage away": self._storage_away,
            "card sick": self._card_sick,
            "disk full": self._disk_full,
        }

    def __enter__(self):
        with ExitStack() as stack:
            self._disk.mkdir()
            mounting = ["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", self._disk]
            if subprocess.run(mounting, check=False, capture_output=True).returncode:
                del self.faults["disk full"]
            else:
                stack.callback(subprocess.run, ["umount", "--lazy", self._disk], check=True)
            self._buckets.with_name("store").mkdir(parents=True)
            self._buckets.symlink_to("store")
            self._database = stack.enter_context(postgresql.running())
            self._relay = stack.enter_context(Relay(self._database.port))
            self._database_url = self._database.new_database().replace(
                f":{self._database.port}/", f":{self._relay.port}/"
            )
            self._write_fleet()
            self.journal.touch()
            stack.callback(self._end_all)
            self._start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def read_journal(self):
        return self.journal.read_text().splitlines()

    def complaints(self):
        """The end of each traceback in the server's log."""
        found = re.findall(r"^Traceback .*\n(?: .*\n)+(.*)", self._log.read_text(), re.MULTILINE)
        return sorted({line[:200] for line in found})

    def leftovers(self):
        """What runs should have given back: their processes, folders and slices."""
        folders = [path for path in (self._home / "work").glob("*") if not path.name.startswith(".")]
        folders += (self._home / "work").glob(".[es]*/*")
        return [f"process {each.pid}" for each in self._of_runs()] + [f"folder {each}" for each in folders]

    def _start(self, again=False):
        """As systemd would, it keeps trying to start a server `again`."""
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        env |= {"HOME": str(self._folder), "RUNRIG_HOME": str(self._home), "RUNRIG_ADMIN_TOKEN": self.token}
        env |= {"RUNRIG_DATABASE_URL": self._database_url, "RUNRIG_SOCKET": str(self._folder / "socket")}
        command = [sys.executable, "-m", "runrig", "up", "--fleet", "fleet.yaml", "--port", str(self._port)]
        deadline = time.monotonic() + 600
        while not self._ending.wait(0.2):
            assert time.monotonic() < deadline, f"the server does not start: see {self._log}"
            if not self._server or self._server.poll() is not None:
                assert again or not self._server, self._log.read_text()
                with self._log.open("a") as log:
                    streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                    self._server = subprocess.Popen(command, cwd=self._folder, env=env, **streams)
            with suppress(httpx2.TransportError):
                httpx2.get(f"{self.url}/healthz", trust_env=False, verify=False)
                return

    def _kill(self):
        self._server.kill()
        self._server.wait()

    def _end_all(self):
        self._ending.set()
        if self._server:
            self._kill()
        for process in self._of_runs():
            with suppress(psutil.Error):
                process.kill()

    def _of_runs(self):
        """Supervisors work in a folder of this home, and each workload is told this journal."""
        found = []
        for process in psutil.process_iter(["cwd"]):
            with suppress(psutil.Error):
                supervises = (process.info["cwd"] or "").startswith(f"{self._home}/runs/")
                if supervises or process.environ().get("SOAK_JOURNAL") == str(self.journal):
                    found.append(process)
        return found

    def _write_fleet(self, **faults):
        size = {"cpu": 16, "memory": "64Gi"}
        nodes = [
            {"name": name, "cards": cards, "faults": faults.get(name, {})} | size
            for name, cards in NODES.items()
        ]
        (draft := self._folder / "fleet.new").write_text(json.dumps({"nodes": nodes}))
        draft.replace(self._folder / "fleet.yaml")

    @contextmanager
    def _server_killed(self, _):
        with self._server_fault:
            self._kill()
            yield {}
            self._start(again=True)

    @contextmanager
    def _server_paused(self, _):
        with self._server_fault:
            self._server.send_signal(signal.SIGSTOP)
            yield {}
            self._server.send_signal(signal.SIGCONT)

    def _supervisors(self):
        for process in self._of_runs():
            with suppress(psutil.Error, OSError, ValueError):
                if "runrig.host.supervisor" in (words := process.cmdline()):
                    yield process, json.loads((self._home / words[-2] / "launch.json").read_text())["env"]

    @contextmanager
    def _supervisors_killed(self, chance):
        """All of one node's. Half the time their workloads live on, and must be found and ended."""
        found, whole, victims = list(self._supervisors()), chance.random() < 0.5, []
        node = chance.choice(sorted({env["RUNRIG_NODE"] for _, env in found} or NODES))
        for supervisor, env in found:
            if env["RUNRIG_NODE"] == node:
                victims.append([env["RUNRIG_RUN"], int(env["RUNRIG_ATTEMPT"])])
                with suppress(psutil.Error):
                    for process in [supervisor, *(supervisor.children(recursive=True) if whole else ())]:
                        process.kill()
        yield {"victims": victims}

    @contextmanager
    def _database_killed(self, _):
        self._database.stop()
        yield {}
        self._database.start()

    @contextmanager
    def _relay_set(self, name, value):
        before = getattr(self._relay, name)
        setattr(self._relay, name, value)
        yield {}
        setattr(self._relay, name, before)

    def _commits_unanswered(self, chance):
        return self._relay_set("loses", lambda sent: b"COMMIT" in sent and chance.random() < 0.25)

    def _point_buckets(self, target):
        (link := self._buckets.with_name("link")).symlink_to(target)
        link.replace(self._buckets)

    @contextmanager
    def _storage_away(self, _):
        """A link to itself fails every call, even root's, as a file server that is gone does."""
        self._point_buckets(self._buckets.name)
        yield {}
        self._point_buckets("store")

    @contextmanager
    def _card_sick(self, chance):
        node = chance.choice(sorted(NODES))
        fault = chance.choice(["lost", "lost", "remap-failed", "xid-79", "xid-48"])
        self._write_fleet(**{node: {chance.randrange(NODES[node].get("count", 1)): fault}})
        yield {"node": node, "needs_resuming": fault.startswith("xid")}
        self._write_fleet()

    @contextmanager
    def _disk_full(self, _):
        assert self._disk.is_mount()
        with suppress(OSError), (self._disk / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(1 << 20)):
                pass
        yield {}
        (self._disk / "filler").unlink()
