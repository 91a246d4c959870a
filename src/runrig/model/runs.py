"""Runs as users see them: the request, and one flat row for each run."""

import math
import re
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from runrig.model.base import Input, Label, Model, Name, shorten
from runrig.model.errors import Invalid
from runrig.model.keeping import ModelReference, Provenance, SecretName
from runrig.model.limits import Limits
from runrig.model.quantities import Duration, Size
from runrig.model.queueing import MAX_MEMBERS, MAX_RETRIES, Outlook, Priority, Sweep
from runrig.model.usage import measured_part
from runrig.model.workloads import Ask, Attempt, Grant, Member, Mode, Phase, Workload

# Linux refuses to start a program with a longer argument or variable.
MAX_WORD_BYTES = 128 * 1024 - 1
STOPPED_STATUS = 143
SIZES = ("gpus", "shares", "slice", "partition", "cpus")
IMAGE_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}"
PINNED_IMAGE = r"[A-Za-z0-9][A-Za-z0-9._:/-]{0,400}@sha256:[0-9a-f]{64}"
VARIABLE_PATTERN = r"[A-Za-z_][A-Za-z0-9_]*"


def _check_word(word: str) -> str:
    if re.search("[\0\ud800-\udfff]", word):
        raise Invalid(f"{shorten(word)} is not UTF-8 text without NUL; pass such data in a file")
    if len(word.encode()) > MAX_WORD_BYTES:
        raise Invalid("this is longer than 128 KiB; pass it in a file")
    return word


def _check_variable(name: str) -> str:
    if not re.fullmatch(VARIABLE_PATTERN, name):
        raise Invalid(f"{shorten(name)} is not a variable's name: use letters, digits and underscores")
    return name


def _check_image(image: str) -> str:
    if not re.fullmatch(IMAGE_PATTERN, image):
        raise Invalid(f"{shorten(image)} is not an image: name one such as docker.io/library/python:3.12")
    # Podman would read these from a path or another store, where docker sees only a name.
    if re.match(r"(dir|oci|oci-archive|docker-archive|docker-daemon|containers-storage|tarball|sif):", image):
        raise Invalid(f"{shorten(image)} is not an image's name: load the image first, and give its name")
    return image


Word = Annotated[str, AfterValidator(_check_word)]
Image = Annotated[
    str, AfterValidator(_check_image), Field(json_schema_extra={"pattern": f"^{IMAGE_PATTERN}$"})
]
Count = Annotated[int, Field(ge=1, le=100_000)]


def _no_fraction(value: object) -> object:
    if isinstance(value, str | float) and re.fullmatch(r"0?[.,][0-9]{1,9}", str(value)):
        raise Invalid(f"give a whole percent, such as 25 for a quarter, not {value}")
    return value


Percent = Annotated[int, Field(ge=1, le=100), BeforeValidator(_no_fraction)]


def _check_command(command: tuple[str, ...]) -> tuple[str, ...]:
    if not command[0]:
        raise Invalid("the command is empty: name a program after --")
    return command


Command = Annotated[tuple[Word, ...], Field(min_length=1), AfterValidator(_check_command)]
Variable = Annotated[str, AfterValidator(_check_variable)]


class Sizing(Input):
    """The type and the size of a run or an instance."""

    type: Label | None = None
    gpus: Count | None = None
    shares: Count | None = None
    slice: Percent | None = None
    compute: Percent | None = None
    partition: Label | None = None
    cpus: Count | None = None

    @property
    def size(self) -> dict[str, object]:
        return {name: value for name in (*SIZES, "compute") if (value := getattr(self, name))}

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        sizes = [size for size in SIZES if getattr(self, size)]
        if len(sizes) > 1:
            raise Invalid(f"--{sizes[0]} and --{sizes[1]} are different ways to size a run: give one of them")
        if self.compute and not self.slice:
            raise Invalid("--compute is a slice's share of compute: give --slice too")
        return self


