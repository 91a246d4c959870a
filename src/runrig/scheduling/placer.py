"""Choose a node and cards for one member, from an index over the nodes. A cache never changes the choice.

Nodes that have the same left share a room, which is scored once. Each shape of request keeps its rooms in a
heap, and on its next turn scores only those that are new. The lowest score wins, and then the first name.
"""

import heapq
from bisect import bisect_left, insort
from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from runrig.model.mix import Mix
from runrig.model.workloads import Demand, Member, Mode
from runrig.scheduling.books import NodeBook, Pool
from runrig.scheduling.learning import Learner
from runrig.scheduling.placement import offer, slice_of
from runrig.scheduling.rooms import Space, Stock, stocks_of
from runrig.scheduling.scoring import Judge, Room, Score, Scorer

_MOST_RANKINGS = 1024


class Shape(NamedTuple):
    """What one member needs. `only` names the nodes that will do, where not all of its pool's will."""

    demand: Demand
    only: frozenset[str] | None = None


class Spare(NamedTuple):
    """What a run may have of a node that is reserved in part: no `kept` card, and so much CPU and RAM."""

    kept: frozenset[str]
    milli_cpu: int
    memory: int


@dataclass(eq=False)
class _Ranking:
    """An entry of the heap counts while its room has the stamp that it had then."""

    judge: Judge
    rooms: dict[Room, None]
    wanted: int
    seen: int = 0
    heap: list[tuple[Score, str, int, Room]] = field(default_factory=list)

    def catch_up(self, clock: int) -> None:
        heap, judge, seen, wanted = self.heap, self.judge, self.seen, self.wanted
        for room in reversed(self.rooms):
            if room.stamp <= seen:
                break
            if room.wanted & wanted == wanted and (score := judge(room)):
                heapq.heappush(heap, (score, room.names[0], room.stamp, room))
        self.seen = clock
        if len(heap) > 2 * len(self.rooms) + 16:
            heap[:] = [entry for entry in heap if entry[2] == entry[3].stamp]
            heapq.heapify(heap)

    def best(self, besides: Container[str]) -> list[tuple[Score, str]]:
        """The best node that is not one of these, and perhaps a few more."""
        heap, found, passed = self.heap, [], []
        while heap:
            score, first, stamp, room = heap[0]
            if stamp != room.stamp:
                heapq.heappop(heap)
            elif first not in besides:
                found.append((score, first))
                break
            else:
                passed.append(heapq.heappop(heap))
                if other := next((name for name in room.names if name not in besides), None):
                    found.append((score, other))
        for entry in passed:
            heapq.heappush(heap, entry)
        return found


