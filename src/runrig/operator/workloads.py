"""Admit, place and follow workloads. A placement is on record before any pod is made for it."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from runrig.kube.api import POD, WORKLOAD
from runrig.kube.objects import TAKE, StoredWorkload, workload_of
from runrig.lifecycle import steps
from runrig.lifecycle.steps import Action, Observation
from runrig.model.custom_resources import WorkloadReport
from runrig.model.errors import Conflict, Forbidden, Invalid
from runrig.model.workloads import Member, Mode, Phase, Workload
from runrig.operator import disks, holders, monitoring
from runrig.operator.facts import Pod
from runrig.operator.manifests import pod_key, workload_pod
from runrig.operator.observing import failure_of, image_of, observe
from runrig.operator.sites import Site
from runrig.operator.view import View
from runrig.operator.writing import Job, Writer, changed_status, condition
from runrig.scheduling import reasons
from runrig.scheduling.admission import admit
from runrig.scheduling.books import Pool
from runrig.scheduling.queue import decide
from runrig.scheduling.snapshot import Snapshot

# The kubelet's counts trail the agent's by ten seconds or so, and kube-scheduler retries as slowly.
BIND_PATIENCE = timedelta(seconds=60)
_LONGEST_REST = 60
_REASONS_PER_PASS = 200  # So that a long queue's arrival delays no start.


class Workloads:
    """What it remembers between passes only orders and paces the queue, so a restart may forget it."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._setbacks: dict[str, tuple[int, float]] = {}  # How many in a row, and when to try again.
        self._turns: dict[tuple[Pool, str], datetime] = {}

    def schedule(self, view: View) -> tuple[Snapshot, list[Job]]:
        """The snapshot with what this pass places booked in it, and the writes to make."""
        self._setbacks = {uid: setback for uid, setback in self._setbacks.items() if uid in view.workloads}
        resting = {uid for uid, (_, until) in self._setbacks.items() if until > time.monotonic()}
        snapshot = view.snapshot(resting)
        for workload in view.placed.values():
            assert workload.attempt
            turn, when = (Pool.of(workload.state.demand), workload.spec.user), workload.attempt.placed_at
            self._turns[turn] = max(when, self._turns.get(turn, when))
        snapshot.recall(sorted(self._turns, key=self._turns.__getitem__))

        jobs: list[Job | None] = [
            self._advance(view, snapshot, workload) for workload in view.placed.values()
        ]
        queued = {uid: each for uid, each in view.workloads.items() if uid not in view.placed}
        for uid, stored in view.stored.items():
            if uid not in view.workloads and not (stored.status and stored.status.phase.ended):
                admitted = _admit(stored, snapshot, view.now)
                if isinstance(admitted, Workload):
                    queued[uid] = admitted
                    snapshot.enqueue(uid, admitted.spec.user, admitted.state.demand)
                else:
                    jobs.append(self._report(stored, admitted))
        instances = [each for each in queued.values() if each.spec.workspace and not each.spec.stopped_by]
        for workload in instances:
            if hindrance := disks.hindrance(view, snapshot, workload):
                snapshot.remove(workload.uid)
                jobs.append(self._record(view, _hindered(queued.pop(workload.uid), hindrance, view.now)))
        decisions, explained = decide(snapshot), 0
        settled: dict[str, Member] = {}
        for workload in instances:
            if member := decisions.placed.pop(workload.uid, None):
                settled[workload.uid] = member
                disks.follow(view, snapshot, workload, settled)
        decisions.placed |= settled
        for uid, workload in queued.items():
            if workload.spec.stopped_by:
                jobs.append(self._record(view, steps.withdrawn(workload, view.now)))
            elif member := decisions.placed.get(uid):
                jobs.append(self._record(view, steps.placed(workload, [member], view.now)))
            elif uid not in resting and explained < _REASONS_PER_PASS:
                reason = decisions.reasons.get(uid) or reasons.behind_own(workload.state.demand)
                if reason != workload.state.reason:
                    jobs.append(self._record(view, workload.with_status(reason=reason)))
                    explained += 1
        return snapshot, [*filter(None, jobs), *self._clear_up(view)]

    def _clear_up(self, view: View) -> Iterator[Job]:
        """Delete pods of placements that were given up. One that has run stays, with its log."""
        for pod in view.pods.values():
            stored = view.stored.get(pod.workload or "")
            report = stored.status if stored and not pod.deleting else None
            if report and (report.pod != pod.key[1] or (report.phase.ended and not pod.ended)):
                yield partial(self._writer.delete_pod, pod, stored)

    def _advance(self, view: View, snapshot: Snapshot, workload: Workload) -> Job | None:
        assert workload.attempt
        member, pod = workload.attempt.members[0], view.pods.get(view.pod_key(workload))
        host, site = view.caches.hosts.named(member.node), view.sites.get(member.node)
        seen = observe(workload, pod, bool(host and host.ready), view.now)
        if isinstance(seen, str):
            return partial(self._requeue, view, workload, seen)
        delay = disks.delay(view, workload, pod) if pod and workload.spec.workspace else None
        if delay and seen.state == "starting":
            late = view.now - workload.attempt.placed_at > disks.DISK_PATIENCE
            seen = (
                Observation("exited", cause="start", message=delay) if late else replace(seen, message=delay)
            )
        if site and pod and not pod.ended:
            granted = _as_granted(workload, pod, site)
            if isinstance(granted, str):
                return None if pod.deleting else partial(self._requeue, view, workload, granted)
            workload = granted
        if pod and pod.node:
            assert workload.attempt
            workload = steps.with_attempt(workload, bound=True, image=image_of(pod) or workload.attempt.image)
        reading, verdict = monitoring.reading_of(site, pod), workload.attempt and workload.attempt.overrun
        workload = steps.held(workload, reading.limits, reading.overrun)
        if not verdict and workload.attempt and workload.attempt.overrun:
            return self._record(view, workload)  # Or its pod's end would pass for that of its time.
        action, after = steps.step(workload, [seen], view.now)
        if pod and seen.started_at and after.state.phase.ended and (why := failure_of(pod, TAKE)):
            after = steps.without_outputs(after, why)
        if action in (None, Action.LAUNCH) and not (pod and pod.node):
            if obstacle := _obstacle(view, snapshot, workload, pod, patient=bool(delay)):
                return partial(self._requeue, view, workload, obstacle, pod)
            if action is Action.LAUNCH:
                assert site
                waiting = holders.launch_waits(view, site, workload)
                return None if waiting else partial(self._launch, view, site, workload)
        if pod and not pod.deleting and (change := _pod_change(self._writer, workload, pod, action)):
            return change
        return self._record(view, steps.measured(after, reading.so_far))

    async def _launch(self, view: View, site: Site, workload: Workload) -> None:
        assert workload.attempt
        cards = [site.cards[grant.card] for grant in workload.attempt.members[0].grants]
        try:
            await self._writer.create(
                POD,
                workload_pod(view.stored[workload.uid], workload, cards, view.policy, view.settings.image),
            )
        except Forbidden as refusal:  # Such as a quota, which may make room later.
            await self._requeue(view, workload, str(refusal))
        except Invalid as refusal:
            _, failed = steps.step(
                workload, [Observation("exited", cause="start", message=str(refusal))], view.now
            )
            if job := self._record(view, failed):
                await job()

    async def _requeue(self, view: View, workload: Workload, why: str, unbound: Pod | None = None) -> None:
        if unbound:  # It must be gone first, or it could start after all.
            await self._writer.delete_pod(unbound)
        count = self._setbacks.get(workload.uid, (0, 0))[0] + 1
        self._setbacks[workload.uid] = (
            count,
            time.monotonic() + min(_LONGEST_REST, 2 ** min(count - 1, 9) - 1),
        )
        if job := self._record(view, steps.requeued(workload, f"queued again: {why}")):
            await job()

    def _record(self, view: View, workload: Workload) -> Job | None:
        stored, status, attempt = view.stored[workload.uid], workload.state, workload.attempt
        waiting = status.reason if not attempt else None
        report = WorkloadReport(
            **dict(status),
            size=str(status.demand.ask),
            node=attempt and attempt.members[0].node,
            pod=attempt and pod_key(stored.key[0], workload)[1],
            conditions=(condition("Admitted", None, ""), condition("Scheduled", waiting, "Waiting")),
        )
        return self._report(stored, report)

    def _report(self, stored: StoredWorkload, report: WorkloadReport) -> Job | None:
        if not (status := changed_status(stored, report)):
            return None

        async def write() -> None:
            await self._writer.set_status(WORKLOAD, stored, status)
            before = stored.status
            if (
                not before
                or before.phase != report.phase
                or (report.reason and before.reason != report.reason)
            ):
                where = f"on {report.node}" if report.node else ""
                trouble = report.phase is Phase.FAILED or not report.demand
                self._writer.tell(
                    stored, report.phase, ": ".join(filter(None, [where, report.reason])), trouble
                )

        return write


