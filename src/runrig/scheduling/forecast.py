"""Positions, estimated starts and each project's standing.

An estimate comes from the scheduler itself, run forward on a copy in which nothing more arrives and all work
takes its whole time limit. Work with no limit never ends there.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import UTC, datetime

from runrig.model.hardware import CPU_FLAVOR
from runrig.model.queueing import Forecast, Outlook, Standing
from runrig.model.workloads import Member
from runrig.scheduling.books import Pool
from runrig.scheduling.jobs import WHOLE, Job, size_of
from runrig.scheduling.lines import Line
from runrig.scheduling.queue import Explainer, decide
from runrig.scheduling.reserving import Plan
from runrig.scheduling.serving import Decisions, Service
from runrig.scheduling.snapshot import Snapshot

MOST_PASSES = 500
_LATEST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def forecast(snapshot: Snapshot, now: float) -> Forecast:
    """The snapshot stays as it is."""
    return foresee(snapshot.copy(), now)


def foresee(trial: Snapshot, now: float) -> Forecast:
    """It uses up a copy, which a caller may so make under a lock and work on outside it."""
    standings, waiting = tuple(_standings(trial, now)), dict(trial.waiting)
    decisions = decide(trial, now, explain=False)
    outlooks = {
        name: Outlook(position=1, reason="about to start", estimated_start=_moment(now))
        for name in decisions.placed
    }
    outlooks |= _outlooks(trial, decisions, waiting.keys() - outlooks.keys(), now)
    return Forecast(at=_moment(now), outlooks=outlooks, standings=standings)


def preview(trial: Snapshot, job: Job, now: float) -> tuple[Member, ...] | Outlook:
    """Where a new job would start now, or else its outlook. It uses up a copy."""
    trial.arrive(job)
    decisions = decide(trial, now, explain=False)
    return decisions.placed.get(job.name) or _outlooks(trial, decisions, {job.name}, now)[job.name]


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(min(seconds, _LATEST), UTC)


def _outlooks(trial: Snapshot, decisions: Decisions, names: set[str], now: float) -> dict[str, Outlook]:
    positions = {
        job.name: position
        for pool, queue in trial.queues.items()
        if queue
        for position, job in enumerate(_in_order(trial, pool, now), 1)
    }
    explain = Explainer(trial, decisions)
    why = {name: explain(trial.waiting[name]) for name in names}
    starts, lacks = _starts(trial, names, now)
    return {
        name: Outlook.model_construct(
            position=positions[name],
            reason=why[name],
            reserved=name in decisions.reserved,
            estimated_start=_moment(starts[name]) if name in starts else None,
            no_estimate=lacks.get(name),
        )
        for name in names
    }


def _in_order(trial: Snapshot, pool: Pool, now: float) -> Iterator[Job]:
    """As their turns would come if each could start. Those of inactive types are last."""
    service, told = Service(Plan(trial, now), pool, Decisions()), set[str]()
    overdue = service.overdue()
    left = {project: service.allowances.guaranteed(project) for project in service.owners()}

    def turns(lines: list[Line], covered: bool) -> Iterator[Job]:
        rest = {line: (job for job in line.jobs if job.name not in told) for line in lines}
        for job, line in service.turns.over(lines, lambda line: next(rest[line], None)):
            size = line.group_of[job.name].need.size
            if covered:
                yields = overdue and overdue[0].project == job.project and job is not overdue[0]
                if yields or size > left[job.project]:
                    continue
                left[job.project] -= size
            service.turns.take(job, size)
            told.add(job.name)
            yield job

    yield from turns([line for line in service.lines if line.key.project in left], covered=True)
    if overdue and overdue[0].name not in told:
        told.add(overdue[0].name)
        yield overdue[0]
    yield from turns(service.lines, covered=False)
    yield from turns(list(trial.queues[pool].values()), covered=False)


def _starts(trial: Snapshot, names: Collection[str], now: float) -> tuple[dict[str, float], dict[str, str]]:
    """When each would start, and for the rest why that is not known."""
    starts, left = dict[str, float](), set(names)
    for _ in range(MOST_PASSES):
        end = min((booking.end for booking in trial.bookings.values()), default=math.inf)
        if not left or end == math.inf:
            return starts, _lacks(trial, left, now)
        now = max(now, end)
        for booking in [each for each in trial.bookings.values() if each.end <= now]:
            trial.finish(booking.job.name, now)
            if booking.leaving and booking.job.returns:
                trial.enqueue(booking.job)
        for name in left.intersection(decide(trial, now, explain=False).placed):
            starts[name] = now
            left.remove(name)
    return starts, dict.fromkeys(left, f"over {MOST_PASSES} runs must end first")


def _lacks(trial: Snapshot, names: Collection[str], now: float) -> dict[str, str]:
    plan, lacks = Plan(trial, now), dict[str, str]()
    for line in trial.lines():
        for group in line.groups(math.inf):
            if not (jobs := [job.name for job in group.by_age if job.name in names]):
                continue
            if not trial.is_active(line.key.type):
                why = "its type is inactive"
            elif group.need.size > trial.shares.limit(group.need.pool.flavor, line.key.project):
                why = "it is larger than its project's limit"
            elif plan.earliest(group.need):
                why = "work ahead of it has no time limit"
            else:
                why = "the end of other runs would not make room for it"
            lacks |= dict.fromkeys(jobs, why)
    return lacks


def _standings(snapshot: Snapshot, now: float) -> Iterator[Standing]:
    shares, totals = snapshot.shares, totals_of(snapshot)
    waiting = Counter[tuple[str, str]]()
    for job in snapshot.waiting.values():
        waiting[job.demand.flavor, job.project] += size_of(job.demand, job.nodes)
    named = {(flavor, project) for project, quotas in snapshot.policy.quotas.items() for flavor in quotas}
    for flavor, project in sorted({*named, *waiting, *shares.projects()}, key=lambda pair: pair[::-1]):
        quota, used = shares.quota(flavor, project), shares.used[flavor, project]
        yield Standing(
            project=project,
            flavor=flavor,
            total=totals[flavor],
            guarantee=quota.guarantee,
            limit=quota.limit,
            used=used / WHOLE,
            borrowed=max(0, used - shares.guarantee(flavor, project)) / WHOLE,
            waiting=waiting[flavor, project] / WHOLE,
            recent_hours=round(math.fsum(shares.recent(flavor, project, now).values()) / 3600, 3),
        )


def totals_of(snapshot: Snapshot) -> Counter[str]:
    """Cards by flavor, and cores."""
    nodes = [book.node for book in snapshot.nodes.values()]
    totals = Counter(card.flavor for node in nodes for card in node.cards if card.flavor)
    totals[CPU_FLAVOR] = sum(node.cpu for node in nodes)
    return totals
