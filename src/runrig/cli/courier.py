"""What runrig's two containers in a run's pod do: bring its files first, and take its outputs last."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Literal

from runrig.client.calling import path_of
from runrig.client.keeping import Keeping
from runrig.host import kit
from runrig.lifecycle.variables import CODE, OUTPUT
from runrig.model.errors import Invalid, Unavailable
from runrig.parcels.packing import Part, unpack
from runrig.parcels.revising import baseline_of, pack_changes

PATIENCE_SECONDS = 240  # For a server that is restarting.
_BASELINE = ".brought.json"


def _patiently(work: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            work()
            return
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)


@contextmanager
def _outputs(root: Path) -> Iterator[int]:
    output = os.open(root / OUTPUT, os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield output
    finally:
        os.close(output)


class Courier(Keeping):
    def bring(self, run: str, root: Path) -> None:
        """With earlier attempts' outputs. All is left open to every user, since an image may run as any."""

        def fetch() -> None:
            with (
                self._transport.stream("GET", path_of("runs", run) + "/freight") as response,
                tempfile.TemporaryFile(dir=root) as file,
            ):
                file.writelines(response.iter_bytes())
                unpack(freight := Part(lambda: nullcontext(file)), root, 0)
                for folder in (root / CODE, root / OUTPUT):
                    folder.mkdir(exist_ok=True)
                    folder.chmod(0o777)
                with _outputs(root) as output:
                    baseline = baseline_of(output, freight._replace(only=OUTPUT))
                (root / _BASELINE).write_text(json.dumps(baseline))

        try:
            _patiently(fetch)
        except OSError as error:
            raise Invalid(f"cannot write its files ({error.strerror}): give it fewer inputs") from None

    def take(self, run: str, root: Path) -> None:
        """Only what this pod changed."""
        if not (root / OUTPUT).is_dir():
            return
        try:
            baseline = json.loads((root / _BASELINE).read_text())
        except (OSError, ValueError):  # The command removed it, so all counts as new.
            baseline = {}
        with tempfile.TemporaryFile(dir=root) as file, _outputs(root) as output:
            if pack_changes(output, baseline, file):
                _patiently(lambda: self._transport.upload("PUT", path_of("runs", run) + "/freight", file))


def _equip(folder: Path, *disks: Path) -> None:
    kit.assemble(folder)
    for disk in disks:
        with suppress(OSError):  # An NFS server may not allow it, and then has rules of its own.
            disk.chmod(disk.stat().st_mode | 0o777)  # An image may run as any user.
        with suppress(OSError):  # git clones only into an empty folder, and fsck makes this one again.
            (disk / "lost+found").rmdir()


def courier(step: Literal["bring", "equip", "take"], /, *folders: Path) -> None:
    """Bring a pod its code and inputs, or take its outputs. The operator puts this in runs' pods.

    Parameters
    ----------
    folders
        For `equip`, which brings an instance its kit too: where that goes, and the disks to make writable.
    """
    if (step == "equip") != bool(folders):
        raise Invalid("only `equip` takes folders, and it needs the kit's")
    if folders:
        _equip(*folders)
        if "RUNRIG_COURIER_URL" not in os.environ:
            return
    try:
        url, token, run = (os.environ[f"RUNRIG_{name}"] for name in ("COURIER_URL", "COURIER_TOKEN", "RUN"))
    except KeyError as error:
        raise Invalid(
            f"{error.args[0]} is not set: this is for runs' pods, and `runrig outputs` for you"
        ) from None
    with Courier(url, token) as client:
        (client.take if step == "take" else client.bring)(run, Path.cwd())
