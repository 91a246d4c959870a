"""Code, outputs, secrets and models, for runs that are started by hand."""

import json
import shutil

import httpx2

from runrig.model.keeping import MAX_CODE_BYTES
from tests.rig import eventually, refusal, refused


def made(lab, script, **options):
    return lab.ann.wait(lab.ann.run(["sh", "-c", script], directory=lab.folder, **options).name).name


def test_a_sent_folder_leaves_out_what_git_would_and_is_repeated_as_it_was(lab):
    files = {".gitignore": "*.bin\r\n", "go.sh": "#!/bin/sh\nfind . -type f | sort; cat n\n", "n": "1\n"}
    commit = lab.work.commit(files | {"a.bin": "", "sub/.gitignore": "!keep.bin", "sub/keep.bin": ""})
    (lab.work.folder / "go.sh").chmod(0o755)
    said = lab.ok("run", "--send", "--name", lab.project, "--", "./go.sh", cwd=lab.work.folder)
    assert said.split() == ["./.gitignore", "./go.sh", "./n", "./sub/.gitignore", "./sub/keep.bin", "1"]
    assert lab.ann.get_run(lab.project).commit == commit
    shutil.rmtree(lab.work.folder)
    assert lab.ok("rerun", lab.project) == said


def test_a_client_on_another_machine_sends_its_folder_and_not_its_shell(lab, monkeypatch):
    monkeypatch.setattr("runrig.client.runs.machine_id", lambda: "another")
    lab.work.commit({"n": "sent"})
    run = lab.ann.run(
        ["sh", "-c", "cat n; echo $MINE"], directory=lab.work.folder, environment={"MINE": "x"}, send=None
    )
    assert (lab.rig.log(lab.ann.wait(run.name)), run.directory) == ("sent\n", None)


def test_a_folder_past_the_limit_is_refused_by_its_largest_files_but_runs_in_place(lab):
    for name, size in (("scene.tif", MAX_CODE_BYTES), ("weights.pt", 5 << 20)):
        with (lab.work.folder / name).open("wb") as file:
            file.truncate(size)
    message = refusal(lab.cli("run", "--send", "--", "true", cwd=lab.work.folder))
    assert "'scene.tif' (256Mi), 'weights.pt' (5Mi)" in message
    name = lab.ok("run", "--detach", "--", "true", cwd=lab.work.folder).strip()
    assert "as it is now" in lab.cli("rerun", name).stderr


def test_outputs_are_kept_of_a_run_that_fails_and_feed_another(lab):
    name = made(
        lab, "cd $RUNRIG_OUTPUT; mkdir d; echo kept > d/f; ln -s /etc/passwd link; mkfifo pipe; exit 3"
    )
    assert [file["path"] for file in json.loads(lab.ok("outputs", name, "--json"))] == ["link", "d/f"]
    lab.ok("outputs", name, "got")
    assert (lab.folder / "got/d/f").read_text() == "kept\n"
    assert (lab.folder / "got/link").is_symlink()
    assert lab.ok("run", "--input", name, "--", "sh", "-c", f"cat $RUNRIG_INPUT/{name}/d/f") == "kept\n"
    assert "wrote no 'x'" in refusal(lab.cli("outputs", name, "--path", "x"))
    assert "wrote nothing" in lab.cli("outputs", made(lab, "true")).stderr
    assert name not in [path.name for path in (lab.rig.home / "work").iterdir()]

    bob = lab.rig.person()
    lab.rig.project(member=[bob])
    refused(404, bob.outputs, name)
    refused(404, bob.run, ["true"], inputs=[name])
    refused(404, bob.run, ["true"], code=lab.ann.send_code(lab.work.folder))


def test_outputs_written_while_the_server_is_away_or_cannot_keep_them_are_not_lost(rig):
    run = rig.up().running(["sh", "-c", "until [ -e go ]; do sleep 0.05; done; echo late > $RUNRIG_OUTPUT/f"])
    rig.kill()
    (rig.folder / "go").touch()
    (blocked := rig.home / "data" / "drafts").parent.mkdir(exist_ok=True)
    blocked.touch()
    impatient = "import runpy; from runrig.clusters.local import outages; outages.PATIENCE_SECONDS = 0; "
    launcher = "-c", impatient + "runpy.run_module('runrig', run_name='__main__')"
    ended = rig.up(launcher=launcher).client.wait(run.name)
    assert (ended.phase, "its outputs were not kept" in ended.reason) == ("Failed", True)
    rig.kill()
    blocked.unlink()
    assert [file.path for file in eventually(lambda up=rig.up(): up.client.outputs(run.name))] == ["f"]  # noqa: B008


def test_a_secret_is_given_by_name_masked_in_the_log_and_stored_nowhere_in_the_clear(lab):
    value = "first-hunter2\nsecond-hunter3"
    lab.ok("secrets", "set", "KEY", typed=value + "\n")
    script = 'printf %s "$KEY" | wc -c; echo "$KEY" | tail -1; '
    script += "printf first-hun; sleep 0.2; echo ter2 $AWS_SECRET_ACCESS_KEY"
    count, line, last = lab.ok("run", "--secret", "KEY", "--", "sh", "-c", script).splitlines()
    assert (count, line, set(last)) == (str(len(value)), "*" * 14, {"*", " "})
    assert lab.ok("run", "--", "sh", "-c", "echo ${KEY-unset}") == "unset\n"
    assert not [
        path for path in lab.rig.home.rglob("*") if path.is_file() and b"hunter3" in path.read_bytes()
    ]
    assert "hunter" not in lab.ok("secrets", "--json")
    assert "command line" in refusal(lab.cli("secrets", "set", "KEY", "hunter4"))
    lab.ok("secrets", "remove", "KEY", "--yes")
    assert "runrig secrets set KEY" in refusal(lab.cli("run", "--secret", "KEY", "--", "true"))


