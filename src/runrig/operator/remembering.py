"""The scheduler's memory, which the Policy's status keeps.

A Workload's admission and each of its attempts' ends are lessons. Each is dated by a tick in the very write
that records it, and the stored memory names the last tick that it holds. So whichever operator comes next
takes in the later ones from the Workloads, and none twice, however rarely the memory is written.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from runrig.model.custom_resources import StoredMemory, WorkloadReport
from runrig.model.queueing import Memory
from runrig.model.workloads import Attempt, Workload
from runrig.operator.view import View
from runrig.scheduling.jobs import Job
from runrig.scheduling.snapshot import Snapshot

PACE = timedelta(seconds=10)

Lesson = tuple[int, float, str, int]  # Its tick, its workload's arrival and uid, and its place in `ticks`.


def _lessons_in(attempts: Sequence[Attempt]) -> int:
    return 1 + sum(attempt.ended_at is not None for attempt in attempts)


class Recollection:
    def __init__(self) -> None:
        self._stored: StoredMemory | None = None
        self._learner = Snapshot()
        self._memory: Memory | None = None
        self._lessons: dict[Lesson, Workload] = {}  # Since the stored one. Their Workloads may be gone.
        self._new: list[Lesson] = []
        self._served: dict[str, float] = {}
        self._floor = self._latest = 0
        self._offered_at: datetime | None = None

    @property
    def unsaved(self) -> bool:
        return bool(self._lessons or self._served)

    def recall(self, view: View) -> Memory:
        """Call it first in each pass."""
        status = view.stored_policy and view.stored_policy.status
        if status and status.memory and status.memory != self._stored:
            self._start_from(status.memory)
        for stored in view.stored.values():
            if (
                stored.workload
                and stored.status
                and (ticks := stored.status.ticks)
                and ticks[-1] > self._floor
            ):
                self.note(stored.workload, ticks)
        self._learner.set_policy(view.policy.queue)
        for lesson in sorted(self._new):
            self._take_in(lesson)
        self._new.clear()
        self._learner.served |= self._served
        self._memory = self._memory or self._learner.memory
        return self._memory

    def ticks(self, before: WorkloadReport | None, workload: Workload) -> tuple[int, ...]:
        """For a status that this pass writes. What an older operator recorded counts as taken in."""
        if not (before and before.demand):
            return (self._latest + 1,) * _lessons_in(workload.state.attempts)
        known = before.ticks or (0,) * _lessons_in(before.attempts)
        more = _lessons_in(workload.state.attempts) - len(known)
        return known + (self._latest + 1,) * more if more > 0 else before.ticks

    def note(self, workload: Workload, ticks: Sequence[int]) -> None:
        """Take note of a status that is on record."""
        for place, tick in enumerate(ticks[: len(workload.state.attempts) + 1]):
            lesson = tick, workload.created_at.timestamp(), workload.uid, place
            if tick > self._floor and lesson not in self._lessons:
                self._lessons[lesson] = workload
                self._new.append(lesson)

    def served(self, flavor: str, at: float) -> None:
        self._served[flavor], self._memory = at, None

    def to_store(self, view: View) -> StoredMemory | None:
        """What the Policy's status is to hold. Call it in the pass, before any of its writes."""
        status = view.stored_policy and view.stored_policy.status
        present = status.memory if status else None
        last = max(filter(None, [present.at if present else None, self._offered_at]), default=None)
        if not (self.unsaved and self._memory) or (last and abs(view.now - last) < PACE):
            return present
        self._offered_at = view.now
        text = self._memory.model_dump_json(exclude_defaults=True)
        return StoredMemory(tick=self._latest, at=view.now, text=text)

    def _start_from(self, stored: StoredMemory) -> None:
        self._stored, self._memory, self._learner = stored, None, Snapshot(memory=stored.read())
        self._floor, self._latest = stored.tick, max(self._latest, stored.tick)
        self._lessons = {lesson: each for lesson, each in self._lessons.items() if lesson[0] > stored.tick}
        self._new = list(self._lessons)
        known = self._learner.served
        self._served = {flavor: at for flavor, at in self._served.items() if at > known.get(flavor, 0)}

    def _take_in(self, lesson: Lesson) -> None:
        (tick, _, uid, place), workload = lesson, self._lessons[lesson]
        job, self._memory, self._latest = Job.of(uid, workload), None, max(self._latest, tick)
        if not place:
            self._learner.arrive(job)
            self._learner.remove(uid)
        elif (attempt := workload.state.attempts[place - 1]).ended_at:
            self._learner.book(job, attempt.members, attempt.placed_at.timestamp())
            self._learner.finish(uid, attempt.ended_at.timestamp())
