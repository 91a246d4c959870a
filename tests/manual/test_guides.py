"""The guides' commands, run as they are written."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.git import Work
from tests.manual.pages import ROOT, scripts


def follow(rig, page, **variables):
    """What its commands print. Each must succeed."""
    shutil.copytree(ROOT / "examples", rig.folder / "examples", dirs_exist_ok=True)
    env = rig.env | Work(rig.folder / "unused").env | variables
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    # A guide's server would take the usual port, on which another test may rely.
    script = "\n".join(scripts(ROOT / page)).replace("runrig up ", "runrig up --port 0 ")
    try:
        done = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", script.replace(". .venv/bin/activate", "")],
            cwd=rig.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=280,
            check=False,
        )
    finally:
        if not rig.address:
            rig.cli("down", "--stop-runs")
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


pytestmark = pytest.mark.timeout(300)


def test_the_readme(rig):
    assert "GPU-" in follow(rig, "README.md")


def test_the_administrators_guide(rig):
    follow(rig, "docs/administrators.md")
    assert (rig.folder / "runrig.backup").exists()


def test_the_researchers_guide_as_an_ordinary_member(rig):
    member = rig.up().person()
    rig.client.add_project("vision", clusters=["local"], trusted=True)
    rig.client.set_member("vision", member.name, role="member")
    account = {"RUNRIG_URL": rig.address["url"], "RUNRIG_TOKEN": member.token}
    printed = follow(rig, "docs/researchers.md", RUNRIG_HOME=str(rig.folder / "own"), **account)
    assert "0.93" in printed
    assert "not-a-real-token" not in printed
    [pipeline] = member.pipelines()
    assert pipeline.user == member.name


def test_the_queue(served):
    assert "Position 2; estimated start" in follow(served, "docs/queue.md")


def test_moving_from_slurm(served):
    assert "task 1\n" in follow(served, "docs/from-slurm.md")
