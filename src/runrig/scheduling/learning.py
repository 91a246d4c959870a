"""Learn the mix of requests from their arrivals, in integers and in bounded room.

Placement goes by weights that change only at the end of a round, so that scores can be cached within one.
Rounds double in length at first, since the first arrivals teach the most. A full one forgets a quarter of
the past.
"""

from collections import Counter
from typing import NamedTuple

from runrig.model.mix import Mix, Seen
from runrig.model.quantities import MIB
from runrig.model.workloads import SHARES_PER_CARD, Demand, Mode

CARD = 1000
ROUND = 2048  # Arrivals in a full round, at the least.
MOST_KINDS, MOST_GROUPS = 512, 32
_ONE_ARRIVAL = 16  # In weight, which leaves it room to fade.


class Kind(NamedTuple):
    """Requests for cards that are alike. CPU and RAM are rounded down, by less than a sixteenth."""

    flavor: str
    mode: str
    size: int
    milli_cpu: int
    memory_mib: int
    only: frozenset[str] | None = None


def size_of(demand: Demand) -> int:
    """In thousandths of a card. Cores and partitions take nothing from the cards that other modes use."""
    ask = demand.ask
    if ask.mode is Mode.SLICED:
        return ask.thousandths
    return ask.amount * {Mode.EXCLUSIVE: CARD, Mode.SHARED: CARD // SHARES_PER_CARD}.get(ask.mode, 0)


def _coarse(number: int) -> int:
    lost = max(0, number.bit_length() - 5)
    return number >> lost << lost


class Learner:
    def __init__(self, mix: Mix) -> None:
        self._mix: Mix | None = mix
        self._arrivals = mix.arrivals
        groups = [frozenset(names) for names in mix.groups]
        self._groups = {group: group for group in groups}  # One object for each, which compares quickly.
        self.weights: dict[Kind, int] = {}
        self._recent: dict[Kind, int] = {}  # It has every kind, in the order of their first arrivals.
        for seen in mix.seen:
            only = None if seen.group is None else groups[seen.group]
            kind = Kind(seen.flavor, seen.mode, seen.size, seen.milli_cpu, seen.memory_mib, only)
            self._recent[kind] = seen.recent
            if seen.weight:
                self.weights[kind] = seen.weight

    @property
    def mix(self) -> Mix:
        if self._mix is None:
            places = {group: place for place, group in enumerate(self._groups)}
            seen = tuple(
                Seen(
                    flavor=kind.flavor,
                    mode=kind.mode,
                    size=kind.size,
                    milli_cpu=kind.milli_cpu,
                    memory_mib=kind.memory_mib,
                    group=None if kind.only is None else places[kind.only],
                    weight=self.weights.get(kind, 0),
                    recent=recent,
                )
                for kind, recent in self._recent.items()
            )
            groups = tuple(tuple(sorted(group)) for group in places)
            self._mix = Mix(arrivals=self._arrivals, seen=seen, groups=groups)
        return self._mix

    def learn(self, demand: Demand, only: frozenset[str] | None, nodes: int) -> bool:
        """Whether the weights have changed."""
        if not (size := size_of(demand)):
            return False
        if only is not None and len(self._groups) < MOST_GROUPS:
            self._groups.setdefault(only, only)
        kind = Kind(
            demand.flavor,
            demand.ask.mode.value,
            size,
            _coarse(demand.reserved_milli_cpu),
            _coarse(demand.memory // MIB),
            None if only is None else self._groups.get(only),
        )
        if kind in self._recent or len(self._recent) < MOST_KINDS:
            self._recent[kind] = self._recent.get(kind, 0) + 1
        self._mix = None
        self._arrivals += 1
        full = max(ROUND, 1 << nodes.bit_length())  # Each node is scored anew after a round.
        if self._arrivals % full == 0:
            self._end_round(forget=True)
        elif self._arrivals < full and self._arrivals.bit_count() == 1:
            self._end_round(forget=False)
        else:
            return False
        return True

    def _end_round(self, forget: bool) -> None:
        """The rarest kinds and groups go, so that new ones always find room in the next round."""
        weights: Counter[Kind] = Counter()
        groups: Counter[frozenset[str]] = Counter()
        for kind, recent in self._recent.items():
            past = self.weights.get(kind, 0)
            weights[kind] = (past * 3 // 4 if forget else past) + recent * _ONE_ARRIVAL
            if kind.only is not None:
                groups[kind.only] += weights[kind]
        common = {group for group, _ in groups.most_common(MOST_GROUPS * 3 // 4)}
        self.weights = {
            kind: weight
            for kind, weight in weights.most_common(MOST_KINDS * 3 // 4)
            if weight and (kind.only is None or kind.only in common)
        }
        self._recent = dict.fromkeys(self.weights, 0)
        self._groups = {kind.only: kind.only for kind in self.weights if kind.only is not None}
