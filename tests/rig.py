"""A real server on a home of its own, driven through the real command and client."""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest
import yaml
from sqlalchemy import inspect

from runrig import Client, RunrigError
from runrig.server.database import Database

EXAMPLE_FLEET = Path(__file__).parents[1] / "examples" / "fleet.yaml"
H100, L40S, CPU = "nvidia-h100-80gb-hbm3-linux-amd64", "nvidia-l40s-linux-amd64", "cpu-only-linux-amd64"
FOREVER = ["sleep", "600"]
# A launcher whose server reads its cards several times a second.
HASTY = (
    "-c",
    "import runpy; from runrig.clusters.local import runner; "
    "runner.COLLECT_SECONDS = runner.SURVEY_SECONDS = 0.2; runpy.run_module('runrig', run_name='__main__')",
)


def eventually(look, seconds=30):
    """The first true thing that `look` returns."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return seen


def unique(stem):
    return f"{stem}-{secrets.token_hex(3)}"


def certificate(folder):
    """The files of a self-signed certificate for the name localhost, and of its key."""
    files = folder / "certificate", folder / "key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    options = ["-addext", "subjectAltName=DNS:localhost", "-out", files[0], "-keyout", files[1]]
    subprocess.run(["openssl", *request.split(), *options], check=True, capture_output=True)
    return files


def alive(pid):
    """A zombie's other threads keep its files and ports open until they too have ended."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(pid))
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False


def refusal(result):
    """The message of a command that must have refused in one or two lines."""
    assert result.returncode != 0
    assert result.stdout == ""
    assert 1 <= len(result.stderr.splitlines()) <= 2, result.stderr
    return result.stderr


