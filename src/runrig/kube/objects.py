"""Custom resources as they are read from a cluster, and the model's nouns that they stand for."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Generic, TypeVar

from pydantic import Field, ValidationError

from runrig.kube.api import INSTANCE_TYPE, Json, Key, key_of
from runrig.model import custom_resources as custom
from runrig.model.base import PROJECT_PREFIX, Model, explain
from runrig.model.instance_types import InstanceType
from runrig.model.keeping import Provenance
from runrig.model.operands import digest
from runrig.model.workloads import Attempt, Carriage, Demand, Workload, WorkloadSpec, WorkloadStatus
from runrig.model.workspaces import Workspace

Spec = TypeVar("Spec", bound=Model)
Status = TypeVar("Status", bound=custom.Status)

DERIVED_LABEL = "runrig.dev/derived"
# Kubernetes' own timestamp is in whole seconds, which would leave a burst of runs in no order.
CREATED_ANNOTATION = "runrig.dev/created"
_SKEW = timedelta(seconds=10)
# What a server adds to a request, as JSON. Nobody would write it by hand, so it is not in the spec.
SERVER_ANNOTATION = "runrig.dev/from-server"

DISK_LABEL = "runrig.dev/disk"  # An instance mounts no claim that lacks it.
BRING, GATE, TAKE = "runrig-bring", "runrig-gate", "runrig-take"  # runrig's own containers in a pod.


class FromServer(Model):
    provenance: Provenance = Field(default_factory=Provenance)
    carriage: Carriage = Field(default_factory=Carriage)
    builds: bool = False
    workspace: Workspace | None = None


def variables_secret(workload: str) -> str:
    return f"{workload}.variables"


def login_secret(workload: str) -> str:
    return f"{workload}.login"


def nfs_key(namespace: str, disk: str) -> str:
    """A volume's key in the Policy, and the name of its folder in its export. No namespace has a dot."""
    return f"{namespace}.{disk}"


def emptying_pod(disk: str) -> str:
    return f"{disk}.emptying"


def gang_name(name: str, uid: str, attempt: Attempt) -> str:
    """It leaves room for a member's rank in a host's name."""
    return f"{name[:50]}-{digest(uid, attempt.placed_at.timestamp())}"


def pod_names(name: str, uid: str, attempt: Attempt) -> list[str]:
    """By rank. Each placement has its own, so that making a pod twice collides."""
    if len(attempt.members) == 1:
        return [f"{name[:54]}-{digest(uid, attempt.placed_at.timestamp())}"]
    gang = gang_name(name, uid, attempt)
    return [f"{gang}-{rank}" for rank in range(len(attempt.members))]


def dump(model: Model) -> Json:
    return model.model_dump(mode="json", exclude_none=True)


@dataclass
class Stored(Generic[Spec, Status]):
    """A spec that passed the schema but not the model is None, and `problem` says why."""

    document: Json
    spec: Spec | None
    status: Status | None
    problem: str | None = None
    workload: Workload | None = None  # For a Workload, once it is admitted.

    @cached_property
    def key(self) -> Key:
        return key_of(self.document)

    @property
    def name(self) -> str:
        return self.key[1]

    @cached_property
    def uid(self) -> str:
        return str(self.document["metadata"]["uid"])

    @property
    def deleting(self) -> bool:
        return "deletionTimestamp" in self.document["metadata"]

    def label(self, key: str) -> str | None:
        return self.document["metadata"].get("labels", {}).get(key) or None

    def annotation(self, key: str) -> str | None:
        return self.document["metadata"].get("annotations", {}).get(key) or None

    @cached_property
    def age_order(self) -> tuple[str, str, Key]:
        return (
            self.document["metadata"]["creationTimestamp"],
            self.annotation(CREATED_ANNOTATION) or "",
            self.key,
        )

    def pods_of(self, attempt: Attempt) -> list[Key]:
        return [(self.key[0], name) for name in pod_names(self.name, self.uid, attempt)]

    @cached_property
    def pods(self) -> list[Key]:
        """Those of a Workload's present attempt, by rank."""
        attempt = self.workload and self.workload.attempt
        return self.pods_of(attempt) if attempt else []

    @cached_property
    def every_pod(self) -> set[Key]:
        """Those of all its attempts."""
        attempts = self.status.attempts if isinstance(self.status, custom.WorkloadReport) else ()
        return {key for attempt in attempts for key in self.pods_of(attempt)}

    @property
    def reference(self) -> Json:
        """For an owner reference."""
        return {key: self.document[key] for key in ("apiVersion", "kind")} | {
            "name": self.name,
            "uid": self.uid,
        }


