"""Pack a folder, and unpack one. Neither follows a link, so root may do both on a user's behalf.

A parcel is a zip file without compression or times: the same files give the same bytes, any part can be read
alone, and each file has a checksum.
"""

import io
import os
import posixpath
import shutil
import stat
import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from runrig.model.base import shorten
from runrig.model.errors import Invalid

_CHUNK = 1 << 20
_LONGEST_LINK = 4096
MAX_DEPTH = 100


class Found(NamedTuple):
    """`name` is in the open folder `within`, and `path` is its place in the parcel."""

    path: str
    name: str
    within: int | None = None


class Part(NamedTuple):
    """What is at `only` in a parcel, to be put in the folder `under`. `merged` leaves out `without`."""

    open: Callable[[], AbstractContextManager[IO[bytes]]]
    only: str = ""
    under: str = ""
    without: Container[str] = ()


def _fail(error: OSError) -> None:
    raise error


def check_depth(path: str) -> None:
    if path.count("/") > MAX_DEPTH:
        raise Invalid(f"{shorten(path)} lies over {MAX_DEPTH} folders deep, the limit: flatten it")


def everything_in(folder: int) -> Iterator[Found]:
    for place, folders, files, within in os.fwalk(onerror=_fail, dir_fd=folder):
        check_depth(place)
        folders.sort()
        for name in sorted(files + folders):
            yield Found(f"{place}/{name}"[2:], name, within)


def _entry(path: str, mode: int, size: int) -> ZipInfo:
    entry = ZipInfo(os.fsencode(path).decode(errors="backslashreplace") + "/" * stat.S_ISDIR(mode))
    entry.external_attr = (stat.S_IFMT(mode) | (0o755 if mode & 0o100 else 0o644)) << 16
    entry.file_size = size
    return entry


def pack(found: Iterable[Found], target: IO[bytes]) -> None:
    """Sockets, pipes and devices are left out."""
    with ZipFile(target, "w") as parcel:
        for path, name, within in found:
            mode = os.stat(name, dir_fd=within, follow_symlinks=False).st_mode
            if stat.S_ISLNK(mode):
                parcel.writestr(_entry(path, mode, 0), os.fsencode(os.readlink(name, dir_fd=within)))
            elif stat.S_ISDIR(mode):
                parcel.writestr(_entry(path, mode, 0), b"")
            elif stat.S_ISREG(mode):
                with os.fdopen(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=within), "rb") as file:
                    size = os.fstat(file.fileno()).st_size
                    with parcel.open(_entry(path, mode, size), "w") as packed:
                        shutil.copyfileobj(file, packed, _CHUNK)


@contextmanager
def opened(file: IO[bytes]) -> Iterator[ZipFile]:
    try:
        with ZipFile(file) as parcel:
            for entry in parcel.infolist():
                if not (entry.filename and 0 <= entry.header_offset < parcel.start_dir):
                    raise BadZipFile("an entry has no name, or lies outside it")
                # Python unpacks the other kinds with no bound on memory.
                if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or entry.flag_bits & 1:
                    raise Invalid(
                        f"the zip file has {shorten(entry.filename)}, which is locked or packed in an "
                        "unusual way: use plain `zip`"
                    )
            yield parcel
    except (BadZipFile, EOFError, NotImplementedError, UnicodeDecodeError, zlib.error) as error:
        raise Invalid(f"the zip file is damaged ({str(error)[:100]}): send or fetch it again") from None


def _leads_to(parcel: ZipFile, entry: ZipInfo) -> str | None:
    """If it is a link, its target's path in the parcel."""
    if not stat.S_ISLNK(_mode(entry)):
        return None
    with parcel.open(entry) as link:
        target = link.read(_LONGEST_LINK).decode(errors="replace")
    return posixpath.normpath(posixpath.join(posixpath.dirname(entry.filename), target))


def _followed(parcel: ZipFile, path: str) -> str:
    for _ in range(8):
        if not ((entry := parcel.NameToInfo.get(path)) and (target := _leads_to(parcel, entry))):
            break
        path = target
    return path


def link_out_of(parcel: ZipFile, only: str) -> str | None:
    """A link that would lead nowhere if this part were taken alone."""
    inside = {entry.filename.rstrip("/"): entry for _, entry in contents(parcel, only)}
    targets = {path: _leads_to(parcel, entry) for path, entry in inside.items()}
    return next((path for path, target in targets.items() if target and target not in inside), None)


def contents(parcel: ZipFile, only: str = "") -> Iterator[tuple[str, ZipInfo]]:
    """What is in the folder `only`, by its path from there; or that one file, by its name.

    `only` may be a link, such as `latest`.
    """
    name, only = only.rpartition("/")[2], _followed(parcel, only)
    for entry in parcel.infolist():
        path = entry.filename.rstrip("/")
        check_depth(path)
        if {"", ".", ".."} & set(path.split("/")):
            raise Invalid(f"the zip file has {shorten(path)}, which leads out of it: leave it out")
        if not only or path.startswith(f"{only}/"):
            yield path.removeprefix(f"{only}/"), entry
        elif path == only and not entry.is_dir():
            yield name, entry


def _mode(entry: ZipInfo) -> int:
    mode = entry.external_attr >> 16
    return (
        stat.S_IFDIR | 0o755
        if entry.is_dir()
        else mode
        if stat.S_ISLNK(mode)
        else stat.S_IFREG | mode & 0o100
    )


def unpack(part: Part, into: Path, umask: int) -> list[Path]:
    """Returns the files. Each replaces what has its name, once it is whole."""
    root, made = into.resolve() / part.under, []

    def provide(folder: Path) -> None:
        if not folder.is_dir():
            provide(folder.parent)
            folder.mkdir()
            folder.chmod(0o777 & ~umask)

    provide(root)
    with part.open() as file, opened(file) as parcel:
        for path, entry in contents(parcel, part.only):
            target, mode = root / path, _mode(entry)
            if not Path(os.path.realpath(target.parent)).is_relative_to(root):
                raise Invalid(f"{shorten(path)} lies behind a link that leads out of {root}: remove the link")
            provide(target if entry.is_dir() and not target.is_symlink() else target.parent)
            if entry.is_dir():
                continue
            (draft := target.with_name(".runrig-draft")).unlink(missing_ok=True)
            try:
                with parcel.open(entry) as packed:
                    if stat.S_ISLNK(mode):
                        draft.symlink_to(os.fsdecode(packed.read(_LONGEST_LINK).partition(b"\0")[0]))
                    else:
                        with draft.open("xb") as unpacked:
                            shutil.copyfileobj(packed, unpacked, _CHUNK)
                        draft.chmod((0o777 if mode & 0o100 else 0o666) & ~umask)
                made.append(draft.replace(target))
            finally:
                draft.unlink(missing_ok=True)
    return made


class _Spout(io.RawIOBase):
    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._written.append(data)
        return len(data)

    def drain(self) -> bytes:
        data, self._written = b"".join(self._written), []
        return data


def merged(parts: Iterable[Part]) -> Iterator[bytes]:
    """The bytes of one parcel that has all these parts."""
    spout = _Spout()
    with ZipFile(spout, "w") as whole:
        for part in parts:
            with part.open() as file, opened(file) as parcel:
                for path, entry in contents(parcel, part.only):
                    if path in part.without:
                        continue
                    copy = _entry(f"{part.under}/{path}".lstrip("/"), _mode(entry), entry.file_size)
                    with parcel.open(entry) as source, whole.open(copy, "w") as target:
                        while chunk := source.read(_CHUNK):
                            target.write(chunk)
                            yield spout.drain()
    yield spout.drain()