def _admit(stored: StoredWorkload, snapshot: Snapshot, now: datetime) -> Workload | WorkloadReport:
    """A request that no type suits waits rather than fails, since it may be applied before its type is."""
    request, phase = stored.spec, Phase.QUEUED
    if not request:
        phase, why = Phase.FAILED, f"its spec is not valid: {stored.problem}"
    elif request.stopped_by:
        phase, why = Phase.STOPPED, f"stopped by {request.stopped_by} before it started"
    else:
        try:
            workload = workload_of(stored, admit(snapshot, request.type, request.ask))
            assert workload
            return workload
        except (Invalid, Conflict) as refusal:
            why = f"not admitted: {refusal}"
    refused = condition("Admitted", why, "Refused")
    return WorkloadReport(
        phase=phase, reason=why, ended_at=now if phase.ended else None, conditions=(refused,)
    )


def _hindered(workload: Workload, hindrance: disks.Hindrance, now: datetime) -> Workload:
    if hindrance.lasting and now - workload.created_at > disks.QUEUE_PATIENCE:
        return workload.with_status(
            phase=Phase.FAILED, reason=f"could not start: {hindrance.why}", ended_at=now
        )
    return workload.with_status(reason=hindrance.why)


def _obstacle(
    view: View, snapshot: Snapshot, workload: Workload, pod: Pod | None, patient: bool
) -> str | None:
    """Why a placement whose pod is not bound must be given up. One that waits for a disk is `patient`."""
    assert workload.attempt
    member = workload.attempt.members[0]
    if not (site := view.sites.get(member.node)):
        return f"node {member.node} is gone"
    if obstacle := site.obstacle(member.grants) or holders.obstacle(view, site, workload):
        return obstacle
    if workload.spec.workspace:
        if why := disks.missing(view, workload):
            return why
        if member.node not in disks.reach(view, workload):
            return f"its disks cannot be reached from {member.node}"
    book = snapshot.nodes[member.node]
    if pod and pod.unschedulable and min(book.milli_cpu_left, book.memory_left) < 0:
        return f"another pod took its CPU or RAM on {member.node}"
    if not patient and view.now - workload.attempt.placed_at > BIND_PATIENCE:
        cause = pod.unschedulable if pod else holders.launch_waits(view, site, workload)
        return cause and f"Kubernetes did not place it on {member.node}: {cause[:300]}"
    return None


