"""The folder of each run's own files on this machine: its code, its inputs and its outputs.

They lie in NAME/files. NAME is closed to other accounts, so that `files` can be open to whichever user an
image runs as. The server may be root, so once a folder is handed over, no link in it is followed.
So each attempt has a new folder, into which the outputs of the one before are moved.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from runrig.host.launch import Account
from runrig.lifecycle.variables import OUTPUT
from runrig.model.errors import Forbidden

DISKS = ".disks"


class Workplaces:
    def __init__(self, home: Path, for_all_accounts: bool) -> None:
        """Other accounts cannot enter the home, so their folders are beside it."""
        self._root = home.with_name(f"{home.name}-work") if for_all_accounts else home / "work"
        self._root.mkdir(exist_ok=True)
        if self._root.lstat().st_uid != os.geteuid():
            raise Forbidden(f"{self._root} is another account's: remove it, or set RUNRIG_HOME elsewhere")
        self._root.chmod(0o711 if for_all_accounts else 0o700)
        self.slices, self.disks = self._root / ".slices", self._root / DISKS
        self._earlier = self._root / ".earlier"  # Where an attempt's folder waits to give up its outputs.

    def names(self) -> list[str]:
        found = {*self._root.iterdir(), *self._earlier.glob("*")} - {self.slices, self.disks, self._earlier}
        return list({path.name for path in found})

    def make(self, run: str, again: bool = False) -> Path:
        """All that was there goes first, except that a run which goes `again` keeps its outputs."""
        folder, earlier = self._root / run, self._earlier / run
        if not (again and _has_outputs(earlier)):
            _remove(earlier)
            if again and _has_outputs(folder):
                self._earlier.mkdir(mode=0o700, exist_ok=True)
                folder.rename(earlier)
        _remove(folder)
        folder.mkdir(mode=0o700)
        (files := folder / "files").mkdir()
        files.chmod(0o777)
        if _has_outputs(earlier):
            with _opened(earlier, "files") as within:
                os.rename(OUTPUT, files / OUTPUT, src_dir_fd=within)
            _remove(earlier)
        else:
            (files / OUTPUT).mkdir()
            (files / OUTPUT).chmod(0o777)
        return files

    def hand_over(self, run: str, owner: Account) -> None:
        for place, folders, files, within in os.fwalk(self._root / run):
            among_files = place == str(self._root / run / "files")
            if among_files and os.lstat(OUTPUT, dir_fd=within).st_uid == owner.uid:
                folders[:] = {*folders} - {OUTPUT}  # An earlier attempt's may have hard links to anything.
            for name in folders + files:
                os.chown(name, owner.uid, owner.gid, dir_fd=within, follow_symlinks=False)
        os.chown(self._root / run, owner.uid, owner.gid)

    @contextmanager
    def output(self, run: str) -> Iterator[int | None]:
        """The open folder, if anything is in it."""
        place = self._earlier if _has_outputs(self._earlier / run) else self._root
        with _opened(place / run, "files", OUTPUT) as folder:
            yield folder if folder is not None and os.listdir(folder) else None  # noqa: PTH208

    def remove(self, run: str) -> None:
        _remove(self._root / run)
        _remove(self._earlier / run)


@contextmanager
def _opened(*steps: Path | str) -> Iterator[int | None]:
    """None if any step is missing, or is a link."""
    with ExitStack() as stack:
        folder = None
        try:
            for name in steps:
                folder = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                stack.callback(os.close, folder)
        except (FileNotFoundError, NotADirectoryError):
            folder = None
        yield folder


def _has_outputs(folder: Path) -> bool:
    with _opened(folder, "files", OUTPUT) as output:
        return output is not None and bool(os.listdir(output))  # noqa: PTH208


def _remove(folder: Path) -> None:
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder)
    if folder.exists():
        if os.geteuid():  # Some tools leave folders that cannot be written.
            subprocess.run(["chmod", "-R", "u+rwX", folder], check=False, capture_output=True)
        subprocess.run(["rm", "-rf", "--one-file-system", folder], check=False, capture_output=True)
