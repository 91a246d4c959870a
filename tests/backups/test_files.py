"""What goes into a backup and comes out of it, and each refusal. No server runs here."""

import errno
import fcntl
import io
import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from runrig import RunrigError
from runrig.cli import backups as commands
from runrig.model.pipelines import Pipeline
from runrig.server import home as homes
from runrig.server.backups import container, gathering, restoring, tables, taking
from runrig.server.database import Database
from tests.compatibility import group
from tests.compatibility.folders import pack

VERSION = "0010"


class Site:
    def __init__(self, folder):
        self.folder, self.old, self.new, self.file = folder, folder / "old", folder / "new", folder / "b.tar"
        group.lay_home(VERSION, self.old)
        [self.workspace] = self.old.glob("work/.disks/workspace-*/files")
        [self.repository] = self.old.glob("data/repositories/*")

    def take(self, *without, system=False):
        return taking.take(self.old, None, system, self.file, without)[1]

    def restore(self, url=None, **options):
        usual = dict.fromkeys(["system", "take_over", "new_key"], False)
        return restoring.restore(self.file, self.new, url, **usual | options)[1]

    def restored(self, path):
        return self.new / path.relative_to(self.old)

    def refusal(self, **options):
        """Of a restore, which must leave the home as it was."""
        before = self._files()
        with pytest.raises(RunrigError) as caught:
            self.restore(**options)
        assert self._files() == before
        assert "\n" not in str(caught.value)
        return str(caught.value)

    def _files(self):
        return {name: file for name, file in pack(self.new, leave=["server.lock"]).items() if file}

    def rewrite(self, *more, **manifest):
        """With a sound checksum. `more` are further entries, each a name, a type and a link's target."""
        with tarfile.open(self.file) as tar, container.writing(self.file) as writer:
            for entry in tar.getmembers():
                content = tar.extractfile(entry) if entry.isreg() else None
                if entry.name == container.MANIFEST:
                    writer.add_bytes(entry.name, json.dumps(json.load(content) | manifest).encode())
                else:
                    writer.add(entry, content)
            for name, kind, target in more:
                entry = tarfile.TarInfo(name)
                entry.type, entry.linkname = kind, target
                writer.add(entry)


def sql(home, statement, *values):
    with closing(sqlite3.connect(home / "runrig.db")) as database, database:
        return database.execute(statement, values).fetchall()


