"""The backup file: a tar archive, and after its end one line with the SHA-256 of all before it.

backup.json    the manifest, always first
records.jsonl  every table
home/...       files, at their places in the home
disks/...      workspaces and volumes
"""

import hashlib
import io
import os
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any, cast

from runrig.model.base import Model
from runrig.model.errors import Invalid
from runrig.storage.folder import make_durable

FORMAT = 1
MANIFEST, RECORDS, HOME, DISKS = "backup.json", "records.jsonl", "home", "disks"
CHUNK = 1 << 20

_SUM = b"sha256 %s\n"
_SUM_BYTES = len(_SUM % bytes(64))


class _Versioned(Model):
    format: int


class Manifest(_Versioned):
    """`key` is the fingerprint of the secret key, and `account` the uid that the home belonged to."""

    version: str
    taken_at: datetime
    revision: str
    key: str | None
    has_key: bool
    system: bool
    account: int
    without: tuple[str, ...]


class _Summed:
    def __init__(self, file: IO[bytes]) -> None:
        self.tell, self._file, self.sum = file.tell, file, hashlib.sha256()

    def write(self, data: bytes) -> int:
        self.sum.update(data)
        return self._file.write(data)


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar

    def add(self, entry: tarfile.TarInfo, content: IO[bytes] | None = None) -> None:
        self._tar.addfile(entry, content)
        cast(Any, self._tar).members.clear()  # It would remember each of millions.

    def add_bytes(self, name: str, content: bytes) -> None:
        self.add_whole(name, io.BytesIO(content))

    def add_whole(self, name: str, file: IO[bytes]) -> None:
        entry = tarfile.TarInfo(name)
        entry.size, entry.mode, entry.mtime = file.seek(0, os.SEEK_END), 0o600, int(time.time())
        file.seek(0)
        self.add(entry, file)


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """The file appears whole or not at all, for its owner alone."""
    descriptor, draft = tempfile.mkstemp(prefix=".runrig-backup-", suffix=".partial", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            summed = _Summed(file)
            with tarfile.TarFile(
                fileobj=cast(Any, summed), mode="w", encoding="utf-8", copybufsize=CHUNK
            ) as tar:
                yield Writer(tar)
            file.write(_SUM % summed.sum.hexdigest().encode())
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
        make_durable(path.parent)
    finally:
        Path(draft).unlink(missing_ok=True)


class Reader:
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self._file, self._size = path, file, file.seek(0, os.SEEK_END)
        file.seek(0)
        try:
            self._tar = tarfile.TarFile(fileobj=file, encoding="utf-8")
            first = self._tar.next()
        except (tarfile.TarError, ValueError):
            first = None
        if not (first and first.name == MANIFEST and first.isreg() and first.size < CHUNK):
            raise Invalid(
                f"{path} is not a runrig backup, or is damaged: give a file of `runrig backup`, "
                "unpacked if it has been compressed since"
            )
        with self._understood():
            text = self.content(first).read()
            if _Versioned.model_validate_json(text).format > FORMAT:
                raise newer(str(path))
            self.manifest = Manifest.model_validate_json(text)

    def verify(self) -> None:
        digest, left = hashlib.sha256(), self._size - _SUM_BYTES
        self._file.seek(0)
        while left > 0 and (chunk := self._file.read(min(left, CHUNK))):
            digest.update(chunk)
            left -= len(chunk)
        if self._file.read() != _SUM % digest.hexdigest().encode():
            raise self._damaged()

    def content(self, entry: tarfile.TarInfo) -> IO[bytes]:
        is_whole = entry.isreg() and entry.offset_data + entry.size <= self._size
        if not is_whole or not (file := self._tar.extractfile(entry)):
            raise self._damaged()
        return file

    def records(self) -> IO[bytes]:
        entry = next(self.entries(), None)
        if not entry or entry.name != RECORDS:
            raise self._damaged()
        return self.content(entry)

    def entries(self) -> Iterator[tarfile.TarInfo]:
        """Those that have not been read yet."""
        while True:
            with self._understood():
                self._file.seek(self._tar.offset)
                if not (entry := self._tar.next()):
                    return
            cast(Any, self._tar).members.clear()
            yield entry

    @contextmanager
    def _understood(self) -> Iterator[None]:
        try:
            yield
        except Invalid:
            raise
        except (tarfile.TarError, ValueError):
            raise self._damaged() from None

    def _damaged(self) -> Invalid:
        return Invalid(f"{self._path} is damaged or cut short: copy it again, or use another backup")


def newer(what: str) -> Invalid:
    return Invalid(f"{what} was written by a newer runrig: upgrade this one")