class Options(Sizing):
    """Give at most one size. With none, a run gets one unit of its type; with no type either, one CPU."""

    image: Image | None = None
    time: Duration | None = None
    nodes: Annotated[int, Field(ge=1, le=MAX_MEMBERS)] = 1
    priority: Priority = 0
    retries: Annotated[int, Field(ge=0, le=MAX_RETRIES)] = 0
    env: dict[Variable, Word] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.nodes > 1 and (part := next((s for s in self.size if s not in ("gpus", "cpus")), None)):
            raise Invalid(f"--nodes takes whole cards or cores on each: use --gpus in place of --{part}")
        if taken := sorted(self.env.keys() & {"CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"}):
            raise Invalid(f"runrig sets {taken[0]} to the run's own cards: leave it out of --env")
        return self

    @property
    def ask(self) -> Ask | None:
        if self.slice:
            return Ask(mode=Mode.SLICED, amount=self.slice, compute=self.compute or self.slice)
        if self.partition is not None:
            return Ask(mode=Mode.PARTITIONED, profile=self.partition.strip().lower())
        counts = {Mode.EXCLUSIVE: self.gpus, Mode.SHARED: self.shares, Mode.CPU: self.cpus}
        return next((Ask(mode=mode, amount=count) for mode, count in counts.items() if count), None)


class Request(Options):
    command: Command


class Provisions(Input):
    """`secrets` are the project's, by name. `models` are NAME@ALIAS. `inputs` are runs, for their outputs."""

    cluster: Name | None = None
    secrets: Annotated[tuple[SecretName, ...], Field(max_length=100)] = ()
    models: Annotated[tuple[ModelReference, ...], Field(max_length=20)] = ()
    inputs: Annotated[tuple[Name, ...], Field(max_length=256)] = ()


class Shell(Input):
    """The caller's shell counts on the local cluster alone, and only if `machine` is that one or unsaid."""

    environment: dict[Annotated[Word, Field(pattern="^[^=]+$")], Word] = Field(default_factory=dict)
    umask: Annotated[int, Field(ge=0, le=0o777)] = 0o022
    machine: Label | None = None


class NewRun(Request, Provisions, Shell):
    """With no `cluster`, it goes to the first that could ever run it: the local one, then the rest by name.

    With no `project`, it is of `default`, or else of the only one in which the caller may start runs.
    It starts in `code`, which was sent to the project, or else in the shell's `directory`. With `offersCode`,
    the answer is 428 where that directory cannot be used.
    """

    name: Name | None = None
    project: Name | None = None
    directory: Annotated[Word, Field(pattern="^/")] | None = None
    code: Annotated[str, Field(pattern="^[a-z0-9-]{1,80}$")] | None = None
    commit: Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")] | None = None  # That the code was near.
    offers_code: bool = False


class Rerun(Shell):
    name: Name | None = None


class PriorityChange(Input):
    priority: Priority


class RunEvent(Model):
    """A `note` is a reason that the run gave for a time. The other kinds are its steps."""

    at: datetime
    phase: Phase
    kind: Literal["submitted", "placed", "started", "ended", "note"]
    message: str


class RunAttempt(Model):
    """`outcome` is how it ended, if the run was then queued again.

    `interruption` says what cut it short. `preempted` and `fault` cost the run none of its retries.
    """

    number: int
    nodes: tuple[str, ...]
    placed_at: datetime
    started_at: datetime | None = None
    ended_at: datetime | None = None
    exit_code: int | None = None
    interruption: str | None = None
    outcome: str | None = None

    @classmethod
    def of(cls, attempt: Attempt) -> "RunAttempt":
        return cls.model_construct(
            number=attempt.number,
            nodes=tuple(member.node for member in attempt.members),
            placed_at=attempt.placed_at,
            started_at=attempt.started_at,
            ended_at=attempt.ended_at,
            exit_code=attempt.exit_code,
            interruption=attempt.interruption.cause if attempt.interruption else None,
            outcome=attempt.outcome,
        )


