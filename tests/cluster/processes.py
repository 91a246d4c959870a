"""Processes that outlive their starter, known by a file that holds their line of /proc/PID/stat.

That line has the start time as well as the id, so a recycled id is never mistaken for ours.
"""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil


def _parse(stat):
    """The id, the state and the start time."""
    fields = stat.rpartition(")")[2].split()
    return int(stat.split()[0]), fields[0], fields[19]


def running(record):
    """The id of the recorded process, or None if it has ended."""
    with suppress(OSError, IndexError):
        pid, _, started = _parse(record.read_text(errors="replace"))
        _, state, since = _parse(Path(f"/proc/{pid}/stat").read_text(errors="replace"))
        if since == started and state != "Z":
            return pid
        if since == started:
            os.waitpid(pid, os.WNOHANG)
    return None


def spawn(command, record, log, **options):
    with log.open("ab") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(list(map(str, command)), start_new_session=True, **streams, **options)
    write(record, Path(f"/proc/{process.pid}/stat").read_text())
    process.returncode = 0  # Or Popen would warn that it still runs. `running` reaps it.


def family(record):
    """The recorded process and its descendants."""
    with suppress(psutil.NoSuchProcess):
        if pid := running(record):
            process = psutil.Process(pid)
            return [process, *process.children(recursive=True)]
    return []


def send(record, number):
    with suppress(ProcessLookupError):
        if pid := running(record):
            os.kill(pid, number)


def kill(record):
    """End the recorded process alone, and wait until its ports and files are free."""
    pid = running(record)
    send(record, signal.SIGKILL)
    while pid and (running(record) or _has_threads(pid)):
        time.sleep(0.005)
    running(record)


def _has_threads(pid):
    # A process shows as a zombie once its first thread is gone; its files close with the last.
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).num_threads() > 1
    return False


def kill_family(record):
    """End the recorded process, its group and its descendants."""
    members = family(record)
    if members:
        with suppress(ProcessLookupError):
            os.killpg(os.getpgid(members[0].pid), signal.SIGKILL)
    for member in members:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def write(path, text):
    """Replace a file so that neither a reader nor a crash finds half of it."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text)
    draft.replace(path)
