"""From a real `git push` to runs, on a real server."""

import json
from zipfile import ZipFile

import pytest

from tests.pipelines.lab import Lab
from tests.registry import served as with_registry
from tests.rig import eventually, refusal, refused

SMALLEST = """\
jobs:
  train:
    on: [push]
    type: l40s
    slice: 25
    run: python train.py
"""
TRAIN = """\
import os, pathlib
pathlib.Path(os.environ["RUNRIG_OUTPUT"], "model.txt").write_text("%s")
print(os.environ["RUNRIG_SLICE_PERCENT"], os.environ["RUNRIG_BRANCH"], os.environ["RUNRIG_COMMIT"])
"""


def states(pipeline):
    return {step.name: step.state for step in pipeline.steps}


def test_with_no_registry_only_an_optional_build_is_left_out(lab):
    builds = {"may": {"optional": True}, "must": True}
    jobs = {name: {"on": "push", "build": build, "run": "true"} for name, build in builds.items()}
    steps = {step.name: step for step in lab.ended(lab.push(jobs, {"Dockerfile": "FROM scratch"})).steps}
    assert (steps["may"].state, steps["may"].image, steps["may (build)"].runs) == ("Succeeded", None, ())
    assert (steps["must"].state, "needs a registry" in steps["must (build)"].reason) == ("Skipped", True)


def test_the_smallest_file_runs_and_its_result_can_be_made_again_after_a_force_push(lab):
    [step] = lab.ended(lab.push(SMALLEST, {"train.py": TRAIN % "first"})).steps
    first, [name] = lab.commit, step.runs
    assert f"train: run {name}" in lab.said
    assert (step.state, lab.log(step)) == ("Succeeded", f"25 main {first}\n")
    assert (lab.ann.get_run(name).commit, lab.ann.get_run(name).user) == (first, lab.ann.name)

    lab.work.ok("checkout", "--orphan", "other")
    lab.ended(lab.push(None, {"train.py": TRAIN % "second"}, "+HEAD:main"))
    assert lab.ok("rerun", name) == f"25 main {first}\n"
    [again] = [run for run in lab.ann.runs(all=True) if run.provenance.rerun_of == name]
    folder = lab.ok("outputs", again.name).strip()
    assert (lab.folder / folder / "model.txt").read_text() == "first"
    assert first in lab.ok("show", again.name)


def test_faults_show_in_the_push_by_line_and_start_nothing(lab):
    assert not lab.push(SMALLEST.replace("slice: 25", "slise: 25\n    retries: many"))
    assert "runrig.yaml, line 5: jobs.train.slise: there is no such field" in lab.said
    assert "runrig.yaml, line 6: jobs.train.retries" in lab.said
    assert not lab.push(None, {"runrig.yaml": None, "runrig.yml": SMALLEST})
    assert "name it runrig.yaml" in lab.said
    assert lab.ended(lab.push(SMALLEST.replace("l40s", "v100"))).phase == "Failed"
    assert "train: failed: " in lab.said
    assert "v100" in lab.said
    assert "failed: train" in lab.ann.notices()[0].message


def test_a_bare_job_needs_a_trusted_project_whoever_pushes(lab):
    lab.rig.client.set_project(lab.project, trusted=False)
    lab.work.token = lab.rig.address["token"]
    [step] = lab.ended(lab.push({"touch": {"on": "push", "run": "true"}})).steps
    assert (step.state, step.runs) == ("Failed", ())
    assert f"runrig projects set {lab.project} --trusted on" in lab.said


