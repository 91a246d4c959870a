"""What every cluster accepts and refuses, given its snapshot."""

from datetime import UTC, datetime

from runrig.lifecycle import steps
from runrig.model.errors import Conflict, NameTaken
from runrig.model.instance_types import InstanceType
from runrig.model.queueing import Outlook
from runrig.model.workloads import Workload, WorkloadStatus
from runrig.scheduling import reasons
from runrig.scheduling.admission import admit
from runrig.scheduling.forecast import preview
from runrig.scheduling.jobs import Job
from runrig.scheduling.snapshot import Snapshot

MAX_WAITING_PER_USER = 20_000
MAX_TYPES = 1000


def name_in_use(noun: str, name: str) -> NameTaken:
    return NameTaken(f"a {noun} named {name} exists already: choose another name")


def accepted(snapshot: Snapshot, workload: Workload) -> Workload:
    spec = workload.spec
    if sum(len(line.jobs) for line in snapshot.lines() if line.key.user == spec.user) >= MAX_WAITING_PER_USER:
        raise Conflict(f"you have {MAX_WAITING_PER_USER} runs waiting, the limit: let some of them start")
    demand = admit(snapshot, spec.type, spec.ask, spec.nodes, workload.project)
    return workload.but(status=WorkloadStatus(demand=demand, reason=reasons.behind_own(demand, spec.nodes)))


def previewed(trial: Snapshot, workload: Workload) -> Workload:
    """An accepted workload as it would be after the next pass. It uses up a copy of the snapshot."""
    now = datetime.now(UTC)
    outcome = preview(trial, Job.of("(dry run)", workload), now.timestamp())
    if isinstance(outcome, Outlook):
        return workload.with_status(reason=outcome.reason, outlook=outcome)
    return steps.placed(workload, outcome, now).with_status(reason=None)


def check_room_for_type(snapshot: Snapshot) -> None:
    if len(snapshot.types) >= MAX_TYPES:
        raise Conflict(f"a cluster holds at most {MAX_TYPES} types: delete one first")


def check_deletable(snapshot: Snapshot, kind: InstanceType, derives: bool) -> None:
    if kind.derived and derives:
        raise Conflict(
            f"{kind.name} is derived from the nodes, and would come straight back: deactivate it, "
            f"or first run `runrig clusters set {kind.cluster} --derive off`"
        )
    firsts = (line.jobs[0] for line in snapshot.lines())
    if waiting := [run.name for run in firsts if run.demand.type == kind.name]:
        raise Conflict(
            f"runs are waiting for {kind.name}, such as {waiting[0]}: stop them, or let them start"
        )
