"""Reading a file wherever it is. Every read checks that the file is still the one first seen."""

import io
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from urllib3 import BaseHTTPResponse

from runrig.archive._errors import ChangedError, InvalidError, MissingError, ReadError
from runrig.archive._io import hrefs, http, ranges
from runrig.archive._io.access import Access
from runrig.archive._io.process import together

CHUNK = 8 << 20
# A server that ignores ranges sends the whole file for each read, which is bearable only for small files.
MAX_UNRANGED = 64 << 20
_CONTENT_RANGE = re.compile(r"bytes (\d+)-(\d+)/(\d+)")


class Stamp(NamedTuple):
    """What tells one state of a file from another: its size, and its ETag or time of change."""

    size: int
    version: str

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_size, str(status.st_mtime_ns))


@contextmanager
def disk_errors(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError):
        raise MissingError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise ReadError(f"{path}: {error.strerror or error}.") from None


@dataclass(eq=False)
class File:
    href: str
    access: Access
    stamp: Stamp | None = None
    _common: bool = True  # Its server has not yet answered a range in an uncommon way.

    def __str__(self) -> str:
        return hrefs.shown(self.href)

    @property
    def size(self) -> int:
        if self.stamp is None:
            self.read(0, 1)
        assert self.stamp
        return self.stamp.size

    def _saw(self, stamp: Stamp) -> None:
        if self.stamp is None:
            self.stamp = stamp
        elif stamp != self.stamp:
            raise ChangedError(f"{self} changed while it was being read. Try again once it is complete.")

    @contextmanager
    def _local(self) -> Iterator[BinaryIO]:
        with disk_errors(self.href):
            path = Path(self.href)
            if path.exists() and not path.is_file():
                raise InvalidError(f"{self} is not a plain file.")
            with path.open("rb") as file:
                self._saw(Stamp.of(os.fstat(file.fileno())))
                yield file

    def _request(self, start: int, last: int | str) -> tuple[BaseHTTPResponse, int]:
        """A reply, and the offset at which its body starts."""
        response = http.send(self.href, self.access, {"Range": f"bytes={start}-{last}"})
        headers = response.headers
        try:
            if response.status == 200 and headers.get("Content-Length", "").isdigit():
                first, size = 0, int(headers["Content-Length"])
            elif (span := _CONTENT_RANGE.match(headers.get("Content-Range", ""))) and int(span[1]) == start:
                first, size = start, int(span[3])
            else:
                raise ReadError(f"The server of {self} does not answer range requests properly.")
            self._saw(Stamp(size, (headers.get("ETag") or headers.get("Last-Modified", "")).strip('"')))
        except ReadError:
            http.abandon(response)
            raise
        return response, first

    def read(self, start: int, length: int) -> bytes:
        """Exactly these bytes, or fewer only where the file ends."""
        return bytes(self.read_all([(start, length)])[0])

    def read_all(self, spans: Sequence[tuple[int, int]]) -> list[bytes | memoryview]:
        """Several of them, all asked for before any is awaited."""
        if hrefs.is_local(self.href):
            with self._local() as file:
                return [
                    file.read(min(length, self.size - file.seek(min(start, self.size))))
                    for start, length in spans
                ]
        url, headers = self.access.prepare(self.href)
        lines = [ranges.ask(url, headers, *span) if self._common else None for span in spans]
        bodies = [line and self._answer(line, *span) for line, span in zip(lines, spans, strict=True)]
        missed = iter(
            together(self._persistently, [span for span, body in zip(spans, bodies, strict=True) if not body])
        )
        return [body or next(missed) for body in bodies]

    def _answer(self, line: ranges.Line, start: int, length: int) -> memoryview | None:
        try:
            reply = line.answer(start, length)
        except OSError:
            return None
        if reply is None:
            self._common = False
            return None
        self._saw(Stamp(reply.size, reply.version))
        return reply.body

    def _persistently(self, span: tuple[int, int]) -> bytes:
        start, length = span

        def attempt() -> bytes:
            response, first = self._request(start, start + length - 1)
            if response.status == 200 and self.size > MAX_UNRANGED:
                http.abandon(response)
                raise ReadError(f"The server of {self} ignores range requests. Download the file first.")
            body = response.read(decode_content=False)[start - first : start - first + length]
            if len(body) != max(0, min(length, self.size - start)):
                raise http.TransientError("the reply was cut short")
            return body

        return http.persist(self.href, attempt)

    def stream(self, start: int = 0) -> Iterator[bytes]:
        """The rest of the file. After a broken connection it goes on from where it was."""
        if hrefs.is_local(self.href):
            with self._local() as file:
                file.seek(start)
                while chunk := file.read(CHUNK):
                    yield chunk
            return
        response: BaseHTTPResponse | None = None

        def attempt() -> bytes:
            nonlocal response
            current, response = response, None
            if current is None:
                current, first = self._request(start, "")
                while first < start and (skipped := current.read(min(CHUNK, start - first), False)):
                    first += len(skipped)
            if not (chunk := current.read1(CHUNK, decode_content=False)):
                http.abandon(current)
                raise http.TransientError("the reply was cut short")
            response = current
            return chunk

        try:
            while start < self.size:
                chunk = http.persist(self.href, attempt)
                start += len(chunk)
                yield chunk
        finally:
            if response:
                http.abandon(response)


class Seekable(io.RawIOBase):
    """A File for libraries that want a Python file object."""

    def __init__(self, file: File) -> None:
        self.file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self.file.size)[whence]
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        left = self.file.size - self._position
        size = left if size < 0 else min(size, left)
        data = self.fetch(self._position, size) if size > 0 else b""
        self._position += len(data)
        return data

    def fetch(self, start: int, length: int) -> bytes:
        return self.file.read(start, length)


def document(href: str, access: Access) -> bytes:
    if not hrefs.is_local(href):
        return http.fetch(href, access)
    file = File(href, access)
    if file.size > http.MAX_DOCUMENT:
        raise InvalidError(f"{href} is over {http.MAX_DOCUMENT >> 20} MiB: split it up.")
    return file.read(0, file.size)


def parse_json(content: bytes, href: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{hrefs.shown(href)} is not JSON ({error}).") from None


def read_json(href: str, access: Access) -> Any:
    return parse_json(document(href, access), href)
