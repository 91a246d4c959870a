"""Choose a node and cards for one member, from an index over the nodes. A cache never changes the choice."""

from collections.abc import Mapping
from typing import NamedTuple

from runrig.model.mix import Mix
from runrig.model.workloads import Demand, Member
from runrig.scheduling.books import NodeBook, Pool
from runrig.scheduling.placement import offer


class Shape(NamedTuple):
    """What one member needs. `only` names the nodes that will do, where not all of its pool's will."""

    demand: Demand
    only: frozenset[str] | None = None


class Spare(NamedTuple):
    """What a run may have of a node that is reserved in part: no `kept` card, and so much CPU and RAM."""

    kept: frozenset[str]
    milli_cpu: int
    memory: int


class Placer:
    def __init__(self, mix: Mix | None = None, cached: bool = True) -> None:
        self.spread = False
        self._arrivals = mix.arrivals if mix else 0
        self._books: dict[str, NodeBook] = {}

    @property
    def mix(self) -> Mix:
        """A placer that is made from this chooses as this one does."""
        return Mix(arrivals=self._arrivals)

    def learn(self, shape: Shape) -> None:
        """Take in one arrival."""
        self._arrivals += 1

    def touch(self, book: NodeBook) -> None:
        """A node is new, or has changed, or has had something booked or released."""
        self._books[book.node.name] = book

    def place(self, shape: Shape, spare: Mapping[str, Spare] | None = None) -> Member | None:
        """It books nothing. `spare` is by node, and is for a few nodes at most."""
        demand, pool, offers = shape.demand, Pool.of(shape.demand), []
        for name, book in self._books.items():
            if pool not in book.pools or (shape.only is not None and name not in shape.only):
                continue
            left = spare.get(name) if spare else None
            if left and (demand.reserved_milli_cpu > left.milli_cpu or demand.memory > left.memory):
                continue
            if book.has_room(demand) and (found := offer(book, demand, left.kept if left else ())):
                offers.append((found[0], name, found[1]))
        if not offers:
            return None
        _, name, grants = min(offers)
        return Member(node=name, grants=tuple(grants), simulated=self._books[name].node.simulated)
