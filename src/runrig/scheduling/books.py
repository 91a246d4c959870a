"""What is booked on each card and node, in integers, and what that leaves."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from runrig.model.hardware import CPU_FLAVOR, Card, Node, Partition, Profile
from runrig.model.instance_types import InstanceType
from runrig.model.limits import Slicing
from runrig.model.quantities import MIB
from runrig.model.workloads import SHARES_PER_CARD, Ask, Demand, Grant, Member, Mode

_UNPROBED = Slicing(memory="accounted")  # As on the node of an older agent.


class Pool(NamedTuple):
    """The hardware that types of one flavor and platform share. Each pool has a queue of its own."""

    flavor: str
    os: str
    arch: str

    @classmethod
    def of(cls, thing: InstanceType | Demand) -> "Pool":
        return cls(thing.flavor, thing.os, thing.arch)

    @classmethod
    def all_on(cls, node: Node) -> set["Pool"]:
        flavors = {CPU_FLAVOR, *(card.flavor for card in node.cards)}
        return {cls(flavor, node.os, node.arch) for flavor in flavors if flavor}


def slots(start: int, size: int) -> int:
    """A partition's memory slots, as bits."""
    return ((1 << size) - 1) << start


@dataclass(eq=False)
class CardBook:
    """A card is in one mode at a time: that of its holders, while it has any."""

    card: Card
    holders: dict[str, tuple[Ask, Grant]] = field(default_factory=dict)
    mode: Mode | None = None
    amount: int = 0
    compute: int = 0
    thousandths: int = 0  # That slices hold.

    def __post_init__(self) -> None:
        card = self.card
        self.flavor, self.slicing = card.flavor, card.slicing or _UNPROBED
        self.busy_outside = card.computing
        self.outside_mib = sum(process.memory_mib or 0 for process in card.processes)
        self.serves_whole = card.healthy and not card.mig and not card.withheld
        self.serves_parts = self.serves_whole and not card.whole_only
        self.profiles = {profile.name: profile for profile in card.profiles if not card.laid_out}

    def hold(self, name: str, ask: Ask, grant: Grant) -> None:
        self.holders[name] = ask, grant
        self.mode = ask.mode
        self.amount += grant.amount
        self.compute += ask.compute or 0
        self.thousandths += ask.thousandths

    def release(self, name: str) -> None:
        ask, grant = self.holders.pop(name)
        self.amount -= grant.amount
        self.compute -= ask.compute or 0
        self.thousandths -= ask.thousandths
        if not self.holders:
            self.mode = None

    @property
    def free(self) -> bool:
        return self.serves_whole and not self.busy_outside and not self.holders

    @property
    def shares_left(self) -> int:
        if self.serves_parts and not self.busy_outside and self.mode in (None, Mode.SHARED):
            return SHARES_PER_CARD - self.amount
        return 0

    @property
    def full_of_slices(self) -> bool:
        return len(self.holders) == self.slicing.most

    @property
    def thousandths_left(self) -> int:
        """Memory left for slices, less what is used outside runrig."""
        total = self.card.memory_mib
        if self.serves_parts and total and self.mode in (None, Mode.SLICED) and not self.full_of_slices:
            return max(0, 100 * (total - self.outside_mib) // total * 10 - self.thousandths)
        return 0

    @property
    def percent_left(self) -> int:
        return self.thousandths_left // 10

    @property
    def serves_partitions(self) -> bool:
        card = self.card
        return bool(card.healthy and card.mig and not card.withheld) and self.mode in (None, Mode.PARTITIONED)

    def idle_partitions(self, profile: str) -> list[Partition]:
        """Partitions made by hand that a run could borrow."""
        if not self.serves_partitions:
            return []
        taken = {grant.partition for _, grant in self.holders.values()}
        taken |= {process.partition for process in self.card.processes}
        # Without root no partition shows its place, so one that was made for a run looks like any other.
        made = any(grant.start is not None and ask.profile == profile for ask, grant in self.holders.values())
        return [
            partition
            for partition in self.card.partitions
            if partition.profile == profile and partition.id and not (partition.managed or partition.leaving)
            if partition.id not in taken and not (made and partition.start is None)
        ]

    def layout(self) -> dict[int, tuple[str | None, int]]:
        """The profile and size at each start, for partitions that exist or are promised."""
        layout = {
            partition.start: (partition.profile, partition.size)
            for partition in self.card.partitions
            if partition.start is not None and partition.size
        }
        for ask, grant in self.holders.values():
            if grant.start is not None and (profile := self.profiles.get(ask.profile or "")):
                layout[grant.start] = profile.name, profile.size
        return layout

    def open_starts(self, profile: Profile, also_taken: int = 0) -> list[int]:
        """Where a new partition of this profile could begin."""
        taken = also_taken
        for start, (_, size) in self.layout().items():
            taken |= slots(start, size)
        starts = [start for start in profile.starts if not taken & slots(start, profile.size)]
        return starts if self.serves_partitions else []

    def placeable(self, profile: Profile, also_taken: int = 0) -> int:
        """How many more of this profile could be made."""
        count = end = 0
        for start in sorted(self.open_starts(profile, also_taken)):
            if start >= end:
                count, end = count + 1, start + profile.size
        made = sum(name == profile.name for name, _ in self.layout().values())
        return max(0, min(count, profile.limit - made))

    def partition_sizes(self) -> dict[str, int]:
        """MiB for each profile that this card could ever offer as it stands."""
        made = {p.profile: p.memory_mib for p in self.card.partitions if p.profile and p.memory_mib}
        return made | {profile.name: profile.memory_mib for profile in self.profiles.values()}

    def partitions_left(self) -> dict[str, int]:
        return {
            name: len(self.idle_partitions(name))
            + (self.placeable(self.profiles[name]) if name in self.profiles else 0)
            for name in self.partition_sizes()
        }


class NodeBook:
    def __init__(self, node: Node) -> None:
        self.node, self.pools = node, Pool.all_on(node)
        self.cards = {card.id: CardBook(card) for card in node.cards if card.id}
        self.flavors: dict[str, list[CardBook]] = {}
        for book in self.cards.values():
            if book.flavor:
                self.flavors.setdefault(book.flavor, []).append(book)
        self.holders: dict[str, tuple[Demand, Member]] = {}
        self.milli_cpu_left = 0 if node.withheld else node.cpu * 1000 - node.outside_milli_cpu
        self.memory_left = 0 if node.withheld else node.memory - node.outside_memory_mib * MIB

    def cards_of(self, flavor: str) -> list[CardBook]:
        return list(self.flavors.get(flavor, ()))

    def has_room(self, demand: Demand) -> bool:
        return demand.reserved_milli_cpu <= self.milli_cpu_left and demand.memory <= self.memory_left

    def could_hold(self, demand: Demand) -> bool:
        return demand.reserved_milli_cpu <= self.node.cpu * 1000 and demand.memory <= self.node.memory

    def hold(self, name: str, demand: Demand, member: Member) -> None:
        self.holders[name] = demand, member
        self.milli_cpu_left -= demand.reserved_milli_cpu
        self.memory_left -= demand.memory
        for grant in member.grants:
            if grant.card in self.cards:  # A card can vanish from under its run.
                self.cards[grant.card].hold(name, demand.ask, grant)

    def release(self, name: str) -> None:
        demand, member = self.holders.pop(name)
        self.milli_cpu_left += demand.reserved_milli_cpu
        self.memory_left += demand.memory
        for grant in member.grants:
            if grant.card in self.cards:
                self.cards[grant.card].release(name)

    def emptied(self) -> "NodeBook":
        """This node as it would be once all of runrig's work on it had ended."""
        return NodeBook(self._idle)

    @cached_property
    def _idle(self) -> Node:
        cards = [
            card.but(partitions=tuple(p for p in card.partitions if not p.managed))
            for card in self.node.cards
        ]
        return self.node.but(cards=tuple(cards))
