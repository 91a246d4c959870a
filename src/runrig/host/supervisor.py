"""The small process that stands between the server and one member: `python -m runrig.host.supervisor DIR`.

It outlives the server. It keeps the log, holds the time limit, ends the whole process tree and records how
the command ended. It speaks to the server through files in DIR, which `attempts.py` describes.
It also starts the commands of those who enter the run: see `sessions.py`.
A run waits for this module to load, so it imports as little as it can.
"""

import ctypes
import json
import os
import select
import signal
import sys
import time
import warnings  # noqa: F401  os.execvpe imports it, by when the run's account may be unable to read it.

from runrig.host.log_writing import LogWriter
from runrig.host.masking import Mask
from runrig.host.sessions import Sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

LEFTOVER_GRACE = 2.0
_TICK = 0.1
_PR_SET_CHILD_SUBREAPER = 36


def _become(launch: "dict[str, Any]") -> None:
    """Take on the owner's rights first, so that all later paths are checked against them."""
    if account := launch["account"]:
        os.setgroups(account["groups"])
        os.setgid(account["gid"])
        os.setuid(account["uid"])
    os.umask(launch["umask"])


def _is_missing(program: str, env: dict[str, str], error: BaseException) -> bool:
    """A search of PATH ends in "Permission denied" if any of its folders cannot be read."""
    if isinstance(error, PermissionError) and "/" not in program:
        return not any(os.path.exists(os.path.join(folder, program)) for folder in os.get_exec_path(env))
    return isinstance(error, FileNotFoundError)


def _take_terminal() -> None:
    import fcntl
    import termios

    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    os.fchmod(0, 0o600)


def _execute(launch: "dict[str, Any]", argv: list[str], ends: list[int], errors: int | None) -> "NoReturn":
    """In the child. If the command cannot start, say why on `errors`, or else on its own standard error."""
    step, code = "start a session", 125
    try:
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        for standard, end in enumerate(ends):
            os.dup2(end, standard)
        if launch.get("terminal"):
            _take_terminal()
        if cgroup := launch.get("cgroup"):
            step = f"join the cgroup {cgroup}"
            os.write(os.open(f"{cgroup}/cgroup.procs", os.O_WRONLY), b"0")
        step = "take on the owner's account"
        _become(launch)
        step = f"enter {launch['directory']!r}"
        os.chdir(launch["directory"])
        step, code = f"run {argv[0][:200]!r}", 126
        os.execvpe(argv[0], argv, launch["env"])
    except BaseException as error:
        cause = getattr(error, "strerror", None) or repr(error)
        if code == 126 and _is_missing(argv[0], launch["env"], error):
            code, cause = 127, "no such program. For a shell line, use: sh -c 'LINE'"
        complaint = f"cannot {step}: {cause}" if errors else f"runrig: cannot {step}: {cause}\n"
        os.write(errors or 2, complaint.encode(errors="replace"))
    finally:
        os._exit(code)