def _as_granted(workload: Workload, pod: Pod, site: Site) -> Workload | str:
    """The workload with the devices that the kubelet really gave it, or why they will not do."""
    assert workload.attempt
    member, demand, holdings = (
        workload.attempt.members[0],
        workload.state.demand,
        site.holdings.get(pod.key, []),
    )
    cards = [site.cards[holding.card] for holding in holdings if holding.card in site.cards]
    if (
        not cards
        or len(cards) != len(member.grants)
        or demand.ask.mode not in (Mode.EXCLUSIVE, Mode.PARTITIONED)
    ):
        return workload
    if other := [card for card in cards if card.flavor != demand.flavor]:
        return f"another pod took its card, and the kubelet offered a {other[0].flavor} instead"
    if demand.ask.mode is Mode.PARTITIONED:
        grants = [
            member.grants[0].but(
                card=cards[0].id,
                index=cards[0].index,
                start=holdings[0].start,
                partition=holdings[0].partition,
            )
        ]
    else:
        cards.sort(key=lambda card: card.index)
        grants = [member.grants[0].but(card=card.id, index=card.index) for card in cards]
    return steps.with_attempt(workload, members=(member.but(grants=tuple(grants)),))


def _pod_change(writer: Writer, workload: Workload, pod: Pod, action: Action | None) -> Job | None:
    """A pod is ended through its deadline, which keeps its log and holds while the operator is away."""
    deadline = None
    if action is Action.HALT:
        if not pod.started_at:
            return partial(writer.delete_pod, pod)
        deadline = 1
    elif action is None and workload.spec.time and pod.started_at and pod.admitted_at:
        # The deadline counts from before the image's pull, and both times are rounded down.
        deadline = math.ceil((pod.started_at - pod.admitted_at).total_seconds() + workload.spec.time) + 1
    if deadline and deadline < (pod.deadline or math.inf):
        return partial(writer.patch, POD, pod.key, {"spec": {"activeDeadlineSeconds": deadline}})
    return None
