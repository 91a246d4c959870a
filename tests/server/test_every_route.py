"""Walk the routes of the published schema, so that a new one cannot be forgotten."""

import re

import asyncssh
import pytest

from runrig.archive import index
from runrig.client.transport import Transport
from tests.archive import scenes
from tests.git import Host, Work
from tests.rig import L40S, eventually, refused, unique
from tests.sinks import Webhook

SECRET = "confidential"
# What anyone who is signed in may do, since it concerns themselves alone.
ONES_OWN = {"GET /status", "POST /tokens", "POST /console-links", "POST /notices/read"}
READS = {"POST /stac/search"}
# These need a registry, and tests/images walks them.
OF_IMAGES = re.compile("/registry/|/images")


def public_key():
    return asyncssh.generate_private_key("ssh-ed25519").export_public_key().decode()


@pytest.fixture(scope="module")
def routes(shared_rig):
    with shared_rig.http() as http:
        paths = http.get("/openapi.json").json()["paths"]
    found = [(method.upper(), path.removeprefix("/api/v1")) for path in paths for method in paths[path]]
    assert len(found) > 40
    return found


@pytest.mark.parametrize("authorization", ["", "Bearer wrong", "Basic abc", "Basic YTpi", b"Bearer \xff"])
def test_every_route_wants_a_token(served, routes, authorization):
    with served.http() as http:
        for method, path in set(routes) - {("GET", "/registry/certificate")}:
            url = re.sub(r"{\w+}", "x", path)
            response = http.request(method, url, headers={"Authorization": authorization}, content="{")
            assert (method, path, response.status_code) == (method, path, 401)


def test_an_outsider_sees_nothing_and_changes_nothing(served, routes):
    admin, insider, outsider = served.client, served.person(SECRET), served.person()
    project = admin.add_project(SECRET, owner=insider.name, clusters=["local"], trusted=True).name
    admin.add_type(SECRET, flavor="l40s", cpu=1, memory="1Gi")
    admin.add_notice_target(SECRET, "http://127.0.0.1:1/")
    scenes.save(served.folder / "items.json", [scenes.item(SECRET, collection=SECRET)])
    index([served.folder / "items.json"], served.folder / "index")
    admin.add_archive(SECRET, str(served.folder / "index"), projects=[project])
    failed = insider.wait(insider.run(["sh", "-c", "touch $RUNRIG_OUTPUT/w; false"]).name)
    insider.add_model(SECRET, failed.name)
    insider.set_secret(SECRET, SECRET)
    work = Work(served.folder / SECRET, insider.add_repository(SECRET).url, insider.token)
    work.commit({"runrig.yaml": f"jobs: {{{SECRET}: {{on: [push, object], run: 'true'}}}}"})
    work.push()
    eventually(lambda: insider.pipelines()[0].phase != "Running")
    served.reaches(insider.run(["sleep", "600"], name=SECRET), "Running")
    insider.sweep(["sleep", "600"], "0", name=f"{SECRET}-sweep")
    admin.set_project_quota(project, "l40s", limit=1)
    insider.add_instance(SECRET)
    insider.set_template(SECRET)
    insider.add_volume(SECRET, "1Gi")
    insider.set_registry_login(SECRET, SECRET, SECRET)
    insider.wait_instance(SECRET)
    real = {
        "ssh-keys": insider.add_ssh_key(public_key()).id,
        "clusters": "local",
        "nodes": "a",
        "sweeps": f"{SECRET}-sweep",
        "pipelines": insider.pipelines()[0].name,
        "buckets": f"runrig-{project}",
        "users": insider.name,
        "members": insider.name,
        "tokens": insider.tokens()[0].id,
    }
    bodies = {"POST /runs": {"command": ["true"], "project": project}}
    bodies["POST /sweeps"] = bodies["POST /runs"] | {"array": "0"}
    bodies["POST /instances"] = {"name": "theirs", "project": project}
    before = admin.audit(limit=1)

    with served.http(outsider.token) as http, served.http(served.address["token"]) as all_seeing:
        for method, path in (route for route in routes if " ".join(route) not in ONES_OWN):
            url, ghost = (
                re.sub(r"([\w-]+)/{\w+}", lambda noun, names=names: f"{noun[1]}/{names(noun[1])}", path)
                for names in (lambda noun: real.get(noun, SECRET), lambda _: "ghost")
            )
            url, ghost = (each.replace("{folder}/{path}", "0/runrig-index.json") for each in (url, ghost))
            body = None if method == "GET" else bodies.get(f"{method} {path}", {})
            response = http.request(method, url, json=body)
            if "{" in path:
                assert (method, path, response.status_code) == (method, path, 404)
                # It does exist, and they are told just what they would be of something that does not.
                if method == "GET" and not re.search("/(watch|object|outputs.zip)$|/images", path):
                    assert all_seeing.get(url).is_success
                told = http.request(method, ghost, json=body).text
                assert re.sub("'.*'", "", response.text) == re.sub("'.*'", "", told)
            elif response.is_success:
                assert method == "GET" or f"{method} {path}" in READS
                assert not re.search(f"{SECRET}|local", response.text), path
            else:
                assert (method, path, response.status_code in (403, 404)) == (method, path, True)
    assert admin.audit(limit=1) == before