class Run(Model):
    """`devices` are the IDs that the run sees. They, `node` and `grants` are of the first of its `members`.

    Those, `startedAt` and `exitCode` are of its present or last attempt, and are empty while it waits.
    `enforcement` tells a partition from other parts of a card. `limits` are those that hold a slice now.
    """

    name: str
    phase: Phase
    reason: str | None
    node: str | None
    devices: tuple[str, ...]
    grants: tuple[Grant, ...]
    user: str
    project: str
    cluster: str
    type: str
    flavor: str
    ask: Ask
    enforcement: Literal["accounted", "hardware"] | None
    cpu: float
    memory: Size
    command: tuple[str, ...]
    image: str | None
    time: Duration | None
    exit_code: int | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    simulated: bool
    instance: str | None = None  # The one that it is a start of.
    limits: Limits | None = None
    peak_memory_mib: int | None = None  # On any one card.
    mean_use: float | None = None  # In percent of what it held.
    suggested_slice: int | None = None
    commit: str | None = None
    image_digest: str | None = None
    directory: str | None = None  # Where it ran in place, with no copy kept.
    provenance: Provenance = Field(default_factory=Provenance)
    env: dict[str, str] | None = None  # Told of one run at a time, to those who could repeat it.
    nodes: int = 1  # Each gets the whole ask.
    members: tuple[Member, ...] = ()
    priority: int = 0
    retries: int = 0
    attempts: tuple[RunAttempt, ...] = ()
    sweep: Sweep | None = None
    outlook: Outlook | None = None  # Of a dry run that would wait.

    def member_on(self, node: str) -> Member | None:
        return next((member for member in self.members if member.node == node), None)

    @property
    def exit_status(self) -> int:
        """The status for a shell, once the run has ended. Only success gives 0."""
        if self.phase is Phase.SUCCEEDED:
            return 0
        return self.exit_code or (STOPPED_STATUS if self.phase is Phase.STOPPED else 1)

    @property
    def left_cards_unused(self) -> bool:
        """Not said of a short run, which may have done all its work between two readings."""
        long = self.started_at and self.ended_at and (self.ended_at - self.started_at).total_seconds() > 60
        return bool(long) and self.peak_memory_mib == self.mean_use == 0

    @classmethod
    def of(cls, workload: Workload, cluster: str) -> "Run":
        spec, status, attempt = workload.spec, workload.state, workload.attempt
        demand = status.demand
        member = attempt.members[0] if attempt else None
        grants = member.grants if member else ()
        use, held = (attempt.use, attempt.cards(demand.ask)) if attempt else (None, 0)
        could_be_a_slice = len(grants) == spec.nodes == 1 and demand.ask.mode is not Mode.PARTITIONED
        held_by: dict[Mode, Literal["accounted", "hardware"]] = {
            Mode.SHARED: "accounted",
            Mode.SLICED: "accounted",
            Mode.PARTITIONED: "hardware",
        }
        return cls.model_construct(
            name=workload.name,
            phase=status.phase,
            reason=status.reason,
            node=member.node if member else None,
            devices=tuple(grant.device for grant in grants),
            grants=grants,
            nodes=spec.nodes,
            members=attempt.members if attempt else (),
            priority=spec.priority,
            retries=spec.retries,
            attempts=tuple(map(RunAttempt.of, status.attempts)),
            sweep=spec.sweep,
            outlook=status.outlook,
            user=spec.user,
            project=workload.project,
            cluster=cluster,
            type=demand.type,
            flavor=demand.flavor,
            ask=demand.ask,
            enforcement=held_by.get(demand.ask.mode),
            instance=spec.workspace.instance if spec.workspace else None,
            limits=attempt.limits if attempt else None,
            cpu=demand.milli_cpu / 1000,
            memory=demand.memory,
            command=spec.command,
            image=spec.image,
            commit=spec.provenance.commit,
            image_digest=(workload.pinned_image or "").partition("@")[2] or None,
            directory=None if spec.provenance.code else spec.origin.directory,
            provenance=spec.provenance,
            time=spec.time,
            exit_code=attempt.exit_code if attempt else None,
            created_at=workload.created_at,
            started_at=attempt.started_at if attempt else None,
            ended_at=status.ended_at,
            simulated=bool(member and member.simulated),
            peak_memory_mib=use.peak_memory_mib if use else None,
            mean_use=round(100 * use.mean_cards / held, 1)
            if use and use.mean_cards is not None and held
            else None,
            suggested_slice=_enough(attempt, held)
            if attempt and status.phase is Phase.SUCCEEDED and could_be_a_slice
            else None,
        )


def _enough(attempt: Attempt, held: float) -> int | None:
    """A smaller slice, with a fifth more memory than the peak: readings come only every few seconds."""
    use = attempt.use
    if not (use and use.peak_memory_mib and use.card_memory_mib) or measured_part(attempt) < 0.75:
        return None
    needed = max(1.2 * use.peak_memory_mib / use.card_memory_mib, use.mean_cards or 0)
    percent = 5 * math.ceil(round(20 * needed, 6))
    return percent if percent < round(100 * held) else None
