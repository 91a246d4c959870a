"""How much of what is left on a node the learnt mix of requests can be expected to use. All is in integers.

Room is lost in four ways: a part of a card that little fits in, free cards too few for the larger requests,
cards without the CPU or RAM that requests bring with them, and requests that are confined to other nodes.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import accumulate

from runrig.model.workloads import Mode
from runrig.scheduling.learning import CARD, Kind
from runrig.scheduling.rooms import Space

_BITS = 16
_ONE = 1 << _BITS
_CHANCES = 16  # A gap counts as far as one of so many arrivals would fit in it.


class _Needs:
    """The distribution of the lesser need of two arrivals: a poor node is offered the more modest work."""

    def __init__(self, weighted: Iterable[tuple[int, int]]) -> None:
        weights: Counter[int] = Counter()
        for need, weight in weighted:
            weights[need] += weight
        self.needs, total = sorted(weights), weights.total()
        tails = list(accumulate(weights[need] for need in reversed(self.needs)))
        # At each place, the chance of that need or a greater one, and the mean of 1 / need over those.
        self.chances = [*(tail * tail * _ONE // (total * total) for tail in reversed(tails)), 0]
        inverses = [
            (self.chances[place] - self.chances[place + 1]) * CARD * _ONE // max(1, need)
            for place, need in enumerate(self.needs)
        ]
        self.inverses = [*accumulate(reversed(inverses), initial=0)][::-1]

    def above(self, supply: int) -> int:
        return self.chances[bisect_right(self.needs, supply)]

    def unfed(self, usable: int, supply: int) -> int:
        """How much of the cards the supply would leave idle, if these are needs for each card."""
        place = bisect_right(self.needs, supply * CARD // usable)
        return (usable * self.chances[place] - (supply * self.inverses[place] >> _BITS)) >> _BITS


class Worth:
    """For one flavor's cards, on the nodes that are in none of the `barred` groups."""

    def __init__(self, weights: Mapping[Kind, int], barred: Container[frozenset[str] | None]) -> None:
        self._kinds = kinds = [(kind, n) for kind, n in weights.items() if kind.only not in barred]
        self._total = sum(n for _, n in kinds) or 1
        self._open = self._total * _ONE // (sum(weights.values()) or 1)
        self._cpu = _Needs((kind.milli_cpu * CARD // kind.size, n * kind.size) for kind, n in kinds)
        self._memory = _Needs((kind.memory_mib * CARD // kind.size, n * kind.size) for kind, n in kinds)
        self._cpu_at_once = _Needs((kind.milli_cpu, n) for kind, n in kinds)
        self._memory_at_once = _Needs((kind.memory_mib, n) for kind, n in kinds)
        self._fillings: dict[Mode, list[int]] = {}
        self._too_few: dict[int, int] = {}

    def of_cards(self, spaces: Sequence[Space]) -> int:
        """In thousandths of a card, with CPU and RAM left aside."""
        return sum(map(self._of_card, spaces)) - self._lacking(sum(space.free for space in spaces))

    def lost(self, before: Space, after: Space, free: int) -> int:
        """By a change to one card, on a node that has so many free."""
        opening = self._lacking(free - 1) - self._lacking(free) if before.free else 0
        return self._of_card(before) - self._of_card(after) + opening

    def fed(self, usable: int, milli_cpu: int, memory_mib: int) -> int:
        """The worth of what is `usable` of the cards, given this CPU and RAM, in a far finer unit."""
        if usable <= 0:
            return 0
        unfed = max(self._cpu.unfed(usable, milli_cpu), self._memory.unfed(usable, memory_mib))
        barred = max(self._cpu_at_once.above(milli_cpu), self._memory_at_once.above(memory_mib))
        return (usable - unfed) * (_ONE - barred) * self._open

    def _of_card(self, space: Space) -> int:
        if space.free:
            return CARD
        mode = Mode.SHARED if space.shares else Mode.SLICED
        if mode not in self._fillings:
            self._fillings[mode] = self._filling(mode)
        return self._fillings[mode][space.size // 10]

    def _filling(self, mode: Mode) -> list[int]:
        """For each gap in percent, how much of it the arrivals that fit would fill, taken as they come."""
        sizes: Counter[int] = Counter()
        for kind, n in self._kinds:
            if kind.mode == mode:
                sizes[-(-kind.size // 10)] += n
        filled: list[int] = []
        never = self._total**_CHANCES
        for gap in range(101):
            fitting = [(size, n) for size, n in sizes.items() if size <= gap]
            weight = sum(n for _, n in fitting)
            mean = sum(n * (size * 10 + filled[gap - size]) for size, n in fitting) // (weight or 1)
            filled.append(mean * (never - (self._total - weight) ** _CHANCES) // never)
        return filled

    def _lacking(self, free: int) -> int:
        """What free cards lose by being too few for some requests."""
        if free not in self._too_few:
            larger = sum(n for kind, n in self._kinds if kind.size > free * CARD)
            self._too_few[free] = free * (larger * CARD // self._total)
        return self._too_few[free]
