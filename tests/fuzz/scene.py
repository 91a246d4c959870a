"""A server with one of everything and every node drained, and a sound request for each of its routes."""

import re
from contextlib import closing

import asyncssh

from runrig.archive import index
from tests.archive import scenes
from tests.compatibility.group import KEY
from tests.git import Work
from tests.rig import eventually
from tests.storage.scene import s3

FLEET = "nodes: [{name: a, cpu: 16, memory: 200Gi, cards: {model: NVIDIA L40S, count: 2}}]"
ONE, NEW = "one", "(a new name)"
_JOBS = "jobs: {one: {on: {object: {prefix: never/}}, run: 'true'}, two: {run: 'true'}}"
_RUN = {"command": ["true"], "project": ONE, "env": {"A": "b"}, "secrets": ["KEY"], "inputs": ["made"]}
_RUN |= {"environment": {"A": "b"}, "models": ["one@1"]}
_SHAPE = {"env": {"A": "b"}, "ports": [{"port": 80, "name": "web"}], "volumes": [{"name": ONE}]}
_POINT = {"type": "Point", "coordinates": [15.5, 45.5]}
_REPOSITORY = "/projects/{name}/repositories/{repository}"
BODIES = {
    "POST /instance-types": {"name": NEW, "flavor": "l40s", "unit": {"cpu": 1, "memory": "1Gi"}},
    "POST /runs": _RUN,
    "POST /sweeps": _RUN | {"array": "0-1"},
    "POST /runs/{name}/priority": {"priority": -1},
    "POST /sweeps/{name}/priority": {"priority": -1},
    "PATCH /projects/{name}/quotas/{flavor}": {"limit": 2},
    "POST /users": {"name": NEW, "projects": [ONE]},
    "POST /projects": {"name": NEW, "clusters": ["local"]},
    "POST /notice-targets": {"name": NEW, "url": ""},
    "POST /archives": {"name": NEW, "index": "", "projects": [ONE]},
    "POST /stac/search": {
        "collections": [ONE],
        "ids": [ONE],
        "intersects": _POINT,
        "query": {"cloud": {"lt": 9, "in": [1]}},
    },
    "PATCH /buckets/{name}": {"quota": "1Gi"},
    "POST /projects/{name}/repositories": {"name": NEW},
    f"PATCH {_REPOSITORY}": {"defaultBranch": "main"},
    f"POST {_REPOSITORY}/pipelines": {"job": "two", "env": {"A": "b"}},
    f"PATCH {_REPOSITORY}/triggers": {"job": ONE, "paused": True},
    f"PUT {_REPOSITORY}/pin": {"revision": "main"},
    "PUT /projects/{name}/secrets/{secret}": {"value": "a throwaway secret"},
    "POST /projects/{name}/models": {"model": NEW, "run": "made"},
    "POST /projects/{name}/clean": {"olderThan": "9d"},
    "POST /instances": {"name": NEW, "project": ONE} | _SHAPE,
    "PATCH /instances/{name}": _SHAPE,
    "PUT /projects/{name}/idle-policy": {"after": "8h"},
    "PUT /projects/{name}/templates/{template}": _SHAPE,
    "POST /projects/{name}/volumes": {"name": NEW, "size": "1Gi"},
    "POST /storage-offers": {"name": NEW, "cluster": "local", "storageClass": "fast"},
    "POST /projects/{name}/registry-logins": {"host": "", "username": "a", "password": "b"},
    "POST /users/{name}/ssh-keys": {"key": KEY},
}
QUERIES = {"GET /buckets/{name}/object": {"key": ONE}, "GET /stac/search": {"collections": ONE}}
# The schema does not list these.
STAC_QUERY = ("collections", "ids", "bbox", "intersects", "datetime", "query", "sortby", "limit", "token")


class Scene:
    def __init__(self, rig, hook):
        self.rig, admin = rig, rig.client
        for name in ("member", ONE):
            admin.add_user(name)
        admin.add_project(ONE, owner=ONE, clusters=["local"], trusted=True)
        admin.set_member(ONE, "member")
        self.tokens = {"member": admin.add_token(user="member").token, "administrator": rig.address["token"]}
        member = rig.client_with(self.tokens["member"])
        member.wait(member.run(["sh", "-c", "touch $RUNRIG_OUTPUT/w"], name="made", project=ONE).name)
        admin.drain_node("a")

        index(
            [scenes.save(rig.folder / "items.json", [scenes.item(ONE, collection=ONE, cloud=1)])], self._index
        )
        admin.add_archive(ONE, str(self._index), projects=[ONE])
        admin.add_type(ONE, flavor="l40s", cpu=1, memory="1Gi")
        admin.add_notice_target(ONE, hook)
        admin.set_project_quota(ONE, "l40s", limit=1)
        member.add_model(ONE, "made", project=ONE)
        admin.set_secret("KEY", "a throwaway secret", project=ONE)
        work = Work(rig.folder / "work", member.add_repository(ONE, project=ONE).url, self.tokens["member"])
        work.commit({"runrig.yaml": _JOBS})
        work.push()
        with closing(s3(member.bucket_keys(f"runrig-{ONE}"))) as bucket:
            bucket.put_object(Bucket=f"runrig-{ONE}", Key=ONE, Body=b"x")
        member.run(["true"], name="waits", project=ONE)
        member.sweep(["true"], "0-1", name="sweep", project=ONE)
        member.add_volume(ONE, "1Gi", project=ONE)
        admin.set_template(ONE, project=ONE)
        member.add_instance(ONE, project=ONE, ports=[{"port": 80}])
        member.stop_instance(member.add_instance("stopped", project=ONE).name)
        member.add_model(ONE, "made", project=ONE, path="w")
        for version in (1, 2):
            admin.promote_model(f"{ONE}@{version}", project=ONE)
        admin.set_registry_login("localhost", "a", "b", project=ONE)
        self.pins = {"command": ["true"], "url": hook, "index": str(self._index), "host": "localhost"}
        self._names = {
            "clusters": "local",
            "nodes": "a",
            "runs": "made",
            "sweeps": "sweep",
            "quotas": "l40s",
            "secrets": "KEY",
            "models": f"{ONE}@1",
            "buckets": f"runrig-{ONE}",
            "registry-logins": "localhost",
            "tokens": member.add_token().id,
            "ssh-keys": member.add_ssh_key(
                asyncssh.generate_private_key("ssh-ed25519").export_public_key().decode()
            ).id,
            "pipelines": member.start_pipeline(ONE, "two", project=ONE).name,
        }
        assert "drained" in eventually(lambda: member.get_run("waits").reason)

    @property
    def _index(self):
        return self.rig.folder / "index"

    def names(self, route, role):
        """Its path's parameters, each naming something that is there."""
        real = self._names | {"users": "member" if role == "member" else ONE}
        real |= {"runs": "waits"} if route.endswith(("/priority", "/stop")) else {}
        real |= {"instances": "stopped"} if route.startswith("PATCH") else {}
        real |= {"models": ONE} if route.endswith("/rollback") else {}
        found = {name: str(real.get(noun, ONE)) for noun, name in re.findall(r"([\w-]+)/{(\w+)}", route)}
        return found | ({"folder": "0", "path": "runrig-index.json"} if "{folder}" in route else {})

    def started(self):
        """The runs that were ever given a node."""
        return [run.name for run in self.rig.client.runs(all=True) if run.node]
