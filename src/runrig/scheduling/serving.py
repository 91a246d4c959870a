"""One pool's part of a pass.

Three kinds of job take their turns, one after another: those that a guarantee covers, the oldest job once it
is overdue, and then all. The first of each that must wait gets a reservation. Later ones start only where
they delay no reservation.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from runrig.model.workloads import Member, Mode
from runrig.scheduling import reasons
from runrig.scheduling.allowances import Allowances
from runrig.scheduling.books import Pool
from runrig.scheduling.gangs import place_all
from runrig.scheduling.jobs import Job, Need
from runrig.scheduling.lines import Group, Line
from runrig.scheduling.ordering import Turns
from runrig.scheduling.placement import upper_bound
from runrig.scheduling.reclaiming import victims
from runrig.scheduling.reserving import Plan, Reservation

RESERVATIONS = 1


class Stage(IntEnum):
    """Pools share their hosts, so each ends a stage before any begins the next."""

    GUARANTEED = 0
    RESERVING = 1
    PASSING = 2


@dataclass
class Decisions:
    """`reasons` covers the leaders of each line. The others wait for `reasons.behind_own`.

    `reclaiming` are the reserved jobs that take back a guarantee. `kept_back` wait for their project's limit
    behind another of its jobs.
    """

    placed: dict[str, tuple[Member, ...]] = field(default_factory=dict)
    preempted: dict[str, str] = field(default_factory=dict)
    reserved: dict[str, Reservation] = field(default_factory=dict)
    reclaiming: set[str] = field(default_factory=set)
    kept_back: set[Group] = field(default_factory=set)
    reasons: dict[str, str] = field(default_factory=dict)


class Service:
    def __init__(self, plan: Plan, pool: Pool, decisions: Decisions) -> None:
        self._plan, self._pool, self._decisions = plan, pool, decisions
        self._snapshot, self._now = plan.snapshot, plan.now
        self.lines = [
            each for key, each in plan.snapshot.queues[pool].items() if plan.snapshot.is_active(key.type)
        ]
        self.turns = Turns(plan.snapshot.shares, pool.flavor, self.lines, plan.now)
        self.allowances = Allowances(plan.snapshot, pool.flavor, plan.now)
        self._reservations = 0
        # Room only shrinks within a pass, so what has failed rules out the like of it.
        self._promised: Counter[Group] = Counter()  # How many of its oldest jobs are seen to.
        self._longest: dict[Group | Need, float] = {}  # Only a job that is shorter could start.
        self._hopeless: set[Need] = set()  # No end of runrig's work would make room.
        self._most: dict[Mode, tuple[float, float]] = {}  # Amounts that could start: to stay, and to pass.

    def serve(self) -> Iterator[tuple[Stage, float]]:
        """It pauses before each job, with its stage and when it arrived."""
        overdue = self.overdue()
        yield from self._serve_guarantees(overdue)
        if overdue and overdue[0].name in self._snapshot.waiting and not self._promised[overdue[1]]:
            yield Stage.RESERVING, overdue[0].arrived
            self._reservations += self._try(*overdue, reserve=True)
        if overdue and overdue[0].name in self._decisions.placed:
            self._note_service()
        for job, line in self.turns.over(self.lines, self._offer):
            reserve = self._reservations < RESERVATIONS
            yield Stage.RESERVING if reserve else Stage.PASSING, job.arrived
            self._reservations += self._try(job, line.group_of[job.name], reserve)

    def overdue(self) -> tuple[Job, Group] | None:
        """The oldest job that could ever start, if it has been that for too long."""
        due = self._now - self._snapshot.policy.patience
        if self._snapshot.served.get(self._pool.flavor, -math.inf) > due:
            return None
        old = (line for line in self.lines if line.jobs[0].arrived <= due)
        groups = [group for line in old for group in line.groups(math.inf) if group.by_age[0].arrived <= due]
        for group in sorted(groups, key=lambda group: group.by_age[0].age):
            job = group.by_age[0]
            allowed = not (self.allowances.capped(job) or self.allowances.too_large(job, group.need.size))
            if allowed and self._plan.earliest(group.need):
                return job, group
        return None

    def owners(self) -> set[str]:
        """The waiting projects with some guarantee left, and with another project to assert it against."""
        waiting = {line.key.project for line in self.lines}
        if not (owners := {project for project in waiting if self.allowances.guaranteed(project) > 0}):
            return owners
        present = {line.key.project for line in self._snapshot.lines()}
        present |= {project for _, project in self._snapshot.shares.borrowers()}
        return owners if len(present) > 1 else set()

    def _serve_guarantees(self, overdue: tuple[Job, Group] | None) -> Iterator[tuple[Stage, float]]:
        owners, reserved, done = self.owners(), set[str](), set[Group]()

        def offer(line: Line) -> Job | None:
            left = self.allowances.guaranteed(line.key.project)
            groups = [each for each in line.groups(math.inf) if each.need.size <= left and each not in done]
            if overdue and overdue[0].project == line.key.project:  # It does not pass its project's own.
                groups = [each for each in groups if self._oldest(each) is overdue[0]]
            return min(filter(None, map(self._oldest, groups)), key=lambda job: job.age, default=None)

        for job, line in self.turns.over([each for each in self.lines if each.key.project in owners], offer):
            yield Stage.GUARANTEED, job.arrived
            group = line.group_of[job.name]
            if group.need.size > self.allowances.guaranteed(job.project) or self.allowances.capped(job):
                done.add(group)
            elif not (self._start(job, group) or self._reclaim(job, group)):
                done.add(group)
                if job.project not in reserved and self._reserve(job, group):
                    reserved.add(job.project)

    def _oldest(self, group: Group) -> Job | None:
        promised = self._promised[group]
        return group.by_age[promised] if promised < len(group.by_age) else None

    def _offer(self, line: Line) -> Job | None:
        """The oldest job that is worth trying. Where that of a group had to wait, its shortest is next."""
        if not line.jobs:
            return None
        if self._reservations < RESERVATIONS:
            first = line.group_of[line.jobs[0].name]
            if first not in self._longest and not self._promised[first]:
                return line.jobs[0]
            stay = go = math.inf
        else:
            stay, go = self._bounds(line)
        jobs = []
        for group in line.groups(go):
            job, longest = self._oldest(group), self._longest.get(group)
            if longest is not None:
                job = self._short_enough(group, longest)
            elif job and group.need.amount > stay and self._now + job.length > self._plan.horizon:
                job = self._short_enough(group, job.length)
            if job:
                jobs.append(job)
        return min(jobs, key=lambda job: job.age, default=None)

    def _short_enough(self, group: Group, longest: float) -> Job | None:
        shortest = next((job for job in group.by_length if job.name not in self._decisions.reserved), None)
        horizon = math.inf if self.allowances.keeps(group.by_age[0].project) else self._plan.horizon
        passes = shortest and shortest.length < longest and self._now + shortest.length <= horizon
        return shortest if passes else None

    def _bounds(self, line: Line) -> tuple[float, float]:
        if (mode := line.key.mode) not in self._most:
            snapshot, demand = self._snapshot, line.jobs[0].demand
            most = dict(snapshot.survey(self._pool, mode, lambda book: upper_bound([book], demand, ())))
            go = max(most.values(), default=0)
            for name, spare in self._plan.spare(math.inf).items():
                if name in most:
                    most[name] = upper_bound([snapshot.nodes[name]], demand, spare.kept)
            stay = max(most.values(), default=0)
            self._most[mode] = stay, go if self._plan.horizon > self._now else stay
        return self._most[mode]

    def _try(self, job: Job, group: Group, reserve: bool) -> bool:
        """Returns whether it got a reservation."""
        allowances, size = self.allowances, group.need.size
        if allowances.capped(job) or allowances.too_large(job, size):
            self._longest[group] = 0
        elif allowances.over_limit(job, size):
            if not allowances.keeps(job.project) and self._plan.earliest(group.need):
                allowances.promise_limit(job, size, self._now)
            self._longest[group] = 0
        elif allowances.kept_back(job, size):
            self._decisions.kept_back.add(group)
            self._longest[group] = job.length
        elif not self._start(job, group):
            if reserve and job is self._oldest(group) and self._reserve(job, group):
                return True
            self._longest[group] = job.length
        return False

    def _start(self, job: Job, group: Group) -> bool:
        need = group.need
        if need in self._longest and job.length >= self._longest[need]:
            return False
        if self.allowances.kept_back(job, need.size):
            return False
        if not (members := place_all(self._snapshot, need, self._plan.spare(self._now + job.length))):
            self._longest[need] = job.length
            return False
        if all(job.age <= line.jobs[0].age for line in self.lines if line.jobs) and job.arrived < self._now:
            self._note_service()
        self._snapshot.book(job, members, self._now)
        self._plan.started(job, members)
        self.allowances.started(job, need.size)
        self.turns.take(job, need.size)
        self._decisions.placed[job.name] = members
        self._most.clear()
        return True

    def _note_service(self) -> None:
        self._snapshot.served[self._pool.flavor] = self._now
        self._snapshot.lessons += 1

    def _reserve(self, job: Job, group: Group) -> bool:
        if group.need in self._hopeless or not (openings := self._plan.earliest(group.need)):
            self._hopeless.add(group.need)
            return False
        reservation = self._decisions.reserved[job.name] = self._plan.reserve(job, group.need, openings)
        self.allowances.promise_limit(job, group.need.size, reservation.until)
        self._promised[group] += 1
        return True

    def _reclaim(self, job: Job, group: Group) -> bool:
        """Reserve what is free within the grace period, with borrowed work sent away if that is needed."""
        need, plan, by = group.need, self._plan, self._now + self._snapshot.policy.grace
        if self.allowances.kept_back(job, need.size) or not (openings := plan.earliest(need)):
            return False
        if openings[-1].at > by:
            if not (chosen := victims(plan, need, job.project, by)):
                return False
            for booking in chosen:
                self._snapshot.dismiss(booking.job.name, by)
                self._decisions.preempted[booking.job.name] = reasons.reclaimed(booking.job)
            openings = plan.earliest(need)
            assert openings
        self._decisions.reserved[job.name] = plan.reserve(job, need, openings)
        self._decisions.reclaiming.add(job.name)
        self.allowances.promise_guarantee(job, need.size)
        self._promised[group] += 1
        return True
