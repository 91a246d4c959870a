"""Workloads as a cluster holds them: what was asked for, and the attempts to run it."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field

from runrig.model.base import DEFAULT_PROJECT, Model, Resource
from runrig.model.keeping import Provenance
from runrig.model.limits import Limits
from runrig.model.quantities import Duration, Size
from runrig.model.queueing import Outlook, Sweep
from runrig.model.workspaces import Workspace

SHARES_PER_CARD = 10


class Phase(StrEnum):
    QUEUED = "Queued"
    STARTING = "Starting"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    STOPPED = "Stopped"

    @property
    def ended(self) -> bool:
        return self in (Phase.SUCCEEDED, Phase.FAILED, Phase.STOPPED)


class Mode(StrEnum):
    EXCLUSIVE = "exclusive"
    SHARED = "shared"
    SLICED = "sliced"
    PARTITIONED = "partitioned"
    CPU = "cpu"


class Ask(Model):
    """`amount` counts cards, shares, percent of a card's memory, partitions or cores, by the mode."""

    mode: Mode
    amount: int = 1
    compute: int | None = None
    profile: str | None = None

    @property
    def thousandths(self) -> int:
        """Of a slice. Those of a replayed trace may be finer than whole percent."""
        return self.amount * 10

    @property
    def options(self) -> dict[str, object]:
        """Those of a request that asks for this."""
        counted = {Mode.EXCLUSIVE: "gpus", Mode.SHARED: "shares", Mode.SLICED: "slice", Mode.CPU: "cpus"}
        return (
            {"partition": self.profile}
            if self.profile
            else {counted[self.mode]: self.amount, "compute": self.compute}
        )

    def __str__(self) -> str:
        plural = "" if self.amount == 1 else "s"
        if self.mode is Mode.SLICED:
            compute = "" if self.compute == self.amount else f" with {self.compute}% compute"
            return f"{self.amount}% slice{compute}"
        if self.mode is Mode.PARTITIONED:
            return f"{self.profile} partition"
        noun = {Mode.EXCLUSIVE: "whole card", Mode.SHARED: "share", Mode.CPU: "CPU"}[self.mode]
        return f"{self.amount} {noun}{plural}"


class Demand(Model):
    """An ask sized by its type. It is fixed when a workload is accepted, and outlives the type."""

    type: str
    flavor: str
    os: str
    arch: str
    ask: Ask
    milli_cpu: int
    reserved_milli_cpu: int  # Below `milli_cpu` where a small slice was rounded up to one core.
    memory: Size
    percent: int | None = None  # A partition's part of its card's memory.


class Grant(Model):
    """A part of one card. `amount` is in the ask's own terms."""

    card: str
    index: int
    amount: int = 1
    memory_mib: int | None = None
    start: int | None = None  # The first slot of a partition that runrig is to make.
    partition: str | None = None  # The partition's ID, once it exists.
    share: float | None = None  # A partition's part of its card's memory.

    @property
    def device(self) -> str:
        return self.partition or self.card

    def cards(self, ask: Ask) -> float:
        if ask.mode is Mode.PARTITIONED:
            return self.share or 0
        return self.amount / {Mode.SHARED: SHARES_PER_CARD, Mode.SLICED: 100}.get(ask.mode, 1)


class Member(Model):
    """An attempt's place on one node."""

    node: str
    grants: tuple[Grant, ...] = ()
    simulated: bool = False
    clique: str | None = None  # Of a member that shares an NVLink clique with all the others.


class Use(Model):
    """What was measured of an attempt, over so many `seconds`.

    `mean_cards` counts cards kept fully busy. The peak is on any one card, which has `card_memory_mib`.
    """

    seconds: float
    mean_cards: float | None = None
    peak_memory_mib: int | None = None
    card_memory_mib: int | None = None

    def after(self, stored: "Use | None", final: bool) -> "Use":
        """What to have on record. It changes ever more rarely, and a count begun anew loses no peak."""
        if not stored:
            return self
        if not final and self.seconds < max(stored.seconds + 60, stored.seconds * 1.2):
            return stored
        peaks = [each.peak_memory_mib for each in (self, stored) if each.peak_memory_mib is not None]
        return max(self, stored, key=lambda each: each.seconds).but(peak_memory_mib=max(peaks, default=None))


