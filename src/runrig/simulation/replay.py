"""Run the scheduler over time: a pass at each arrival and each end."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial

from runrig.scheduling.gangs import place_all
from runrig.scheduling.jobs import Job, Need, size_of
from runrig.scheduling.placer import Shape
from runrig.scheduling.queue import decide
from runrig.scheduling.serving import Decisions
from runrig.scheduling.snapshot import Snapshot
from runrig.simulation.traces import Task

Span = tuple[float, float]
Scheduler = Callable[[Snapshot, float], Decisions]


@dataclass(eq=False)
class Outcome:
    """A job's `waits` and its `runs`, of which all but the last were preempted. `why` it never ended."""

    label: str
    job: Job
    seconds: float
    waits: list[Span] = field(default_factory=list)
    runs: list[Span] = field(default_factory=list)
    preemptions: int = 0
    why: str | None = None

    @property
    def waited(self) -> float:
        return sum(end - start for start, end in self.waits)

    @property
    def held(self) -> float:
        return sum(end - start for start, end in self.runs)


def padded(tasks: Iterable[Task], factor: float) -> list[Task]:
    """Those with no time limit get so many times their length."""
    return [
        task._replace(job=task.job._replace(time=task.job.time or max(1, (task.seconds or 0) * factor)))
        for task in tasks
    ]


def replay(snapshot: Snapshot, tasks: Iterable[Task], scheduler: Scheduler | None = None) -> list[Outcome]:
    """The snapshot starts idle. Tasks that never ran have no length, and are left out."""
    outcomes = [Outcome(label, job, seconds) for label, job, seconds in tasks if seconds is not None]
    outcomes.sort(key=lambda outcome: outcome.job.age)
    _Replay(snapshot, scheduler or partial(decide, explain=False)).run(outcomes)
    return outcomes


class _Replay:
    def __init__(self, snapshot: Snapshot, scheduler: Scheduler) -> None:
        self._snapshot, self._scheduler, idle = snapshot, scheduler, snapshot.copy()
        self._fits = cache(lambda shape, nodes: bool(place_all(idle, Need(shape, nodes), {})))
        self._live: dict[str, Outcome] = {}
        self._queued_at: dict[str, float] = {}
        self._ends: list[tuple[float, str, int, bool]] = []  # When, whose, which run, and if it is cut short.

    def run(self, outcomes: list[Outcome]) -> None:
        coming, ends = deque(outcomes), self._ends
        while coming or ends:
            now = min(coming[0].job.arrived if coming else math.inf, ends[0][0] if ends else math.inf)
            while ends and ends[0][0] <= now:
                self._end(*heapq.heappop(ends))
            while coming and coming[0].job.arrived <= now:
                self._arrive(coming.popleft())
            if self._snapshot.waiting:
                self._pass(now)
        for outcome in self._live.values():
            outcome.why = "it was still waiting when all else had ended"

    def _arrive(self, outcome: Outcome) -> None:
        job = outcome.job
        if not self._fits(Shape(job.demand, job.only), job.nodes):
            outcome.why = "it would not fit even if the nodes were idle"
        elif size_of(job.demand, job.nodes) > self._snapshot.shares.limit(job.demand.flavor, job.project):
            outcome.why = "it is larger than its project's limit"
        else:
            self._live[job.name], self._queued_at[job.name] = outcome, job.arrived
            self._snapshot.arrive(job)

    def _pass(self, now: float) -> None:
        decisions = self._scheduler(self._snapshot, now)
        for name in decisions.placed:
            outcome = self._live[name]
            end = now + min(outcome.seconds, outcome.job.length)
            outcome.waits.append((self._queued_at.pop(name), now))
            outcome.runs.append((now, end))
            heapq.heappush(self._ends, (end, name, len(outcome.runs), False))
        for name in decisions.preempted:
            runs = self._live[name].runs
            if (end := self._snapshot.bookings[name].end) < runs[-1][1]:
                runs[-1] = runs[-1][0], end
                heapq.heappush(self._ends, (end, name, len(runs), True))

    def _end(self, now: float, name: str, number: int, preempted: bool) -> None:
        if name not in self._snapshot.bookings or len(self._live[name].runs) != number:
            return  # That run was preempted before.
        outcome = self._live[name]
        self._snapshot.finish(name, now)
        outcome.preemptions += preempted
        if preempted and outcome.job.returns:
            self._queued_at[name] = now
            self._snapshot.enqueue(outcome.job)
        else:
            del self._live[name]
