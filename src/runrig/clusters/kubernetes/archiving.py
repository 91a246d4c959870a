"""Copy a pod's log to a file while it runs, since the kubelet serves only its last part.

The kubelet stamps each line, and can start from any second. A bookmark beside the file says from which second
to ask, and how many lines from there are on disk, so a copy that is cut off goes on with none repeated.
"""

import asyncio
import json
import os
import re
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from runrig.host.launch import LOG_LIMIT
from runrig.kube.api import POD, Api, Key
from runrig.kube.waking import within
from runrig.model.errors import Invalid, NotFound, RunrigError

GAP = b"[runrig: the kubelet rotated this log while it was not being followed; lines may be missing here]\n"

_STAMP = re.compile(rb"([0-9-]{10}T[0-9:]{8})(?:\.([0-9]{1,9}))?(Z|[+-][0-9:]{5}) ")
_LONGEST_STAMP = 36
_NANO = 10**9
_SILENCE_SECONDS = 600
_DRAIN_SECONDS = 10
_DENIAL_SECONDS = 300  # A kubelet that has just restarted denies having a pod.


class Bookmark(NamedTuple):
    size: int = 0  # Where the last whole line ends.
    newest: int = 0  # The latest stamp, in nanoseconds.
    lines: int = 0

    @property
    def since(self) -> int:
        """Standard output and error are stamped apart, so a line may be a little older than the last."""
        return self.newest // _NANO - 1


class Transcriber:
    """Takes the stamps off a stream that begins at a bookmark's second, and writes what is new in it."""

    def __init__(self, file: BinaryIO, bookmark: Bookmark) -> None:
        self.bookmark, self.unstamped = bookmark, b""
        self._file, self._to_skip = file, bookmark.lines
        self._counts: Counter[int] = Counter()  # Lines by their second.
        self._stamp: int | None = None  # Set within a line.
        file.seek(bookmark.size)

    def feed(self, chunk: bytes) -> None:
        for piece in re.findall(rb"[^\n]*\n|[^\n]+", chunk):
            text = self._begin(self.unstamped + piece) if self._stamp is None else piece
            if self._stamp is not None and not self._to_skip:
                self._file.write(text)
            if self._stamp is not None and piece.endswith(b"\n"):
                self._end(self._stamp)

    def _begin(self, start: bytes) -> bytes:
        """A line less its stamp. Text that never shows one is the kubelet's own complaint."""
        if not (match := _STAMP.match(start)):
            self.unstamped = start[:_LONGEST_STAMP]
            return b""
        second = int(datetime.fromisoformat((match[1] + match[3]).decode()).timestamp())
        self._stamp, self.unstamped = second * _NANO + int((match[2] or b"").ljust(9, b"0")), b""
        if self._to_skip and self._stamp > self.bookmark.newest:
            self._file.write(b"" if self._counts else GAP)
            self._to_skip = 0
        return start[match.end() :]

    def _end(self, stamp: int) -> None:
        self._stamp = None
        self._counts[stamp // _NANO] += 1
        if self._to_skip:
            self._to_skip -= 1
            return
        newest = max(stamp, self.bookmark.newest)
        last = newest // _NANO
        self._counts.pop(last - 2, None)
        self.bookmark = Bookmark(self._file.tell(), newest, self._counts[last] + self._counts[last - 1])


def replace_text(path: Path, text: str) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


class Archiver:
    """It writes from the file's byte `start` on. Set `ended` once the pod's attempt has."""

    def __init__(self, api: Api, path: Path, pod: Key, start: int) -> None:
        self.ended = asyncio.Event()
        self._api, self._path, self._pod = api, path, pod
        self._bookmark, self._start = path.with_suffix(".bookmark"), start

    async def run(self) -> None:
        """Returns once the whole log is on disk, or is gone from the cluster."""
        following = asyncio.create_task(self._keep_following())
        try:
            await self.ended.wait()
            await asyncio.wait([following], timeout=_DRAIN_SECONDS)  # It may be in a file since rotated.
        finally:
            following.cancel()
            await asyncio.wait([following])
        pause, patience = 0.25, time.monotonic() + _DENIAL_SECONDS
        while not await self._finish(patience):
            await asyncio.sleep(pause := min(30, pause * 2))

    async def _keep_following(self) -> None:
        while not self.ended.is_set():
            with suppress(RunrigError, OSError):
                await self._copy(follow=True)
            await within(1, self.ended)

    async def _finish(self, patience: float) -> bool:
        try:
            await self._copy(follow=False)
        except OSError:
            return False
        except RunrigError as error:
            if isinstance(error, NotFound | Invalid) and time.monotonic() > patience:
                return True
            try:  # A pod that is being deleted, as from a lost node, will not give its log.
                return "deletionTimestamp" in (await self._api.get(POD, self._pod))["metadata"]
            except RunrigError as absence:
                return isinstance(absence, NotFound)
        return True

    async def _copy(self, follow: bool) -> None:
        self._path.parent.mkdir(exist_ok=True)
        self._path.touch()
        bookmark = Bookmark(self._start)
        with suppress(FileNotFoundError, ValueError):  # After a power cut it may be empty, or ahead.
            saved = Bookmark(*json.loads(self._bookmark.read_text()))
            bookmark = saved if self._start < saved.size <= self._path.stat().st_size else bookmark
        if bookmark.size >= LOG_LIMIT:
            return
        since = (
            {"sinceTime": datetime.fromtimestamp(bookmark.since, UTC).isoformat()} if bookmark.newest else {}
        )
        path, silence = POD.path(*self._pod) + "/log", _SILENCE_SECONDS if follow else 60
        with self._path.open("r+b") as file:
            transcriber = Transcriber(file, bookmark)
            async with self._api.stream(path, silence, follow=follow, timestamps=True, **since) as chunks:
                async for chunk in chunks:
                    transcriber.feed(chunk)
                    file.flush()
                    replace_text(self._bookmark, json.dumps(transcriber.bookmark))
                    if file.tell() >= LOG_LIMIT:
                        return
            if transcriber.unstamped:  # The kubelet reports its runtime's errors with status 200.
                raise NotFound(f"the kubelet cannot read the log of {self._pod[1]}")
            if file.tell() > bookmark.size:
                file.truncate()
            await asyncio.to_thread(os.fsync, file.fileno())
