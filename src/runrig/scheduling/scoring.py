"""Score the places that a request could take. The lowest score wins.

A score has three parts: what the mode insists on, such as the best links; the worth that the node would lose,
or for `spread` how full it would be; and how tightly the request would fit.
"""

from collections.abc import Callable, Container, Hashable, Mapping
from typing import Any, NamedTuple

from runrig.model.hardware import CPU_FLAVOR
from runrig.model.quantities import MIB
from runrig.model.workloads import Demand, Mode
from runrig.scheduling.books import NodeBook
from runrig.scheduling.learning import CARD, Kind, size_of
from runrig.scheduling.placement import offer
from runrig.scheduling.rooms import Space, Stock
from runrig.scheduling.worth import Worth

_MOST_REMEMBERED = 200_000
_NOWHERE = Space()

# It ends with the space that a slice would take.
Score = tuple[Any, ...]


class Shelf:
    """A stock with its worth. There is one for each distinct stock, so it can be a key as it is."""

    def __init__(self, stock: Stock, worth: Worth) -> None:
        self.stock, self.worth, self.usable = stock, worth, worth.of_cards(stock.spaces)


class Room:
    """What is left on the nodes with these `names`, of which `book` is one. `key` has all that counts."""

    def __init__(self, book: NodeBook, kept: Container[str], wanted: int, shelves: tuple[Shelf, ...]) -> None:
        node, self.book, self.kept, self.wanted = book.node, book, kept, wanted
        self.cpu, self.memory = book.milli_cpu_left, book.memory_left
        self.key = self.cpu, self.memory, wanted, shelves, node.cpu, node.os, node.arch, bool(book.cards)
        self.shelves = {s.stock.flavor: s for s in shelves if s.stock.spaces or s.stock.partitioned}
        self.pools = [pool for pool in book.pools if pool.flavor == CPU_FLAVOR or pool.flavor in self.shelves]
        self.worth = sum(s.worth.fed(s.usable, self.cpu, self.memory // MIB) for s in self.shelves.values())
        self.names: list[str] = []
        self.stamp = 0


Judge = Callable[[Room], Score | None]


class _Take(NamedTuple):
    """The best that a node's cards can do for an ask, whatever its CPU and RAM."""

    insisted: tuple[int, ...]
    usable: int
    fullness: int
    fit: tuple[int, ...]
    space: Space


class Scorer:
    """It lasts as long as its weights do. `groups` have a bit each, and `wanted` has each node's bits."""

    def __init__(self, weights: Mapping[Kind, int], spread: bool) -> None:
        self._weights, self._spread = weights, spread
        groups = dict.fromkeys(kind.only for kind in weights if kind.only is not None)
        self.groups = {group: 1 << place for place, group in enumerate(groups)}
        self.wanted: dict[str, int] = {}
        for group, bit in self.groups.items():
            for name in group:
                self.wanted[name] = self.wanted.get(name, 0) | bit
        self._worths: dict[tuple[str, int], Worth] = {}
        self._shelves: dict[Stock, Shelf] = {}
        self._takes: dict[Hashable, dict[Shelf, _Take | None]] = {}
        self._remembered = 0

    @property
    def full(self) -> bool:
        return self._remembered > _MOST_REMEMBERED

    def shelf(self, stock: Stock) -> Shelf:
        if not (shelf := self._shelves.get(stock)):
            if not (worth := self._worths.get((stock.flavor, stock.wanted))):
                kinds = {kind: n for kind, n in self._weights.items() if kind.flavor == stock.flavor}
                barred = {group for group, bit in self.groups.items() if not bit & stock.wanted}
                worth = self._worths[stock.flavor, stock.wanted] = Worth(kinds, barred)
            shelf = self._shelves[stock] = Shelf(stock, worth)
            self._remembered += 4
        return shelf

    def judge(self, demand: Demand) -> Judge:
        """A room's score for this demand, or None if it does not fit."""
        self._remembered += 1
        return self._for_cores(demand) if demand.ask.mode is Mode.CPU else self._for_cards(demand)

    def _for_cores(self, demand: Demand) -> Judge:
        """CPU work takes cores that cards may need, so it prefers nodes with no cards."""
        cpu, memory, spread = demand.reserved_milli_cpu, demand.memory, self._spread

        def judge(room: Room) -> Score | None:
            if cpu > room.cpu or memory > room.memory:
                return None
            cpu_left, mib_left = room.cpu - cpu, (room.memory - memory) // MIB
            if spread:
                cost = -(cpu_left * 1000 // max(1, room.book.node.cpu))
            else:
                cost = room.worth
                for shelf in room.shelves.values():
                    cost -= shelf.worth.fed(shelf.usable, cpu_left, mib_left)
            return bool(room.book.cards), cost, -cpu_left, _NOWHERE

        return judge

    def _for_cards(self, demand: Demand) -> Judge:
        ask, flavor, spread = demand.ask, demand.flavor, self._spread
        cpu, memory = demand.reserved_milli_cpu, demand.memory
        # A stock does not tell one MIG layout from another.
        lasting = ask.mode is not Mode.PARTITIONED
        takes = self._takes.setdefault(ask, {}) if lasting else {}

        def judge(room: Room) -> Score | None:
            if cpu > room.cpu or memory > room.memory or not (shelf := room.shelves.get(flavor)):
                return None
            if shelf in takes:
                take = takes[shelf]
            else:
                take = _take(room, shelf, demand)
                if lasting:
                    takes[shelf] = take
                    self._remembered += 1
            if not take:
                return None
            insisted, usable, cost, fit, space = take
            if not spread:
                cpu_left, mib_left = room.cpu - cpu, (room.memory - memory) // MIB
                cost = room.worth
                for each in room.shelves.values():
                    cost -= each.worth.fed(usable if each is shelf else each.usable, cpu_left, mib_left)
            return insisted, cost, fit, space

        return judge


def _take(room: Room, shelf: Shelf, demand: Demand) -> _Take | None:
    ask, stock, worth = demand.ask, shelf.stock, shelf.worth
    spaces, space = stock.spaces, _NOWHERE
    free = sum(each.free for each in spaces)
    insisted: tuple[int, ...] = ()
    fit: tuple[int, ...] = (free,)
    if ask.mode is Mode.SLICED:
        losses = [
            (worth.lost(each, each.less(ask, ask.amount), free), each.free, each.thousandths, each)
            for each in set(spaces)
            if each.takes(ask)
        ]
        if not losses:
            return None
        lost, opened, left, space = min(losses)
        usable, fit = shelf.usable - lost, (opened, left, free)
    elif ask.mode is Mode.EXCLUSIVE:
        if free < ask.amount:
            return None
        linked = stock.links and ask.amount > 1 and offer(room.book, demand, room.kept)
        insisted = (linked[0][0] if linked else 0,)
        usable = worth.of_cards(spaces[: -ask.amount])  # The free ones come last.
    elif not (found := offer(room.book, demand, room.kept)):
        return None
    elif ask.mode is Mode.SHARED:
        after = list(spaces)
        for grant in found[1]:
            taken = Space.of(room.book.cards[grant.card])
            after[after.index(taken)] = taken.less(ask, grant.amount)
        insisted, usable, fit = found[0][:1], worth.of_cards(after), found[0][1:]
    else:
        insisted, usable = found[0], shelf.usable
    held = stock.cards * CARD - sum(each.size for each in spaces) + size_of(demand)
    return _Take(insisted, usable, held * 1000 // stock.cards, fit, space)
