"""The queue as users see it: one row for each run that waits, and for each that holds a place."""

from datetime import datetime, timedelta

from runrig.model.base import Model
from runrig.model.quantities import Duration
from runrig.model.queueing import Outlook
from runrig.model.workloads import Ask, Member, Phase, Workload


class Place(Model):
    """A run that the caller may not see has no `name`, `user`, `project`, `sweep`, `instance` or `reason`.

    One that waits has a `position` among those of its flavor, and an `estimatedStart` or else `noEstimate`.
    One that has `members` holds their cards `until` its time limit or its grace ends, if it has either.
    """

    position: int | None = None
    name: str | None = None
    user: str | None = None
    project: str | None = None
    sweep: str | None = None
    instance: str | None = None
    phase: Phase
    cluster: str
    flavor: str
    ask: Ask
    nodes: int = 1
    priority: int = 0
    time: Duration | None = None
    reason: str | None = None
    reserved: bool = False
    estimated_start: datetime | None = None
    no_estimate: str | None = None
    members: tuple[Member, ...] = ()
    since: datetime
    until: datetime | None = None

    @property
    def anonymous(self) -> "Place":
        return self.but(**dict.fromkeys(("name", "user", "project", "sweep", "instance", "reason")))

    def foreseen(self, outlook: Outlook) -> "Place":
        return self.but(**dict(outlook))

    @classmethod
    def of(cls, workload: Workload, cluster: str) -> "Place":
        spec, state, attempt = workload.spec, workload.state, workload.attempt
        since = (attempt.started_at or attempt.placed_at) if attempt else workload.created_at
        ends = [since + timedelta(seconds=spec.time)] if attempt and spec.time else []
        ends += [attempt.interruption.until] if attempt and attempt.interruption else []
        return cls.model_construct(
            name=workload.name,
            user=spec.user,
            project=workload.project,
            sweep=spec.sweep.name if spec.sweep else None,
            instance=spec.workspace.instance if spec.workspace else None,
            phase=state.phase,
            cluster=cluster,
            flavor=state.demand.flavor,
            ask=state.demand.ask,
            nodes=spec.nodes,
            priority=spec.priority,
            time=spec.time,
            reason=state.reason,
            members=attempt.members if attempt else (),
            since=since,
            until=min(ends, default=None),
        )