def test_needs_pass_outputs_a_matrix_fans_out_and_a_failure_skips_what_follows(lab):
    text = """
jobs:
  prepare: {run: 'echo data > $RUNRIG_OUTPUT/data'}
  fit:
    on: push
    needs: prepare
    matrix: {RATE: [0.10, 1e-3], DEEP: [true]}
    run: echo "$(cat $RUNRIG_INPUT/prepare/data) $RATE $DEEP" > $RUNRIG_OUTPUT/score
  report: {needs: [fit], run: 'cd $RUNRIG_INPUT; grep . fit/*/score'}
  break: {needs: [report], run: exit 3}
  after: {needs: [break], run: 'true'}
  deploy: {needs: [report], on: [manual], run: 'true'}
"""
    pipeline = lab.ended(lab.push(text))
    assert states(pipeline) == {
        "prepare": "Succeeded",
        "fit (RATE=0.10, DEEP=true)": "Succeeded",
        "fit (RATE=1e-3, DEEP=true)": "Succeeded",
        "report": "Succeeded",
        "break": "Failed",
        "after": "Skipped",
    }
    assert lab.log(pipeline.steps[3]).splitlines() == [
        "fit/RATE=0.10,DEEP=true/score:data 0.10 true",
        "fit/RATE=1e-3,DEEP=true/score:data 1e-3 true",
    ]
    assert lab.ann.get_run(pipeline.steps[1].runs[0]).provenance.parameters == {
        "RATE": "0.10",
        "DEEP": "true",
    }
    assert lab.ok("rerun", pipeline.steps[3].runs[0]) == lab.log(pipeline.steps[3])
    waited = lab.cli("pipelines", "wait", pipeline.name)
    assert (waited.returncode, "exited with status 3" in waited.stdout) == (1, True)


def test_a_retry_finds_the_earlier_outputs_and_a_success_is_published_once(lab):
    flaky = 'echo >> $RUNRIG_OUTPUT/tries; [ "$(wc -l < $RUNRIG_OUTPUT/tries)" = 2 ]'
    jobs = {
        "flaky": {"on": "push", "retries": 3, "run": flaky, "publish": "cover"},
        "doomed": {"on": "push", "retries": 1, "run": "false"},
    }
    steps = lab.ended(lab.push(jobs)).steps
    flaky, doomed = (lab.ann.get_run(name) for step in steps for name in step.runs)
    assert [step.state for step in steps] == ["Succeeded", "Failed"]
    assert [len(run.attempts) for run in (flaky, doomed)] == [2, 2]
    assert [(v.version, v.run, v.commit) for v in lab.ann.models()] == [(1, flaky.name, lab.commit)]


def test_a_job_has_nodes_and_a_priority_that_its_user_may_give(lab):
    jobs = {"wide": {"on": "push", "nodes": 2, "cpus": 1, "priority": 5, "run": "echo $RUNRIG_RANK"}}
    [step] = lab.ended(lab.push(jobs)).steps
    assert (step.state, lab.ann.get_run(step.runs[0]).priority) == ("Succeeded", 5)
    assert sorted(lab.log(step).splitlines()) == ["[0] 0", "[1] 1"]
    lab.rig.client.set_member(lab.project, lab.rig.person().name, role="owner")
    lab.rig.client.set_member(lab.project, lab.ann.name, role="member")
    [step] = lab.ended(lab.push(None, {"more": ""})).steps
    assert (step.state, step.runs, "takes an owner" in step.reason) == ("Failed", (), True)


def test_branches_tags_and_paths_choose_the_jobs(lab):
    rules = {
        "any": "push",
        "main": {"push": {"branches": "main"}},
        "release": {"push": {"tags": ["v*"]}},
        "docs": {"push": {"paths": ["docs"]}},
    }

    def started(*arguments):
        name = lab.push(*arguments)
        return name and set(states(lab.ended(name)))

    assert started({job: {"on": on, "run": "true"} for job, on in rules.items()}) == {"any", "main"}
    assert started(None, {"docs/a/b.md": "x"}, "HEAD:refs/heads/topic") == {"any", "docs"}
    assert started(None, None, "HEAD:refs/tags/v1") == {"release"}
    assert started(None, None, "HEAD:refs/tags/nightly") is None


def test_a_branchs_name_reaches_a_job_as_data(lab):
    branch = "x$(touch${IFS}owned);`id`'\""
    job = {"on": "push", "run": 'printf "%s\\n" "$RUNRIG_BRANCH"; ls; cat "$RUNRIG_EVENT_FILE"'}
    [step] = lab.ended(lab.push({"say": job}, None, f"HEAD:refs/heads/{branch}")).steps
    told, listed, event = lab.log(step).split("\n", 2)
    assert (told, listed) == (branch, "runrig.yaml")
    assert json.loads(event).items() >= {"event": "push", "branch": branch, "commit": lab.commit}.items()


