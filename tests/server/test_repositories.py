"""Hosted repositories, through the real git client."""

import asyncio
import gzip
import os
import random
import shlex
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from runrig.model.errors import NotFound, TooLarge
from runrig.server.repositories import records
from runrig.server.repositories.git import Git
from runrig.server.repositories.programs import Program
from runrig.server.repositories.pushes import MAX_FAILURES
from tests.git import Work, one_database, recording, told
from tests.rig import Rig, alive, eventually, refusal, refused, unique

LIMITS = "hosting.MAX_PUSH_BYTES = 40 << 20; hosting.MAX_REFS_PER_PUSH = 30; hosting.MAX_REFS = 40"
MAIN = "refs/heads/main"


@pytest.fixture(scope="module")
def site(tmp_path_factory, new_database):
    """The server's own account has settings and a hook that would refuse every push."""
    folder = tmp_path_factory.mktemp("rig")
    (folder / "pre-receive").write_text("#!/bin/sh\nexit 1\n")
    (folder / "pre-receive").chmod(0o755)
    (folder / ".gitconfig").write_text(f"[core]\nhooksPath = {folder}\n[receive]\nmaxInputSize = 1\n")
    env = {"HOME": str(folder), "GIT_CONFIG_SYSTEM": str(folder / ".gitconfig"), "GIT_NAMESPACE": "other"}
    with Rig(folder, new_database()) as rig:
        yield rig.up(launcher=recording(LIMITS, "routes.MAX_PER_PROJECT = 30"), env=env)


def new_work(rig, client=None, project=None, **options):
    added = (client or rig.client).add_repository(unique("code"), project=project)
    work = Work(
        rig.folder / added.name, added.url, client.token if client else rig.address["token"], **options
    )
    work.name = added.name
    return work


def changes(rig, work):
    return [(push["ref"], push["before"], push["commit"]) for push in told(rig, work.name)]


def stored(rig, work):
    with rig.records() as connection:
        return records.get(connection, "default", work.name)


def folder_of(rig, work):
    return rig.home / "data" / "repositories" / stored(rig, work).id


@one_database
def test_a_newcomer_pushes_with_the_commands_that_are_printed(site, tmp_path):
    name, ann = unique("code"), site.person()
    project = site.project(member=[ann])
    env = {"RUNRIG_URL": site.address["url"], "RUNRIG_TOKEN": ann.token}
    result = site.cli("repos", "add", name, env=env)
    assert result.stdout == f"{site.address['url']}/git/{project}/{name}.git\n"
    work = Work(tmp_path / "work", branch="master")
    work.env |= env
    commit = work.commit()
    connect, push = (shlex.split(line)[1:] for line in result.stderr.splitlines()[1:])
    assert "git init" in refusal(site.cli(*connect, env=env, cwd=tmp_path))
    for _ in range(2):
        site.ok(*connect, env=env, cwd=work.folder)
    work.ok(*push)
    [push] = site.json("repos", "pushes", name, env=env)
    assert (push["commit"], push["user"], push["lines"]) == (commit, ann.name, [])
    assert site.ok("repos", env=env).splitlines()[1].split()[:3] == [name, project, "master"]
    assert site.ok("repos", "credential", "get", typed="protocol=https\nhost=example.org\n", env=env) == ""
    assert "nothing was changed" in site.cli("repos", "remove", name, env=env).stderr
    site.ok("repos", "remove", name, "--yes", env=env | {"RUNRIG_PROJECT": project})
    assert "see `runrig repos`" in refusal(site.cli("repos", "show", name, env=env))


def test_each_change_of_a_branch_or_tag_is_one_push(site):
    work = new_work(site)
    a = work.commit({"file": "a"})
    work.push()
    b = work.commit({"file": "b"})
    work.push()
    work.push()
    work.push("--force", f"{a}:{MAIN}")
    work.ok("tag", "-a", "-m", "inner", "inner", b)
    work.ok("tag", "-a", "-m", "outer", "v1", "inner")
    work.ok("tag", "blob", f"{a}:file")
    work.push("v1", "blob", f"{b}:refs/heads/größe/x")
    work.push("--delete", "größe/x")
    assert changes(site, work) == [
        (MAIN, None, a),
        (MAIN, a, b),
        (MAIN, b, a),
        ("refs/heads/größe/x", None, b),
        ("refs/tags/v1", None, b),
        ("refs/heads/größe/x", b, None),
    ]
    ids = [push["id"] for push in told(site, work.name)]
    assert len(set(ids)) == 6
    assert [push.id for push in site.client.pushes(work.name)] == ids[::-1]
    [entry] = site.client.audit(limit=1)
    assert (entry.action, entry.target, entry.address) == ("repository.push", work.name, "127.0.0.1")


