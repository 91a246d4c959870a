"""Put a backup's files in their places. Each is new, in a folder made here, so none lands outside."""

import grp
import os
import pwd
import shutil
import stat
import tarfile
from contextlib import suppress
from decimal import Decimal
from functools import cache
from pathlib import Path

from runrig.model.base import shorten
from runrig.model.errors import Invalid
from runrig.server.backups.container import CHUNK, Reader


@cache
def _ids(user: str, group: str, uid: int, gid: int) -> tuple[int, int]:
    """An account may have another number on this machine."""
    with suppress(KeyError):
        return pwd.getpwnam(user).pw_uid, grp.getgrnam(group).gr_gid
    return uid, gid


def place(reader: Reader, roots: dict[str, Path]) -> None:
    """`roots` has the path for each name at the top. One that is there already is an empty folder."""
    folders: dict[Path, tarfile.TarInfo | None] = {}

    def path_of(name: str) -> Path:
        root = next((root for root in roots if f"{name}/".startswith(f"{root}/")), None)
        parts = name.removeprefix(root or "").split("/")[1:]
        if not root or {"", ".", ".."} & {*parts} or "\0" in name:
            raise _foreign(name)
        path = roots[root]
        for part in parts:
            provide(path)
            path /= part
        return path

    def provide(folder: Path) -> None:
        if folder not in folders:
            folder.mkdir(mode=0o700, exist_ok=folder in roots.values())
            folders[folder] = None

    for entry in reader.entries():
        try:
            path = path_of(entry.name)
            if entry.isdir():
                provide(path)
                folders[path] = entry
            elif entry.islnk():
                os.link(path_of(entry.linkname), path, follow_symlinks=False)
            elif entry.issym() and entry.name not in roots:
                path.symlink_to(entry.linkname)
                _describe(path, entry, reader.manifest.account)
            elif entry.isreg():
                with path.open("xb") as file:
                    shutil.copyfileobj(reader.content(entry), file, CHUNK)
                _describe(path, entry, reader.manifest.account)
            else:
                raise _foreign(entry.name)
        except (FileExistsError, FileNotFoundError):
            raise _foreign(entry.name) from None
    # Last, since a folder may be closed to writing, or open to its owner's links.
    for path, found in reversed(folders.items()):
        if found:
            _describe(path, found, reader.manifest.account)


def _describe(path: Path, entry: tarfile.TarInfo, account: int) -> None:
    """What was the old server's own is the new one's. Only root can give the rest back to its owners."""
    if not os.geteuid() and entry.uid != account:
        os.chown(path, *_ids(entry.uname, entry.gname, entry.uid, entry.gid), follow_symlinks=False)
    if not entry.issym():
        path.chmod(entry.mode & (0o777 | (stat.S_ISGID | stat.S_ISVTX) * entry.isdir()))
    at = int(Decimal(entry.pax_headers.get("mtime", entry.mtime)) * 10**9)
    os.utime(path, ns=(at, at), follow_symlinks=False)


def _foreign(name: str) -> Invalid:
    return Invalid(f"the backup has {shorten(name, 100)}, which runrig did not put there: use another")
