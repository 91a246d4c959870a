"""A cluster's recent readings. Each replica keeps its own, in memory, so a restart forgets them."""

import math
from array import array
from collections import OrderedDict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from operator import sub

from runrig.metrics.collecting import total
from runrig.model.readings import History, Moment, NodeReading, Point

KEPT = timedelta(hours=1)
MOST_POINTS = 240
MOST_RUNS = 2000
STALE = timedelta(minutes=2)
_NAMES = tuple(Point.model_fields)
_WIDTH = 1 + len(_NAMES)
_MEMORY = 1 + _NAMES.index("memory_mib")


class _Series:
    """Rows of a time and a Point's values, packed. When it is full it is thinned, keeping memory's peaks."""

    def __init__(self) -> None:
        self._rows = array("d")
        self.members: dict[str, tuple[datetime, Point]] = {}  # Of a run: its last point on each node.

    def add(self, at: datetime, point: Point) -> None:
        rows, values = self._rows, (getattr(point, name) for name in _NAMES)
        while rows and rows[-_WIDTH] >= at.timestamp():  # It came twice, or a clock was set back.
            del rows[-_WIDTH:]
        rows.extend([at.timestamp(), *(math.nan if value is None else value for value in values)])
        while rows[0] < (at - KEPT).timestamp():
            del rows[:_WIDTH]
        if len(rows) > MOST_POINTS * _WIDTH:
            # The point to go is the one whose neighbours lie closest, so that what is left stays even.
            times = rows[::_WIDTH]
            gaps = list(map(sub, times[2:], times))
            kept = gaps.index(min(gaps)) * _WIDTH
            gone = kept + _WIDTH
            rows[kept + _MEMORY] = max(rows[kept + _MEMORY], rows[gone + _MEMORY])
            del rows[gone : gone + _WIDTH]

    def moments(self) -> list[Moment]:
        rows = (self._rows[first : first + _WIDTH] for first in range(0, len(self._rows), _WIDTH))
        return [
            Moment(
                at=datetime.fromtimestamp(at, UTC),
                **{n: v for n, v in zip(_NAMES, values, strict=True) if not math.isnan(v)},
            )
            for at, *values in rows
        ]


def _together(points: list[Point]) -> Point:
    """Of a gang's members, which all hold as much: the mean use, the fullest, the hottest, and all power."""
    use = total([each.use for each in points])
    return Point(
        use=use and use / len(points),
        memory_mib=max((each.memory_mib for each in points if each.memory_mib is not None), default=None),
        temperature=max((each.temperature for each in points if each.temperature is not None), default=None),
        power=total([each.power for each in points]),
    )


class Recent:
    def __init__(self) -> None:
        self._latest: dict[str, NodeReading] = {}
        self._cards: dict[str, dict[int, _Series]] = {}
        self._runs: OrderedDict[tuple[str | None, str], _Series] = OrderedDict()

    def add(self, readings: Iterable[NodeReading]) -> None:
        for reading in readings:
            self._latest[reading.node] = reading
            known = self._cards.get(reading.node, {})
            cards = self._cards[reading.node] = {
                card.index: known.get(card.index) or _Series() for card in reading.cards
            }
            for card in reading.cards:
                cards[card.index].add(reading.at, card)
            for holder in reading.holders:
                if holder.run and holder.held:
                    its = [card for card in reading.cards if card.index in holder.cards]
                    point = Point(
                        use=holder.use,
                        memory_mib=holder.memory_mib,
                        temperature=max(
                            (card.temperature for card in its if card.temperature is not None), default=None
                        ),
                        power=total([card.power for card in its]),
                    )
                    series = self._runs.setdefault((holder.project, holder.run), _Series())
                    series.members = {
                        node: last
                        for node, last in (series.members | {reading.node: (reading.at, point)}).items()
                        if node in self._latest and self._latest[node].at == last[0]
                    }
                    series.add(reading.at, _together([each for _, each in series.members.values()]))
                    self._runs.move_to_end((holder.project, holder.run))
        while len(self._runs) > MOST_RUNS:
            self._runs.popitem(last=False)
        oldest = datetime.now(UTC) - KEPT
        for node in [node for node, reading in self._latest.items() if reading.at < oldest]:
            del self._latest[node]
            self._cards.pop(node, None)

    def latest(self) -> list[NodeReading]:
        oldest = datetime.now(UTC) - STALE
        return [reading for _, reading in sorted(self._latest.items()) if reading.at > oldest]

    def of_node(self, name: str) -> list[History]:
        return [
            History(index=index, points=series.moments())
            for index, series in sorted(self._cards.get(name, {}).items())
        ]

    def of_run(self, project: str, name: str) -> History:
        return History(points=self._runs.get((project, name), _Series()).moments())
