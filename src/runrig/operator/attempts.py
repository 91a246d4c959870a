"""Carry out the attempts of workloads that have a place: one pod for each member."""

import asyncio
import math
import time
from collections.abc import Awaitable, Iterable, Sequence
from datetime import timedelta
from functools import partial

from runrig.kube.api import COMPUTE_DOMAIN, POD, SERVICE
from runrig.kube.objects import TAKE
from runrig.lifecycle import steps
from runrig.lifecycle.steps import Action, Observation
from runrig.model.errors import Forbidden, Invalid
from runrig.model.workloads import Interruption, Phase, Workload
from runrig.operator import gangs, holders, members, monitoring
from runrig.operator.facts import GO_ANNOTATION, Pod
from runrig.operator.manifests import workload_pod
from runrig.operator.observing import HALTED, failure_of, image_of
from runrig.operator.reporting import Reporter
from runrig.operator.view import View
from runrig.operator.writing import Job, Writer
from runrig.scheduling.snapshot import Snapshot

_LONGEST_REST = 60
_AT_ONCE = 16


async def _together(writes: Iterable[Awaitable[None]]) -> None:
    """All are over when it returns or raises, so that the next pass sees what became of them."""
    turns = asyncio.Semaphore(_AT_ONCE)

    async def one(write: Awaitable[None]) -> None:
        async with turns:
            await write

    for outcome in await asyncio.gather(*map(one, writes), return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


class Attempts:
    """What it remembers between passes only paces the queue, so a restart may forget it."""

    def __init__(self, writer: Writer, reporter: Reporter) -> None:
        self._writer, self._record = writer, reporter.record
        self._setbacks: dict[str, tuple[int, float]] = {}  # How many in a row, and when to try again.

    def resting(self, view: View) -> set[str]:
        """Those that have just lost a place, and are not to get another yet."""
        self._setbacks = {uid: setback for uid, setback in self._setbacks.items() if uid in view.workloads}
        return {uid for uid, (_, until) in self._setbacks.items() if until > time.monotonic()}

    def advance(self, view: View, snapshot: Snapshot, workload: Workload) -> Job | None:
        assert workload.attempt
        pods, seen = view.pods_of(workload), []
        for rank, pod in enumerate(pods):
            told = members.observed(view, workload, rank, pod)
            if isinstance(told, str):
                return self._give_up(view, workload, told)
            granted = members.as_granted(view, workload, rank, pod)
            if not isinstance(granted, str):
                workload = granted
            elif not _ending(workload):
                return None if pod and pod.deleting else self._give_up(view, workload, granted)
            if told.alive and told.fault and not _ending(workload):
                return self._record(view, _faulted(view, workload, told.fault))
            seen.append(told)
        workload, known = _as_launched(view, workload, pods), workload.attempt
        assert known
        reading = monitoring.reading_of(view, pods)
        workload = steps.held(workload, reading.limits, reading.overrun)
        if not known.overrun and workload.attempt and workload.attempt.overrun:
            return self._record(view, workload)  # Or its pod's end would pass for that of its time.
        action, after = steps.step(workload, seen, view.now)
        if action is Action.RELEASE:
            return self._record(view, monitoring.measured(_with_outputs(after, pods), reading.so_far))
        if action is not Action.HALT:
            for rank, pod in enumerate(pods):
                if seen[rank].failed or (pod and pod.node):
                    continue
                if obstacle := members.obstacle(view, snapshot, workload, rank, pod):
                    return self._give_up(view, workload, obstacle, pod)
        if action is Action.LAUNCH:
            return self._launching(view, workload, pods)
        changes = [self._change(view, after, pod, action, known.bound) for pod in pods if pod]
        if any(changes):
            return lambda: _together(change() for change in changes if change)
        return self._record(view, monitoring.measured(after, reading.so_far))

    def _give_up(self, view: View, workload: Workload, why: str, unbound: Pod | None = None) -> Job | None:
        """Once a gang's gates may be open, its other members must be halted as after any fault."""
        assert workload.attempt
        if len(workload.attempt.members) > 1 and workload.attempt.bound:
            return self._record(view, _faulted(view, workload, why))
        return partial(self._requeue, view, workload, why, unbound)

    async def _requeue(self, view: View, workload: Workload, why: str, unbound: Pod | None = None) -> None:
        if unbound:  # It must be gone first, or it could start after all.
            await self._writer.delete_pod(unbound)
        count = self._setbacks.get(workload.uid, (0, 0))[0] + 1
        rest = min(_LONGEST_REST, 2 ** min(count - 1, 9) - 1)
        self._setbacks[workload.uid] = count, time.monotonic() + rest
        if job := self._record(view, steps.requeued(workload, f"queued again: {why}")):
            await job()

    def _launching(self, view: View, workload: Workload, pods: Sequence[Pod | None]) -> Job | None:
        assert workload.attempt
        if earlier := view.lingering.get(workload.uid):
            reason = f"its earlier pod {earlier.key[1]} is still ending"
            return self._record(view, workload.with_status(reason=reason))
        sites = [
            view.sites[each.node] for each, pod in zip(workload.attempt.members, pods, strict=True) if not pod
        ]
        if any(holders.launch_waits(view, site, workload) for site in sites):
            return None
        return partial(self._launch, view, workload, pods)

    async def _launch(self, view: View, workload: Workload, pods: Sequence[Pod | None]) -> None:
        try:
            in_domain = len(pods) > 1 and await self._provide(view, workload, begun=any(pods))
            absent = [rank for rank, pod in enumerate(pods) if not pod]
            await _together(self._create(view, workload, rank, in_domain) for rank in absent)
        except Forbidden as refusal:  # Such as a quota, which may make room later.
            await self._requeue(view, workload, str(refusal))
        except Invalid as refusal:
            refused = Observation("exited", cause="start", message=str(refusal))
            if job := self._record(view, steps.step(workload, [refused] * len(pods), view.now)[1]):
                await job()

    async def _provide(self, view: View, workload: Workload, begun: bool) -> bool:
        """Make what a gang's pods refer to. Returns whether it has a ComputeDomain."""
        key = gangs.key_of(view, workload)
        if key not in view.caches.services.items:
            await self._writer.create(SERVICE, gangs.service(view, workload))
        if key in view.caches.domains.items:
            return True
        if begun or not gangs.wants_domain(view, workload):
            return False
        if node := gangs.crowded_node(view, workload):
            message = f"another gang's ComputeDomain has node {node}, so its nodes cannot share GPU memory"
            self._writer.tell(view.stored[workload.uid], "NoComputeDomain", message, warning=True)
            return False
        await self._writer.create(COMPUTE_DOMAIN, gangs.domain(view, workload))
        return True

    async def _create(self, view: View, workload: Workload, rank: int, in_domain: bool) -> None:
        assert workload.attempt
        member, stored = workload.attempt.members[rank], view.stored[workload.uid]
        cards = [view.sites[member.node].cards[grant.card] for grant in member.grants]
        pod = workload_pod(stored, workload, rank, cards, view.policy, view.settings.image)
        if len(workload.attempt.members) > 1:
            gangs.provide(pod, view, workload, rank, in_domain)
        await self._writer.create(POD, pod)

    def _change(
        self, view: View, workload: Workload, pod: Pod, action: Action | None, bound: bool
    ) -> Job | None:
        """A pod is ended through its deadline, which keeps its log and holds while the operator is away."""
        if pod.deleting or pod.ended or pod.terminated:
            return None
        deadline = None
        if action is Action.HALT:
            if not pod.started_at:
                return partial(self._writer.delete_pod, pod)
            if not (pod.admitted_at and pod.deadline) or view.now < pod.admitted_at + timedelta(
                0, pod.deadline
            ):
                deadline = HALTED
        elif workload.spec.nodes > 1 and bound and not (pod.told_to_go or _ending(workload)):
            opening = {"metadata": {"annotations": {GO_ANNOTATION: "true"}}}
            return partial(self._writer.patch, POD, pod.key, opening)
        elif workload.spec.time and pod.started_at and pod.admitted_at:
            # The deadline counts from before the image's pull, and both times are rounded down.
            deadline = math.ceil((pod.started_at - pod.admitted_at).total_seconds() + workload.spec.time) + 1
        if deadline and deadline < (pod.deadline or math.inf):
            return partial(self._writer.patch, POD, pod.key, {"spec": {"activeDeadlineSeconds": deadline}})
        return None


def _ending(workload: Workload) -> bool:
    return bool(workload.spec.stopped_by or (workload.attempt and workload.attempt.interruption))


def _faulted(view: View, workload: Workload, why: str) -> Workload:
    return steps.with_attempt(workload, interruption=Interruption(cause="fault", message=why, until=view.now))


def _as_launched(view: View, workload: Workload, pods: Sequence[Pod | None]) -> Workload:
    """A gang is `bound` once all of it is at the gate, which opens only after that is on record."""
    attempt = workload.attempt
    assert attempt
    if len(pods) == 1:
        bound = bool(pods[0] and pods[0].node)
    else:
        bound = all(pod and gangs.at_gate(pod) and view.is_ready(pod.node) for pod in pods)
    bound, image = bound or attempt.bound, (pods[0] and image_of(pods[0])) or attempt.image
    same = (bound, image) == (attempt.bound, attempt.image)
    return workload if same else steps.with_attempt(workload, bound=bound, image=image)


def _with_outputs(released: Workload, pods: Sequence[Pod | None]) -> Workload:
    attempt = released.state.attempts[-1]
    why = next(filter(None, (failure_of(pod, TAKE) for pod in pods if pod)), None)
    if not (why and attempt.started_at):
        return released
    if released.state.phase is Phase.QUEUED:
        released = steps.with_attempt(
            released, outcome=f"{attempt.outcome}; its outputs were not kept: {why}"
        )
    return steps.without_outputs(released, why)
