"""The little that the operator keeps of each pod, node, claim and ConfigMap, since it follows all of them."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from lightkube.utils.quantity import parse_quantity

from runrig.kube.api import WORKLOAD, Json, Key, key_of
from runrig.kube.objects import BRING, GATE, TAKE
from runrig.model import ledger

COMPONENT_LABEL = "app.kubernetes.io/component"
LAYOUTS_KEY = "config.yaml"
GENERATED_ANNOTATION = "runrig.dev/generated"
CARD_ANNOTATION = "runrig.dev/card"
GANG_LABEL = "runrig.dev/gang"
GO_ANNOTATION = "runrig.dev/go"  # It opens the gate of a gang's member.
AGENT, DCGM = "agent", "dcgm"
_EXPORTERS = {COMPONENT_LABEL: DCGM, "app": "nvidia-dcgm-exporter", "app.kubernetes.io/name": "dcgm-exporter"}


@lru_cache(maxsize=4096)
def _amount(name: str, text: str) -> int:
    return int((parse_quantity(text) or 0) * (1000 if name == "cpu" else 1))


def _amounts(quantities: Json) -> Counter[str]:
    """CPU in thousandths, and the rest in their own units."""
    return Counter({name: _amount(name, text) for name, text in quantities.items()})


def _time(text: str | None) -> datetime | None:
    # A runtime gives the epoch as the start of a container that never started.
    return datetime.fromisoformat(text) if text and text >= "1971" else None


@dataclass(frozen=True, slots=True)
class Pod:
    key: Key
    uid: str
    version: str
    node: str | None
    requests: Counter[str]
    workload: str | None  # The uid of the Workload that owns it.
    component: str | None
    holds: str | None  # For a holder, the card that it is meant to hold.
    daemon: bool
    exports: bool  # It is NVIDIA's dcgm-exporter: ours, the GPU Operator's, or that of its own chart.
    deleting: bool
    deadline: int | None
    phase: str
    ready: bool
    reason: str | None
    message: str | None
    unschedulable: str | None
    disruption: str | None
    admitted_at: datetime | None
    started_at: datetime | None
    ended_at: datetime | None
    waiting: Json | None
    terminated: Json | None
    image: str | None  # As the runtime names the one that it ran.
    couriers: dict[str, Json]  # The state of each.
    told_to_go: bool

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def parts(self) -> set[int]:
        """The indices of the cards that it has parts of."""
        return {index for name in self.requests if (index := ledger.card_of_resource(name)) is not None}


def _requests(spec: Json) -> Counter[str]:
    """As the scheduler counts: sidecars add to all after them, and other init containers come alone."""

    def of(container: Json) -> Counter[str]:
        return _amounts(container.get("resources", {}).get("requests", {}))

    total: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.get("initContainers", ()):
        if container.get("restartPolicy") == "Always":
            total += of(container)
        else:
            peak |= total + of(container)
    for container in spec["containers"]:
        total += of(container)
    return (total | peak | of(spec)) + _amounts(spec.get("overhead", {}))


def parse_pod(document: Json) -> Pod:
    metadata, spec, status = document["metadata"], document["spec"], document.get("status", {})
    owners = {
        (owner["apiVersion"], owner["kind"]): owner["uid"] for owner in metadata.get("ownerReferences", ())
    }
    conditions = {
        (each["type"], each["status"]): each.get("message", "") for each in status.get("conditions", ())
    }
    container = (status.get("containerStatuses") or [{}])[0]
    state = container.get("state", {})
    labels = metadata.get("labels", {})
    run = state.get("running") or state.get("terminated") or {}
    return Pod(
        key=key_of(document),
        uid=metadata["uid"],
        version=metadata["resourceVersion"],
        node=spec.get("nodeName"),
        requests=_requests(spec),
        workload=owners.get((WORKLOAD.version, WORKLOAD.name)),
        component=labels.get(COMPONENT_LABEL),
        holds=metadata.get("annotations", {}).get(CARD_ANNOTATION),
        daemon=("apps/v1", "DaemonSet") in owners,
        exports=any(labels.get(key) == value for key, value in _EXPORTERS.items()),
        deleting="deletionTimestamp" in metadata,
        deadline=spec.get("activeDeadlineSeconds"),
        phase=status.get("phase", "Pending"),
        ready=("Ready", "True") in conditions,
        reason=status.get("reason"),
        message=status.get("message"),
        unschedulable=conditions.get(("PodScheduled", "False")),
        disruption=conditions.get(("DisruptionTarget", "True")),
        admitted_at=_time(status.get("startTime")),
        started_at=_time(run.get("startedAt")),
        ended_at=_time(run.get("finishedAt")),
        waiting=state.get("waiting"),
        terminated=state.get("terminated"),
        image=container.get("imageID"),
        couriers={
            each["name"]: each.get("state", {})
            for each in status.get("initContainerStatuses", ())
            if each["name"] in (BRING, GATE, TAKE)
        },
        told_to_go=GO_ANNOTATION in metadata.get("annotations", {}),
    )


def parse_belonging(document: Json) -> str:
    """The uid of the Workload that owns an object. It is empty if none does, or it is on its way out."""
    metadata = document["metadata"]
    owners = () if "deletionTimestamp" in metadata else metadata.get("ownerReferences", ())
    ours = (each["uid"] for each in owners if (each["apiVersion"], each["kind"]) == WORKLOAD[:2])
    return str(next(ours, ""))


@dataclass(frozen=True, slots=True)
class Host:
    name: str
    uid: str
    version: str
    labels: dict[str, str]
    annotations: dict[str, str]
    taints: list[Json]
    cordoned: bool
    ready: bool
    capacity: Counter[str]
    allocatable: Counter[str]


def parse_host(document: Json) -> Host:
    metadata, spec, status = document["metadata"], document.get("spec", {}), document.get("status", {})
    conditions = {(each["type"], each["status"]) for each in status.get("conditions", ())}
    return Host(
        name=metadata["name"],
        uid=metadata["uid"],
        version=metadata["resourceVersion"],
        labels=metadata.get("labels", {}),
        annotations={k: v for k, v in metadata.get("annotations", {}).items() if k.startswith("runrig.dev/")},
        taints=spec.get("taints", []),
        cordoned=spec.get("unschedulable", False),
        ready=("Ready", "True") in conditions,
        capacity=_amounts(status.get("capacity", {})),
        allocatable=_amounts(status.get("allocatable", {})),
    )


@dataclass(frozen=True, slots=True)
class Claim:
    key: Key
    uid: str
    kind: str | None  # Its storage class.
    volume: str | None
    node: str | None  # The one for which its storage is being made.
    one_node: bool
    bound: bool
    usable: bool


def parse_claim(document: Json) -> Claim:
    metadata, spec, phase = document["metadata"], document["spec"], document.get("status", {}).get("phase")
    return Claim(
        key=key_of(document),
        uid=metadata["uid"],
        kind=spec.get("storageClassName"),
        volume=spec.get("volumeName"),
        node=metadata.get("annotations", {}).get("volume.kubernetes.io/selected-node"),
        one_node="ReadWriteMany" not in spec.get("accessModes", ()),
        bound=phase == "Bound",
        usable=phase != "Lost" and "deletionTimestamp" not in metadata,
    )


def parse_volume(document: Json) -> list[Json]:
    """The terms of which a node must meet one to reach it."""
    return list(document["spec"].get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms", ()))


def parse_warning(document: Json) -> tuple[str, str, str]:
    """The uid of what an event is about, its time, and its words."""
    words = " ".join(document.get("message", "").split())[:300]
    return document["involvedObject"].get("uid", ""), document.get("lastTimestamp") or "", words


@dataclass(frozen=True, slots=True)
class LayoutsMap:
    """`generated` is the digest of the text that runrig last wrote there."""

    version: str
    text: str | None
    generated: str | None


def parse_layouts(document: Json) -> LayoutsMap:
    metadata = document["metadata"]
    return LayoutsMap(
        version=metadata["resourceVersion"],
        text=document.get("data", {}).get(LAYOUTS_KEY),
        generated=metadata.get("annotations", {}).get(GENERATED_ANNOTATION),
    )