@one_database
def test_the_pusher_sees_what_the_pipeline_says_made_harmless(site):
    work, many = new_work(site), [f"{number} {'é' * 500}" for number in range(100)]
    work.commit({"say": "\n".join(["runrig.yaml:3: no such field", "\x1b[2J\rgone\a", *many])})
    assert work.push() == ["runrig.yaml:3: no such field", r"\x1b[2J\rgone\x07", *many]


def test_members_push_viewers_clone_and_outsiders_see_nothing(site):
    member, other, viewer, outsider = (site.person() for _ in range(4))
    project = site.project(member=[member, other], viewer=[viewer])
    work = new_work(site, member)
    commit = work.commit()
    work.push()
    work.token = viewer.token
    assert work.ok("ls-remote", work.url, "HEAD").split()[0] == commit
    assert "remote: a viewer of" in work.refused("HEAD:other")
    work.token = outsider.token
    assert "remote: you have no repository" in work.git("ls-remote", work.url).stderr
    for person, services in ((viewer, {"receive": 403}), (outsider, {"receive": 404, "upload": 404})):
        for service, status in services.items():
            with site.http(person.token) as http:
                assert http.post(f"{work.url}/git-{service}-pack").status_code == status
    with site.http() as http:
        assert http.get(f"{work.url}/info/refs?service=git-upload-pack").status_code == 401
    with site.http(member.token) as http:
        assert http.get(f"{work.url}/info/refs").status_code == 403
        assert http.get(f"{work.url}/config").status_code == 404

    assert outsider.repositories() == []
    assert [each.name for each in viewer.repositories()] == [work.name]
    refused(404, outsider.get_repository, work.name, project=project)
    refused(403, viewer.add_repository, "more")
    refused(403, other.remove_repository, work.name)
    refused(409, other.add_repository, work.name)
    site.project(member=[other])
    assert "several projects" in refused(422, other.add_repository, "more")
    assert work.name in refused(409, site.client.remove_project, project)
    member.remove_repository(work.name)
    site.client.remove_project(project)


def test_the_default_branch_is_the_first_and_may_be_changed(site):
    work, both = new_work(site, branch="trunk"), new_work(site, branch="a")
    both.commit()
    both.push("a", "a:master", "a:main")
    assert site.client.get_repository(both.name).default_branch == "main"
    assert changes(site, both)[0][0] == MAIN
    work.commit({"file": "text"})
    work.push()
    work.ok("clone", work.url, "../clone-" + work.name)
    assert (site.folder / f"clone-{work.name}" / "file").read_text() == "text"
    assert "--default-branch" in work.refused("--delete", "trunk")
    assert "push it first" in refused(404, site.client.set_repository, work.name, default_branch="next")
    work.push("HEAD:next")
    assert site.client.set_repository(work.name, default_branch="next").default_branch == "next"
    assert work.ok("ls-remote", "--symref", work.url, "HEAD").startswith("ref: refs/heads/next\t")
    work.push("--delete", "trunk")


@one_database
def test_a_push_past_a_limit_is_refused_whole_with_its_cure(site):
    work = new_work(site)
    tree = work.ok("rev-parse", work.commit() + "^{tree}")
    for ref in ("refs/notes/x", "refs/replace/x", "refs/heads/" + "x/" * 130 + "x", "refs/heads/\udcff"):
        assert "only branches and tags" in work.refused("HEAD", f"HEAD:{ref}")
    tags = [f"HEAD:refs/tags/v{number}" for number in range(41)]
    assert "at most 30 branches and tags" in work.refused(*tags[:31])
    broken = f"tree {tree}\nauthor nobody\ncommitter nobody\n\n"
    commit = work.ok("hash-object", "-t", "commit", "-w", "--literally", "--stdin", typed=broken)
    assert "fsck error" in work.refused(f"{commit}:{MAIN}")
    assert (work.ok("ls-remote", work.url), changes(site, work)) == ("", [])
    work.push(*tags[:30])
    assert "at most 40 branches and tags" in work.refused(*tags[30:])

    project = site.project()
    for number in range(30):
        site.client.add_repository(f"r{number}", project=project)
    assert "at most 30" in refused(409, site.client.add_repository, "more", project=project)
    assert "not a valid name" in refused(422, site.client.add_repository, "../x")


