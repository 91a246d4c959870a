"""What a project's limit and a sweep's cap allow in one pass.

A job that waits keeps its part of its project's limit as it would keep cards, so that the project's smaller
jobs cannot starve it.
"""

import math
from collections import Counter
from dataclasses import dataclass

from runrig.scheduling.jobs import Job
from runrig.scheduling.snapshot import Snapshot


@dataclass
class _Gate:
    """Work that lasts beyond `until` may take only what is `spare`."""

    until: float
    spare: float


class Allowances:
    def __init__(self, snapshot: Snapshot, flavor: str, now: float) -> None:
        self._snapshot, self._shares, self._flavor, self._now = snapshot, snapshot.shares, flavor, now
        self._promised: Counter[object] = Counter()  # Sizes by project, and counts by sweep.
        self._gates: dict[str, list[_Gate]] = {}

    def guaranteed(self, project: str) -> int:
        """What is left of the guarantee."""
        taken = self._shares.used[self._flavor, project] + self._promised[project]
        return self._shares.guarantee(self._flavor, project) - taken

    def capped(self, job: Job) -> bool:
        if not (job.sweep and job.sweep.most):
            return False
        return self._snapshot.sweeps[job.sweep_key] + self._promised[job.sweep_key] >= job.sweep.most

    def too_large(self, job: Job, size: int) -> bool:
        return size > self._shares.limit(self._flavor, job.project)

    def over_limit(self, job: Job, size: int) -> bool:
        return self.too_large(job, self._shares.used[self._flavor, job.project] + size)

    def kept_back(self, job: Job, size: int) -> bool:
        return any(size > gate.spare for gate in self._outlasted(job))

    def keeps(self, project: str) -> bool:
        return project in self._gates

    def started(self, job: Job, size: int) -> None:
        for gate in self._outlasted(job):
            gate.spare -= size

    def _outlasted(self, job: Job) -> list[_Gate]:
        return [gate for gate in self._gates.get(job.project, ()) if self._now + job.length > gate.until]

    def promise_guarantee(self, job: Job, size: int) -> None:
        """Its project borrows nothing meanwhile, or the job would lose its right to what it frees."""
        self.started(job, size)
        self._promise(job, size)
        self._gates.setdefault(job.project, []).append(_Gate(self._now, self.guaranteed(job.project)))

    def promise_limit(self, job: Job, size: int, until: float) -> None:
        """For a job that starts no sooner than `until`, and once enough of its project's work has ended."""
        self._promise(job, size)
        if (limit := self._shares.limit(self._flavor, job.project)) == math.inf:
            return
        spare = limit - self._shares.used[self._flavor, job.project] - self._promised[job.project]
        for booking in sorted(self._shares.bookings(self._flavor, job.project), key=lambda each: each.rank):
            if spare >= 0 and booking.end > until:
                break
            spare += booking.size
            until = max(until, booking.end) if booking.end < math.inf else until
        self._gates.setdefault(job.project, []).append(_Gate(until, spare))

    def _promise(self, job: Job, size: int) -> None:
        self._promised[job.project] += size
        self._promised[job.sweep_key] += 1