@pytest.fixture
def site(tmp_path, monkeypatch):
    for name in ("RUNRIG_SECRET_KEY", "RUNRIG_DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "sync", lambda: None)  # It would wait for all that other tests have written.
    return Site(tmp_path)


@contextmanager
def files_up_to(size):
    """Writes fail past it, as they do on a full disk. Python ignores the signal."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_files_come_back_as_they_were_and_no_link_is_followed(site):
    (outside := site.folder / "outside").mkdir()
    (outside / "private").write_text("not the workspace's")
    odd = os.fsdecode(b"caf\xe9 \n" + "ä".encode() * 100)
    for name in (odd, "run.sh", "closed/file"):
        (site.workspace / name).parent.mkdir(exist_ok=True)
        (site.workspace / name).write_text("text")
    (site.workspace / "run.sh").chmod(0o4750)
    (site.workspace / "closed").chmod(0o500)
    (site.workspace / "empty").mkdir()
    (site.workspace / "link").symlink_to(outside)
    (site.workspace / "twin").hardlink_to(site.workspace / "run.sh")
    os.mkfifo(site.workspace / "pipe")

    assert site.take() == []
    assert b"not the workspace's" not in site.file.read_bytes()
    subprocess.run(["tar", "-tf", site.file], check=True, capture_output=True)
    assert sql(site.old, "SELECT * FROM alembic_version") == [(VERSION,)]
    site.restore()
    new = site.restored(site.workspace)
    assert pack(new) == pack(site.workspace)
    assert pack(site.new / "data" / "buckets") == pack(site.old / "data" / "buckets")
    assert ((new / "link").readlink(), (new / "twin").samefile(new / "run.sh")) == (outside, True)
    assert [(new / name).stat().st_mode & 0o7777 for name in ("run.sh", "closed")] == [0o750, 0o500]
    assert {path.name for path in site.new.glob("runs/*/*")} == {"log"}


@pytest.mark.root
def test_a_shared_workstations_files_go_back_to_their_owners(site):
    os.chown(site.workspace / "notes", 54321, 54321)
    (site.old / "work").rename(site.folder / "old-work")
    site.take()
    assert "with --system" in site.refusal()
    site.restore(system=True)
    [notes] = site.folder.glob("new-work/.disks/*/files/notes")
    assert (notes.stat().st_uid, (site.folder / "new-work").stat().st_mode & 0o777) == (54321, 0o711)


def test_what_is_left_out_is_known_to_be_gone(site):
    site.take(*commands.PARTS)
    assert site.restore().lost == 4
    kept = [path.relative_to(site.new).parts for path in site.new.rglob("*") if path.is_file()]
    assert {parts[:2] for parts in kept if len(parts) > 1} == {("data", "repositories")}
    assert sql(site.new, "SELECT DISTINCT kind, state FROM parcels") == [("outputs", "gone")]


def test_a_pipeline_and_a_push_that_waited_go_on_only_in_a_take_over(site):
    [(document,)] = sql(site.old, "SELECT document FROM pipelines")
    waiting = json.loads(document) | {"phase": "Running", "steps": [{"name": "train", "job": "train"}]}
    sql(site.old, "UPDATE pipelines SET ended = 0, document = ?", json.dumps(waiting))
    sql(site.old, "UPDATE pushes SET handled = 0")
    site.take()
    for take_over in (False, True):
        settled = site.restore(take_over=take_over)
        [step] = Pipeline.model_validate_json(sql(site.new, "SELECT document FROM pipelines")[0][0]).steps
        assert (step.ended, settled.paused, settled.stopped) == ((False, 0, 1) if take_over else (True, 1, 2))
        assert sql(site.new, "SELECT DISTINCT handled FROM pushes") == [(not take_over,)]
        shutil.rmtree(site.new)


def test_records_and_refs_are_of_one_moment(site, monkeypatch):
    main, dump = site.repository / "refs" / "heads" / "main", tables.dump
    before = main.read_text()

    def dump_after_a_push(*arguments):
        main.write_text("1" * 40 + "\n")
        sql(site.old, "DELETE FROM repository_refs")
        dump(*arguments)

    sql(site.old, "PRAGMA journal_mode=WAL")
    monkeypatch.setattr(tables, "dump", dump_after_a_push)
    site.take()
    site.restore()
    assert site.restored(main).read_text() == before
    assert (before.strip(),) in sql(site.new, 'SELECT "commit" FROM repository_refs')


def test_it_waits_for_a_repository_that_is_being_packed(site):
    with ThreadPoolExecutor() as pool, (site.repository / "turn").open() as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        taken = pool.submit(site.take)
        with pytest.raises(TimeoutError):
            taken.result(0.5)
        assert not site.file.exists()
    assert taken.result() == []


def test_a_users_file_that_cannot_be_read_is_named_and_any_other_fails_it(site, monkeypatch):
    (site.workspace / "shrinking").write_bytes(b"x" * 100)
    site.workspace.joinpath(*["a"] * gathering.DEEPEST).mkdir(parents=True)
    read = os.read
    monkeypatch.setattr(os, "read", lambda file, size: b"" if size == 100 else read(file, size))
    assert sorted(why for _, why in site.take()) == ["it lies too deep", "it shrank as it was read"]
    site.restore()
    (site.repository / "description").write_bytes(b"x" * 100)
    with pytest.raises(RunrigError, match=r"description .* no backup was made"):
        site.take()


def test_a_repository_that_is_not_there_is_named(site):
    shutil.rmtree(site.repository)
    assert site.take() == [(site.repository, "it is on record, and is not there")]


def test_a_full_disk_costs_neither_the_last_backup_nor_the_next_try(site):
    site.file.write_text("the last one")
    (site.workspace / "large").write_bytes(bytes(3 << 20))
    with files_up_to(2 << 20), pytest.raises(RunrigError, match=os.strerror(errno.EFBIG)):
        site.take()
    assert (site.file.read_text(), len([*site.folder.iterdir()])) == ("the last one", 2)
    site.take()
    for size, cause in ((2 << 20, "nothing was restored"), (100_000, "check its disk")):
        with files_up_to(size):
            assert cause in site.refusal()
    assert site.restore().stopped == 2


def test_a_damaged_cut_foreign_or_newer_file_is_refused(site):
    site.take()
    whole = site.file.read_bytes()
    for at in range(0, len(whole), len(whole) // 40):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], whole[:-1]):
            site.file.write_bytes(content)
            assert "damaged" in site.refusal()
    for newer in ({"format": container.FORMAT + 1, "takenAt": "?"}, {"revision": "9999"}):
        site.file.write_bytes(whole)
        site.rewrite(**newer)
        assert "newer runrig" in site.refusal()
    site.file.unlink()
    assert "there is no file" in site.refusal()


def test_nothing_lands_outside_the_home(site):
    (outside := site.folder / "outside").mkdir()
    (outside / "file").write_text("theirs")
    site.take()
    whole, link = site.file.read_bytes(), ("disks/link", tarfile.SYMTYPE, str(outside))
    for entries in (
        [("home/data/../../outside/new", tarfile.REGTYPE, "")],
        [(f"{outside}/new", tarfile.REGTYPE, "")],
        [link, ("disks/link/new", tarfile.REGTYPE, "")],
        [link, ("disks/copy", tarfile.LNKTYPE, "disks/link/file")],
        [("home/logs", tarfile.SYMTYPE, str(outside))],
    ):
        site.file.write_bytes(whole)
        site.rewrite(*entries)
        assert "runrig did not put there" in site.refusal()
        assert [(path.name, path.stat().st_nlink) for path in outside.iterdir()] == [("file", 1)]


def test_the_home_and_the_database_must_be_empty(site, postgresql):
    site.take()
    Database(url := postgresql.new_database()).close()
    assert "has tables" in site.refusal(url=url)
    (site.new / "runrig.db").write_text("someone's")
    assert "needs an empty home" in site.refusal()
    (site.new / "runrig.db").unlink()
    (mount := site.folder / "mount").mkdir()
    (site.new / "data").symlink_to(mount)
    site.restore()
    assert (mount / "repositories").is_dir()


def test_a_restore_that_was_killed_starts_no_server_and_can_be_repeated(site):
    site.take()
    if not (pid := os.fork()):
        try:
            os.sync = lambda: os.kill(os.getpid(), signal.SIGKILL)
            site.restore()
        finally:
            os._exit(1)
    assert os.waitpid(pid, 0)[1] == signal.SIGKILL
    with pytest.raises(RunrigError, match="has not finished"):
        homes.check_whole(site.new)
    assert site.restore().stopped == 2
    homes.check_whole(site.new)


def test_the_key_must_be_the_servers(site, monkeypatch):
    key = (site.old / "secret.key").read_text().strip()
    site.take()
    monkeypatch.setenv("RUNRIG_SECRET_KEY", "x" * 32)
    assert "unset it" in site.refusal()

    (site.old / "secret.key").unlink()
    monkeypatch.setenv("RUNRIG_SECRET_KEY", key)
    site.take()
    assert key.encode() not in site.file.read_bytes()
    restoring.check(site.file, new_key=False)
    monkeypatch.setenv("RUNRIG_SECRET_KEY", "x" * 32)
    assert "set it to that one" in site.refusal()
    monkeypatch.delenv("RUNRIG_SECRET_KEY")
    assert "had its key in RUNRIG_SECRET_KEY" in site.refusal()
    assert site.restore(new_key=True).stopped == 2


@pytest.mark.parametrize(
    ("file", "options", "variables", "cause"),
    [
        ("b.tar", {"without": ["logs, Models"]}, {}, "no part 'models'"),
        ("old", {}, {}, "not a plain file"),
        ("old/runrig.db", {"yes": True}, {}, "the home's own"),
        ("old/data/b.tar", {}, {}, "among the files"),
        ("none/b.tar", {}, {}, "No such file"),
        ("kept.tar", {}, {}, "add --yes"),
        ("b.tar", {}, {"RUNRIG_HOME": "none"}, "no server has used"),
        ("b.tar", {}, {"RUNRIG_DATABASE_URL": "postgresql://"}, "are in SQLite"),
    ],
)
def test_the_command_refuses(site, monkeypatch, file, options, variables, cause):
    (site.folder / "kept.tar").write_text("kept")
    monkeypatch.chdir(site.folder)
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    for name, value in ({"RUNRIG_HOME": "old"} | variables).items():
        monkeypatch.setenv(name, value)
    before = pack(site.folder)
    with pytest.raises(RunrigError, match=cause):
        commands.backup(site.folder / file, **options)
    assert pack(site.folder) == before
