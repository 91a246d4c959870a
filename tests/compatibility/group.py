"""A small group's server: how it was filled, what it answered then, and what must still work on it."""

import lzma
import sqlite3
from contextlib import closing

from runrig import Client
from tests.compatibility.folders import STORED, lost, read, unpack
from tests.git import Work
from tests.rig import eventually
from tests.storage.scene import s3

FLEET = "nodes: [{name: a, cpu: 16, memory: 200Gi, cards: {model: NVIDIA L40S, count: 2}}]"
PASSWORD, SECRET, BUCKET = "a throwaway password", "a throwaway secret", "runrig-fields"
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
JOBS = """jobs:
  train:
    on: push
    type: lean
    slice: 25
    run: echo trained; echo 42 > $RUNRIG_OUTPUT/w
    publish: {model: crops}
  map: {on: {object: {prefix: incoming/}}, run: 'true'}
"""
SHELL = {"directory": "/", "environment": {"PATH": "/usr/bin:/bin"}}
# These follow from the server's address, its machine, its wording or what is running.
_PASSING = ("url", "limits", "message", "capacity", "revision", "total")
_FIELDS = "/projects/fields"
_ASKED = [
    *("/users", "/projects", "/users/ann/ssh-keys", "/repositories", "/instance-types/lean", "/triggers"),
    *("/runs/fit", "/runs/fit/events", "/runs/fit/outputs", "/runs/broken", "/instances/desk"),
    *(f"{_FIELDS}/{each}" for each in ("members", "secrets", "models", "volumes", "templates")),
    f"{_FIELDS}/repositories/maps/pushes",
    "/pipelines",
    f"/buckets/{BUCKET}/objects",
]


def fill(rig, hold):
    """It leaves `busy` running, for as long as the file `hold` is there, and `waiting` behind it."""
    admin = rig.client
    admin.add_user("ann", password=PASSWORD, email="ann@example.org")
    admin.add_project("fields", owner="ann", clusters=["local"], trusted=True)
    admin.add_type("lean", flavor="l40s", cpu=1, memory="1Gi", display_name="Älg")
    ann = rig.client_with(token := admin.add_token(user="ann").token)
    ann.add_ssh_key(KEY, name="laptop")
    ann.set_secret("PHRASE", SECRET)
    ann.set_registry_login("registry.example.org", "ann", SECRET)
    ann.set_template("plain", env={"A": "b"})
    keys = ann.bucket_keys(BUCKET)
    with closing(s3(keys)) as bucket:
        bucket.put_object(Bucket=BUCKET, Key="plots/älg.csv", Body=b"a,b\n", ContentType="text/csv")

    work = Work(rig.folder / "work", ann.add_repository("maps").url, token)
    commit = work.commit({"runrig.yaml": JOBS})
    work.ok("tag", "--annotate", "--message", "First", "v1")
    work.push("main", "v1")
    eventually(lambda: ann.pipelines()[0].phase == "Succeeded")
    ann.promote_model("crops@1")

    (code := rig.folder / "code").mkdir()
    (code / "fit.sh").write_text('echo fitted; cp "$RUNRIG_MODEL_CROPS/w" "$RUNRIG_OUTPUT/copy"\n')
    given = SHELL | {
        "directory": code,
        "send": True,
        "models": ["crops@production"],
        "type": "lean",
        "gpus": 1,
    }
    assert ann.wait(ann.run(["sh", "fit.sh"], name="fit", **given).name).phase == "Succeeded"
    ann.wait(ann.run(["sh", "-c", "echo oops; exit 3"], name="broken", **SHELL).name)

    ann.add_volume("common", "1Gi")
    ann.add_instance("desk", command=["sh", "-c", "echo start >> notes; cat notes; exec sleep 600"])
    eventually(lambda: _log(ann, ann.wait_instance("desk").run))
    ann.stop_instance("desk")
    ann.wait_instance("desk")

    hold.touch()
    for name in ("busy", "waiting"):
        line = f"echo began; while [ -e {hold} ]; do sleep 1; done"
        ann.run(["sh", "-c", line], name=name, type="lean", gpus=2, **SHELL)
    eventually(lambda: _log(ann, "busy") and ann.get_run("busy").phase == "Running")
    return {
        "token": token,
        "commit": commit,
        "keys": {"access_key": keys.access_key, "secret_key": keys.secret_key},
        "hostKey": admin.ssh_gateway().host_key,
        "answers": answers(rig, _ASKED),
        "audit": [entry.model_dump(mode="json") for entry in admin.audit(limit=1000)][::-1],
    }