@one_database
def test_much_is_pushed_and_cloned_in_flat_memory(site):
    work, server = new_work(site), psutil.Process(site.address["pid"])
    work.ok("config", "core.compression", "0")
    data = random.Random(0).randbytes(41 << 20)

    def peak():
        return int(Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]) << 10

    before = peak()
    work.commit({"data": data})
    assert "a push is at most 40 MiB" in work.refused()
    work.ok("checkout", "--orphan", "less")
    work.commit({"data": data[: 24 << 20]})
    work.push()
    work.ok("clone", work.url, "../clone-" + work.name)
    assert (site.folder / f"clone-{work.name}" / "data").read_bytes() == data[: 24 << 20]
    assert peak() - before < 12 << 20

    # A client that leaves takes its git with it.
    want = f"0032want {work.ok('rev-parse', 'HEAD')}\n00000009done\n"
    kind = {"Content-Type": "application/x-git-upload-pack-request"}
    with site.http(work.token) as http:
        with http.stream("POST", f"{work.url}/git-upload-pack", content=want, headers=kind) as response:
            assert response.is_success
            gits = server.children(recursive=True)
        assert gits
        eventually(lambda: not any(alive(git.pid) for git in gits))


@one_database
def test_each_protocol_version_and_shallow_and_partial_clones(site):
    work = new_work(site)
    work.commit({"file": "old"})
    work.commit({"file": "new"})
    work.push()
    work.env["GIT_TRACE_PACKET"] = "1"
    for version, option in ((0, "--depth=1"), (2, "--filter=blob:none")):
        clone = site.folder / unique("clone")
        result = work.git("-c", f"protocol.version={version}", "clone", option, work.url, clone)
        assert (clone / "file").read_text() == "new"
        assert ("< version 2" in result.stderr) == (version == 2)
        if version == 0:
            work.ok("-C", clone, "commit", "--allow-empty", "-m", "From a shallow clone")
            work.ok("-C", clone, "push")
    assert len(changes(site, work)) == 2


@one_database
def test_a_gzipped_push_with_no_side_band_and_damaged_ones(site):
    work = new_work(site)
    commit = work.commit({"say": "unheard"})
    command = f"{'0' * 40} {commit} {MAIN}\0 report-status".encode()
    pack = subprocess.check_output(
        ["git", "pack-objects", "-q", "--revs", "--stdout"], input=b"HEAD\n", cwd=work.folder, env=work.env
    )
    body = b"%04x%s0000%s" % (len(command) + 4, command, pack)
    plain = {"Content-Type": "application/x-git-receive-pack-request"}
    packed = plain | {"Content-Encoding": "gzip"}
    with site.http(work.token) as http:

        def post(content, headers):
            return http.post(f"{work.url}/git-receive-pack", content=content, headers=headers)

        for content, headers in (
            (b"", plain),
            (body[:30], plain),
            (b"-004", plain),
            (body, packed),
            (body, {}),
        ):
            assert post(content, headers).status_code == 422
        assert b"ng refs/heads/main" in post(body[:-30], plain).content
        assert b"at most 40 MiB" in post(gzip.compress(body + bytes(41 << 20), 1), packed).content
        assert changes(site, work) == []
        assert post(gzip.compress(body), packed).content == b"000eunpack ok\n0017ok refs/heads/main\n0000"
    assert changes(site, work) == [(MAIN, None, commit)]


@one_database
def test_commits_are_read_whole_even_after_they_are_pushed_over(site, tmp_path):
    work = new_work(site)
    files = {
        ".gitattributes": "data export-ignore\n*.py export-subst\n",
        "data/a b": "1",
        "-v.py": "$Format:%H$",
    }
    (work.folder / "link").symlink_to("data/a b")
    (work.folder / "out").symlink_to("../../HEAD")
    first = work.commit(files, "The \x1bfirst\n\nIts body")
    work.push()
    work.ok("checkout", "-b", "side")
    side = work.commit({"data/a b": None, "é": "1"})
    work.push()
    work.ok("checkout", "main")
    work.commit({"later": ""})
    work.push("main", ":side")
    git = Git(SimpleNamespace(settings=SimpleNamespace(data=site.home / "data")), stored(site, work))
    everything = ["-v.py", ".gitattributes", "data/a b", "link", "out"]

    async def read():
        folder = folder_of(site, work)
        for path in folder.glob("objects/*/*"):
            os.utime(path, (1e9, 1e9))
        await Program(folder).run("gc")
        assert [await git.resolve(each) for each in ("main~1", "HEAD^", side[:8])] == [first, first, side]
        for revision in (
            "side",
            "",
            "--all",
            "--output=x",
            ":/first",
            "main\nmain",
            "main:later",
            "a..b",
            "\0",
        ):
            with pytest.raises(NotFound, match="push it first"):
                await git.resolve(revision)
        assert [await git.read(first, path, 1) for path in ("./data/a b", "link")] == [b"1", b"1"]
        for path in ("data", "none", "out", "../HEAD", "/link", "link\nlink"):
            assert await git.read(first, path, 99) is None
        with pytest.raises(TooLarge):
            await git.read(first, "-v.py", 10)
        assert await git.changed(None, first) == everything
        assert await git.changed(None, side) == await git.changed(first, side) == ["data/a b", "é"]
        trees = [await git.tree(first, path) for path in ("", ".", "data/", "none")]
        assert trees == [*work.ok("rev-parse", f"{first}:", f"{first}:", f"{first}:data").split(), None]
        assert (await git.size(first))[::2] == [("-v.py", 11), ("data/a b", 1), ("out", 10)]
        assert await git.subject(first) == "The first"
        await git.archive(first, tmp_path / "code.zip")

    asyncio.run(read())
    with zipfile.ZipFile(tmp_path / "code.zip") as archive:
        assert {name: archive.read(name).decode() for name in files} == files


