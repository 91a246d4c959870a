"""From a new repository to a result, as an ordinary member."""

import json
import zipfile

import pytest
from playwright.sync_api import expect

from runrig.server.notices.linking import page_of
from tests.console.tools import agree, fill, follow, press, problem_at, put_objects
from tests.git import Host, Work
from tests.pipelines.lab import Lab
from tests.rig import eventually


@pytest.fixture
def lab(served, tmp_path):
    return Lab(served, tmp_path)


def downloaded(page, link):
    with page.expect_download() as coming:
        link.click()
    return coming.value


def test_a_push_is_followed_step_by_step_and_stopped(served, visit, tmp_path):
    member = served.person()
    project, page = served.project(member=[member]), visit(member)
    page.goto("/repositories")
    follow(page, "Add Repository")
    fill(page, name="maps")
    press(page, "Add Repository")
    work = Work(tmp_path / "work", page.locator("#url").text_content(), member.token)
    work.commit({"runrig.yaml": "jobs:\n  a: {on: [push], rnu: x}"})
    work.push()
    expect(page.locator("#pushes")).to_contain_text("runrig.yaml, line 2")

    jobs = {
        "first": {"on": "push", "run": f"echo one; until [ -e {tmp_path}/go ]; do sleep .05; done"},
        "second": {"needs": "first", "matrix": {"N": [1, 2]}, "run": "echo two $N; sleep 600"},
        "third": {"needs": "second", "run": "true"},
    }
    work.commit({"runrig.yaml": json.dumps({"jobs": jobs})})
    work.push()
    expect(page.locator("#pipelines tbody tr")).to_have_count(1)
    page.locator("#pushes a").click()
    states, log = page.locator("#graph .state"), page.locator("#log")
    expect(log).to_have_text("one\n")
    expect(states).to_have_text(["Running", "Waiting", "Waiting", "Waiting"])
    (tmp_path / "go").touch()
    expect(states).to_have_text(["Succeeded", "Running", "Running", "Waiting"])
    expect(log).to_have_text("two 1\n")
    # More choices than a browser has connections, so the streams of the earlier ones must have closed.
    for step, text in [(3, "two 2\n"), (2, "two 1\n")] * 4 + [(4, ""), (1, "one\n")]:
        page.locator(f"#step-{step}").click()
        expect(log).to_have_text(text)
    follow(page, "Stop")
    agree(page, "Stop")
    expect(states).to_have_text(["Succeeded", "Stopped", "Stopped", "Stopped"])
    expect(page.locator("#steps")).to_contain_text(f"stopped by {member.name} before it started")
    assert member.pipelines(project=project)[0].phase == "Stopped"


def test_triggers_are_paused_and_rolled_back_and_a_job_is_started_by_hand(lab, visit):
    job = {"on": {"cron": "0 0 1 1 *"}, "retries": 1, "run": "echo $WORD $(cat n); exit 3"}
    lab.push({"map": job}, {"n": "old"})
    old, page = lab.commit, visit(lab.ann)
    lab.push(None, {"n": "new"})
    page.goto("/triggers")
    expect(page.locator("[data-clock]")).to_have_attribute(
        "datetime", lab.ann.triggers()[0].next_at.isoformat()
    )
    for action, paused in [("Pause", True), ("Unpause", False)]:
        follow(page, f"{action} map")
        agree(page, action)
        expect(page.locator("tbody .badge")).to_have_text("Paused" if paused else "Active")
        assert lab.ann.triggers()[0].paused is paused

    follow(page, f"{lab.project} / maps")
    follow(page, "Roll back")
    agree(page, "Roll back")
    expect(page.locator("#triggers")).to_contain_text(f"Rolled back to {old[:8]}")
    follow(page, "Release")
    agree(page, "Release")
    expect(page.locator("#facts .message")).to_have_count(0)
    assert lab.ann.triggers()[0].commit == lab.commit

    follow(page, "Start a Job")
    page.get_by_role("dialog").get_by_label("Variables").fill("WORD")
    agree(page, "Start")
    expect(problem_at(page, "env")).to_contain_text("has no value")
    fill(page, env="WORD=the", revision=old)
    press(page, "Start")
    expect(page.locator("#graph .state")).to_have_text("Failed")
    expect(page.locator("#log")).to_contain_text("queued again: exited with status 3\nthe old\n")
    expect(page.locator("#steps td a")).to_have_count(1)
    address = page.url
    page.goto("/notices")
    page.get_by_role("link", name="pipeline maps-").click()
    expect(page).to_have_url(address)

    paused = lab.ann.notices()[0].but(kind="trigger.failed", subject="maps")
    page.goto(page_of(paused))
    follow(page, "Remove")
    agree(page, "Remove")
    expect(page.get_by_role("heading", name="No repositories yet")).to_be_visible()