class Supervisor:
    def __init__(self, launch: "dict[str, Any]") -> None:
        self.launch = launch
        self.state: dict[str, Any] = {}
        log = f"../{launch['log_with']}/log" if launch.get("log_with") else "log"
        self.log = LogWriter(log, launch["log_limit"], launch.get("label", ""))
        self.limit = float("inf")  # When its time is up, by the monotonic clock.
        self.mask = Mask(launch.get("masked", []))
        self.status: int | None = None
        self.told_to_stop = False
        self.recorded = False  # Whether the state file is up to date.
        self.sessions = Sessions(self.admit)

        self.signals, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "told_to_stop", True))
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    def run(self) -> None:
        self.record()  # From here on, this attempt is never launched again.
        if not self.launch["remove"]:
            # Orphans become ours, so nothing leaves the tree. An engine's own daemons must be free to.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.output, output = os.pipe()
        if account := self.launch["account"]:
            os.fchown(output, account["uid"], account["gid"])  # So that the run can open /dev/stdout.
        self.inputs = [self.signals, self.output]
        self.pid, failure = self.spawn(self.launch["argv"], output)
        os.close(output)
        if not failure:
            self.state["started_at"] = time.time()
            self.record(patient=False)
        cause = self.watch()
        self.sessions.close()
        self.end_all(cause)
        self.log.add(self.mask.rest())
        self.log.flush(everything=True)

        code = os.waitstatus_to_exitcode(self.status or 0)
        cause = "start" if failure else cause or ("signal" if code < 0 else None)
        self.state |= {"ended_at": time.time(), "exit_code": 128 - code if code < 0 else code}
        self.state |= {"cause": cause, "message": failure}
        self.record()

    def spawn(self, argv: list[str], output: int) -> tuple[int, str]:
        errors, report = os.pipe()
        if not (pid := os.fork()):
            _execute(self.launch, argv, [0, output, output], report)
        os.close(report)
        with open(errors, encoding="utf-8") as failure:
            return pid, failure.read()

    def admit(self, request: "dict[str, Any]", ends: list[int]) -> int:
        """Start a session's command. It is not waited for, since its folder may hang.

        With no `ends` it has the supervisor's own input, the null device, for all three.
        """
        if account := self.launch["account"]:
            for end in ends:
                os.fchown(end, account["uid"], account["gid"])
        if not (pid := os.fork()):
            changes = {"env": self.launch["env"] | request["env"], "terminal": request["terminal"]}
            _execute(self.launch | changes, request["argv"], ends or [0, 0, 0], None)
        return pid

    def watch(self) -> str | None:
        """Wait for the command to end by itself, or return why it must be ended."""
        self.limit = time.monotonic() + (self.launch["time_limit"] or float("inf"))
        while self.reap() and self.status is None:
            if self.told_to_stop or os.path.exists("stop"):
                return "stop"
            if time.monotonic() >= self.limit:
                return "time"
            if not self.recorded:
                self.record(patient=False)
            self.pump(_TICK)
        # A machine that shuts down signals the command and its supervisor together.
        return "stop" if self.told_to_stop and self.status else None

    def grace(self) -> float:
        """The seconds left until the moment that the stop file names, or else the usual ones."""
        usual: float = self.launch["grace"]
        try:
            with open("stop", encoding="utf-8") as file:
                return min(float(file.read()) - time.time(), self.limit - time.monotonic() + usual)
        except (OSError, ValueError):
            return usual

    def end_all(self, cause: str | None) -> None:
        """Ask every process to end, and after the grace period make them. That can only grow shorter."""
        deadline = float("inf") if cause else time.monotonic() + LEFTOVER_GRACE
        if self.reap():
            self.signal_all(signal.SIGTERM, signal.SIGCONT)
        while self.reap() and time.monotonic() < deadline:
            deadline = min(deadline, time.monotonic() + self.grace()) if cause else deadline
            self.pump(_TICK)
        if self.launch["remove"]:
            self.launch["directory"] = "/"
            os.waitpid(self.spawn(self.launch["remove"], os.open(os.devnull, os.O_WRONLY))[0], 0)
        while self.reap():
            self.signal_all(signal.SIGKILL)
            self.pump(_TICK)
        for _ in range(32):  # What the pipe can hold. Something outside the tree may still be writing to it.
            self.pump(0)

    def signal_all(self, *numbers: int) -> None:
        import psutil

        # An engine passes the signal on to its container.
        for process in psutil.Process().children(recursive=not self.launch["remove"]):
            try:
                for number in numbers:
                    process.send_signal(number)
            except psutil.Error:
                continue

    def reap(self) -> bool:
        """Collect the children that have ended. Returns whether any are left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.pid and self.status is None:
                    self.status = ended[1]
                self.sessions.ended(*ended)
        except ChildProcessError:
            return False
        return True

    def pump(self, timeout: float) -> None:
        """Wait for output, a signal or a session, and copy the output to the log."""
        for ready in select.select(self.inputs + self.sessions.inputs, [], [], timeout)[0]:
            if ready not in self.inputs:
                self.sessions.attend(ready)
                continue
            data = os.read(ready, 1 << 16)
            if not data:
                self.inputs.remove(ready)
            elif ready == self.output:
                self.log.add(self.mask.feed(data))
        self.log.flush()

    def record(self, patient: bool = True) -> None:
        """Replace the state file and tell the server. A patient write waits out a full disk."""
        self.recorded = False
        while True:
            try:
                with open("state.draft", "w", encoding="utf-8") as draft:
                    json.dump(self.state, draft)
                    draft.flush()
                    os.fsync(draft.fileno())
                os.replace("state.draft", "state.json")
                folder = os.open(".", os.O_RDONLY)
                os.fsync(folder)
                os.close(folder)
                break
            except OSError as error:
                if not patient or isinstance(error, FileNotFoundError):  # Its home has been deleted.
                    return
                time.sleep(1)
        self.recorded = True
        try:
            bell = os.open("../bell", os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(bell, os.path.basename(os.getcwd()).encode() + b"\n")
            finally:
                os.close(bell)
        except OSError:
            return  # No server is listening. The next one reads the file.


def main(directory: str, lock: str) -> None:
    os.set_inheritable(int(lock), False)
    os.chdir(directory)
    with open("launch.json", encoding="utf-8") as file:
        launch = json.load(file)
    Supervisor(launch).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
