"""The folder of each member of an attempt, which is all that the server knows of its process.

    launch.json  what to start; removed at the end, since it holds the caller's environment
    boot         which start of the machine it was launched in
    lock         locked from before the supervisor exists until it exits
    state.json   written by the supervisor before it starts anything, and again as things happen
    stop         made by the server, to ask for an end; it may hold the Unix time for SIGKILL
    door         the supervisor's socket, for commands beside the run's own; removed at the end
    log          standard output and error together; a run's first folder has them for all the others

So a free lock with no state means never launched, and with an unfinished state means lost.
"""

import fcntl
import json
import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from runrig.host.launch import Account, Launch
from runrig.host.sessions import DOOR
from runrig.lifecycle.steps import Observation
from runrig.model.errors import Unavailable
from runrig.model.runs import PINNED_IMAGE

# Every process of a member inherits this variable, and so does its supervisor.
MARKER = "RUNRIG_MARKER"
RESTARTED = "the machine restarted"


@cache
def _this_boot() -> str:
    """A container that is started anew has the kernel's same ID, and another first process."""
    boot = ""
    with suppress(OSError):
        boot += Path("/proc/sys/kernel/random/boot_id").read_text()
        boot += Path("/proc/1/stat").read_text().rpartition(")")[2].split()[19]
    return boot


class Attempts:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._supervisors: dict[str, subprocess.Popen[bytes]] = {}
        root.mkdir(mode=0o700, exist_ok=True)

    def open_bell(self) -> int:
        """A pipe on which supervisors name their attempt whenever its state changes."""
        with suppress(FileExistsError):
            os.mkfifo(self._root / "bell", 0o600)
        return os.open(self._root / "bell", os.O_RDWR | os.O_NONBLOCK)

    def log(self, attempt: str) -> Path:
        return self._root / attempt / "log"

    def knows(self, attempt: str | None) -> bool:
        return bool(attempt and re.fullmatch(r"[0-9a-f-]{1,64}", attempt) and (self._root / attempt).is_dir())

    def remark(self, attempt: str, line: str) -> None:
        """Add a line of runrig's own to a log that nothing else is writing, unless it ends with that."""
        words = f"runrig: {line}\n".encode(errors="replace")
        with suppress(OSError):  # A full disk costs the log, not the work.
            (self._root / attempt).mkdir(exist_ok=True)
            self.log(attempt).touch(0o600)
            with self.log(attempt).open("r+b") as log:
                log.seek(max(0, log.seek(0, os.SEEK_END) - len(words)))
                if (last := log.read()) != words:
                    log.write(words if last[-1:] in (b"", b"\n") else b"\n" + words)

    def stage(self, attempt: str, launch: Launch) -> None:
        """Put down what to start, so that any server can start it."""
        for name in (launch.log_with or attempt, attempt):
            (self._root / name).mkdir(exist_ok=True)
        self.log(launch.log_with or attempt).touch(0o600)  # A supervisor could not wait for room to make it.
        with self._lock(attempt) as lock:
            if lock is not None and not (self._root / attempt / "state.json").exists():
                (self._root / attempt / "launch.json").write_text(json.dumps(asdict(launch)))

    def start(self, attempt: str, launch: Launch | None = None) -> None:
        """Start its supervisor, unless it has or has had one. With no `launch`, it has been staged."""
        if launch:
            self.stage(attempt, launch)
        folder = self._root / attempt
        with self._lock(attempt, lent=True) as lock:
            if lock is None or (folder / "state.json").exists():
                return
            if attempt in self._supervisors:
                complaint = (folder / "errors").read_text(errors="replace").strip().rpartition("\n")[2]
                raise Unavailable(f"its supervisor died at once ({complaint or 'with no message'})")
            (folder / "boot").write_text(_this_boot())
            # The supervisor may be root, so none of the caller's variables reach it.
            inherited = {
                name: os.environ[name]
                for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "HOME")
                if name in os.environ
            }
            with (folder / "errors").open("wb") as errors:
                self._supervisors[attempt] = subprocess.Popen(
                    [sys.executable, "-P", "-X", "utf8", "-m", "runrig.host.supervisor", folder, str(lock)],
                    stdin=subprocess.DEVNULL,
                    stdout=errors,
                    stderr=errors,
                    env=inherited | {MARKER: attempt},
                    pass_fds=[lock],
                    start_new_session=True,
                )

    def observe(self, attempt: str) -> Observation:
        folder = self._root / attempt
        if not folder.exists():
            return Observation("absent")
        with self._lock(attempt) as lock:
            alive = lock is None
            try:
                state = json.loads((folder / "state.json").read_text())
            except FileNotFoundError:
                return Observation("starting" if alive else "absent")
        for moment in state.keys() & {"started_at", "ended_at"}:
            state[moment] = datetime.fromtimestamp(state[moment], UTC)
        if "ended_at" in state:
            # A machine that shuts down in good order signals each supervisor.
            unasked = state["cause"] == "stop" and not (folder / "stop").exists()
            if unasked and _restarted_since(folder):
                return Observation("lost", state.get("started_at"), state["ended_at"], fault=RESTARTED)
            return Observation("exited", **state)
        if alive:
            return Observation("running" if state else "starting", **state)
        return Observation("lost", **state, fault=RESTARTED if _restarted_since(folder) else None)

    def running(self, attempt: str) -> Launch | None:
        """What it was started from, while it runs."""
        with suppress(FileNotFoundError):
            if self.observe(attempt).state == "running":
                kept = json.loads((self._root / attempt / "launch.json").read_text())
                kept["account"] = kept["account"] and Account(**kept["account"])
                known = {each.name: kept[each.name] for each in fields(Launch) if each.name in kept}
                return Launch(**known)
        return None

    @contextmanager
    def call(self, attempt: str) -> Iterator[socket.socket]:
        """A connection to its supervisor, which does not block."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK) as call:
            folder = os.open(self._root / attempt, os.O_PATH)
            try:
                call.connect(f"/proc/self/fd/{folder}/{DOOR}")  # Its real path may be too long for a socket.
            finally:
                os.close(folder)
            yield call

    def halt(self, attempt: str, until: datetime | None = None) -> None:
        """SIGTERM now, and SIGKILL at `until` or after the usual grace. Of several, the earliest counts."""
        stop, moment = self._root / attempt / "stop", str(until.timestamp()) if until else ""
        if not (stop.exists() and stop.read_text() == moment):
            draft = stop.with_suffix(".draft")
            try:
                draft.write_text(moment)
                draft.replace(stop)
            except OSError:  # A full disk still takes an empty file.
                stop.touch()

    def end_orphans(self, attempt: str) -> None:
        """End what a supervisor that was lost has left running."""
        launch = self._staged(attempt)
        if launch.get("remove"):
            _ask_engine(launch, launch["remove"])
        elif launch:
            _kill_marked(attempt)

    def release(self, attempt: str) -> str | None:
        """Clear up after an attempt that has ended. If its supervisor was lost, end what it left running.

        Returns its image as NAME@DIGEST, if the engine tells that.
        """
        launch_file, launch, image = self._root / attempt / "launch.json", self._staged(attempt), None
        if launch and self.observe(attempt).state == "lost":
            self.end_orphans(attempt)
        if launch.get("identify"):
            image = re.fullmatch(PINNED_IMAGE, _ask_engine(launch, launch["identify"]))
        launch_file.unlink(missing_ok=True)
        launch_file.with_name(DOOR).unlink(missing_ok=True)
        if supervisor := self._supervisors.pop(attempt, None):
            supervisor.wait()
        return image[0] if image else None

    def _staged(self, attempt: str) -> dict[str, Any]:
        """Empty once it is released. Nothing runs of one that a full disk or a loss of power cut short."""
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads((self._root / attempt / "launch.json").read_text()))
        return {}

    @contextmanager
    def _lock(self, attempt: str, lent: bool = False) -> Iterator[int | None]:
        """The attempt's lock, or None while a supervisor has it."""
        with (self._root / attempt / "lock").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield None
            else:
                yield file.fileno()
                if not lent:  # Or a child that another thread has just forked would keep it for a moment.
                    fcntl.flock(file, fcntl.LOCK_UN)