def _log(client, run):
    return b"".join(client.logs(run)).decode()


def _is_theirs(item):
    """The server's own account may be another by now, and runrig may have other templates."""
    return not (isinstance(item, dict) and (item.get("administrator") or item.get("project", "") is None))


def answers(rig, paths):
    def lasting(value):
        if isinstance(value, dict):
            return {key: lasting(each) for key, each in value.items() if key not in _PASSING}
        return [lasting(each) for each in value if _is_theirs(each)] if isinstance(value, list) else value

    with rig.http(rig.address["token"]) as http:
        return {path: lasting(http.get(path).raise_for_status().json()) for path in paths}


def facts_of(version):
    return read(STORED / version / "facts.yaml")


def lay_home(version, home):
    unpack(read(STORED / version / "home.yaml"), home)
    with closing(sqlite3.connect(home / "runrig.db")) as database:
        database.executescript((STORED / version / "records.sql").read_text())


def lay_backup(version, path):
    path.write_bytes(lzma.decompress((STORED / version / "backup.tar.xz").read_bytes()))
    return path


def use(rig, facts):
    """As its people would, with what they had before."""
    url, admin, ann = rig.address["url"], rig.client, rig.client_with(facts["token"])
    now = answers(rig, facts["answers"])
    assert not (losses := lost(facts["answers"], now)), losses
    entries = [entry.model_dump(mode="json") for entry in admin.audit(limit=1000)][::-1]
    assert not (losses := lost(facts["audit"], entries[: len(facts["audit"])])), losses
    assert Client.sign_in(url, "ann", PASSWORD).token
    assert admin.ssh_gateway().host_key == facts["hostKey"]
    assert (_log(ann, "fit"), _log(ann, "broken")) == ("fitted\n", "oops\n")
    assert "run broken failed: exited with status 3" in [notice.message for notice in ann.notices()]
    assert [row.held_hours > 0 for row in ann.usage(by="user")] == [True]
    assert [each.username for each in ann.registry_logins()] == ["ann"]
    with closing(s3(ann.bucket_keys(BUCKET).but(**facts["keys"]))) as bucket:
        got = bucket.get_object(Bucket=BUCKET, Key="plots/älg.csv")
        assert (got["Body"].read(), got["ContentType"]) == (b"a,b\n", "text/csv")

    work = Work(rig.folder / "clone", ann.get_repository("maps").url, facts["token"])
    work.ok("pull", "--tags", work.url, "main")
    assert (work.ok("rev-parse", "HEAD"), work.ok("cat-file", "-t", "v1")) == (facts["commit"], "tag")
    work.commit()
    assert [line.startswith("Pipeline ") for line in work.push()].count(True) == 1

    told = ann.run(["sh", "-c", 'echo "$PHRASE" > "$RUNRIG_OUTPUT/told"'], secrets=["PHRASE"], **SHELL)
    ann.start_instance("desk")
    for run, name, text in ((told, "told", SECRET), (ann.rerun("fit"), "copy", "42")):
        assert ann.wait(run.name).phase == "Succeeded"
        ann.fetch_outputs(run.name, rig.folder / "got")
        assert (rig.folder / "got" / name).read_text() == f"{text}\n"
    eventually(lambda: _log(ann, ann.wait_instance("desk").run) == "start\nstart\n")
    ann.stop_instance("desk")
    eventually(lambda: ann.pipelines()[0].phase != "Running")
    assert sorted(each.version for each in ann.models()) == [1, 2]
    return ann
