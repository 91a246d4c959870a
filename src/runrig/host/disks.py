"""Instances' workspaces and volumes on this machine, and what an instance takes of it.

A disk is NAME/files, as a run's folder is. A workspace's NAME is its user's alone. A volume's may be entered
by any account that knows it, since the members of a project share no Unix group.
"""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from runrig.host.attempts import marker_of
from runrig.host.launch import Account
from runrig.host.workplaces import DISKS, Workplaces
from runrig.model.errors import Conflict
from runrig.model.quantities import MIB
from runrig.model.workspaces import Consumption, Disk

_MEASURE_SECONDS = 60


def _processes_of(attempt: str) -> set[psutil.Process]:
    """Those with its marker, since a container's are no children of its supervisor, and their descendants.

    A process loses the marker by clearing its variables, or by setting its title as Ray's workers do.
    """
    found, waiting = set[psutil.Process](), list[psutil.Process]()
    children: dict[int, list[psutil.Process]] = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            children.setdefault(process.ppid(), []).append(process)
            if marker_of(process) == attempt:
                waiting.append(process)
    while waiting:
        found.add(process := waiting.pop())
        waiting += children.pop(process.pid, [])
    return found


class Disks:
    def __init__(self, workplaces: Workplaces) -> None:
        self._workplaces = workplaces
        self._sizes: dict[str, tuple[float, int | None]] = {}

    def folder(self, disk: str) -> Path:
        return self._workplaces.disks / disk / "files"

    def make(self, disk: Disk) -> None:
        inner = self.folder(disk.name)
        modes = {inner.parent.parent: 0o711, inner.parent: 0o711 if disk.shared else 0o700, inner: 0o777}
        try:
            for folder, mode in modes.items():
                with suppress(FileExistsError):  # By then a link may stand there.
                    folder.mkdir()
                    folder.chmod(mode)
        except OSError as error:
            raise Conflict(f"cannot make {inner}: {error.strerror}. Ask an administrator") from None

    def hand_over(self, disk: str, owner: Account) -> None:
        """git trusts only a folder that is its user's."""
        for folder in (self.folder(disk), self.folder(disk).parent):
            os.chown(folder, owner.uid, owner.gid, follow_symlinks=False)

    def remove(self, disk: str) -> None:
        """What is mounted inside it is not the disk's own, and would be emptied with it."""
        folder = self.folder(disk).parent.resolve()
        for mount in psutil.disk_partitions(all=True):
            if Path(mount.mountpoint).is_relative_to(folder):
                raise Conflict(f"something is mounted at {mount.mountpoint}: unmount it, and delete again")
        self._sizes.pop(disk, None)
        self._workplaces.remove(f"{DISKS}/{disk}")
        if folder.exists():
            raise Conflict(f"cannot remove all of {folder}: have an administrator do it, and delete again")

    def is_full(self, disk: str) -> bool:
        with suppress(OSError):
            return shutil.disk_usage(self.folder(disk)).free < MIB
        return False

    def consumption(self, disk: str, attempt: str) -> Consumption:
        seconds, memory, found = 0.0, 0, False
        for process in _processes_of(attempt):
            with suppress(psutil.Error):
                seconds, found = seconds + sum(process.cpu_times()[:4]), True
                info = process.memory_info()
                memory += info.rss - info.shared
        free = None
        with suppress(OSError):
            free = shutil.disk_usage(self.folder(disk)).free
        known = {"cpu_seconds": seconds, "memory_bytes": memory} if found else {}
        return Consumption.model_validate(
            known | {"disk_used_bytes": self._size(disk), "disk_free_bytes": free}
        )

    def _size(self, disk: str) -> int | None:
        at, size = self._sizes.get(disk, (-_MEASURE_SECONDS, None))
        if time.monotonic() - at >= _MEASURE_SECONDS:
            with suppress(OSError, subprocess.TimeoutExpired, ValueError):
                counted = subprocess.run(
                    ["du", "-sxB1", self.folder(disk)], capture_output=True, check=False, timeout=5
                )
                size = int(counted.stdout.partition(b"\t")[0])
            self._sizes[disk] = time.monotonic(), size
        return size