def test_a_result_is_fetched_made_again_promoted_and_rolled_back(lab, visit):
    page = visit(lab.ann)
    page.goto(f"/projects/{lab.project}")
    follow(page, "Secrets")
    fill(page, name="not a name", value="hunter2")
    press(page, "Save")
    expect(problem_at(page, "name")).to_contain_text("not a secret's name")
    assert "hunter2" not in page.content()
    fill(page, name="KEY", value="hunter2\n")
    press(page, "Save")
    expect(page.locator("tbody th")).to_have_text("KEY")

    script = 'printf %s "$KEY" | wc -c; printf $N > "$RUNRIG_OUTPUT/w"'
    job = {"on": "push", "matrix": {"N": [1, 2]}, "secrets": "KEY", "run": script, "publish": "cover"}
    pipeline = lab.ended(lab.push({"fit": job}))
    page.goto("/models")
    for version in (1, 2):
        follow(page, f"Promote cover@{version}")
        agree(page, "Promote")
        expect(page.get_by_role("status")).to_have_text(f"cover@production is now version {version}.")
    follow(page, "Roll back cover@production")
    agree(page, "Roll back")
    expect(page.get_by_role("status")).to_have_text("cover@production is now version 1.")
    run = lab.ann.get_run(lab.ann.get_model("cover@production").run)
    wanted = run.provenance.parameters["N"].encode()
    model = downloaded(page, page.get_by_role("link", name="Download cover@1"))
    assert zipfile.Path(model.path(), "w").read_bytes() == wanted

    follow(page, run.name)
    for fact in (lab.commit, pipeline.name, f"N={wanted.decode()}"):
        expect(page.locator("#origin")).to_contain_text(fact)
    follow(page, "Rerun")
    agree(page, "Rerun")
    expect(page.locator("#origin")).to_contain_text(f"Rerun of{run.name}")
    expect(page.locator(".log")).to_have_text("7\n")
    outputs = downloaded(page, page.get_by_role("link", name="Download as zip"))
    assert zipfile.Path(outputs.path(), "w").read_bytes() == wanted

    lab.ann.remove_model("cover")
    lab.ann.clean("0.001s")
    page.reload()
    expect(page.locator("#outputs")).to_contain_text("cleaned up")
    page.goto(f"/projects/{lab.project}/secrets")
    follow(page, "Remove KEY")
    agree(page, "Remove")
    expect(page.get_by_role("heading", name="No secrets yet")).to_be_visible()


def test_a_bucket_is_browsed_by_pages_and_an_object_is_only_ever_downloaded(lab, visit):
    bucket, odd, html = f"runrig-{lab.project}", "a b&c#?%20+я/", "<script>alert(1)</script>"
    put_objects(lab.ann, bucket, {f"{odd}{at:03}": "" for at in range(100)} | {f"{odd}z.html": html})
    lab.rig.client.set_quota(bucket, "1Gi")
    page = visit(lab.ann)
    page.goto("/storage")
    expect(page.get_by_role("row", name=bucket)).to_contain_text(f"{len(html)} B 1 GiB")
    follow(page, bucket)
    follow(page, odd)
    expect(page.locator(".files li")).to_have_count(100)
    follow(page, "Next")
    link = page.locator(".files a")
    expect(link).to_have_text(["z.html"])
    file = downloaded(page, link)
    assert (file.suggested_filename, file.path().read_text()) == ("z.html", html)
    assert page.request.get(link.get_attribute("href")).headers["content-security-policy"] == "sandbox"
    page.goto("/images")
    expect(page.get_by_role("heading", name="This server has no registry")).to_be_visible()


def test_a_mirror_tells_its_secret_once_and_shows_its_problem(served, visit, tmp_path):
    Work(tmp_path / "theirs").commit({"n": "1"})
    page = visit(served.client)
    with Host(tmp_path) as host:
        page.goto("/repositories/-/new")
        fill(page, name="theirs", source=f"{host.url}/theirs/.git")
        press(page, "Add Repository")
        expect(page.locator("#secret")).to_contain_text("whsec_")
        eventually(lambda: served.client.get_repository("theirs").fetched_at)
        follow(page, "Go to the repository")
        host.password = "changed:since"
        press(page, "Fetch now")
        problem = eventually(lambda: served.client.get_repository("theirs").problem)
    expect(page.locator("#facts .message")).to_have_text(problem)
    assert "whsec_" not in page.content()


def test_a_viewer_sees_it_all_and_changes_nothing(lab, visit):
    job = {"on": ["push", {"cron": "@yearly"}], "run": 'touch "$RUNRIG_OUTPUT/w"', "publish": "cover"}
    run = lab.ended(lab.push({"fit": job})).steps[0].runs[0]
    running = lab.push({"fit": job | {"run": "sleep 600"}})
    lab.ann.set_secret("KEY", "hunter2")
    lab.ann.promote_model("cover")
    lab.ann.roll_back("maps")
    lab.rig.client.set_member(lab.project, (viewer := lab.rig.person()).name, role="viewer")
    page = visit(viewer)
    repository, secrets = f"/repositories/{lab.project}/maps", f"/projects/{lab.project}/secrets"
    for path in (repository, secrets, "/models", "/triggers", f"/pipelines/{running}", f"/runs/{run}"):
        assert page.goto(path).status == 200
        assert (path, page.locator("main :is([data-confirm], form[method=post])").count()) == (path, 0)

    form = {"csrf": page.locator("[name=csrf]").first.input_value(), "project": lab.project}
    form |= {"name": "other", "value": "x", "job": "fit"}
    before = lab.rig.client.audit(limit=1)
    changes = ("start", "rollback", "release", "fetch", "remove", "jobs/fit/pause", "jobs/fit/resume")
    for path in (
        *(f"{repository}/{change}" for change in changes),
        *(f"/models/{lab.project}/cover/{change}" for change in ("promote", "aliases/production/rollback")),
        "/repositories/-/new",
        secrets,
        f"{secrets}/KEY/remove",
        f"/pipelines/{running}/stop",
        f"/runs/{run}/rerun",
    ):
        assert (path, page.request.post(path, form=form, max_redirects=0).status) == (path, 403)
    assert lab.rig.client.audit(limit=1) == before
