"""The specs and statuses of `runrig.dev/v1alpha1`, from which the CRDs are generated."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from runrig.model.base import Label, Model, Sentence
from runrig.model.hardware import Arch, Card, Node, Os
from runrig.model.instance_types import Capacity, State, Unit
from runrig.model.limits import Limits
from runrig.model.operands import (
    DriverPolicy,
    DriverReport,
    LayoutOrder,
    LayoutReport,
    MigManager,
    ToolkitPolicy,
)
from runrig.model.quantities import Duration
from runrig.model.queueing import Memory, QueuePolicy, Sweep
from runrig.model.readings import NodeReading, Owner
from runrig.model.runs import Image, Request
from runrig.model.workloads import Attempt, Demand, Phase

POLICY_NAME = "runrig"
FAILED_VALIDATION = "failed its validation"


class Condition(Model):
    type: str
    status: Literal["True", "False"]
    reason: str
    message: str = ""
    last_transition_time: datetime | None = None


class Status(Model):
    conditions: tuple[Condition, ...] = ()


class Toleration(Model):
    key: str | None = None
    operator: Literal["Equal", "Exists"] = "Equal"
    value: str | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None


class AgentPolicy(Model):
    """It runs on `all` nodes but runrig.dev/agent=false, or on those `labelled` runrig.dev/agent=true."""

    enabled: bool = True
    nodes: Literal["all", "labelled"] = "all"


class DcgmPolicy(Model):
    """While it is enabled, NVIDIA's host engine and exporter publish the DCGM_ series, and no agent does."""

    enabled: bool = False


class NetworkPolicies(Model):
    """Which pods of a project take connections only from its own, and from `allowedNamespaces`.

    `auto` is `all` in a namespace that was made with such a policy, and `instances` in an older one.
    """

    enabled: bool = True
    pods: Literal["auto", "all", "instances"] = "auto"
    allowed_namespaces: tuple[str, ...] = ()


class NfsVolume(Model):
    """A folder of an export, given as HOST:/PATH. Its key, NAMESPACE.DISK, is the folder's name."""

    export: str
    deleting: bool = False


class PolicySpec(Model):
    """A cluster's settings. runrig uses the nodes that match `nodeSelector` and whose taints it tolerates."""

    derive: bool = True
    agent: AgentPolicy = Field(default_factory=AgentPolicy)
    default_image: Image = "python:3.12-slim"
    build_seccomp_profile: str | None = None  # On each node, under the kubelet's seccomp folder.
    output_grace: Duration = 300  # How long a pod that ends has for its command and then its outputs.
    node_selector: dict[str, str] = Field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()
    node_lost_after: Duration = 300
    mig_manager: MigManager = Field(default_factory=MigManager)
    driver: DriverPolicy = Field(default_factory=DriverPolicy)
    toolkit: ToolkitPolicy = Field(default_factory=ToolkitPolicy)
    dcgm: DcgmPolicy = Field(default_factory=DcgmPolicy)
    drained: dict[str, Sentence] = Field(default_factory=dict)
    storage_class: str | None = None  # For workspaces, in place of the cluster's default.
    nfs_volumes: dict[str, NfsVolume] = Field(default_factory=dict)
    network_policies: NetworkPolicies = Field(default_factory=NetworkPolicies)
    queue: QueuePolicy = Field(default_factory=QueuePolicy)
    compute_domains: bool = True  # For gangs in one NVLink clique, where NVIDIA's DRA driver is installed.


class Component(Model):
    name: str
    wanted: int
    ready: int


class StoredMemory(Model):
    """The scheduler's memory as JSON. It holds what Workloads' `ticks` mark with up to this `tick`."""

    tick: int
    at: datetime
    text: str

    def read(self) -> Memory | None:
        try:
            return Memory.model_validate_json(self.text)
        except ValidationError:
            return None


class PolicyStatus(Status):
    phase: Literal["Ready", "NotReady"]
    agents: str
    components: tuple[Component, ...] = ()
    memory: StoredMemory | None = None


class Holding(Model):
    """What the kubelet has granted to one pod of one card."""

    namespace: str
    pod: str
    card: str
    whole: bool = False
    start: int | None = None
    partition: str | None = None


class DevicesSpec(Model):
    """What a node's agent finds. `problem` says why the node offers no cards, and the cure."""

    cards: tuple[Card, ...] = ()
    holdings: tuple[Holding, ...] = ()
    labels: dict[str, str] = Field(default_factory=dict)
    note: str | None = None
    problem: str | None = None
    layout: LayoutReport | None = None
    driver: DriverReport = Field(default_factory=DriverReport)
    reading: NodeReading | None = None
    leaves_dcgm: bool = False
    simulated: bool = False


class DevicesStatus(Status):
    """`node` is the node as the scheduler sees it, with what plain pods hold taken off.

    `owners` are the workloads behind its pods. `dcgm` asks the agent to leave the DCGM_ series to NVIDIA's.
    """

    node: Node
    cards: str
    served_by: Literal["agent", "other", "none"]
    layout: LayoutOrder | None = None
    owners: tuple[Owner, ...] = ()
    dcgm: bool = False


class InstanceTypeSpec(Model):
    """A flavor of hardware on one platform, with the CPU and RAM that go with each card."""

    display_name: Label | None = None
    flavor: Label
    os: Os = "linux"
    arch: Arch = "amd64"
    unit: Unit
    state: State = "Active"


class InstanceTypeStatus(Status):
    """`unit`, `accelerator` and `cpu` are kubectl's columns."""

    phase: State
    capacity: Capacity
    profiles: dict[str, int] = Field(default_factory=dict)
    limits: Limits | None = None
    simulated: bool = False
    unit: str
    accelerator: str
    cpu: str


class ProjectSpec(Model):
    """A project's workloads live in the namespace runrig-NAME, which outlives the project."""

    display_name: Label | None = None


class ProjectStatus(Status):
    phase: Literal["Ready", "NotReady"]
    namespace: str


class WorkloadRequest(Request):
    """A command to run, with the options of `runrig run`. Set `stoppedBy` to stop it and keep its log."""

    model_config = ConfigDict(extra="ignore", defer_build=True)

    user: Label | None = None
    sweep: Sweep | None = None
    stopped_by: Label | None = None


class WorkloadReport(Status):
    """It has no `demand` until the request is admitted. `size`, `node` and `pod` are kubectl's columns.

    `ticks` date its admission and each attempt's end, so that the scheduler's memory takes each in once.
    """

    phase: Phase = Phase.QUEUED
    reason: str | None = None
    demand: Demand | None = None
    attempts: tuple[Attempt, ...] = ()
    ended_at: datetime | None = None
    size: str | None = None
    node: str | None = None
    pod: str | None = None
    ticks: tuple[int, ...] = ()