def test_a_users_own_s3_is_left_alone(lab):
    script = "echo ${AWS_PROFILE-} ${AWS_ENDPOINT_URL-}"
    assert lab.ok("run", "--", "sh", "-c", script, env=lab.env | {"AWS_PROFILE": "mine"}) == "mine\n"


def test_an_alias_is_promoted_and_rolled_back_while_a_rerun_keeps_its_version(lab):
    for word in ("one", "two", "three"):
        run = made(lab, f"echo {word} > $RUNRIG_OUTPUT/w.pt; echo junk > $RUNRIG_OUTPUT/log")
        lab.ok("models", "add", "land-cover", "--run", run, "--path", "w.pt")
        lab.ann.promote_model("land-cover")
    assert lab.ann.add_model("land-cover", run, path="./w.pt").version == 3
    use = made(lab, "cat $RUNRIG_MODEL_LAND_COVER/*", models=["land-cover@production"])
    lab.ok("models", "rollback", "land-cover", "--yes")
    assert (
        lab.ok("run", "--model", "land-cover@production", "--", "sh", "-c", "cat $RUNRIG_MODEL_LAND_COVER/*")
        == "two\n"
    )
    assert lab.ok("rerun", use) == "three\n"
    assert lab.ann.roll_back_model("land-cover").version == 1
    assert "no other version" in refused(409, lab.ann.roll_back_model, "land-cover")
    folder = lab.ok("models", "get", "land-cover@production").strip()
    assert [(path.name, path.read_text()) for path in (lab.folder / folder).iterdir()] == [("w.pt", "one\n")]

    assert "promote another" in refused(409, lab.ann.remove_model, "land-cover@1")
    lab.ok("models", "remove", "land-cover@3", "--yes")
    assert lab.ann.add_model("land-cover", run).version == 4
    lab.ann.remove_repository("maps")
    assert "has models" in refused(409, lab.rig.client.remove_project, lab.project)


def test_a_clean_up_keeps_all_that_a_model_was_made_from(lab):
    def sent(text, script, **options):
        (lab.work.folder / "n").write_text(text)
        run = lab.ann.run(["sh", "-c", script], directory=lab.work.folder, send=True, **options)
        return lab.ann.wait(run.name).name

    data, junk = (sent(text, "cp n $RUNRIG_OUTPUT") for text in ("data", "junk"))
    fit = sent("fit", "cat n $RUNRIG_INPUT/*/n | tee $RUNRIG_OUTPUT/w", inputs=[data])
    lab.ann.add_model("cover", fit)
    assert lab.ann.clean("1h") == []
    planned = json.loads(lab.ok("clean", "--older-than", "0.001s", "--dry-run", "--json"))
    assert lab.ann.outputs(junk)
    assert json.loads(lab.ok("clean", "--older-than", "0.001s", "--yes", "--json")) == planned
    assert [each["name"] for each in planned] == [lab.ann.get_run(junk).provenance.code, junk]
    assert not list((lab.rig.home / "data").rglob(f"{junk}*"))
    assert "cleaned up" in refused(404, lab.ann.outputs, junk)
    assert "cleaned up" in refused(404, lab.ann.rerun, junk)
    assert (lab.ok("rerun", fit), lab.ok("rerun", data)) == ("fitdata", "")


def test_what_is_not_a_zip_file_is_not_code(lab):
    with lab.rig.http(lab.ann.token) as http:
        answer = http.post(f"/projects/{lab.project}/code", content=b"PK nonsense")
    assert (answer.status_code, "damaged" in answer.text) == (422, True)
    assert httpx2.get(lab.rig.address["url"] + "/api/v1/runrig.schema.json", trust_env=False).json()["title"]


def test_a_model_follows_a_link_to_its_file_and_takes_none_that_leads_out(lab):
    script = "cd $RUNRIG_OUTPUT; mkdir d; echo w > w.pt; ln -s w.pt latest; ln -s ../w.pt d/w"
    run = made(lab, script, env={"RATE": "3"})
    lab.ann.add_model("cover", run, path="latest")
    assert [file.read_text() for file in lab.ann.fetch_model("cover", lab.folder / "got")] == ["w\n"]
    assert "'d/w' is a link" in refused(422, lab.ann.add_model, "cover", run, path="d")
    assert "RATE=3" in lab.ok("show", run)
    lab.ann.set_member(lab.project, (viewer := lab.rig.person()).name, role="viewer")
    assert viewer.get_run(run).env is None


def test_a_run_waits_for_a_secret_that_cannot_be_read_just_now(rig):
    rig.up().client.set_secret("KEY", "hunter2")
    right = (key := rig.home / "secret.key").read_text()
    key.write_text("w" * 64)
    run = rig.run(["sh", "-c", 'test "$KEY" = hunter2'], secrets=["KEY"])
    eventually(lambda: "its files cannot be brought" in rig.client.get_run(run.name).reason)
    key.with_suffix(".right").write_text(right)
    key.with_suffix(".right").replace(key)  # A server that saw the file empty would make a new key.
    assert rig.client.wait(run.name).phase == "Succeeded"