def _restarted_since(folder: Path) -> bool:
    try:
        return (folder / "boot").read_text() != _this_boot()
    except FileNotFoundError:  # An earlier runrig wrote none.
        return (folder / "state.json").stat().st_mtime < psutil.boot_time()


def _ask_engine(launch: dict[str, Any], command: list[str]) -> str:
    owner = launch["account"]
    rights = owner and {"user": owner["uid"], "group": owner["gid"], "extra_groups": owner["groups"]}
    with suppress(OSError, subprocess.TimeoutExpired):
        answer = subprocess.run(
            command, env=launch["env"], cwd="/", check=False, capture_output=True, timeout=60, **rights or {}
        )
        return str(answer.stdout.decode(errors="replace").strip())
    return ""


def marker_of(process: psutil.Process) -> str | None:
    """An earlier runrig had it in the variable that now has the attempt's number."""
    variables = process.environ()
    earlier = variables.get("RUNRIG_ATTEMPT", "")
    return variables.get(MARKER) or (None if earlier.isdigit() else earlier or None)


def attempt_of(process: psutil.Process) -> str | None:
    """The attempt that a process belongs to, by its own marker or an ancestor's."""
    with suppress(psutil.Error):
        for member in (process, *process.parents()):
            with suppress(psutil.Error):
                if attempt := marker_of(member):
                    return attempt
    return None


def _kill_marked(attempt: str) -> None:
    # A process may fork between being listed and being killed, so look again until none is found.
    for _ in range(50):
        marked = [process for process in psutil.process_iter() if attempt_of(process) == attempt]
        if not marked:
            return
        for process in marked:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(marked, timeout=0.1)
