"""Copy folders into a backup while their files change. Root may be reading users', so no link is followed."""

import grp
import os
import pwd
import stat
import tarfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from runrig.server.backups.container import Writer

DEEPEST, LONGEST_PATH = 200, 3000  # A restore must be able to name each file.

Wanted = Callable[[tuple[str, ...]], bool]


@cache
def _names(uid: int, gid: int) -> tuple[str, str]:
    with suppress(KeyError):
        return pwd.getpwuid(uid).pw_name, grp.getgrgid(gid).gr_name
    return "", ""


def _entry(name: str, kind: bytes, status: os.stat_result) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode = kind, stat.S_IMODE(status.st_mode)
    entry.uid, entry.gid = status.st_uid, status.st_gid
    entry.uname, entry.gname = _names(entry.uid, entry.gid)
    # A bucket finds an object's facts by the nanosecond.
    seconds, nanoseconds = divmod(max(0, status.st_mtime_ns), 10**9)
    entry.mtime, entry.pax_headers = seconds, {"mtime": f"{seconds}.{nanoseconds:09}"}
    return entry


class _Promised:
    """As many bytes as its entry says, even if the file shrinks or fails meanwhile."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.problem: str | None = None

    def read(self, size: int) -> bytes:
        data = b""
        while len(data) < size and not self.problem:
            try:
                data += (more := os.read(self._descriptor, size - len(data)))
                self.problem = None if more else "it shrank as it was read"
            except OSError as error:
                self.problem = error.strerror
        return data.ljust(size, b"\0")


class Gatherer:
    """`missed` has each file that is not in the backup whole, and why. One that went is not missed."""

    def __init__(self, writer: Writer) -> None:
        self.missed: list[tuple[Path, str]] = []
        self._writer = writer
        self._linked: dict[tuple[int, int, int], str] = {}

    def add(self, root: Path, name: str, wanted: Wanted = lambda _: True, mounts_to: int = DEEPEST) -> None:
        """`root` itself may be a link. Other file systems are entered down to the depth `mounts_to`."""

        def visit(within: int | None, parts: tuple[str, ...], device: int) -> None:
            path = parts[-1] if parts else os.path.realpath(root)
            inner = "/".join((name, *parts))
            if len(parts) > DEEPEST or len(os.fsencode(inner)) > LONGEST_PATH:
                return self.missed.append((root.joinpath(*parts), "it lies too deep"))
            opened, target, names = None, "", list[str]()
            try:
                try:
                    status = os.lstat(path, dir_fd=within)
                    if stat.S_ISLNK(status.st_mode):
                        target = os.readlink(path, dir_fd=within)
                    elif stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
                        opened = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=within)
                        status = os.fstat(opened)
                        if stat.S_ISDIR(status.st_mode) and (
                            len(parts) <= mounts_to or status.st_dev == device
                        ):
                            names = os.listdir(opened)  # noqa: PTH208
                except FileNotFoundError:
                    return None
                except OSError as error:
                    return self.missed.append((root.joinpath(*parts), error.strerror or "it failed"))
                if problem := self._write(inner, status, opened, target):
                    self.missed.append((root.joinpath(*parts), problem))
                # Backwards, so that a bucket's objects come before the facts that were written for them.
                for each in sorted(names, reverse=True):
                    if wanted((*parts, each)):
                        visit(opened, (*parts, each), status.st_dev)
            finally:
                if opened is not None:
                    os.close(opened)
            return None

        self._linked.clear()  # Two roots may come to lie on two file systems.
        visit(None, (), 0)

    def _write(self, name: str, status: os.stat_result, opened: int | None, target: str) -> str | None:
        """Sockets, pipes and devices hold nothing."""
        identity = status.st_dev, status.st_ino, status.st_ctime_ns
        if stat.S_ISDIR(status.st_mode):
            self._writer.add(_entry(name, tarfile.DIRTYPE, status))
        elif target or identity in self._linked:
            entry = _entry(name, tarfile.SYMTYPE if target else tarfile.LNKTYPE, status)
            entry.linkname = target or self._linked[identity]
            self._writer.add(entry)
        elif opened is not None and stat.S_ISREG(status.st_mode):
            entry, content = _entry(name, tarfile.REGTYPE, status), _Promised(opened)
            entry.size = status.st_size
            self._writer.add(entry, cast(Any, content))
            if status.st_nlink > 1:
                self._linked[identity] = name
            return content.problem
        return None
