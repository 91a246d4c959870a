"""A shared workstation, with two accounts that every Linux has."""

import json
import os
import pwd
import tempfile
from functools import partial
from pathlib import Path

import httpx2
import pytest

from tests.git import one_database
from tests.rig import L40S, Rig, refusal, refused

pytestmark = [pytest.mark.root, one_database]

# The real command under another account. It is root only while it imports, since the interpreter and
# the checkout may lie in a folder that is closed to others.
AS_ACCOUNT = """
import importlib._bootstrap as importing, os, pwd, sys
account, find_and_load = pwd.getpwnam(sys.argv.pop(1)), importing._find_and_load
def as_root(*arguments):
    before = os.geteuid()
    os.seteuid(0)
    try:
        return find_and_load(*arguments)
    finally:
        os.seteuid(before)
importing._find_and_load = as_root
os.setgroups([])
os.setgid(account.pw_gid)
os.setresuid(account.pw_uid, account.pw_uid, 0)
from runrig.cli import main
main()
"""


@pytest.fixture(scope="module")
def shared_rig(new_database):
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), new_database()) as rig:
        Path(folder).chmod(0o1777)
        rig.env["SERVER_SECRET"] = "hunter2"
        rig.up("--system")
        del rig.env["SERVER_SECRET"]
        rig.env["PATH"] = "/usr/bin:/bin"
        yield rig


@pytest.fixture
def ann(served):
    return partial(served.cli, launcher=("-c", AS_ACCOUNT, "nobody"))


@pytest.fixture
def bob(served):
    return partial(served.cli, launcher=("-c", AS_ACCOUNT, "daemon"))


def test_work_runs_as_its_owner_with_no_login(served, ann):
    account = pwd.getpwnam("nobody")
    result = ann(
        "run",
        "--type",
        "l40s",
        "--",
        "sh",
        "-c",
        "id -u; id -G; echo $SERVER_SECRET >/dev/stdout; touch mine",
    )
    assert result.stdout == f"{account.pw_uid}\n{account.pw_gid}\n\n"
    assert (served.folder / "mine").stat().st_uid == account.pw_uid


def test_neither_can_stop_or_read_the_others_runs(served, ann, bob):
    for owner, other, user in [(ann, bob, "nobody"), (bob, ann, "daemon")]:
        name = owner("run", "--detach", "--", "sh", "-c", "echo private; sleep 600").stdout.strip()
        served.reaches(served.client.get_run(name), "Running")
        for command in ("logs", "wait", "stop"):
            assert "you have no run named" in refusal(other(command, name))
        assert name not in other("ps", "--all", "--json").stdout
        assert [
            (run["name"], run["user"], run["phase"]) for run in json.loads(owner("ps", "--json").stdout)
        ] == [(name, user, "Running")]
        assert owner("logs", name).stdout == "private\n"
    assert bob("stop", name).returncode == 0


def test_a_run_cannot_reach_the_servers_files_or_its_supervisor(served, ann):
    script = f"cat {served.home}/token; ls {served.home}/runs; kill -0 $PPID; ls /proc/$$/fd"
    output = ann("run", "--", "sh", "-c", script).stdout
    assert (output.count("Permission denied"), output.count("Operation not permitted")) == (2, 1)
    assert output.split()[-3:] == ["0", "1", "2"]


def test_only_root_administers(served, ann):
    status = json.loads(ann("status", "--json").stdout)
    assert (status["user"], status["token"], status["administrator"]) == ("nobody", None, False)
    assert "only an administrator" in refusal(ann("types", "deactivate", L40S, "--yes"))
    assert "only an administrator" in refusal(ann("clusters", "set", "local", "--derive", "off"))
    assert "only root may end it" in refusal(ann("down"))
    assert "needs root" in refusal(ann("up", "--system"))


def test_root_stops_anothers_run_only_when_sure(served, ann):
    name = ann("run", "--detach", "--", "sleep", "600").stdout.strip()
    assert f"Stop {name} of nobody?" in refusal(served.cli("stop", name))
    served.ok("stop", name, "--yes")
    assert "stopped by root" in ann("wait", name).stderr


def test_accounts_take_turns(served, ann, bob):
    holder, earlier, later = (
        account("run", "--detach", "--type", "h100", "--gpus", "1", "--", *command).stdout.strip()
        for account, command in ((bob, ["sleep", "600"]), (bob, ["true"]), (ann, ["true"]))
    )
    served.client.stop(holder)
    assert served.client.wait(later).started_at < served.client.wait(earlier).started_at


def test_a_run_with_no_folder_starts_though_its_account_has_no_home(served, ann):
    ann("ps")
    assert not Path(pwd.getpwnam("nobody").pw_dir).exists()
    with served.http(served.client.add_token(user="nobody").token) as http:
        name = http.post("/runs", json={"command": ["pwd"]}).json()["name"]
    assert served.log(served.client.wait(name)) == "/\n"


def test_the_port_still_wants_the_token(served):
    assert httpx2.get(served.address["url"] + "/api/v1/runs", trust_env=False).status_code == 401


def test_a_second_server_cannot_take_the_socket(served, tmp_path):
    result = served.cli("up", "--system", "--port", 0, env={"RUNRIG_HOME": str(tmp_path / "other")})
    assert "already serves this machine" in refusal(result)
    assert (served.folder / "socket").is_socket()


def test_a_home_that_others_can_write_is_refused(rig):
    rig.home.mkdir()
    os.chown(rig.home, pwd.getpwnam("nobody").pw_uid, -1)
    assert "could run commands as root" in refusal(rig.cli("up", "--system"))


def test_a_user_added_by_hand_runs_as_an_account_only_once_it_is_linked(served):
    as_bin, admin = partial(served.cli, launcher=("-c", AS_ACCOUNT, "bin")), served.client
    admin.add_user("bin", projects=["default"])
    remote = served.client_with(admin.add_token(user="bin").token)
    assert "runrig users set bin --account bin" in refusal(as_bin("ps"))
    assert "server's own rights" in refused(403, remote.run, ["id", "-un"])
    assert "would run as root" in refused(422, admin.set_project, "default", trusted=True)
    assert "that is root" in refused(422, admin.set_user, "bin", account="root")

    served.ok("users", "set", "bin", "--account", "bin")
    run = remote.wait(remote.run(["id", "-un"], directory="/").name)
    assert as_bin("logs", run.name).stdout == "bin\n"
    admin.set_user("bin", disabled=True)
    assert "is disabled" in refusal(as_bin("ps"))


def test_a_runs_files_are_its_owners_and_root_collects_none_of_its_own(served, ann, bob):
    (code := served.folder / "code").mkdir()
    (code / "n").write_text("sent")
    script = f'stat -c %U n; echo "$PWD"; cd "$RUNRIG_OUTPUT"; cp "$OLDPWD/n" .; ln -s {served.home} home'
    said = ann("run", "--send", "--name", "owned", "--", "sh", "-c", script, cwd=code)
    owner, folder = said.stdout.split()
    assert (owner, [file.path for file in served.client.outputs("owned")]) == ("nobody", ["home", "n"])
    assert bob("outputs", "owned", "--list").returncode
    assert not Path(folder).exists()
    swap = f'rmdir "$RUNRIG_OUTPUT"; ln -s {served.home} "$RUNRIG_OUTPUT"'
    assert ann("run", "--name", "swapped", "--", "sh", "-c", swap).returncode == 0
    assert served.client.outputs("swapped") == []
