"""A running server is backed up, and its people go on at another, on the other database."""

import io
import stat
import tarfile

from runrig.server.backups.restoring import restore
from runrig.server.backups.taking import take
from tests.compatibility import group
from tests.compatibility.folders import VERSIONS
from tests.rig import Rig, eventually

VERSION = VERSIONS[-1]


def records(backup):
    with tarfile.open(backup) as tar:
        return sorted(io.TextIOWrapper(tar.extractfile("records.jsonl")))


def test_a_running_server_moves_to_postgresql_and_runs_nothing_twice(rig, postgresql, tmp_path_factory):
    group.lay_home(VERSION, rig.home)
    ann = rig.up(fleet=group.FLEET).client_with((facts := group.facts_of(VERSION))["token"])
    assert [ann.wait(name).phase for name in ("busy", "waiting")] == ["Succeeded"] * 2
    for name in ("first", "second"):
        line = f"echo {name} | tee -a {rig.folder}/starts; exec sleep 600"
        ann.run(["sh", "-c", line], name=name, type="lean", gpus=2, **group.SHELL)
    eventually(lambda: rig.log(ann.get_run("first")))

    said = rig.cli("backup", backup := rig.folder / "the backup.tar", umask=0).stderr
    assert "has the server as of" in said
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert group.SECRET.encode() not in backup.read_bytes()

    with Rig(tmp_path_factory.mktemp("new"), postgresql.new_database()) as new:
        said = new.cli("restore", backup, umask=0).stderr
        assert "2 unfinished run(s) are now stopped" in said
        assert "1 trigger(s) are paused" in said
        assert not any(path.stat().st_mode & 0o077 for path in (new.home, new.home / "data"))
        new.up(fleet=group.FLEET)
        first, second = (new.client.wait(name) for name in ("first", "second"))
        assert (first.phase, second.phase, new.log(first)) == ("Stopped", "Stopped", "first\n")
        assert "how it ended is not known" in first.reason
        assert "not started after the restore" in second.reason
        assert new.client.get_type("lean").capacity.exclusive.remaining == 2
        assert [each.job for each in new.client.triggers() if each.paused] == ["map"]
        del facts["answers"]["/triggers"]
        group.use(new, facts)
        assert (rig.folder / "starts").read_text() == "first\n"
        assert ann.get_run("first").phase == "Running"

        # And back, with every row as it was.
        new.stop_runs()
        new.kill()
        take(new.home, new.database, False, there := new.folder / "there.tar", ())
        restore(there, new.folder / "third", None, system=False, take_over=True, new_key=False)
        take(new.folder / "third", None, False, back := new.folder / "back.tar", ())
        assert records(back) == records(there)
