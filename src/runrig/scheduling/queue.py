"""One scheduling pass.

Each pool has a queue of its own, but pools share their hosts' CPU and RAM. So guarantees go first in all,
then they take turns by the age of their jobs, and none passes a reservation before all have made theirs.
"""

import heapq

from runrig.scheduling import reasons
from runrig.scheduling.books import Pool
from runrig.scheduling.jobs import Job, Need
from runrig.scheduling.lines import Group, LineKey
from runrig.scheduling.reserving import Plan, fits
from runrig.scheduling.serving import Decisions, Service
from runrig.scheduling.snapshot import Snapshot


def decide(snapshot: Snapshot, now: float, explain: bool = True) -> Decisions:
    """Place all that can start now, and book it in the snapshot. What is preempted is marked as leaving."""
    decisions, plan = Decisions(), Plan(snapshot, now)
    services = [
        Service(plan, pool, decisions).serve() for pool in sorted(snapshot.queues) if snapshot.queues[pool]
    ]
    for _ in heapq.merge(*services):
        pass
    if explain:
        why = Explainer(snapshot, decisions)
        decisions.reasons = {job.name: why(job) for line in snapshot.lines() for job in line.leaders()}
    return decisions


class Explainer:
    """Why a job waits, just after a pass."""

    def __init__(self, snapshot: Snapshot, decisions: Decisions) -> None:
        self._snapshot, self._decisions = snapshot, decisions
        self._of_need: dict[tuple[Need, bool], str] = {}

    def __call__(self, job: Job) -> str:
        snapshot, shares, flavor = self._snapshot, self._snapshot.shares, job.demand.flavor
        group: Group = snapshot.queues[Pool.of(job.demand)][LineKey.of(job)].group_of[job.name]
        need, used, limit = group.need, shares.used[flavor, job.project], shares.limit(flavor, job.project)
        if not snapshot.is_active(job.demand.type):
            return reasons.inactive(job.demand)
        if job.name in self._decisions.reclaiming:
            return reasons.reclaiming(job)
        if job.sweep and job.sweep.most and snapshot.sweeps[job.sweep_key] >= job.sweep.most:
            return reasons.capped(job, job.sweep.most)
        if used + need.size > limit:
            return reasons.at_limit(job, need.size, used, limit)
        if group in self._decisions.kept_back and job.name not in self._decisions.reserved:
            return reasons.kept_back(job)
        if (key := (need, job.time is None)) not in self._of_need:
            books = snapshot.nodes_for(need.shape)
            answers = snapshot.survey(need.pool, (need, fits), lambda book: fits(book, need.demand))
            roomy = sum(answers.values() if job.only is None else (answers[b.node.name] for b in books))
            self._of_need[key] = reasons.why_waiting(books, job, roomy)
        return self._of_need[key]
