"""Copying one file: resumed where it stopped, checked against its checksum, and only then given its name."""

import hashlib
import io
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runrig.archive._errors import ReadError, warn
from runrig.archive._io import folders, hrefs
from runrig.archive._io.access import Access
from runrig.archive._io.files import File, disk_errors

# The multihash prefixes of `file:checksum`.
_HASHES = {"1220": "sha256", "1340": "sha512", "1620": "sha3_256", "1440": "sha3_512", "1114": "sha1"}
_HASHES |= {"d50110": "md5", "d510": "md5"}


class MismatchError(ReadError):
    """The bytes are not those that the catalogue describes."""


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._left = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size


@dataclass(eq=False)
class Transfer:
    """`size` and `checksum` are the catalogue's. With no checksum, the copy's SHA-256 is kept."""

    file: File
    target: str
    size: int | None
    checksum: str | None
    earlier: dict[str, Any]  # The asset as the last download recorded it.
    fetched: int = 0
    copied: bool = False

    def __post_init__(self) -> None:
        self.checksum = str(self.checksum).lower() if self.checksum else None
        if self.checksum and not self.checksum.startswith(tuple(_HASHES)):
            warn("The catalogue gives a kind of checksum that is not known, so only sizes are checked.")
            self.checksum = None
        self._prefix = next(prefix for prefix in _HASHES if (self.checksum or "1220").startswith(prefix))

    @property
    def version(self) -> str:
        return f"{self.file.size} {self.file.stamp.version if self.file.stamp else ''}"

    def _hash(self, path: Path | None = None) -> Any:
        if path is None:
            return hashlib.new(_HASHES[self._prefix])
        with path.open("rb") as file:
            return hashlib.file_digest(file, _HASHES[self._prefix])

    def _is_there(self, access: Access) -> bool:
        if folders.size_of(self.target, access) != self.file.size:
            return False
        recorded = self.earlier.get("file:checksum")
        if not self.checksum and self.earlier.get("runrig:version", self.version) != self.version:
            return False
        # An object that is in a bucket was checked on its way there, and is not read back.
        actual = (
            self._prefix + self._hash(Path(self.target)).hexdigest()
            if hrefs.is_local(self.target)
            else recorded
        )
        if actual and actual != (self.checksum or recorded or actual):
            return False
        self.checksum = self.checksum or actual
        return True

    def _verify(self, digest: Any) -> None:
        actual = self._prefix + digest.hexdigest()
        if self.checksum not in (None, actual):
            raise MismatchError(
                f"{self.file} does not match its checksum in the catalogue. Tell its provider."
            )
        self.checksum = actual

    def _chunks(
        self, start: int, digest: Any, advance: Callable[[int], None], stop: threading.Event
    ) -> Iterator[bytes]:
        """The last chunk comes only if the checksum is right."""
        for chunk in self.file.stream(start):
            if stop.is_set():
                raise ReadError("The download was stopped.")
            digest.update(chunk)
            start += len(chunk)
            self.fetched += len(chunk)
            advance(len(chunk))
            if start == self.file.size:
                self._verify(digest)
            yield chunk

    def _to_disk(self, advance: Callable[[int], None], stop: threading.Event) -> None:
        target = Path(self.target)
        # The name binds a partial copy to one version of the file.
        partial = target.with_name(
            f".{target.name}.{hashlib.sha256(self.version.encode()).hexdigest()[:12]}.part"
        )
        target.parent.mkdir(parents=True, exist_ok=True)
        for stale in set(target.parent.glob(f".{target.name}.{'?' * 12}.part")) - {partial}:
            stale.unlink()
        partial.touch()
        digest, have = self._hash(partial), partial.stat().st_size
        advance(have)
        try:
            with partial.open("ab") as out:
                out.writelines(self._chunks(have, digest, advance, stop))
            if partial.stat().st_size != self.file.size:
                raise MismatchError(f"{self.file} changed while it was being copied. Try again.")
            self._verify(digest)
        except MismatchError:
            partial.unlink()
            raise
        partial.replace(target)

    def _copy(self, access: Access, advance: Callable[[int], None], stop: threading.Event) -> None:
        if hrefs.is_local(self.target):
            self._to_disk(advance, stop)
            return
        from boto3.s3.transfer import TransferConfig

        with access.service(self.target).client(self.target) as (client, bucket, key):
            body = io.BufferedReader(_Chunks(self._chunks(0, self._hash(), advance, stop)))
            client.upload_fileobj(body, bucket, key, Config=TransferConfig(use_threads=False))

    def run(self, access: Access, advance: Callable[[int], None], stop: threading.Event) -> None:
        if self.size not in (None, self.file.size):
            raise MismatchError(
                f"{self.file} has {self.file.size} bytes, but its catalogue says {self.size}. "
                "Index it again, or tell its provider."
            )
        with disk_errors(self.target):
            if self._is_there(access):
                advance(self.file.size)
                return
            try:
                self._copy(access, advance, stop)
            except MismatchError:  # The damage may have been done on the way, or to the part already here.
                advance(-self.file.size)
                self._copy(access, advance, stop)
        self.copied = True
