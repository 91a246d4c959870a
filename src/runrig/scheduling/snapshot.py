"""Everything that a decision depends on, as an index that is updated in place."""

from collections import OrderedDict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.workloads import Demand, Member, Mode, Phase, Workload
from runrig.scheduling.books import NodeBook, Pool


class Waiting(NamedTuple):
    arrival: int
    name: str
    demand: Demand


@dataclass(eq=False)
class Line:
    """One user's waiting runs of one type and mode, oldest first.

    They are indexed by demand too. If the oldest run of a demand cannot start then none of them can, so a
    pass costs the same however long the line is.
    """

    user: str
    runs: OrderedDict[str, Waiting] = field(default_factory=OrderedDict)
    _alike: dict[Demand, OrderedDict[str, Waiting]] = field(default_factory=dict)

    @property
    def first(self) -> Waiting:
        return next(iter(self.runs.values()))

    def leaders(self) -> list[Waiting]:
        """The oldest run of each of the first few demands. A run that is one stays one while it waits."""
        return [next(iter(runs.values())) for runs in islice(self._alike.values(), 4)]

    def add(self, run: Waiting) -> None:
        self.runs[run.name] = self._alike.setdefault(run.demand, OrderedDict())[run.name] = run

    def remove(self, name: str) -> Waiting:
        run = self.runs.pop(name)
        alike = self._alike[run.demand]
        del alike[name]
        if not alike:
            del self._alike[run.demand]
        return run

    def oldest(self, most: int, besides: Container[Demand]) -> Waiting | None:
        """The oldest run that asks for no more than `most`."""
        if not (self.runs and most):
            return None
        if self.first.demand.ask.amount <= most and self.first.demand not in besides:
            return self.first
        small = (runs for demand, runs in self._alike.items() if demand.ask.amount <= most)
        return next(
            (run for run in sorted(next(iter(r.values())) for r in small) if run.demand not in besides), None
        )


class Snapshot:
    def __init__(self) -> None:
        self.types: dict[str, InstanceType] = {}
        self.nodes: dict[str, NodeBook] = {}
        self.queues: dict[Pool, dict[tuple[str, str, Mode], Line]] = {}
        self.last_turns: dict[tuple[Pool, str], int] = {}
        self._pools: dict[Pool, dict[str, NodeBook]] = {}
        self._waiting: dict[str, Line] = {}
        self._booked: dict[str, str] = {}
        self._unhoused: dict[str, tuple[Demand, Member]] = {}  # Booked on a node that is not known yet.
        self._clock = 0

    @classmethod
    def of(
        cls, types: Iterable[InstanceType], nodes: Iterable[Node], workloads: Mapping[str, Workload]
    ) -> "Snapshot":
        """Build the index afresh. `workloads` are by the names that decisions will use, oldest first."""
        snapshot = cls()
        snapshot.types = {kind.name: kind for kind in types}
        for node in nodes:
            snapshot.set_node(node)
        placed = []
        for name, workload in workloads.items():
            if workload.state.phase is Phase.QUEUED:
                snapshot.enqueue(name, workload.spec.user, workload.state.demand)
            elif workload.attempt and not workload.state.phase.ended:
                placed.append((workload.attempt.placed_at, name, workload.attempt.members[0]))
        for _, name, member in sorted(placed):
            snapshot.book(name, workloads[name].spec.user, workloads[name].state.demand, member)
        return snapshot

    def recall(self, turns: Iterable[tuple[Pool, str]]) -> None:
        """Take in whose turns came last, earliest first: those of ended runs are in no booking."""
        for turn in turns:
            self._clock += 1
            self.last_turns[turn] = self._clock

    def set_node(self, node: Node) -> None:
        """Add a node, or take in what has changed on it. Its bookings stay."""
        book = NodeBook(node)
        if old := self.nodes.get(node.name):
            for name, (demand, member) in old.holders.items():
                book.hold(name, demand, member)
            for pool in Pool.all_on(old.node) - Pool.all_on(node):
                del self._pools[pool][node.name]
        for name in [name for name, (_, member) in self._unhoused.items() if member.node == node.name]:
            book.hold(name, *self._unhoused.pop(name))
            self._booked[name] = node.name
        self.nodes[node.name] = book
        for pool in Pool.all_on(node):
            self._pools.setdefault(pool, {})[node.name] = book

    def nodes_in(self, pool: Pool) -> list[NodeBook]:
        return list(self._pools.get(pool, {}).values())

    def lines(self) -> Iterator[Line]:
        for queue in self.queues.values():
            yield from queue.values()

    def enqueue(self, name: str, user: str, demand: Demand) -> None:
        self._clock += 1
        self._add(user, Waiting(self._clock, name, demand))

    def _add(self, user: str, run: Waiting) -> None:
        queue = self.queues.setdefault(Pool.of(run.demand), {})
        line = self._waiting[run.name] = queue.setdefault(
            (user, run.demand.type, run.demand.ask.mode), Line(user)
        )
        line.add(run)

    def book(self, name: str, user: str, demand: Demand, member: Member) -> None:
        """Give a run its place, which uses up its user's turn."""
        self.remove(name)
        self._clock += 1
        self.last_turns[Pool.of(demand), user] = self._clock
        if member.node in self.nodes:
            self.nodes[member.node].hold(name, demand, member)
            self._booked[name] = member.node
        else:
            self._unhoused[name] = demand, member

    def remove(self, name: str) -> None:
        """Forget a run, whether it waits or holds a place."""
        if line := self._waiting.pop(name, None):
            demand = line.remove(name).demand
            if not line.runs:
                del self.queues[Pool.of(demand)][line.user, demand.type, demand.ask.mode]
        if node := self._booked.pop(name, None):
            self.nodes[node].release(name)
        self._unhoused.pop(name, None)

    def copy_of(self, pool: Pool) -> "Snapshot":
        """One pool's nodes and queue, to try a decision on."""
        copy = Snapshot()
        copy.types, copy.last_turns, copy._clock = self.types, dict(self.last_turns), self._clock
        for book in self.nodes_in(pool):
            copy.nodes[book.node.name] = book
            copy.set_node(book.node)
        for line in self.queues.get(pool, {}).values():
            for run in line.runs.values():
                copy._add(line.user, run)
        return copy
