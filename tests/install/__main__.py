"""Install the last commit outside the checkout, and put it to work. It needs the package registries.

python -m tests.install [wheel] [git] [offline] [lowest]
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from cyclopts import run as run_command
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests import postgresql
from tests.install import jobs
from tests.install.installs import EXTRAS, ROOT, Environment, named, pip, run

# Between them these call each library that runrig requires.
WITH_LOWEST = """
    agent/test_monitor.py client cli/test_migrate.py console/test_catalogues.py devices/test_capture.py kube
    model parcels pipelines/test_file.py server/test_database.py server/test_users.py ssh/test_gateway.py
    storage/test_command.py web/test_ports.py
    archive/test_credentials.py archive/test_index.py archive/test_outputs.py archive/test_readers.py
    archive/test_regions.py archive/test_values.py
""".split()  # noqa: SIM905


class Trial:
    def __init__(self, folder, database):
        self.folder, self.checkout = folder, folder / "checkout"
        run("git", "clone", "--quiet", ROOT, self.checkout)
        (folder / "shared").symlink_to(ROOT.parent / "shared")
        self.jobs = {
            "archive": jobs.archive,
            "kubernetes": jobs.kubernetes,
            "postgresql": partial(jobs.postgresql, server=database),
        }

    @cached_property
    def built(self):
        pip("wheel", "--no-deps", "--wheel-dir", self.folder / "dist", self.checkout)
        [wheel] = self.folder.glob("dist/*.whl")
        return wheel

    def work(self, environment, *names):
        for name in names:
            (self.jobs.get(name) or getattr(jobs, name))(environment)
            print(f"{environment.folder.name}: {name} passed", flush=True)

    def wheel(self):
        """With the newest libraries, and each extra in an environment of its own."""
        jobs.holds_the_package(self.built, self.checkout)
        self.work(Environment(self.folder / "wheel").install(self.built), "demo", "without_extras")
        for extra in EXTRAS:
            self.work(Environment(self.folder / f"wheel-{extra}").install(f"{self.built}[{extra}]"), extra)

    def git(self):
        url = f"git+file://localhost{self.checkout}"  # After a name, older pips refuse a URL with no host.
        environment = Environment(self.folder / "git").install(url)
        self.work(environment, "demo", "without_extras")
        self.work(environment.install(f"{named(*EXTRAS)} @ {url}"), *EXTRAS)

    def offline(self):
        """As docs/offline.md does. `--isolated` keeps pip from folders of wheels that it is set to use."""
        house, extras = self.folder / "wheelhouse", ",".join(EXTRAS)
        pip(
            "wheel", "--constraint=constraints.txt", f"--wheel-dir={house}", f".[{extras}]", cwd=self.checkout
        )
        alone = "--isolated", "--no-index", f"--find-links={house}"
        self.work(Environment(self.folder / "offline").install(*alone, named(*EXTRAS)), "demo", *EXTRAS)

    def lowest(self):
        """Each library that runrig names, at its lower bound."""
        uv = [
            Environment(self.folder / "uv").install("uv").folder / "bin/uv",
            "--cache-dir",
            self.folder / "cache",
        ]
        environment, pins = Environment(self.folder / "lowest"), self.folder / "lowest.txt"
        chosen = "--python", environment.python, *(f"--extra={extra}" for extra in EXTRAS)
        run(
            *uv,
            "pip",
            "compile",
            *chosen,
            "--resolution=lowest-direct",
            "-o",
            pins,
            self.checkout / "pyproject.toml",
        )
        check_bounds(self.checkout / "pyproject.toml", pins)
        install = *uv, "pip", "install", "--python", environment.python, "--constraint", pins
        run(*install, f"{self.built}[{','.join(EXTRAS)}]")
        self.work(environment, "demo", *EXTRAS)

        run(*install, f"{self.built}[dev]")
        # Old libraries warn of each other, so here a warning is no failure.
        tests = (
            "-m",
            "pytest",
            "-q",
            "-o",
            "filterwarnings=ignore",
            *(f"tests/{each}" for each in WITH_LOWEST),
        )
        env = os.environ | {"PATH": f"{environment.python.parent}:{os.environ['PATH']}"}
        if subprocess.run([environment.python, *tests], cwd=self.checkout, env=env, check=False).returncode:
            sys.exit("Tests fail at the lower bounds: raise those that are at fault in pyproject.toml.")


def check_bounds(pyproject, pins):
    """A bound that cannot be installed is not tested, so it must rise to the version that can."""
    project = tomllib.loads(pyproject.read_text())["project"]
    needs = project["dependencies"] + [
        need for extra in EXTRAS for need in project["optional-dependencies"][extra]
    ]
    pinned, loose = dict(re.findall(r"^(\S+)==(\S+)", pins.read_text(), re.MULTILINE)), []
    for need in map(Requirement, needs):
        lowest = pinned[canonicalize_name(need.name)]
        if Version(lowest) not in [Version(each.version) for each in need.specifier if each.operator == ">="]:
            loose.append(f"{need.name}>={lowest}")
    if loose:
        sys.exit(f"Raise these bounds in pyproject.toml to the lowest that installs: {', '.join(loose)}")


def main(*ways: Literal["wheel", "git", "offline", "lowest"]):
    """Install the last commit in these ways, or in all four."""
    with tempfile.TemporaryDirectory(prefix="runrig-install-") as folder, postgresql.running() as database:
        trial = Trial(Path(folder), database)
        for way in ways or ("wheel", "git", "offline", "lowest"):
            getattr(trial, way)()


run_command(main)