def test_pushes_wait_in_order_while_the_pipeline_cannot_take_them(site):
    work = new_work(site)
    switch = site.home / "data" / f"fail-{work.name}"
    switch.write_text("Unavailable")
    commits = []
    for _ in range(2):
        commits.append(work.commit())
        assert work.push() == ["runrig: pushes wait, and will be tried again: it is broken"]
    assert "it is broken" in site.client.get_repository(work.name).problem
    switch.unlink()
    eventually(lambda: site.client.pushes(work.name)[0].lines is not None)
    assert [push["commit"] for push in told(site, work.name)][-2:] == commits
    assert len({push["id"] for push in told(site, work.name)}) == 2
    assert site.client.get_repository(work.name).problem is None
    switch.write_text("Invalid")
    work.commit()
    assert work.push() == ["it is broken"]
    assert site.client.pushes(work.name)[0].lines == ("it is broken",)

    switch.write_text("a fault of the server's own")
    commit = work.commit()
    work.push()
    assert "look in its log" in eventually(lambda: site.client.pushes(work.name)[0].lines)[0]
    assert [push["commit"] for push in told(site, work.name)].count(commit) == MAX_FAILURES
    assert "AttributeError" in (site.home / "server.log").read_text()
    (site.home / "server.log").write_text("")


def test_removal_deletes_the_folder_and_a_namesake_starts_empty(site):
    work = new_work(site)
    work.commit()
    work.push()
    folder = folder_of(site, work)
    site.client.remove_repository(work.name)
    eventually(lambda: not folder.exists())
    site.client.add_repository(work.name)
    assert (work.ok("ls-remote", work.url), site.client.pushes(work.name)) == ("", [])


DIE = """
import os
from runrig.server.pipelines import pushing
def dying(module, name, after):
    real = getattr(module, name)
    async def call(services, stored, *more):
        result = after and await real(services, stored, *more)
        if (switch := services.settings.data / f"die-{name}").exists():
            switch.unlink()
            os.kill(os.getpid(), 9)
        return result if after else await real(services, stored, *more)
    setattr(module, name, call)
dying(pushes, "record", after=False)
dying(pushing, "pushed", after=True)
"""


@one_database
def test_a_killed_server_loses_no_push_and_keeps_its_id_and_its_user(rig):
    ann = rig.up(launcher=recording(DIE)).person(projects=["default"])
    work, commits = new_work(rig, ann), []
    for moment in ("record", "pushed"):
        commits.append(work.commit())
        (rig.home / "data" / f"die-{moment}").touch()
        work.git("push", work.url, "HEAD")
        eventually(lambda: not alive(rig.address["pid"]))
        if moment == "record":  # As a git that was killed too would leave.
            (folder_of(rig, work) / "refs" / "heads" / "main.lock").touch()
        work.url = rig.up(launcher=recording(DIE)).client.get_repository(work.name).url
        eventually(lambda: sum(p.lines is not None for p in rig.client.pushes(work.name)) == len(commits))
    first, second, again = told(rig, work.name)
    assert second == again
    assert [(push["commit"], push["user"]) for push in (first, second)] == [(c, ann.name) for c in commits]


@pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)
def test_two_replicas_take_pushes_at_once_and_tell_each_once(tmp_path, new_database):
    database = new_database()
    with Rig(tmp_path / "one", database) as one, Rig(tmp_path / "other", database) as other:
        (tmp_path / "data").mkdir()
        for rig in (one, other):
            rig.home.mkdir(parents=True)
            (rig.home / "data").symlink_to(tmp_path / "data")
            rig.up("--no-local", fleet=None, launcher=recording())
        name = one.client.add_repository("code").name

        def push(rig):
            person = rig.person(projects=["default"])
            work = Work(tmp_path / person.name, person.get_repository(name).url, person.token, person.name)
            commits = []
            for _ in range(3):
                commits.append(work.commit({"say": person.name}))
                assert work.push() == [person.name]
            return person.name, commits

        with ThreadPoolExecutor(4) as pool:
            made = dict(pool.map(push, [one, other] * 2))
        calls = told(one, name)
        assert {user: [call["commit"] for call in calls if call["user"] == user] for user in made} == made
        assert [call["id"] for call in calls] == [each.id for each in other.client.pushes(name)][::-1]
