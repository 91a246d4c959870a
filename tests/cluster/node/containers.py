"""One start of one container: a process group, and a folder that outlives the stand-in.

A small shell script leads the group. It waits for the container's main process and writes down the exit
code, so nothing is lost while the stand-in is dead.
"""

import json
import os
import secrets
import shlex
import shutil
import signal
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tests.cluster import processes
from tests.cluster.node.settings import SYSTEM_PATH

# The trap keeps the script alive when the container signals its own group. What the main process leaves
# behind dies with it, as in a PID namespace.
SHIM = """\
trap : HUP INT QUIT TERM USR1 USR2
read -r stat </proc/self/stat; printf '%s\\n' "$stat" >shim
(
    read -r stat </proc/self/stat; printf '%s\\n' "$stat" >main
    exec >>log 2>&1
    cd {directory} && exec env -i -- {command}
)
echo $? >exit
kill -KILL 0
"""


def start_error(program, env, directory):
    """Why a program cannot be run, or None."""
    if "/" not in program:
        return None if shutil.which(program, path=env["PATH"]) else "executable file not found in $PATH"
    path = Path(directory, program)
    if not path.exists():
        return "no such file or directory"
    return None if path.is_file() and os.access(path, os.X_OK) else "permission denied"


class Attempt:
    def __init__(self, folder):
        self.folder, self.number, self.log = folder, int(folder.name), folder / "log"
        self.end = None  # The exit code, the reason and the time, once `poll` has seen them.

    @classmethod
    def all(cls, folder):
        """A container's attempts, the oldest first."""
        begun = [path.parent for path in folder.glob("*/facts.json")]
        attempts = [cls(path) for path in begun if (path / "shim").exists() or (path / "exit").exists()]
        return sorted(attempts, key=lambda attempt: attempt.number)

    @classmethod
    def start(cls, folder, command, env, directory, edits):
        attempt = cls(folder)
        attempt.log.touch()
        error = start_error(command[0], env, directory)
        facts = {
            "id": f"containerd://{secrets.token_hex(32)}",
            "started": 0 if error else time.time(),
            "error": error and f'unable to start container process: exec: "{command[0]}": {error}',
            "env": env,
            "directory": directory,
            "edits": edits,
        }
        processes.write(folder / "facts.json", json.dumps(facts))
        if error:
            (folder / "exit").write_text("128\n")
        else:
            words = shlex.join([*(f"{name}={value}" for name, value in env.items()), *command])
            (folder / "run").write_text(SHIM.format(directory=shlex.quote(directory), command=words))
            options = {"cwd": folder, "env": {"PATH": SYSTEM_PATH}}
            processes.spawn(["sh", folder / "run"], folder / "leader", folder / "shim.log", **options)
        attempt.poll()
        return attempt

    @classmethod
    def clear(cls, folder):
        shutil.rmtree(folder, ignore_errors=True)
        for scratch in ("home", "work"):
            (folder / scratch).mkdir(parents=True)

    @cached_property
    def facts(self):
        return json.loads((self.folder / "facts.json").read_text())

    @cached_property
    def marks(self):
        """Pairs of a length of the log, and the time in nanoseconds by which it was that long."""
        path = self.folder / "marks"
        return (
            [tuple(map(int, line.split())) for line in path.read_text().splitlines()] if path.exists() else []
        )

    @property
    def pid(self):
        return processes.running(self.folder / "main")

    @property
    def _leader(self):
        # The stand-in's record is there at once; the script's own, even if the stand-in died just then.
        return self.folder / "leader" if (self.folder / "leader").exists() else self.folder / "shim"

    def members(self):
        """The container's processes, with those that `exec` has started."""
        records = [self.folder / "main", *self.folder.glob("exec-*")]
        return [process for record in records for process in processes.family(record)]

    def mark(self):
        """Note when the log grew. Times rise with every byte, so that no two lines share one."""
        stat, (size, then) = self.log.stat(), self.marks[-1] if self.marks else (0, 0)
        if stat.st_size > size:
            self.marks.append((stat.st_size, max(stat.st_mtime_ns, then + stat.st_size - size)))
            with (self.folder / "marks").open("a") as file:
                print(*self.marks[-1], file=file)

    def poll(self):
        """Whether the container has just been found to have ended."""
        if self.end:
            return False
        ended = not processes.running(self._leader)
        self.mark()
        if ended:
            path = self.folder / "exit"
            if not path.exists() or not path.read_text():
                self.destroy()
                path.write_text("lost\n")
            text = path.read_text().strip()
            code = 255 if text == "lost" else int(text)
            reason = {"0": "Completed", "lost": "Unknown"}.get(text, "Error")
            self.end = code, "StartError" if self.facts["error"] else reason, path.stat().st_mtime
        return ended

    def terminate(self):
        """Whether the main process was there to be signalled."""
        processes.send(self.folder / "main", signal.SIGTERM)
        return (self.folder / "main").exists()

    def kill(self):
        """Kill the container, leaving the script to record it."""
        for process in self.members():
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        self.end_sessions()

    def end_sessions(self):
        """Kill whatever `exec` has started in the container."""
        for record in self.folder.glob("exec-*"):
            processes.kill_family(record)

    def destroy(self):
        """Kill the script too, so that no exit code is recorded."""
        processes.kill_family(self._leader)
        processes.kill_family(self.folder / "main")
        self.end_sessions()
