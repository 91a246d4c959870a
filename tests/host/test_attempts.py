import os
import signal
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from runrig.host.attempts import MARKER, RESTARTED, Attempts
from runrig.host.launch import Account, Launch
from tests.rig import alive, eventually

# A daemon that has left its parent, its session and its environment, and a child that ignores SIGTERM.
STUBBORN = """
(env -i setsid sh -c 'echo $$; exec sleep 600' &)
sh -c 'trap "" TERM; echo $$; exec sleep 600' &
echo $$; wait
"""


class Host:
    def __init__(self, folder):
        self.attempts, self.folder = Attempts(folder / "runs"), folder
        self.id = os.urandom(8).hex()

    def start(self, script, **changes):
        env = {"PATH": os.environ["PATH"], MARKER: self.id}
        self.attempts.start(
            self.id, replace(Launch(["sh", "-c", script], env, str(self.folder), grace=0.3), **changes)
        )

    @property
    def log(self):
        path = self.attempts.log(self.id)
        return path.read_bytes() if path.exists() else b""

    def pids(self, count):
        return eventually(lambda: len(pids := self.log.split()) == count and pids)

    def end(self, state="exited"):
        seen = eventually(lambda: (seen := self.attempts.observe(self.id)).state == state and seen)
        self.attempts.release(self.id)
        return seen


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_output_and_status_are_kept_exactly(host):
    host.start(r"printf 'out\377\n'; echo err >&2; cat; exit 7")
    assert (host.end().exit_code, host.log) == (7, b"out\xff\nerr\n")


@pytest.mark.parametrize("cause", ["stop", "time"])
def test_the_whole_tree_ends(host, cause):
    host.start(STUBBORN, time_limit=2 if cause == "time" else None)
    pids = host.pids(3)
    if cause == "stop":
        host.attempts.halt(host.id)
    assert host.end().cause == cause
    assert not any(map(alive, pids))


def test_a_run_may_clear_up_before_it_is_killed(host):
    host.start("trap 'echo saved; exit' TERM; echo ready; sleep 600 & wait", grace=60)
    host.pids(1)
    host.attempts.halt(host.id)
    host.end()
    assert host.log == b"ready\nsaved\n"


def test_a_notice_outlasts_the_usual_grace_until_a_stop_cuts_it_short(host):
    host.start("trap 'sleep 0.8; echo saved' TERM; echo ready; while :; do sleep 0.05 & wait; done")
    host.pids(1)
    host.attempts.halt(host.id, datetime.now(UTC) + timedelta(hours=1))
    assert host.pids(2) == [b"ready", b"saved"]
    host.attempts.halt(host.id)
    assert host.end().exit_code == 137


def test_a_members_lines_are_labelled_and_an_open_one_is_not_held_for_long(host):
    host.start(r"printf 'a\r\n\nb\rc'; until [ -e go ]; do sleep 0.02; done; printf d", label="[1] ")
    eventually(lambda: host.log == b"[1] a\n[1] \n[1] b\r[1] c\n")
    (host.folder / "go").touch()
    host.end()
    for _ in range(2):
        host.attempts.remark(host.id, "once")
    assert host.log.endswith(b"c\n[1] d\nrunrig: once\n")


def test_what_an_earlier_runrig_launched_is_still_known(host):
    host.start("sleep 600 & echo $! $$; wait", env={"PATH": os.environ["PATH"], "RUNRIG_ATTEMPT": host.id})
    pids, folder = host.pids(2), host.folder / "runs" / host.id
    (folder / "boot").unlink()
    psutil.Process(int(pids[1])).parent().send_signal(signal.SIGKILL)
    assert host.end("lost").fault is None
    assert not any(map(alive, pids))
    os.utime(folder / "state.json", (0, psutil.boot_time() - 60))
    assert host.attempts.observe(host.id).fault == RESTARTED


def test_what_a_command_leaves_running_ends_with_it(host):
    host.start("setsid sleep 600 & echo $!")
    assert host.end().exit_code == 0
    assert not alive(host.log)


def test_an_attempt_starts_once_however_often_it_is_asked_for(host):
    for _ in range(3):
        host.start("echo ran")
    host.end()
    host.attempts = Attempts(host.folder / "runs")
    host.start("echo ran")
    assert (host.end().exit_code, host.log) == (0, b"ran\n")


def test_a_killed_supervisor_leaves_nothing_on_the_card(host):
    host.start("sleep 600 & echo $! $$; wait")
    pids = host.pids(2)
    psutil.Process(int(pids[1])).parent().send_signal(signal.SIGKILL)
    host.end("lost")
    assert not any(map(alive, pids))


@pytest.mark.parametrize(
    ("changes", "status", "cause"),
    [
        ({"argv": ["no-such-program"]}, 127, "no such program"),
        ({"argv": ["/etc/passwd"]}, 126, "Permission denied"),
        ({"argv": ["passwd"], "env": {"PATH": "/etc"}}, 126, "Permission denied"),
        ({"directory": "/no/such/folder"}, 125, "cannot enter '/no/such/folder'"),
    ],
)
def test_a_command_that_cannot_start_says_why(host, changes, status, cause):
    host.start("true", **changes)
    seen = host.end()
    assert (seen.cause, seen.exit_code, seen.started_at) == ("start", status, None)
    assert cause in seen.message


@pytest.mark.root
def test_a_folder_on_the_path_that_cannot_be_read_holds_no_program(host, tmp_path):
    (private := tmp_path / "private").mkdir(mode=0o700)
    nobody = Account.of(65534)
    host.start("", argv=["no-such-program"], env={"PATH": str(private)}, directory="/", account=nobody)
    seen = host.end()
    assert (seen.exit_code, "no such program" in seen.message) == (127, True)


def test_a_full_log_says_so_and_the_run_goes_on(host):
    host.start("", argv=[sys.executable, "-c", "print('x' * 10**7)"], log_limit=1000)
    assert host.end().exit_code == 0
    assert len(host.log) < 70_000
    assert b"this log is full" in host.log


def test_the_callers_environment_is_not_kept(host):
    host.start("true", env={"SECRET": "hunter2", "PATH": os.environ["PATH"]})
    host.end()
    assert not any(b"hunter2" in path.read_bytes() for path in (host.folder / "runs" / host.id).iterdir())


def test_a_start_that_could_not_be_recorded_is_once_there_is_room(host):
    """Joining its cgroup waits on a pipe, so the disk can be filled between the two records."""
    folder = host.folder / "runs" / host.id
    os.mkfifo(gate := host.folder / "cgroup.procs")
    host.start("echo up; exec sleep 600", cgroup=str(host.folder))
    eventually((folder / "state.json").exists)
    (folder / "state.draft").symlink_to("/dev/full")
    with gate.open():
        eventually(lambda: host.log)
    assert host.attempts.observe(host.id).state == "starting"
    (folder / "state.draft").unlink()
    eventually(lambda: host.attempts.observe(host.id).state == "running")
    host.attempts.halt(host.id)
    assert host.end().cause == "stop"


def test_a_child_that_is_forked_during_a_look_does_not_keep_the_lock(host):
    (host.folder / "runs" / host.id).mkdir()
    with host.attempts._lock(host.id) as lock:
        childs_copy = os.dup(lock)
    seen = host.attempts.observe(host.id)
    os.close(childs_copy)
    assert seen.state == "absent"