def test_the_client_covers_every_route_and_every_change_is_audited(served, routes, monkeypatch):
    called, stream, name = set(), Transport.stream, unique("x")

    def spy(transport, method, path, *more, **query):
        [route] = [
            r for r in routes if r[0] == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", r[1]), path)
        ]
        called.add(route)
        return stream(transport, method, path, *more, **query)

    monkeypatch.setattr(Transport, "stream", spy)
    admin = served.client
    index([scenes.save(served.folder / "one.json", [scenes.item("one")])], served.folder / name)
    work = Work(served.folder / "hosted" / name, token=served.address["token"])
    work.commit(
        {"runrig.yaml": "jobs: {job: {on: object, run: sleep 600, image: none}, idle: {run: sleep 600}}"}
    )
    made = admin.wait(served.run(["sh", "-c", "touch $RUNRIG_OUTPUT/a $RUNRIG_OUTPUT/b"]).name).name
    admin.set_project("default", trusted=True)
    bucket = "runrig-default"

    def push():
        work.url = admin.get_repository(name).url
        work.push()

    def promote():
        for path in "ab":
            admin.promote_model(f"{name}@{admin.add_model(name, made, path=path).version}")

    with Webhook() as hook, Host(served.folder / "hosted") as host:
        changes = {
            "user.add": lambda: admin.add_user(name, password="hunter2-hunter2"),
            "user.change": lambda: admin.set_user(name, password="hunter2-again"),
            "token.add": lambda: admin.add_token(user=name),
            "token.revoke": lambda: admin.revoke_token(admin.tokens(user=name)[0].id),
            "link.add": admin.console_link,
            "project.add": lambda: admin.add_project(name),
            "project.change": lambda: admin.set_project(name, private=True),
            "member.set": lambda: admin.set_member(name, name),
            "member.remove": lambda: admin.remove_member(name, name),
            "cluster.grant": lambda: admin.grant_cluster(name, "local"),
            "cluster.revoke": lambda: admin.revoke_cluster(name, "local"),
            "cluster.change": lambda: admin.set_cluster("local", derive=True),
            "node.drain": lambda: admin.drain_node("a"),
            "node.resume": lambda: admin.resume_node("a"),
            "type.add": lambda: admin.add_type(name, flavor="l40s", cpu=1, memory="1Gi"),
            "type.deactivate": lambda: admin.deactivate_type(name),
            "type.activate": lambda: admin.activate_type(name),
            "type.delete": lambda: admin.delete_type(name),
            "run.add": lambda: served.run(name=name, env={"KEY": "hunter2"}),
            "run.priority": lambda: admin.set_priority(name, 1),
            "run.stop": lambda: admin.stop(name),
            "sweep.add": lambda: admin.sweep(["sleep", "600"], "0", name=f"{name}-sweep"),
            "sweep.priority": lambda: admin.set_sweep_priority(f"{name}-sweep", 1),
            "sweep.stop": lambda: admin.stop_sweep(f"{name}-sweep"),
            "quota.set": lambda: admin.set_project_quota("default", "l40s", limit=1),
            "quota.remove": lambda: admin.remove_project_quota("default", "l40s"),
            "target.add": lambda: admin.add_notice_target(name, hook.url + "/hunter2"),
            "target.test": lambda: admin.test_notice_target(name),
            "target.remove": lambda: admin.remove_notice_target(name),
            "archive.add": lambda: admin.add_archive(name, str(served.folder / name)),
            "archive.remove": lambda: admin.remove_archive(name),
            "secret.set": lambda: admin.set_secret("KEY", "hunter2"),
            "secret.remove": lambda: admin.remove_secret("KEY"),
            "model.add": lambda: admin.add_model(name, made),
            "model.promote": promote,
            "model.rollback": lambda: admin.roll_back_model(name),
            "project.clean": lambda: admin.clean("1d"),
            "repository.add": lambda: admin.add_repository(name),
            "repository.push": push,
            "repository.change": lambda: admin.set_repository(name, default_branch="main"),
            "repository.pin": lambda: admin.roll_back(name, "main"),
            "repository.release": lambda: admin.release(name),
            "trigger.pause": lambda: admin.set_triggers(name, "job", paused=True),
            "pipeline.add": lambda: admin.start_pipeline(name, "idle"),
            "pipeline.stop": lambda: admin.stop_pipeline(admin.pipelines()[0].name),
            "repository.reconnect": lambda: admin.reconnect_repository(
                admin.add_repository("mirror", source=f"{host.url}/{name}").name, credential="hunter2"
            ),
            "repository.fetch": lambda: admin.fetch_repository("mirror"),
            "repository.remove": lambda: admin.remove_repository("mirror"),
            "bucket.change": lambda: admin.set_quota(bucket, "1Gi"),
            "key.revoke": lambda: admin.revoke_bucket_keys(bucket),
            "key.add": lambda: admin.bucket_keys(bucket),
            "template.set": lambda: admin.set_template(name, env={"KEY": "hunter2"}),
            "template.delete": lambda: admin.delete_template(name),
            "volume.add": lambda: admin.add_volume(name, "1Gi"),
            "volume.delete": lambda: admin.delete_volume(name),
            "registry.login": lambda: admin.set_registry_login(name, name, "hunter2"),
            "registry.logout": lambda: admin.remove_registry_login(name),
            "project.idle-policy": lambda: admin.set_idle_policy("8h"),
            "retention.change": lambda: admin.set_retention(logs="90d"),
            "ssh-key.add": lambda: admin.add_ssh_key(public_key()),
            "ssh-key.remove": lambda: admin.remove_ssh_key(admin.ssh_keys()[0].id),
            "project.remove": lambda: admin.remove_project(name),
            "user.remove": lambda: admin.remove_user(name),
        }
        for action, change in changes.items():
            change()
            # A pipeline goes on to start and stop runs.
            entry = next(e for e in admin.audit(limit=3) if e.address or not e.action.startswith("run."))
            assert (entry.action, entry.user, entry.address, entry.refusal) == (
                action,
                admin.status().user,
                "127.0.0.1",
                None,
            )
            assert "hunter2" not in entry.model_dump_json()

    serving = ["sh", "-c", "exec python3 -m http.server -b 127.0.0.1 $RUNRIG_PORT"]
    admin.add_instance(name, command=serving, ports=[{"port": 80}])
    for step in ("wait_instance", "web_link", "gauges", "extend_instance", "stop_instance", "wait_instance"):
        getattr(admin, step)(name)
    admin.set_instance(name, cpus=2)
    for step in ("start_instance", "get_instance", "instance_events", "delete_instance"):
        getattr(admin, step)(name)
    assert [
        entry.action
        for entry in admin.audit()
        if entry.action.startswith("instance.") and entry.target == name
    ][::-1] == [f"instance.{verb}" for verb in ("add", "extend", "stop", "change", "start", "stop", "delete")]
    admin.idle_policy()
    admin.retention()
    admin.ssh_gateway()
    refused(422, admin.offer_storage, name, cluster="local", storage_class="fast")
    refused(404, admin.withdraw_storage, name)

    given = {
        "get_type": L40S,
        "get_cluster": "local",
        "get_node": "a",
        "node_history": "a",
        "get_project": "default",
        "members": "default",
    }
    given |= {
        "get_model": name,
        "pushes": name,
        "get_bucket": bucket,
        "get_pipeline": admin.pipelines()[0].name,
    }
    given |= {"get_sweep": f"{name}-sweep", "outputs": made, "rerun": made, "send_code": work.folder}
    given |= {"get_user": admin.status().user} | dict.fromkeys(
        ["wait", "get_run", "events", "run_history"], name
    )
    for method, argument in given.items():
        assert getattr(admin, method)(argument) is not None
    for method in (
        "clusters",
        "flavors",
        "readings",
        "usage",
        "nodes",
        "types",
        "runs",
        "users",
        "projects",
        "notices",
        "notice_targets",
        "secrets",
        "models",
        "repositories",
        "triggers",
        "buckets",
        *("queue", "quotas"),
        *("instances", "templates", "volumes", "storage_offers", "registry_logins"),
    ):
        assert isinstance(getattr(admin, method)(), list)
    admin.archives()
    admin.registry()
    admin.repositories(project="default")
    assert admin.fetch_outputs(made, served.folder / "got")
    assert admin.fetch_model(name, served.folder / "got")
    admin.remove_model(name)
    assert list(admin.objects(bucket)) == []
    refused(404, lambda: list(admin.read_object(bucket, "none")))
    list(admin.logs(name))
    list(admin.watch_sweep(f"{name}-sweep"))
    admin.read_notices()
    # test_several_clusters.py adds and removes clusters, and tests/storage attaches and detaches buckets.
    others = {route for route in routes if not route[1].startswith("/stac")}  # STAC has clients of its own.
    assert {" ".join(route) for route in others - called if not OF_IMAGES.search(route[1])} == {
        "POST /clusters",
        "DELETE /clusters/{name}",
        "PUT /projects/{name}/bucket",
        "PUT /users/{name}/bucket",
        "DELETE /buckets/{name}",
    }
