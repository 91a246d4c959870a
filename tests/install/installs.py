"""Environments outside the checkout, and the ways in which runrig gets into one."""

import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
EXTRAS = "archive", "kubernetes", "postgresql"


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def pip(*arguments, **options):
    return run(sys.executable, "-m", "pip", *arguments, **options)


def named(*extras):
    return f"runrig[{','.join(extras)}]" if extras else "runrig"


class Environment:
    """It starts empty, without even pip. Its commands work in a folder of its own."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder, self.python, self.runrig = folder, folder / "bin/python", folder / "bin/runrig"
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))

    def install(self, *arguments):
        pip("--python", self.python, "install", "--no-compile", *arguments, cwd=self.folder)
        return self

    def borrow(self, *extras):
        """In place of a registry, link to this Python's copy of what runrig requires, and to no more."""
        for earlier in filter(Path.is_symlink, [*self.packages.iterdir()]):
            earlier.unlink()
        [own] = self.packages.glob("runrig-*.dist-info")
        waiting, seen = [(Distribution.at(own), frozenset(extras))], set()
        while waiting:
            package, chosen = waiting.pop()
            for need in map(Requirement, package.requires or ()):
                wanted = not need.marker or any(need.marker.evaluate({"extra": e}) for e in {"", *chosen})
                if wanted and (key := (need.name, frozenset(need.extras))) not in seen:
                    seen.add(key)
                    waiting.append((other := distribution(need.name), key[1]))
                    self._link(other)
        return self

    def _link(self, package):
        for top in {line.split("/")[0].split(",")[0] for line in package.read_text("RECORD").splitlines()}:
            if top != "__pycache__" and not (self.packages / top).exists():
                (self.packages / top).symlink_to(package.locate_file(top))
