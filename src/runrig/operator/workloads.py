"""Admit, place and preempt workloads. A decision is on record before any pod is made or ended for it."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import cache, partial

from runrig.kube.objects import StoredWorkload, project_of, workload_of
from runrig.lifecycle import steps
from runrig.model.custom_resources import WorkloadReport
from runrig.model.errors import Conflict, Invalid
from runrig.model.workloads import Demand, Phase, Workload
from runrig.operator import disks
from runrig.operator.attempts import Attempts
from runrig.operator.remembering import Recollection
from runrig.operator.reporting import Reporter
from runrig.operator.view import View
from runrig.operator.writing import Job, Writer, condition
from runrig.scheduling import jobs as scheduled
from runrig.scheduling import reasons
from runrig.scheduling.admission import admit
from runrig.scheduling.queue import decide
from runrig.scheduling.serving import Decisions
from runrig.scheduling.snapshot import Snapshot

_REASONS_PER_PASS = 200  # So that a long queue's arrival delays no start.


class Workloads:
    def __init__(self, writer: Writer) -> None:
        self.recollection = Recollection()
        self._writer, self._reporter = writer, Reporter(writer, self.recollection)
        self._attempts, self._record = Attempts(writer, self._reporter), self._reporter.record

    def schedule(self, view: View) -> tuple[Snapshot, list[Job]]:
        """The snapshot with what this pass places booked in it, and the writes to make."""
        nodes, memory = (site.node for site in view.sites.values()), self.recollection.recall(view)
        snapshot = Snapshot.of(view.types, nodes, view.placed, view.policy.queue, memory)
        queued: dict[str, Workload] = {}
        jobs = list(self._line_up(view, snapshot, queued))
        decisions = decide(snapshot, view.now.timestamp())
        disks.keep_together(view, queued, decisions.placed)
        for uid, workload in view.placed.items():
            why = decisions.preempted.get(uid)
            if why and not all(pod and pod.ended for pod in view.pods_of(workload)):
                jobs.append(
                    self._record(view, steps.preempted(workload, why, view.now, view.policy.queue.grace))
                )
            else:
                jobs.append(self._attempts.advance(view, snapshot, workload))
        jobs += self._answer(view, snapshot, queued, decisions)
        return snapshot, [*filter(None, jobs), *self._clear_up(view)]

    def _line_up(self, view: View, snapshot: Snapshot, queued: dict[str, Workload]) -> Iterator[Job | None]:
        """Queue those that may have a turn, and answer the others."""
        resting, sized = self._attempts.resting(view), cache(partial(admit, snapshot))
        # The defaults that stand in for it have no quotas.
        problem = view.stored_policy and not view.has_policy and view.stored_policy.problem
        for uid, stored in view.stored.items():
            if (
                uid in view.placed
                or (stored.status and stored.status.phase.ended)
                or _is_anothers(view, stored)
            ):
                continue
            workload = stored.workload or _admit(stored, sized, view.now)
            if isinstance(workload, WorkloadReport):
                yield self._reporter.report(stored, workload, None)
            elif workload.spec.stopped_by:
                yield self._record(view, steps.withdrawn(workload, view.now))
            elif problem:
                why = f"the cluster's Policy is not valid ({problem}): ask an administrator"
                yield self._record(view, steps.waiting(workload, why))
            elif workload.spec.workspace and (hindrance := disks.hindrance(view, snapshot, workload)):
                yield self._record(view, _hindered(workload, hindrance, view.now))
            elif uid not in resting:
                queued[uid], job = workload, scheduled.Job.of(uid, workload)
                if workload.spec.workspace:
                    job = job._replace(only=disks.confinement(view, snapshot, workload))
                (snapshot.enqueue if stored.workload else snapshot.arrive)(job)

    def _answer(
        self, view: View, snapshot: Snapshot, queued: Mapping[str, Workload], decisions: Decisions
    ) -> Iterator[Job | None]:
        served = {flavor for flavor, at in snapshot.served.items() if at == view.now.timestamp()}
        explanations: list[Job] = []
        for uid, workload in queued.items():
            demand = workload.state.demand
            if (members := decisions.placed.get(uid)) and uid not in decisions.preempted:
                job = self._record(view, steps.placed(workload, members, view.now))
                if job and demand.flavor in served:
                    served.remove(demand.flavor)
                    job = partial(self._serve, job, demand.flavor, view.now)
                yield job
            elif (waiting := snapshot.waiting.get(uid)) and len(explanations) < _REASONS_PER_PASS:
                why = decisions.reasons.get(uid) or reasons.behind_own(demand, waiting.nodes)
                why += f"; {disks.kept_on(waiting.only)}" if waiting.only else ""
                if why != workload.state.reason and (job := self._record(view, steps.waiting(workload, why))):
                    explanations.append(job)
        yield from explanations

    async def _serve(self, placement: Job, flavor: str, now: datetime) -> None:
        """The oldest run has had its turn only if its place is on record."""
        await placement()
        self.recollection.served(flavor, now.timestamp())

    def _clear_up(self, view: View) -> Iterator[Job]:
        """Delete pods of places that were given up. One that has ended an attempt stays, with its log."""
        for pod in view.pods.values():
            stored = view.stored.get(pod.workload or "")
            if not (stored and stored.status) or stored.problem or pod.deleting:
                continue
            if not (pod.key in stored.every_pod if pod.ended else view.is_present(pod)):
                yield partial(self._writer.delete_pod, pod, stored)


def _is_anothers(view: View, stored: StoredWorkload) -> bool:
    """Another version wrote a status that this one cannot read, or started a spec that this one refuses."""
    unread = "status" in stored.document and not stored.status
    return bool(stored.problem and (unread or stored.uid in view.lingering))


def _admit(stored: StoredWorkload, sized: Callable[..., Demand], now: datetime) -> Workload | WorkloadReport:
    """A request that no type suits waits rather than fails, since it may be applied before its type is."""
    request, phase = stored.spec, Phase.QUEUED
    if not request:
        phase, why = Phase.FAILED, f"its spec is not valid: {stored.problem}"
    elif request.stopped_by:
        phase, why = Phase.STOPPED, f"stopped by {request.stopped_by} before it started"
    else:
        try:
            demand = sized(request.type, request.ask, request.nodes, project_of(stored))
            workload = workload_of(stored, demand)
            assert workload
            return workload.with_status(reason=None)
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
