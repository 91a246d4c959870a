"""Whose turn it is in one pool: by priority, then the project's recent use, then the user's, then by age."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator

from runrig.scheduling.jobs import WHOLE, Job
from runrig.scheduling.lines import Line
from runrig.scheduling.shares import ADVANCE, Shares


class Turns:
    def __init__(self, shares: Shares, flavor: str, lines: Iterable[Line], now: float) -> None:
        accounts = {(line.key.project, line.key.user) for line in lines}
        projects = {project for project, _ in accounts} if len(accounts) > 1 else ()
        self._users = {project: shares.recent(flavor, project, now, ADVANCE) for project in projects}
        self._projects = {project: math.fsum(users.values()) for project, users in self._users.items()}
        self._starts = 0

    def take(self, job: Job, size: int) -> None:
        """A job has started, which sends its project and its user back."""
        if (users := self._users.get(job.project)) is not None:
            users[job.user] = users.get(job.user, 0) + ADVANCE * size / WHOLE
            self._projects[job.project] += ADVANCE * size / WHOLE
            self._starts += 1

    def _key(self, job: Job) -> tuple[int, float, float, float, str]:
        use = self._users.get(job.project, {}).get(job.user, 0)
        return -job.priority, self._projects.get(job.project, 0), use, job.arrived, job.name

    def over(self, lines: Iterable[Line], offer: Callable[[Line], Job | None]) -> Iterator[tuple[Job, Line]]:
        """Each line's jobs as it offers them, merged. A line is asked again once its job has had its turn."""
        heap = [(self._key(job), job, line) for line in lines if (job := offer(line))]
        heapq.heapify(heap)
        while heap:
            _, job, line = heapq.heappop(heap)
            starts = self._starts
            yield job, line
            if self._starts != starts:
                heap = [(self._key(other), other, its) for _, other, its in heap]
                heapq.heapify(heap)
            if following := offer(line):
                heapq.heappush(heap, (self._key(following), following, line))