class Placer:
    def __init__(self, mix: Mix | None = None, cached: bool = True) -> None:
        self._learner, self._cached, self._spread = Learner(mix or Mix()), cached, False
        self._books: dict[str, NodeBook] = {}
        self._stocks: dict[str, tuple[int, list[Stock]]] = {}  # They outlast the weights.
        self._forget()

    def _forget(self) -> None:
        self._scorer: Scorer | None = None
        self._changed = dict(self._books)
        self._rooms: dict[Hashable, Room] = {}
        self._homes: dict[str, Room] = {}
        self._pools: dict[Pool, dict[Room, None]] = {}  # In the order of their stamps.
        self._rankings: dict[tuple[Demand, int], _Ranking] = {}  # The last used comes last.
        self._clock = 0

    @property
    def spread(self) -> bool:
        return self._spread

    @spread.setter
    def spread(self, spread: bool) -> None:
        if spread != self._spread:
            self._spread = spread
            self._forget()

    @property
    def mix(self) -> Mix:
        """A placer that is made from this chooses as this one does."""
        return self._learner.mix

    def learn(self, shape: Shape) -> None:
        """Take in one arrival."""
        if self._learner.learn(*shape, len(self._books)):
            self._forget()

    def touch(self, book: NodeBook) -> None:
        """A node is new, or has changed, or has had something booked or released."""
        self._books[book.node.name] = self._changed[book.node.name] = book
        self._stocks.pop(book.node.name, None)

    def place(self, shape: Shape, spare: Mapping[str, Spare] | None = None) -> Member | None:
        """It books nothing. `spare` is by node, and is for a few nodes at most."""
        if self._scorer and (self._scorer.full or not self._cached):
            self._forget()
        scorer = self._scorer = self._scorer or self._new_scorer()
        (demand, only), spare = shape, spare or {}
        wanted = 0 if only is None else scorer.groups.get(only)
        if self._cached and wanted is not None:
            ranking = self._ranking(scorer, demand, wanted)
            found, judge = ranking.best(spare), ranking.judge
        else:
            judge = scorer.judge(demand)
            names = (name for name in (self._books if only is None else only) if name not in spare)
            found = self._scan(scorer, demand, judge, names)
        for name, left in spare.items():
            enough = demand.reserved_milli_cpu <= left.milli_cpu and demand.memory <= left.memory
            if enough and (only is None or name in only) and self._serves(name, demand):
                room = self._room(scorer, self._books[name], left.kept)
                if (demand.ask.mode is not Mode.CPU or name not in left.kept) and (score := judge(room)):
                    found.append((score, name))
        if not found:
            return None
        score, name = min(found)
        return self._member(self._books[name], demand, score[-1], spare[name].kept if name in spare else ())

    def _new_scorer(self) -> Scorer:
        return Scorer(self._learner.weights, self._spread)

    def _serves(self, name: str, demand: Demand) -> bool:
        return name in self._books and Pool.of(demand) in self._books[name].pools

    def _member(self, book: NodeBook, demand: Demand, space: Space, kept: Container[str]) -> Member:
        if demand.ask.mode is Mode.SLICED:
            cards = (card for card in book.flavors[demand.flavor] if card.card.id not in kept)
            grants = [slice_of(next(card for card in cards if Space.of(card) == space), demand.ask)]
        else:
            found = offer(book, demand, kept)
            assert found, "a room was scored that has no place"
            grants = found[1]
        return Member(node=book.node.name, grants=tuple(grants), simulated=book.node.simulated)

    def _room(self, scorer: Scorer, book: NodeBook, kept: Container[str] = ()) -> Room:
        wanted = scorer.wanted.get(book.node.name, 0)
        return Room(book, kept, wanted, tuple(map(scorer.shelf, stocks_of(book, wanted, kept))))

    def _scan(
        self, scorer: Scorer, demand: Demand, judge: Judge, names: Iterable[str]
    ) -> list[tuple[Score, str]]:
        if not self._cached:
            rooms = {self._room(scorer, self._books[n]): n for n in names if self._serves(n, demand)}
        else:
            self._settle(scorer)
            rooms, pool = {}, self._pools.get(Pool.of(demand), {})
            for name in names:
                if (room := self._homes.get(name)) and room in pool and name <= rooms.get(room, name):
                    rooms[room] = name
        return [(score, name) for room, name in rooms.items() if (score := judge(room))]

    def _ranking(self, scorer: Scorer, demand: Demand, wanted: int) -> _Ranking:
        self._settle(scorer)
        ranking = self._rankings.pop((demand, wanted), None) or _Ranking(
            scorer.judge(demand), self._pools.setdefault(Pool.of(demand), {}), wanted
        )
        self._rankings[demand, wanted] = ranking
        if len(self._rankings) > _MOST_RANKINGS:
            del self._rankings[next(iter(self._rankings))]
        ranking.catch_up(self._clock)
        return ranking

    def _settle(self, scorer: Scorer) -> None:
        """Move each node that has changed to the room that it now belongs in."""
        for name, book in self._changed.items():
            if old := self._homes.get(name):
                place = bisect_left(old.names, name)
                del old.names[place]
                if not place:
                    self._stamp(old)
            wanted = scorer.wanted.get(name, 0)
            if name not in self._stocks or self._stocks[name][0] != wanted:
                self._stocks[name] = wanted, stocks_of(book, wanted)
            room = Room(book, (), wanted, tuple(map(scorer.shelf, self._stocks[name][1])))
            room = self._homes[name] = self._rooms.setdefault(room.key, room)
            insort(room.names, name)
            if room.names[0] == name:
                self._stamp(room)
        self._changed.clear()

    def _stamp(self, room: Room) -> None:
        """Its first node is another, or it has none left."""
        room.stamp = self._clock = self._clock + 1
        for pool in room.pools:
            rooms = self._pools.setdefault(pool, {})
            rooms.pop(room, None)
            if room.names:
                rooms[room] = None
        if room.names:
            room.book = self._books[room.names[0]]
        else:
            del self._rooms[room.key]
