"""Write Workloads' statuses, with an Event for what is news in them."""

from runrig.kube.api import WORKLOAD
from runrig.kube.objects import StoredWorkload
from runrig.model.custom_resources import WorkloadReport
from runrig.model.workloads import Attempt, Phase, Workload
from runrig.operator.observing import STARTING
from runrig.operator.remembering import Recollection
from runrig.operator.view import View
from runrig.operator.writing import Job, Writer, changed_status, condition


class Reporter:
    def __init__(self, writer: Writer, recollection: Recollection) -> None:
        self._writer, self._recollection = writer, recollection

    def record(self, view: View, workload: Workload) -> Job | None:
        """None if that is what is on record."""
        stored, status, attempt = view.stored[workload.uid], workload.state, workload.attempt
        if stored.workload and stored.workload.status == status:
            return None
        waiting = status.reason if not attempt else None
        report = WorkloadReport(
            **dict(status),
            size=str(status.demand.ask) + f" x {workload.spec.nodes} nodes" * (workload.spec.nodes > 1),
            node=attempt and attempt.members[0].node,
            pod=attempt and stored.pods_of(attempt)[0][1],
            ticks=self._recollection.ticks(stored.status, workload),
            conditions=(condition("Admitted", None, ""), condition("Scheduled", waiting, "Waiting")),
        )
        return self.report(stored, report, workload)

    def report(self, stored: StoredWorkload, report: WorkloadReport, workload: Workload | None) -> Job | None:
        if not (status := changed_status(stored, report)):
            return None

        async def write() -> None:
            await self._writer.set_status(WORKLOAD, stored, status)
            if workload:  # A server may delete it before the next pass.
                self._recollection.note(workload, report.ticks)
            self._tell(stored, report, workload.attempt if workload else None)

        return write

    def _tell(self, stored: StoredWorkload, report: WorkloadReport, attempt: Attempt | None) -> None:
        before, earlier = stored.status, stored.workload and stored.workload.attempt
        interruption = attempt.interruption if attempt and not (earlier and earlier.interruption) else None
        if interruption and interruption.cause == "preempted":
            notice = f"it has until {interruption.until:%H:%M:%S} UTC: {interruption.message}"
            self._writer.tell(stored, "Preempted", notice, warning=True)
        elif (
            not before or before.phase != report.phase or report.reason not in (None, before.reason, STARTING)
        ):
            where = f"on {report.node}" if report.node else ""
            trouble = report.phase is Phase.FAILED or not report.demand
            self._writer.tell(stored, report.phase, ": ".join(filter(None, [where, report.reason])), trouble)
