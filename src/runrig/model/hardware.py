"""Cards and the nodes that hold them. A fact that could not be read is None, never zero."""

import re
from typing import Literal

from runrig.model.base import Model, Resource
from runrig.model.quantities import Size

CPU_FLAVOR = "CPU-only"


def flavor_of(model: str) -> str:
    """A card model as GPU Feature Discovery spells it in a label."""
    return "-".join(re.sub(r"[^A-Za-z0-9._\s-]", "", model).split())


class CardProcess(Model):
    """A process that holds memory on a card. With no pid, it is memory that no listed process explains."""

    pid: int | None = None
    name: str | None = None
    user: str | None = None
    memory_mib: int | None = None
    display: bool = False  # It only draws, which leaves the card free for work.
    partition: str | None = None


class Profile(Model):
    """A size of hardware partition. One covers `size` memory slots from one of `starts`."""

    name: str
    memory_mib: int
    size: int
    starts: tuple[int, ...]
    limit: int


class Partition(Model):
    """A partition that exists. It has no `id` while it lacks the compute half that would make it usable."""

    profile: str | None = None
    id: str | None = None
    memory_mib: int | None = None
    start: int | None = None
    size: int | None = None
    instance: int | None = None
    compute_instance: int | None = None
    managed: bool = False  # Made by runrig for one run, rather than by hand.


class Card(Model):
    vendor: str
    index: int
    id: str | None = None
    model: str | None = None
    memory_mib: int | None = None
    pci_address: str | None = None
    minor: int | None = None
    driver: str | None = None
    healthy: bool = True
    note: str | None = None  # Why the card is unhealthy, or what limits its use.
    mig: bool | None = None  # None where the card has no such mode.
    profiles: tuple[Profile, ...] = ()
    partitions: tuple[Partition, ...] = ()
    processes: tuple[CardProcess, ...] = ()  # On a Node, only those that runrig did not start.
    simulated: bool = False

    @property
    def flavor(self) -> str | None:
        return flavor_of(self.model) if self.model else None


class Inventory(Model):
    """The cards of one machine. `note` says why there are none."""

    cards: tuple[Card, ...] = ()
    note: str | None = None


Os = Literal["linux"]
Arch = Literal["amd64", "arm64", "ppc64le", "s390x", "riscv64"]


class Node(Resource):
    os: str = "linux"
    arch: str = "amd64"
    cpu: int
    memory: Size
    cards: tuple[Card, ...] = ()
    note: str | None = None
    simulated: bool = False
