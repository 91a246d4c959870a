"""Everything that a decision depends on, as an index that is updated in place."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from runrig.model.hardware import CPU_FLAVOR, Node
from runrig.model.instance_types import InstanceType
from runrig.model.workloads import Demand, Member
from runrig.scheduling.books import NodeBook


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


@dataclass
class Line:
    """One user's waiting runs of one demand, oldest first, with their order of arrival.

    If the first cannot start then none can, so a pass costs the same however long the line is.
    """

    user: str
    demand: Demand
    runs: OrderedDict[str, int] = field(default_factory=OrderedDict)

    @property
    def first(self) -> str:
        return next(iter(self.runs))


class Snapshot:
    def __init__(self) -> None:
        self.types: dict[str, InstanceType] = {}
        self.nodes: dict[str, NodeBook] = {}
        self.queues: dict[Pool, dict[tuple[str, Demand], Line]] = {}
        self.last_turns: dict[tuple[Pool, str], int] = {}
        self._pools: dict[Pool, dict[str, NodeBook]] = {}
        self._waiting: dict[str, Line] = {}
        self._booked: dict[str, str] = {}
        self._clock = 0

    def set_node(self, node: Node) -> None:
        """Add a node, or take in what has changed on it. Its bookings stay."""
        book = NodeBook(node)
        if old := self.nodes.get(node.name):
            for name, (demand, member) in old.holders.items():
                book.hold(name, demand, member)
            for pool in Pool.all_on(old.node) - Pool.all_on(node):
                del self._pools[pool][node.name]
        self.nodes[node.name] = book
        for pool in Pool.all_on(node):
            self._pools.setdefault(pool, {})[node.name] = book

    def nodes_in(self, pool: Pool) -> list[NodeBook]:
        return list(self._pools.get(pool, {}).values())

    def lines(self) -> Iterator[Line]:
        for queue in self.queues.values():
            yield from queue.values()

    def enqueue(self, name: str, user: str, demand: Demand) -> None:
        queue = self.queues.setdefault(Pool.of(demand), {})
        line = self._waiting[name] = queue.setdefault((user, demand), Line(user, demand))
        self._clock += 1
        line.runs[name] = self._clock

    def book(self, name: str, user: str, demand: Demand, member: Member) -> None:
        """Give a run its place, which uses up its user's turn."""
        self.remove(name)
        self._clock += 1
        self.last_turns[Pool.of(demand), user] = self._clock
        if member.node in self.nodes:  # A restart may come with another fleet.
            self.nodes[member.node].hold(name, demand, member)
            self._booked[name] = member.node

    def remove(self, name: str) -> None:
        """Forget a run, whether it waits or holds a place."""
        if line := self._waiting.pop(name, None):
            del line.runs[name]
            if not line.runs:
                del self.queues[Pool.of(line.demand)][line.user, line.demand]
        if node := self._booked.pop(name, None):
            self.nodes[node].release(name)

    def copy_of(self, pool: Pool) -> "Snapshot":
        """One pool's nodes and queue, to try a decision on."""
        copy = Snapshot()
        copy.types, copy.last_turns, copy._clock = self.types, dict(self.last_turns), self._clock
        for book in self.nodes_in(pool):
            copy.nodes[book.node.name] = book
            copy.set_node(book.node)
        for key, line in self.queues.get(pool, {}).items():
            twin = copy.queues.setdefault(pool, {})[key] = Line(line.user, line.demand, line.runs.copy())
            copy._waiting |= dict.fromkeys(line.runs, twin)
        return copy