def test_by_hand_at_an_earlier_commit_and_stopped(lab):
    lab.push({"say": {"run": 'echo old "$WHO"', "matrix": {"WHO": ["x", "y"]}}})
    old = lab.commit
    lab.push({"say": {"run": "sleep 600"}, "next": {"needs": "say", "run": "true"}})
    made = json.loads(
        lab.ok("pipelines", "start", "maps", "say", "--ref", old[:8], "-e", "WHO=a b", "--json")
    )
    assert b"".join(lab.ann.logs(made["steps"][0]["runs"][0])) == b"old a b\n"
    assert len(made["steps"]) == 1
    assert "choose from say, next" in refusal(lab.cli("pipelines", "start", "maps", "sing"))

    viewer, name = lab.rig.person(), lab.ok("pipelines", "start", "maps", "say", "--detach").strip()
    refused(404, viewer.get_pipeline, name)
    lab.ann.set_member(lab.project, viewer.name, role="viewer")
    refused(403, viewer.stop_pipeline, name)
    refused(403, viewer.start_pipeline, "maps", "say")
    assert name in refused(409, lab.ann.remove_repository, "maps")
    eventually(lambda: lab.ann.get_pipeline(name).steps[0].state == "Running")
    lab.ok("pipelines", "stop", name)
    assert states(lab.ended(name)) == {"say": "Stopped", "next": "Stopped"}


def test_a_job_installs_its_requirements(lab):
    with ZipFile(wheel := lab.folder / "tiny-1-py3-none-any.whl", "w") as file:
        file.writestr("tiny.py", "print('installed')")
        file.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        file.writestr(
            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        file.writestr("tiny-1.dist-info/RECORD", "")
    files = {wheel.name: wheel.read_bytes(), "requirements.txt": f"--no-index\n./{wheel.name}\n"}
    [step] = lab.ended(lab.push({"use": {"on": "push", "run": "python -c 'import tiny'"}}, files)).steps
    assert (step.state, lab.log(step).splitlines()[-1]) == ("Succeeded", "installed")


@pytest.mark.registry
def test_an_image_is_built_once_for_its_content_pinned_by_a_rollback_and_kept_for_a_model(tmp_path):
    """buildah and the engine are scripts here. The registry, its tokens and the pushes to it are real."""
    engine = tmp_path / "engine"
    engine.write_text(
        '#!/bin/sh\n[ "$1" = run ] || exit 0\necho "$@"\n'
        "for word; do case $word in --volume=*:/runrig) word=${word#*=}\n"
        'echo w > "${word%:*}/output/w";; esac; done\n'
    )
    engine.chmod(0o755)
    with with_registry(tmp_path, env={"RUNRIG_ENGINE": str(engine)}) as (rig, registry):
        lab, on = Lab(rig, tmp_path), ["push", {"cron": "0 0 1 1 *"}]
        jobs = {
            "fit": {"on": on, "build": True, "run": "fit"},
            "test": {"on": "push", "build": ".", "run": "t"},
        }
        files = {"Dockerfile": "FROM scratch\nCOPY requirements.txt /\n", "requirements.txt": "1"}
        build, fit, _ = lab.ended(lab.push(jobs, files)).steps
        assert (build.state, fit.state) == ("Succeeded", "Succeeded"), (build.reason, lab.log(build))
        assert f" {build.image} " in lab.log(fit)
        assert lab.ann.get_run(fit.runs[0]).image_digest == build.image.partition("@")[2]
        assert registry.pulls(lab.ann.token, build.image)
        lab.ann.add_model("cover", fit.runs[0])

        cached = lab.ended(lab.push(None, {"fit.py": "changed"})).steps[0]
        assert (cached.runs, cached.image, len(registry.builds())) == ((), build.image, 1)
        images = [lab.ended(lab.push(None, {"requirements.txt": text})).steps[0].image for text in "234"]
        assert len({build.image, *images}) == 4
        assert lab.ann.roll_back("maps").images["fit"] == images[1]
        assert "rollback" in refused(409, lab.ann.remove_image, images[1], project=lab.project)

        lab.ann.clean("0.001s")
        kept = [registry.pulls(lab.ann.token, image) for image in (build.image, *images)]
        assert kept == [True, False, True, False]
        assert f" {build.image} " in lab.ok("rerun", fit.runs[0])

        failed = lab.ended(lab.push(None, {"Dockerfile": "FROM scratch\nRUN false\n"}))
        assert list(states(failed).values()) == ["Failed", "Skipped", "Skipped"]
