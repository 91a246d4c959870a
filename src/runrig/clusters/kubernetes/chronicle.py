"""A run's one log, from the pods of all its attempts and members.

Attempts are copied in order, each behind the last. A lone member's pod is copied straight into the log.
Those of a gang go to files of their own, from which whole lines are added behind their ranks.
"""

import asyncio
import json
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from runrig.clusters.kubernetes.archiving import Archiver, replace_text
from runrig.clusters.logs import whole_mark
from runrig.host.launch import LOG_LIMIT
from runrig.host.log_writing import LogWriter
from runrig.kube.api import Api, Key
from runrig.kube.objects import StoredWorkload
from runrig.kube.waking import within
from runrig.model.workloads import Attempt, Workload

CUT_SHORT = "the end of this attempt's log could not be read from its node"
PATIENCE_SECONDS = 30  # With an attempt's log, once that of the next one waits.
_WEAVE_SECONDS, _CHUNK = 0.1, 1 << 20


class Progress(NamedTuple):
    """The attempt that is being copied, by when it was placed, and where its part of the log starts."""

    placed_at: float
    start: int = 0
    woven: Sequence[int] = ()  # How much of each member's file is in the log.


class Chronicle:
    def __init__(self, api: Api, path: Path, stored: StoredWorkload, workload: Workload) -> None:
        self._api, self._path, self._saved = api, path, path.with_suffix(".progress")
        self._stored, self._workload, self._news = stored, workload, asyncio.Event()

    def update(self, stored: StoredWorkload, workload: Workload) -> None:
        if workload is not self._workload:
            self._stored, self._workload = stored, workload
            self._news.set()

    async def run(self) -> None:
        """Returns once the workload has ended, and all that can be had of its log is on disk."""
        while not whole_mark(self._path).exists():
            try:
                await self._copy_all()
            except OSError:  # Such as a full disk.
                await asyncio.sleep(5)

    async def _copy_all(self) -> None:
        self._path.parent.mkdir(exist_ok=True)
        progress = self._progress()
        while True:
            if attempt := self._attempt(progress):
                await self._copy(attempt, progress)
            while not ((attempt := self._next(progress)) or self._workload.state.phase.ended):
                await self._wait(None)
            if not attempt:
                break
            progress = self._begin(attempt, progress)
        whole_mark(self._path).touch()
        self._tidy()
        self._saved.unlink(missing_ok=True)

    def _progress(self) -> Progress:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return Progress(*json.loads(self._saved.read_text()))
        first = self._next(Progress(0))
        return self._save(Progress(first.placed_at.timestamp() if first else 0))

    def _save(self, progress: Progress) -> Progress:
        replace_text(self._saved, json.dumps(progress))
        return progress

    def _attempt(self, progress: Progress) -> Attempt | None:
        attempts = self._workload.state.attempts
        return next((each for each in attempts if each.placed_at.timestamp() == progress.placed_at), None)

    def _next(self, progress: Progress) -> Attempt | None:
        started = (each for each in self._workload.state.attempts if each.started_at)
        return next((each for each in started if each.placed_at.timestamp() > progress.placed_at), None)

    async def _wait(self, seconds: float | None) -> None:
        await (within(seconds, self._news) if seconds else self._news.wait())
        self._news.clear()

    def _begin(self, attempt: Attempt, before: Progress) -> Progress:
        for each in self._workload.state.attempts[: attempt.number - 1]:
            if each.placed_at.timestamp() >= before.placed_at:
                self._remark(f"attempt {each.number} ended, and the run is queued again: {each.outcome}")
        self._path.touch()
        progress = self._save(Progress(attempt.placed_at.timestamp(), self._path.stat().st_size))
        self._tidy()
        return progress

    def _remark(self, line: str) -> None:
        with self._path.open("a+b") as file:
            if (size := file.tell()) < LOG_LIMIT:
                file.seek(max(0, size - 1))
                file.write(b"\n" * (file.read(1) not in b"\n") + f"runrig: {line}\n".encode())

    def _tidy(self) -> None:
        """An attempt that is over keeps its own files until the next begins, in case the server restarts."""
        for attempt in self._workload.state.attempts:
            for rank in range(len(attempt.members)) if len(attempt.members) > 1 else ():
                for suffix in (".log", ".bookmark"):
                    self._part(attempt, rank).with_suffix(suffix).unlink(missing_ok=True)
        if whole_mark(self._path).exists():
            self._path.with_suffix(".bookmark").unlink(missing_ok=True)

    def _part(self, attempt: Attempt, rank: int) -> Path:
        return self._path.with_name(f"{self._path.stem}-{attempt.number}-{rank}.log")

    async def _copy(self, attempt: Attempt, progress: Progress) -> None:
        pods: list[Key] = self._stored.pods_of(attempt)
        gang = [self._part(attempt, rank) for rank in range(len(pods))] if len(pods) > 1 else []
        archivers = [
            Archiver(self._api, path, pod, 0 if gang else progress.start)
            for pod, path in zip(pods, gang or [self._path], strict=True)
        ]
        copying = asyncio.gather(*(each.run() for each in archivers))
        copying.add_done_callback(lambda _: self._news.set())
        loop, deadline = asyncio.get_running_loop(), None
        try:
            while not copying.done() and not (deadline and loop.time() > deadline):
                present = self._attempt(progress)
                if not present or present.ended_at or self._workload.state.phase.ended:
                    for archiver in archivers:
                        archiver.ended.set()
                    deadline = deadline or (self._next(progress) and loop.time() + PATIENCE_SECONDS)
                await self._wait(_WEAVE_SECONDS if gang or deadline else None)
                progress = self._weave(gang, progress, last=False)
        finally:
            whole = copying.done()
            copying.cancel()
            await asyncio.gather(copying, return_exceptions=True)
        self._weave(gang, progress, last=True)
        if whole:
            copying.result()
        else:
            self._remark(CUT_SHORT)

    def _weave(self, parts: Sequence[Path], progress: Progress, last: bool) -> Progress:
        woven = list(progress.woven) or [0] * len(parts)
        for rank, part in enumerate(parts):
            if not part.exists() or part.stat().st_size <= woven[rank]:
                continue
            with (
                part.open("rb") as file,
                closing(LogWriter(str(self._path), LOG_LIMIT, f"[{rank}] ")) as writer,
            ):
                file.seek(woven[rank])
                while data := file.read(_CHUNK):
                    lines = data[: data.rfind(b"\n") + 1] or (data if last or len(data) == _CHUNK else b"")
                    if not lines:
                        break
                    writer.add(lines if lines.endswith(b"\n") else lines + b"\n")
                    woven[rank] += len(lines)
                    file.seek(woven[rank])
        return (
            self._save(progress._replace(woven=woven)) if any(woven) and woven != progress.woven else progress
        )
