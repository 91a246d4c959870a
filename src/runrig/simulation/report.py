"""Waits, use and fairness of a replay. Times are in seconds, and amounts in cards or, for CPU-only, cores."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean

from runrig.model.base import Model
from runrig.model.hardware import CPU_FLAVOR
from runrig.scheduling.jobs import WHOLE, size_of
from runrig.simulation.replay import Outcome


class Party(Model):
    """What the jobs of a project, a user or all got. `service` is the percent of their time that they ran."""

    name: str
    jobs: int
    mean_wait: float
    median_wait: float
    p95_wait: float
    longest_wait: float
    card_hours: float
    service: float
    preemptions: int


class FlavorUse(Model):
    """`use` is the percent of its `total` that was held, from the first arrival to the last end."""

    flavor: str
    total: int
    jobs: int
    hours: float
    use: float
    mean_wait: float | None


class Fairness(Model):
    """Jain's index of `service`: 1 where all were served alike, and 1/N where one of N was served alone."""

    projects: float | None
    users: float | None


class Replayed(Model):
    name: str
    project: str
    user: str
    arrived: float
    started: float | None
    ended: float | None
    wait: float | None
    preemptions: int
    why: str | None


class Report(Model):
    """`leftOut` counts, by cause, the jobs that are in no other figure."""

    seconds: float
    overall: Party | None
    flavors: list[FlavorUse]
    projects: list[Party]
    users: list[Party]
    fairness: Fairness
    left_out: dict[str, int]
    jobs: list[Replayed]


def amount_of(outcome: Outcome) -> float:
    demand, nodes = outcome.job.demand, outcome.job.nodes
    return (size_of(demand, nodes) if on_cards(outcome) else demand.reserved_milli_cpu * nodes) / WHOLE


def on_cards(outcome: Outcome) -> bool:
    return outcome.job.demand.flavor != CPU_FLAVOR


def quantile(ordered: Sequence[float], part: float) -> float:
    return ordered[max(0, math.ceil(part * len(ordered)) - 1)]


def party(name: str, outcomes: Sequence[Outcome]) -> Party:
    waits, held = sorted(each.waited for each in outcomes), sum(each.held for each in outcomes)
    return Party(
        name=name,
        jobs=len(outcomes),
        mean_wait=round(fmean(waits), 1),
        median_wait=round(quantile(waits, 0.5), 1),
        p95_wait=round(quantile(waits, 0.95), 1),
        longest_wait=round(waits[-1], 1),
        card_hours=_hours(filter(on_cards, outcomes)),
        service=round(100 * held / (held + sum(waits)), 1) if waits[-1] else 100,
        preemptions=sum(each.preemptions for each in outcomes),
    )


def _hours(outcomes: Iterable[Outcome]) -> float:
    return round(sum(amount_of(each) * each.held for each in outcomes) / 3600, 6)


def grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], str]) -> dict[str, list[Outcome]]:
    groups: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(key(outcome), []).append(outcome)
    return dict(sorted(groups.items()))


def _jain(parties: Sequence[Party]) -> float | None:
    squares = sum(each.service**2 for each in parties)
    if len(parties) < 2 or not squares:
        return None
    return round(sum(each.service for each in parties) ** 2 / len(parties) / squares, 3)


def span_of(done: Sequence[Outcome]) -> tuple[float, float]:
    start = min((each.job.arrived for each in done), default=0)
    return start, max((each.runs[-1][1] for each in done), default=0)


def report(outcomes: Sequence[Outcome], totals: Mapping[str, int], left_out: Mapping[str, int]) -> Report:
    """`left_out` are those that never reached the replay."""
    done = [each for each in outcomes if not each.why]
    start, end = span_of(done)
    projects = [party(*group) for group in grouped(done, lambda each: each.job.project).items()]
    users = [party(*group) for group in grouped(done, lambda each: each.job.user).items()]
    by_flavor, flavors = grouped(done, lambda each: each.job.demand.flavor), []
    for flavor, total in sorted(totals.items()):
        jobs = by_flavor.get(flavor, [])
        use = 100 * 3600 * _hours(jobs) / (total * (end - start) or math.inf)
        wait = party(flavor, jobs).mean_wait if jobs else None
        flavors.append(
            FlavorUse(
                flavor=flavor,
                total=total,
                jobs=len(jobs),
                hours=_hours(jobs),
                use=round(use, 1),
                mean_wait=wait,
            )
        )
    return Report(
        seconds=end - start,
        overall=party("all", done) if done else None,
        flavors=flavors,
        projects=projects,
        users=users,
        fairness=Fairness(projects=_jain(projects), users=_jain(users)),
        left_out=Counter(left_out) + Counter(each.why for each in outcomes if each.why),
        jobs=[
            Replayed(
                name=each.label,
                project=each.job.project,
                user=each.job.user,
                arrived=each.job.arrived,
                started=each.runs[0][0] if each.runs else None,
                ended=None if each.why else each.runs[-1][1],
                wait=None if each.why else each.waited,
                preemptions=each.preemptions,
                why=each.why,
            )
            for each in outcomes
        ],
    )
