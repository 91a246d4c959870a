"""The commands of docs/examples.md, run as they are written by an ordinary member of the project."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import rasterio

from tests.rig import eventually

ROOT = Path(__file__).parents[2]
UP = "runrig up --detach --fleet examples/fleet.yaml"
# How many pipelines there are once each block, after the administrator's, has had its effect.
PIPELINES = [1, 1, 2, 4, 5, 5, 6]


def read(path):
    with rasterio.open(path) as file:
        return file.read(masked=True)


def surroundings(home):
    """An activated environment, with none of the settings of whoever runs it."""
    people = {f"GIT_{who}_{what}": "tester" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    return people | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(home),
        "GIT_CONFIG_NOSYSTEM": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "OMP_NUM_THREADS": "1",
    }


def shell(script, folder, env):
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, (script, done.stdout, done.stderr)


class Story:
    def __init__(self, rig):
        self.rig, self.folder = rig, rig.folder / "farms"
        self.data, self.results = self.folder / "data", self.folder / "results"
        first, *rest = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/examples.md").read_text(), re.DOTALL)
        usual = surroundings(rig.folder)
        rig.env = usual | {name: value for name, value in rig.env.items() if name.startswith("RUNRIG_")}
        assert first.startswith(UP)
        rig.up()  # The same, on a free port.
        shell(first.removeprefix(UP), ROOT, rig.env)
        self.member = rig.person(projects=["farms"])
        env = usual | {"RUNRIG_URL": rig.address["url"], "RUNRIG_TOKEN": self.member.token}
        for script, count in zip(rest, PIPELINES, strict=True):
            shell(script, self.folder, env)
            env |= re.findall(r"^export (\w+)=(\w+)", script, re.MULTILINE)
            self.settled(count)

    def settled(self, count):
        """So many pipelines, oldest first, once they have all succeeded."""

        def look():
            found = self.member.pipelines()
            return len(found) >= count and all(each.phase != "Running" for each in found) and found[::-1]

        found = eventually(lambda: look() or time.sleep(1), 400)  # Asking more often would slow the jobs.
        for step in (step for each in found for step in each.steps):
            assert step.state == "Succeeded", (step, [self.rig.ok("logs", run) for run in step.runs])
        assert len(found) == count
        return found

    def scenes(self, start, end):
        """The folders of the archive's scenes from one date up to another."""
        folders = sorted((self.data / "archive/scenes").iterdir())
        return [each for each in folders if f"{start:%Y%m%d}" <= each.name.split("_")[2] < f"{end:%Y%m%d}"]