class Interruption(Model):
    """Why an attempt ends early: to give back borrowed cards, or since its node, a card or a member failed.

    It has `until` then to end by itself. `exitCode` is that of the member that failed.
    """

    cause: Literal["preempted", "fault", "member"]
    message: str
    until: datetime
    exit_code: int | None = None


class Attempt(Model):
    number: int
    members: tuple[Member, ...]
    placed_at: datetime
    bound: bool = False  # Its pod has reached a node, and so may have run.
    started_at: datetime | None = None
    ended_at: datetime | None = None
    exit_code: int | None = None
    use: Use | None = None
    image: str | None = None  # As NAME@sha256:..., where the engine tells.
    limits: Limits | None = None  # Those that hold its slice.
    overrun: str | None = None  # How it broke them, for which it is ended.
    interruption: Interruption | None = None
    outcome: str | None = None  # How it ended, if the workload was then queued again.

    def cards(self, ask: Ask) -> float:
        """How many cards it holds, counting parts as fractions."""
        return sum(grant.cards(ask) for member in self.members for grant in member.grants)


class Origin(Model):
    """The shell that a run was asked from. A bare process starts there."""

    directory: str | None = None
    environment: dict[str, str] = Field(default_factory=dict)
    umask: int = 0o022


class Handover(Model):
    """What the server gives a run as it starts. No record or resource holds it.

    `masked` are the values to keep out of its log, and `login` is docker's config.json for its image.
    """

    variables: dict[str, str] = Field(default_factory=dict, repr=False)
    masked: tuple[str, ...] = Field((), repr=False)
    login: str | None = Field(None, repr=False)


class Carriage(Model):
    """What a pod takes from the server: files, by a courier, and a handover, by Secrets."""

    files: bool = False
    variables: bool = False
    login: bool = False


class WorkloadSpec(Model):
    user: str
    account: int | None = None  # The Unix account to run as; None for the server's own.
    confined: bool = False  # Its user has no right to that account, and so gets a container and no more.
    type: str | None = None
    ask: Ask | None = None
    command: tuple[str, ...]
    image: str | None = None
    env: dict[str, str] = Field(default_factory=dict)
    time: Duration | None = None
    nodes: int = 1  # Each gets the whole ask.
    priority: int = 0
    retries: int = 0
    sweep: Sweep | None = None
    origin: Origin = Field(default_factory=Origin)
    provenance: Provenance = Field(default_factory=Provenance)
    carriage: Carriage = Field(default_factory=Carriage)
    builds: bool = False  # It builds an image, and may push that to its project's names.
    workspace: Workspace | None = None  # For a run of an instance.
    stopped_by: str | None = None  # Stopping is a desired state: set once, it is carried out in the end.


class WorkloadStatus(Model):
    phase: Phase = Phase.QUEUED
    reason: str | None = None
    demand: Demand
    attempts: tuple[Attempt, ...] = ()
    ended_at: datetime | None = None
    outlook: Outlook | None = Field(None, exclude=True)  # Of a dry run that would wait.


class Workload(Resource):
    """`status` belongs to the cluster, which fills it in on accepting the workload."""

    uid: str
    project: str = DEFAULT_PROJECT
    created_at: datetime
    spec: WorkloadSpec
    status: WorkloadStatus | None = None
    handover: Handover | None = Field(None, exclude=True)  # On its way to Kubernetes.

    @property
    def state(self) -> WorkloadStatus:
        assert self.status is not None, "the workload has not been accepted yet"
        return self.status

    @property
    def attempt(self) -> Attempt | None:
        """The present or the last one. A workload that waits has none, even if it has run before."""
        state = self.state
        return state.attempts[-1] if state.attempts and state.phase is not Phase.QUEUED else None

    def with_status(self, **changes: object) -> "Workload":
        return self.but(status=self.state.but(**changes))

    @property
    def pinned_image(self) -> str | None:
        image = self.spec.image
        return image if image and "@sha256:" in image else self.attempt.image if self.attempt else None
