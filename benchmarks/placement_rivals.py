"""Best Fit and FGD, as Weng et al. describe them (USENIX ATC 2023), inside runrig's placer.

They replace only its score, and so have the same rooms, heaps and caches. Neither learns, so neither ever has
to empty them. FGD is told the whole trace in advance, as in the paper.
"""

import math
from bisect import bisect_right
from collections import Counter
from functools import cache
from itertools import accumulate

from runrig.model.workloads import Mode
from runrig.scheduling.learning import CARD, Kind, size_of
from runrig.scheduling.placer import Placer
from runrig.scheduling.rooms import Space
from runrig.scheduling.scoring import Scorer, Shelf
from runrig.simulation.traces import FLAVOR

NOWHERE = Space()


class NoWorth:
    """Spares the rivals the cost of runrig's own score."""

    def of_cards(self, spaces):
        return sum(space.size for space in spaces)

    def fed(self, *_):
        return 0


def outcomes(shelf, demand):
    """The spaces that each way to place the demand would leave, and the one that a slice would take."""
    ask, spaces = demand.ask, shelf.stock.spaces if shelf else ()
    if ask.mode is Mode.CPU:
        return [(spaces, NOWHERE)]
    if ask.mode is Mode.EXCLUSIVE:
        return [(spaces[: -ask.amount], NOWHERE)] * (sum(space.free for space in spaces) >= ask.amount)
    places = {space: place for place, space in enumerate(spaces) if space.takes(ask)}
    return [
        (tuple(sorted([*spaces[:at], space.less(ask, ask.amount), *spaces[at + 1 :]])), space)
        for space, at in places.items()
    ]


class Rival(Scorer):
    def __init__(self, nodes, jobs):
        groups = dict.fromkeys(job.only for job in jobs)
        super().__init__({Kind(FLAVOR, "", 1, 0, 0, only): 1 for only in groups}, spread=False)
        self.shelf = cache(lambda stock: Shelf(stock, NoWorth()))
        self.most_cpu = 1000 * max(node.cpu for node in nodes)
        self.most_cards = CARD * max(len(node.cards) for node in nodes)


class BestFit(Rival):
    """The fullest card of the node with the least CPU and cards left, as parts of the largest node's."""

    def __init__(self, nodes, jobs):
        super().__init__(nodes, jobs)
        self._tightest = {}

    def judge(self, demand):
        cpu, memory, size = demand.reserved_milli_cpu, demand.memory, size_of(demand)
        tightest = self._tightest.setdefault(demand.ask, {})

        def judge(room):
            if cpu > room.cpu or memory > room.memory:
                return None
            if (shelf := room.shelves.get(FLAVOR)) not in tightest:
                tightest[shelf] = min((space for _, space in outcomes(shelf, demand)), default=None)
            if not (space := tightest[shelf]):
                return None
            cards = shelf.usable - size if shelf else 0
            return (room.cpu - cpu) * self.most_cards + cards * self.most_cpu, space

        return judge


class Fgd(Rival):
    """The node and card where fragmentation falls most, by the paper's rounded score."""

    def __init__(self, nodes, jobs):
        super().__init__(nodes, jobs)
        shapes = Counter((size_of(job.demand), job.only, job.demand.milli_cpu) for job in jobs)
        self._typical = Counter()
        for shape, count in shapes.most_common():  # The commonest, which make up 95% of the pods.
            if self._typical.total() < 0.95 * len(jobs):
                self._typical[shape] = count
        self._total = self._typical.total()
        self._usable, self._outcomes = cache(self._usable), {}

    def _usable(self, sizes, wanted):
        """The shapes' needs of CPU, and what the shapes up to each could use of the cards, on average."""
        usable = Counter()
        for (size, only, cpu), count in self._typical.items():
            enough = sum(each for each in sizes if each >= min(size, CARD))
            if 0 < size <= enough and (only is None or self.groups[only] & wanted):
                usable[cpu] += enough * count / self._total
        needs = sorted(usable)
        return sum(sizes), needs, [0, *accumulate(usable[need] for need in needs)]

    def judge(self, demand):
        cpu, memory = demand.reserved_milli_cpu, demand.memory
        known = self._outcomes.setdefault(demand.ask, {})

        def table(spaces, wanted):
            return self._usable(tuple(space.size for space in spaces), wanted)

        def fragmentation(table, cpu_left):
            left, needs, usable = table
            return left - usable[bisect_right(needs, cpu_left)]

        def judge(room):
            if cpu > room.cpu or memory > room.memory:
                return None
            if (shelf := room.shelves.get(FLAVOR)) not in known:
                ways = [(table(after, room.wanted), space) for after, space in outcomes(shelf, demand)]
                known[shelf] = table(shelf.stock.spaces if shelf else (), room.wanted), ways
            before, ways = known[shelf]
            if not ways:
                return None
            had = fragmentation(before, room.cpu)
            falls = ((had - fragmentation(after, room.cpu - cpu), space) for after, space in ways)
            return min((-int(100 / (1 + math.exp(-fall / 1000))), space) for fall, space in falls)

        return judge


class RivalPlacer(Placer):
    def __init__(self, scorer):
        super().__init__()
        self._new_scorer = lambda: scorer

    def learn(self, shape):
        pass