class Rig:
    def __init__(self, folder, database=None):
        self.folder, self.home = folder, folder / "home"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("RUNRIG_")}
        self.env |= {"RUNRIG_HOME": str(self.home), "RUNRIG_SOCKET": str(folder / "socket")}
        self.env |= {"RUNRIG_DATABASE_URL": database} if database else {}
        self.database, self.client, self.address = database, None, None
        self._clients = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        if self.address and alive(self.address["pid"]):
            self.kill()
        # Every supervisor works in a folder under this home.
        for process in psutil.process_iter(["cwd"]):
            if (process.info["cwd"] or "").startswith(f"{self.home}/runs/"):
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
        log = self.home / "server.log"
        assert not log.exists() or "Traceback" not in log.read_text()

    def start(self, *arguments, launcher=("-m", "runrig"), env=None, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options = {"cwd": self.folder, "text": True, "env": self.env | (env or {})} | pipes | options
        return subprocess.Popen([sys.executable, *launcher, *map(str, arguments)], **options)

    def cli(self, *arguments, typed="", **options):
        with self.start(*arguments, **options) as process:
            try:
                output = process.communicate(typed or None, timeout=90)
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, *output)

    def ok(self, *arguments, **options):
        result = self.cli(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *arguments, **options):
        return json.loads(self.ok(*arguments, "--json", **options))

    def up(self, *arguments, fleet=EXAMPLE_FLEET, port=0, **options):
        """`fleet` is a file, a file's text, or None for this machine."""
        if isinstance(fleet, str):
            (self.folder / "fleet.yaml").write_text(fleet)
            fleet = self.folder / "fleet.yaml"
        arguments = (*(["--fleet", fleet] if fleet else []), *arguments)
        self.ok("up", "--detach", "--port", port, *arguments, **options)
        self.address = json.loads((self.home / "server.json").read_text())
        self.client = self.client_with(self.address["token"])
        return self

    def client_with(self, token):
        self._clients.append(Client(self.address["url"], token))
        return self._clients[-1]

    def person(self, stem="user", **options):
        """A new user's client, which also has their `name` and their `token`."""
        user = self.client.add_user(unique(stem), **options)
        token = self.client.add_token(user=user.name).token
        client = self.client_with(token)
        client.name, client.token = user.name, token
        return client

    def http(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx2.Client(base_url=self.address["url"] + "/api/v1", headers=headers, trust_env=False)

    def project(self, **roles):
        """A new project that may run work here. `roles` are such as `owner=[ann]`."""
        name = self.client.add_project(unique("project"), clusters=["local"], trusted=True).name
        for role, people in roles.items():
            for person in people:
                self.client.set_member(name, person.name, role=role)
        return name

    @contextmanager
    def records(self):
        """A connection to the server's database."""
        with (
            closing(Database(self.database or self.home / "runrig.db")) as database,
            database.engine.begin() as connection,
        ):
            yield connection

    def stored(self):
        """All that the database holds, as text."""
        with self.records() as connection:
            tables = inspect(connection).get_table_names()
            rows = (row for table in tables for row in connection.exec_driver_sql(f"SELECT * FROM {table}"))
            return str([tuple(row) for row in rows])  # A row's own repr drops the middle of a long value.

    def kill(self):
        os.kill(self.address["pid"], signal.SIGKILL)
        eventually(lambda: not alive(self.address["pid"]))

    def run(self, command=FOREVER, **options):
        return self.client.run(command, **{"directory": self.folder} | options)

    def running(self, command=FOREVER, **options):
        return self.reaches(self.run(command, **options), "Running")

    def working(self, client=None, **options):
        """A run that goes on until `finish`."""
        line = 'echo $$; until [ -e "$RUNRIG_RUN.done" ]; do sleep 0.1; done'
        run = (client or self.client).run(["sh", "-c", line], directory=self.folder, **options)
        eventually(lambda: self.log(run))
        return self.reaches(run, "Running")

    def load(self, run, memory_mib, use):
        """Put a `working` run's process on its simulated card, and wait until that has been read."""
        path, pid, grant = self.folder / "fleet.yaml", int(self.log(run)), run.grants[0]
        fleet = yaml.safe_load(path.read_text())
        [node] = [node for node in fleet["nodes"] if node["name"] == run.node]
        node["processes"] = [each for each in node.get("processes", []) if each.get("pid") != pid]
        if memory_mib:
            place = {"card": grant.index, "slot": grant.start, "pid": pid}
            node["processes"].append({"name": "work", "memory": f"{memory_mib}Mi", "use": use} | place)
        path.with_suffix(".new").write_text(json.dumps(fleet))
        path.with_suffix(".new").replace(path)

        def read():
            last = self.client.run_history(run.name).points[-2:]
            return [point.memory_mib for point in last] == [memory_mib] * 2

        eventually(read)

    def finish(self, run):
        self.load(run, 0, 0)
        (self.folder / f"{run.name}.done").touch()
        return self.client.wait(run.name)

    def reaches(self, run, phase):
        return eventually(lambda: (now := self.client.get_run(run.name)).phase == phase and now)

    def log(self, run):
        return b"".join(self.client.logs(run.name)).decode()

    def output(self, command, **options):
        """The log of a run that must succeed."""
        run = self.client.wait(self.run(command, **options).name)
        assert run.phase == "Succeeded", (run.reason, self.log(run))
        return self.log(run)

    def views(self, name):
        return views(self.client.get_type(name))

    def stop_runs(self):
        runs = [self.client.stop(run.name) for run in reversed(self.client.runs())]
        for run in runs:
            self.client.wait(run.name)


def refused(status, call, *arguments, **options):
    """The message of a client's call that must fail with this status."""
    with pytest.raises(RunrigError) as caught:
        call(*arguments, **options)
    assert caught.value.status == status, caught.value
    return str(caught.value)


def views(kind):
    """EX, SH, SL and PT, as `runrig types` prints them."""
    capacity = kind.capacity
    return f"{capacity.exclusive} {capacity.shared} {capacity.sliced} {capacity.partitioned}"
