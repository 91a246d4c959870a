"""The queue as bars, in percent of a span of time that starts now."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from runrig.model.places import Place

MOST_BARS = 20  # Of those that run, and as many of those that wait.
TICKS = 4
_MINUTES = (1, 2, 5, 15, 30)
_HOURS = (1, 2, 3, 6, 12, 24, 48, 7 * 24, 30 * 24)
_STEPS = [*(60 * each for each in _MINUTES), *(3600 * each for each in _HOURS)]
_THINNEST = 0.5


@dataclass(frozen=True)
class Bar:
    """One that is `endless` has no time limit."""

    place: Place
    start: float
    width: float
    endless: bool


@dataclass(frozen=True)
class Timeline:
    """`ticks` are the seconds from now at which each quarter ends."""

    bars: list[Bar]
    ticks: list[int]
    left_out: int


def timeline(places: Sequence[Place], now: datetime) -> Timeline:
    """The runs that end first, and those that start first. One with no estimate has no bar."""
    held = [(now, place.until, place) for place in places if place.members]
    due = [
        (start, start + timedelta(seconds=place.time) if place.time else None, place)
        for place in places
        if (start := place.estimated_start)
    ]
    held.sort(key=lambda span: (not span[1], span[1] or now))
    due.sort(key=lambda span: span[0])
    spans = held[:MOST_BARS] + due[:MOST_BARS]
    # One with no end needs room after its start, to be seen at all.
    reach = max(
        ((end - now if end else (start - now) * 1.2).total_seconds() for start, end, _ in spans), default=0
    )
    step = next((step for step in _STEPS if step * TICKS >= (reach or 3600)), _STEPS[-1])

    def percent(at: datetime) -> float:
        return round(min(100, max(0, 100 * (at - now).total_seconds() / (step * TICKS))), 2)

    bars = []
    for start, end, place in spans:
        left = min(percent(start), 100 - _THINNEST)
        bars.append(
            Bar(place, left, max(_THINNEST, round((percent(end) if end else 100) - left, 2)), not end)
        )
    return Timeline(bars, [step * (tick + 1) for tick in range(TICKS)], len(held) + len(due) - len(spans))
