"""The waiting jobs, indexed so that a pass costs the same however many are alike."""

from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from runrig.model.workloads import Mode
from runrig.scheduling.jobs import Job, Need

_AGE, _LENGTH, _AMOUNT = attrgetter("age"), attrgetter("length", "age"), attrgetter("need.amount")


class LineKey(NamedTuple):
    project: str
    user: str
    priority: int
    type: str
    mode: Mode

    @classmethod
    def of(cls, job: Job) -> "LineKey":
        return cls(job.project, job.user, job.priority, job.demand.type, job.demand.ask.mode)


@dataclass(eq=False)
class Group:
    """Jobs that differ in their time limits alone. If the oldest and the shortest must wait, all must."""

    need: Need
    by_age: list[Job] = field(default_factory=list)
    by_length: list[Job] = field(default_factory=list)


class Line:
    """One user's waiting jobs of one project, priority, type and mode."""

    def __init__(self, key: LineKey) -> None:
        self.key = key
        self.jobs: list[Job] = []  # Oldest first.
        self.group_of: dict[str, Group] = {}
        self._groups: dict[tuple[Need, object], Group] = {}
        self._by_amount: list[Group] = []

    def add(self, job: Job, need: Need) -> None:
        if not (group := self._groups.get((need, job.sweep_key))):
            group = self._groups[need, job.sweep_key] = Group(need)
            insort(self._by_amount, group, key=_AMOUNT)
        self.group_of[job.name] = group
        insort(self.jobs, job, key=_AGE)
        insort(group.by_age, job, key=_AGE)
        insort(group.by_length, job, key=_LENGTH)

    def remove(self, job: Job) -> None:
        group = self.group_of.pop(job.name)
        for jobs, key in (self.jobs, _AGE), (group.by_age, _AGE), (group.by_length, _LENGTH):
            del jobs[bisect_left(jobs, key(job), key=key)]
        if not group.by_age:
            del self._groups[group.need, job.sweep_key]
            self._by_amount.remove(group)

    def groups(self, most: float) -> list[Group]:
        """Those that ask for no more than this amount."""
        return self._by_amount[: bisect_right(self._by_amount, most, key=_AMOUNT)]

    def leaders(self) -> list[Job]:
        """The oldest job of each of the first few groups."""
        return [group.by_age[0] for group in islice(self._groups.values(), 4)]
