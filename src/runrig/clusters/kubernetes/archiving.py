"""Copy a pod's log to a file while it runs, since the kubelet keeps only the end of a long one.

The kubelet stamps each line with its time. A bookmark beside the file holds the stamp of the last whole line
and where that line ends, so a copy that is cut off goes on with nothing lost or repeated.
"""

import asyncio
import json
import os
import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

from runrig.host.launch import LOG_LIMIT
from runrig.kube.api import POD, Api, Key
from runrig.model.errors import Invalid, NotFound, RunrigError

_STAMP = re.compile(rb"([0-9-]{10}T[0-9:]{8})(?:\.([0-9]{1,9}))?(Z|[+-][0-9:]{5}) ")
_LONGEST_STAMP = 36
_SILENCE_SECONDS = 600


class Bookmark(NamedTuple):
    size: int = 0
    stamp: str = ""
    lines: int = 0  # How many lines had that very stamp.


class Transcriber:
    """Takes the stamps off a stream that begins at or before a bookmark, and writes what comes after it."""

    def __init__(self, file: BinaryIO, bookmark: Bookmark) -> None:
        self.bookmark = bookmark
        self._file, self._to_skip = file, bookmark.lines
        self._head = b""  # The start of a line, while it may be no more than part of a stamp.
        self._stamp: str | None = None  # Set within a line; empty if the line is to be dropped.
        file.seek(bookmark.size)

    def feed(self, chunk: bytes) -> None:
        for piece in re.findall(rb"[^\n]*\n|[^\n]+", chunk):
            text = self._begin(self._head + piece) if self._stamp is None else piece
            if self._stamp:
                self._file.write(text)
            if piece.endswith(b"\n"):
                if self._stamp:
                    same = self.bookmark.lines if self._stamp == self.bookmark.stamp else 0
                    self.bookmark = Bookmark(self._file.tell(), self._stamp, same + 1)
                self._stamp, self._head = None, b""

    def _begin(self, start: bytes) -> bytes:
        """The start of a line, less its stamp."""
        if match := _STAMP.match(start):
            self._stamp = self._wanted(match)
            return start[match.end() :]
        self._head = start[:_LONGEST_STAMP]  # A line that never shows a stamp is the kubelet's own complaint.
        return b""

    def _wanted(self, match: re.Match[bytes]) -> str:
        stamp = b"%s.%s%s" % (match[1], (match[2] or b"").ljust(9, b"0"), match[3])
        if self._to_skip and stamp.decode() <= self.bookmark.stamp:
            self._to_skip -= stamp.decode() == self.bookmark.stamp
            return ""
        self._to_skip = 0
        return stamp.decode()


class Archiver:
    """Set `ended` once the workload has."""

    def __init__(self, api: Api, path: Path, pod: Key) -> None:
        self.ended = asyncio.Event()
        self._api, self._path, self._pod = api, path, pod
        self._bookmark, self._done = path.with_suffix(".bookmark"), path.with_suffix(".whole")

    async def run(self) -> None:
        """Returns once the whole log is on disk, or is gone from the cluster."""
        if self._done.exists():
            return
        self._path.parent.mkdir(exist_ok=True)
        self._path.touch()
        following = asyncio.create_task(self._keep_following())
        try:
            await self.ended.wait()
        finally:
            following.cancel()
            await asyncio.wait([following])
        pause = 0.5
        while not await self._finish():
            await asyncio.sleep(pause := min(30, pause * 2))
        self._done.touch()
        self._bookmark.unlink(missing_ok=True)

    async def _keep_following(self) -> None:
        while True:
            try:
                await self._copy(follow=True)
            except (RunrigError, OSError):
                await asyncio.sleep(2)
            await asyncio.sleep(0.5)

    async def _finish(self) -> bool:
        try:
            await self._copy(follow=False)
        except (NotFound, Invalid):  # The pod or its container is gone.
            return True
        except OSError:
            return False
        except RunrigError:
            try:  # A pod that is being deleted from a lost node will never give its log.
                return "deletionTimestamp" in (await self._api.get(POD, self._pod))["metadata"]
            except RunrigError as error:
                return isinstance(error, NotFound)
        return True

    async def _copy(self, follow: bool) -> None:
        bookmark = (
            Bookmark(*json.loads(self._bookmark.read_text())) if self._bookmark.exists() else Bookmark()
        )
        # A bookmark may have reached the disk before the lines did.
        bookmark = bookmark if bookmark.size <= self._path.stat().st_size else Bookmark()
        if bookmark.size >= LOG_LIMIT:
            return
        since = {"sinceTime": bookmark.stamp[:19] + bookmark.stamp[29:]} if bookmark.stamp else {}
        path, silence = POD.path(*self._pod) + "/log", _SILENCE_SECONDS if follow else 60
        with self._path.open("r+b") as file:
            transcriber = Transcriber(file, bookmark)
            async with self._api.stream(path, silence, follow=follow, timestamps=True, **since) as chunks:
                async for chunk in chunks:
                    transcriber.feed(chunk)
                    file.flush()
                    draft = self._bookmark.with_suffix(".draft")
                    draft.write_text(json.dumps(transcriber.bookmark))
                    draft.replace(self._bookmark)
                    if file.tell() >= LOG_LIMIT:
                        break
            await asyncio.to_thread(os.fsync, file.fileno())