def parser(spec: type[Spec], status: type[Status]) -> Callable[[Json], Stored[Spec, Status]]:
    def parse(document: Json) -> Stored[Spec, Status]:
        document["metadata"].pop("managedFields", None)
        stored: Stored[Spec, Status] = Stored(document, None, None)
        try:
            if "status" in document:
                stored.status = status.model_validate(document["status"])
            if "spec" in document:
                stored.spec = spec.model_validate(document["spec"])
        except ValidationError as error:
            stored.problem = explain(error.errors())
        return stored

    return parse


StoredType = Stored[custom.InstanceTypeSpec, custom.InstanceTypeStatus]
StoredWorkload = Stored[custom.WorkloadRequest, custom.WorkloadReport]

parse_policy = parser(custom.PolicySpec, custom.PolicyStatus)
parse_devices = parser(custom.DevicesSpec, custom.DevicesStatus)
parse_type = parser(custom.InstanceTypeSpec, custom.InstanceTypeStatus)
parse_project = parser(custom.ProjectSpec, custom.ProjectStatus)
_parse_workload = parser(custom.WorkloadRequest, custom.WorkloadReport)


def parse_workload(document: Json) -> StoredWorkload:
    stored = _parse_workload(document)
    stored.workload = workload_of(stored)
    return stored


def instance_type_of(stored: StoredType) -> InstanceType | None:
    if not stored.spec:
        return None
    kind = InstanceType(name=stored.name, derived=stored.label(DERIVED_LABEL) == "true", **dict(stored.spec))
    if status := stored.status:
        names = "capacity", "profiles", "limits", "simulated"
        return kind.but(**{name: getattr(status, name) for name in names})
    return kind


def type_document(kind: InstanceType) -> Json:
    spec = custom.InstanceTypeSpec.model_validate(dict(kind))
    labels = {DERIVED_LABEL: "true"} if kind.derived else {}
    return INSTANCE_TYPE.new({"name": kind.name, "labels": labels}, spec=dump(spec))


def project_of(stored: StoredWorkload) -> str:
    return stored.key[0].removeprefix(PROJECT_PREFIX)


def _arrival(stored: StoredWorkload) -> datetime:
    """The annotation refines Kubernetes' second. Nobody can gain more than a few by writing one."""
    second = datetime.fromisoformat(stored.document["metadata"]["creationTimestamp"])
    with suppress(ValueError, TypeError):
        said = datetime.fromisoformat(stored.annotation(CREATED_ANNOTATION) or "")
        if abs(said - second) <= _SKEW:
            return said
    return second


def workload_of(stored: StoredWorkload, demand: Demand | None = None) -> Workload | None:
    """None until it is admitted, unless a `demand` is given to stand in for the operator's."""
    request, report = stored.spec, stored.status or custom.WorkloadReport()
    if not request or not (demand := report.demand or demand):
        return None
    namespace, name = stored.key
    try:
        added = FromServer.model_validate_json(stored.annotation(SERVER_ANNOTATION) or "{}")
    except ValidationError:
        added = FromServer()
    return Workload(
        name=name,
        uid=stored.uid,
        project=project_of(stored),
        created_at=_arrival(stored),
        spec=WorkloadSpec(
            user=request.user or namespace,
            type=request.type,
            ask=request.ask,
            command=request.command,
            image=request.image,
            env=request.env,
            nodes=request.nodes,
            priority=request.priority,
            retries=request.retries,
            sweep=request.sweep,
            stopped_by=request.stopped_by,
            **dict(added),
        ).but(time=request.time),
        status=WorkloadStatus(
            phase=report.phase,
            reason=report.reason,
            demand=demand,
            attempts=report.attempts,
            ended_at=report.ended_at,
        ),
    )
