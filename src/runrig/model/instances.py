"""Instances as users see them, with their templates, their volumes and their project's idle policy."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from runrig.model.base import Input, Label, Model, Name, shorten
from runrig.model.errors import Invalid
from runrig.model.keeping import SecretName
from runrig.model.limits import Limits
from runrig.model.quantities import GIB, Duration, Size
from runrig.model.runs import Command, Image, Sizing, Variable, Word
from runrig.model.workloads import Ask, Grant

DEFAULT_TEMPLATE = "shell"
DEFAULT_STORAGE = 15 * GIB
MAX_NAME_LENGTH = 48  # Its runs are named after it.

InstancePhase = Literal["Queued", "Starting", "Ready", "Stopping", "Stopped", "Failed"]


def _check_name(name: str) -> str:
    if len(name) > MAX_NAME_LENGTH:
        raise Invalid(f"use up to {MAX_NAME_LENGTH} characters")
    return name


def _check_mount_path(path: str) -> str:
    parts = path.strip("/").split("/")
    if not re.fullmatch(r"(/[\w.@+-]+){1,10}/?", path, re.ASCII) or {".", ".."} & set(parts):
        raise Invalid(f"{shorten(path)} is not a place to mount a volume: give a path such as /data")
    if parts[0] in ("runrig", "dev", "proc", "sys", "etc") or parts == ["workspace"]:
        raise Invalid(f"{path} is in use in every instance: give a path such as /data")
    return "/" + "/".join(parts)


def _check_program(command: tuple[str, ...]) -> tuple[str, ...]:
    if command and not command[0]:
        raise Invalid("its first word is empty: name a program after --")
    return command


class Port(Input):
    """A web port. It is opened at `path`, in which {token} stands for the instance's own."""

    port: Annotated[int, Field(ge=1, le=65535)]
    name: Label | None = None
    path: Annotated[str, Field(pattern=r"^/([^/\\\x00-\x20][^\x00-\x20]*)?$", max_length=500)] = "/"


class VolumeUse(Input):
    """In a container it is at `path`, by default /volumes/NAME."""

    name: Name
    path: Annotated[str, Field(max_length=200), AfterValidator(_check_mount_path)] | None = None
    read_only: bool = False


Ports = Annotated[tuple[Port, ...], Field(max_length=16)]
Volumes = Annotated[tuple[VolumeUse, ...], Field(max_length=16)]
Secrets = Annotated[tuple[SecretName, ...], Field(max_length=100)]


class Contents(Input):
    """With no `command`, an instance only waits for its shells."""

    image: Image | None = None
    command: Command | None = None
    env: dict[Variable, Word] = Field(default_factory=dict)
    ports: Ports = ()
    volumes: Volumes = ()


class NewTemplate(Contents):
    """`vendor` is the maker of the cards that its image is for, or `cpu`."""

    description: Label | None = None
    vendor: Annotated[str, Field(pattern="^[a-z0-9]{1,32}$")] | None = None


class Template(NewTemplate):
    """One with no `project` is built in."""

    model_config = Model.model_config | {"extra": "ignore"}

    name: str
    project: str | None = None


class NewInstance(Sizing, Contents):
    """Its own contents are added to its template's, and win. With `shared`, other members may enter."""

    name: Annotated[Name, AfterValidator(_check_name)]
    project: Name | None = None
    cluster: Name | None = None
    template: Name = DEFAULT_TEMPLATE
    secrets: Secrets = ()
    storage: Size | None = None
    shared: bool = False


class InstanceChange(Sizing):
    """What is left out stays. A size replaces the old one, and so does a type that is given with none.

    An empty image or command gives it its template's again.
    """

    template: Name | None = None
    image: Image | Literal[""] | None = None
    command: Annotated[tuple[Word, ...], AfterValidator(_check_program)] | None = None
    env: dict[Variable, Word] | None = None
    ports: Ports | None = None
    volumes: Volumes | None = None
    secrets: Secrets | None = None
    shared: bool | None = None


class Instance(Model):
    """`run` is its present or last one. `stopsAt` is when it will be stopped, if it stays idle."""

    name: str
    phase: InstancePhase
    reason: str | None = None
    user: str
    project: str
    cluster: str
    type: str
    ask: Ask
    cpu: float
    memory: Size
    storage: Size
    template: str
    image: str | None = None
    ports: tuple[Port, ...] = ()
    volumes: tuple[VolumeUse, ...] = ()
    shared: bool = False
    run: str | None = None
    node: str | None = None
    grants: tuple[Grant, ...] = ()
    limits: Limits | None = None
    simulated: bool = False
    created_at: datetime
    started_at: datetime | None = None
    stops_at: datetime | None = None
    warnings: tuple[str, ...] = ()

    @property
    def at_rest(self) -> bool:
        return self.phase in ("Stopped", "Failed")


class Gauge(Model):
    """Use against the instance's own budget. What cannot be measured is None."""

    used: float | None = None
    budget: float


class Gauges(Model):
    """In cores, MiB and cards."""

    cpu: Gauge
    memory: Gauge
    storage: Gauge
    cards: Gauge | None = None
    card_memory: Gauge | None = None


class Extension(Input):
    by: Annotated[Duration, Field(le=7 * 86400)] | None = None


class IdlePolicy(Input):
    """An instance that has been idle for `after` is stopped. Its user is told `warning` before that."""

    after: Annotated[Duration, Field(ge=1)] | None = None
    warning: Duration = 900


class NewVolume(Input):
    """With no `offer`, it is of its cluster's default storage."""

    name: Name
    size: Size
    cluster: Name | None = None
    offer: Name | None = None


class Volume(Model):
    name: str
    project: str
    cluster: str
    size: Size
    offer: str | None = None
    user: str
    created_at: datetime
    used_by: tuple[str, ...] = ()


class StorageOffer(Input):
    """Storage that an administrator offers for volumes: a class, or an NFS export given as HOST:/PATH."""

    name: Name
    cluster: Name
    storage_class: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.-]{0,252}$")] | None = None
    nfs: (
        Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]{0,252}:/[A-Za-z0-9_./-]{0,500}$")] | None
    ) = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.storage_class) == bool(self.nfs):
            raise Invalid("give a storage class or an NFS export, and not both")
        return self


class RegistryLogin(Model):
    host: str
    username: str
    project: str


class NewRegistryLogin(Input):
    host: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.-]{0,252}(:[0-9]{1,5})?$")]
    username: Annotated[str, Field(pattern=r"^[^:\x00-\x1f]{1,200}$")]
    password: Annotated[str, Field(min_length=1, max_length=16384, repr=False)]
