"""Opening a raster: choosing its reader, remembering its header, and starting again if it has changed."""

import base64
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from runrig.archive._errors import ChangedError, InvalidError, choices
from runrig.archive._io import hrefs
from runrig.archive._io.access import Access
from runrig.archive._io.files import File, Stamp, disk_errors
from runrig.archive._io.process import Cache, PerProcess
from runrig.archive._raster import tiff
from runrig.archive._raster.cog import CogReader
from runrig.archive._raster.reader import Reader, tiles

T = TypeVar("T")

FIRST_READ = 16 << 10
MAX_SAVED_HEADER = 256 << 10
_readers = PerProcess(lambda: Cache(4096 * FIRST_READ))
_outdated: set[tuple[str, str]] = set()


class Start:
    """The start of a file, which grows while the header runs on."""

    def __init__(self, file: File, content: bytes) -> None:
        self.file, self.content, self.reach = file, content, 0

    def fetch(self, offset: int, length: int) -> bytes:
        end, have = offset + length, len(self.content)
        self.reach = max(self.reach, end)
        if have < end <= self.file.size:
            if offset > have + MAX_SAVED_HEADER:
                return self.file.read(offset, length)
            self.content += self.file.read(have, max(end, 4 * have) - have)
        return self.content[offset:end]


@dataclass(frozen=True)
class RasterFile:
    """A raster, or one variable of a NetCDF or HDF5 file. `saved` is its header as an index keeps it."""

    href: str
    access: Access
    variable: str | None = None
    saved: str | None = field(default=None, compare=False, repr=False)

    def reader(self) -> Reader:
        stamp = None
        if hrefs.is_local(self.href):
            with disk_errors(self.href):
                stamp = Stamp.of(Path(self.href).stat())
        return _readers.value.get((self, stamp) if stamp else self, FIRST_READ, self._open)

    def use(self, work: Callable[[Reader], T]) -> T:
        try:
            return work(self.reader())
        except ChangedError:
            if self.saved:
                _outdated.add((self.href, self.saved))
            _readers.value.drop(self)
            return work(self.reader())

    def _start(self) -> Start:
        if self.saved and not hrefs.is_local(self.href) and (self.href, self.saved) not in _outdated:
            try:
                size, packed, version = self.saved.split(" ", 2)
                content = zlib.decompressobj().decompress(base64.b64decode(packed), MAX_SAVED_HEADER)
                return Start(File(self.href, self.access, Stamp(int(size), version)), content)
            except (ValueError, zlib.error):
                raise InvalidError(
                    f"The saved header of {hrefs.shown(self.href)} is damaged. Index again."
                ) from None
        file = File(self.href, self.access)
        return Start(file, file.read(0, FIRST_READ))

    def _open(self) -> Reader:
        start = self._start()
        if header := tiff.parse(start.fetch):
            return CogReader(start.file, header)
        from runrig.archive._raster.gdal import GdalReader

        reader = GdalReader(start.file, start.content, self.variable)
        if not reader.count:
            raise InvalidError(
                f"Name one variable of {start.file}, as FILE#NAME; {choices('', reader.variables)}."
            )
        return reader


def header_to_save(file: File, start: Start | None = None) -> str | None:
    """A remote COG's header, bound to its size and ETag, which spares each reader a request."""
    if hrefs.is_local(file.href):
        return None
    start = start or Start(file, file.read(0, FIRST_READ))
    assert file.stamp
    if (
        not file.stamp.version
        or not tiff.parse(start.fetch)
        or start.reach > min(MAX_SAVED_HEADER, len(start.content))
    ):
        return None
    packed = base64.b64encode(zlib.compress(start.content[: start.reach])).decode()
    return f"{file.size} {packed} {file.stamp.version}"


def forget() -> None:
    """Empty the caches of headers and tiles."""
    _readers.reset()
    tiles.reset()
