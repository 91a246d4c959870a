"""ee.Date and ee.DateRange."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from dateutil.relativedelta import relativedelta

from runrig.archive._engine import times
from runrig.archive._engine.times import Instant, Span
from runrig.archive.ee._graph import ComputedObject, lazy
from runrig.archive.ee._scalars import Number, String

_FIELDS = ("year", "month", "day", "hour", "minute", "second")


def _instant(value: Any, zone: str | None) -> Instant:
    return Instant(times.millis(value, zone))


def _floor(when: datetime, unit: str) -> datetime:
    if unit == "week":
        return _floor(when, "day") - relativedelta(days=when.weekday())
    smaller: dict[str, Any] = {
        name: int(name in ("month", "day")) for name in _FIELDS[_FIELDS.index(unit) + 1 :]
    }
    return when.replace(microsecond=0, **smaller)


def _step(unit: str, count: int) -> relativedelta:
    amount: dict[str, Any] = {f"{unit}s": count}
    return relativedelta(**amount)


class Date(ComputedObject):
    def __init__(self, date: Any, tz: Any = None) -> None:
        self._from(_instant, date, tz)
        self._checked()

    def _in(self, zone: str | None) -> datetime:
        return times.moment(self._value.millis, zone)

    @staticmethod
    @lazy
    def fromYMD(year: Any, month: Any, day: Any, timeZone: Any = None) -> Date:
        return Date(f"{int(year):04}-{int(month)}-{int(day)}", timeZone)

    @staticmethod
    @lazy
    def parse(format: Any, date: Any, timeZone: Any = None) -> Date:
        return Date(times.parsed(format, date, timeZone))

    @lazy
    def millis(self) -> Number:
        return Number(self._value.millis)

    @lazy
    def format(self, format: Any = None, timeZone: Any = None) -> String:
        return String(times.formatted(self._in(timeZone), format or "yyyy-MM-dd'T'HH:mm:ss"))

    @lazy
    def advance(self, delta: Any, unit: Any, timeZone: Any = None) -> Date:
        """Whole days and larger units follow the calendar; the rest are of fixed length."""
        unit = times.unit(unit)
        whole = int(delta) if times.UNITS[unit] >= times.DAY else 0
        return Date(
            times.millis(self._in(timeZone) + _step(unit, whole)) + round((delta - whole) * times.UNITS[unit])
        )

    @lazy
    def difference(self, start: Any, unit: Any) -> Number:
        return Number((self._value.millis - times.millis(start)) / times.UNITS[times.unit(unit)])

    @lazy
    def get(self, unit: Any, timeZone: Any = None) -> Number:
        when, unit = self._in(timeZone), times.unit(unit)
        return Number(when.isocalendar().week if unit == "week" else getattr(when, unit))

    @lazy
    def getRange(self, unit: Any, timeZone: Any = None) -> DateRange:
        start = _floor(self._in(timeZone), times.unit(unit))
        return DateRange(start, start + _step(times.unit(unit), 1))

    @lazy
    def getFraction(self, unit: Any, timeZone: Any = None) -> Number:
        span = self.getRange(unit, timeZone)._value
        return Number((self._value.millis - span.start) / (span.end - span.start))

    @lazy
    def getRelative(self, unit: Any, inUnit: Any, timeZone: Any = None) -> Number:
        when, unit = self._in(timeZone), times.unit(unit)
        start = _floor(when, times.unit(inUnit))
        if unit == "month":
            return Number(when.month - start.month)
        return Number(int((when - start).total_seconds() * 1000 // times.UNITS[unit]))

    @lazy
    def update(
        self,
        year: Any = None,
        month: Any = None,
        day: Any = None,
        hour: Any = None,
        minute: Any = None,
        second: Any = None,
        timeZone: Any = None,
    ) -> Date:
        values = zip(_FIELDS, (year, month, day, hour, minute, second), strict=True)
        changes: dict[str, Any] = {name: int(value) for name, value in values if value is not None}
        return Date(self._in(timeZone).replace(**changes))


class DateRange(ComputedObject):
    def __init__(self, start: Any, end: Any = None, timeZone: Any = None) -> None:
        self._from(Span.of, start, end, timeZone)
        self._checked()

    @lazy
    def start(self) -> Date:
        return Date(self._value.start)

    @lazy
    def end(self) -> Date:
        return Date(self._value.end)

    @lazy
    def contains(self, other: Any) -> Number:
        span = Span.of(other)
        return Number(self._value.start <= span.start and span.end <= self._value.end)

    @lazy
    def intersects(self, other: Any) -> Number:
        span = Span.of(other)
        return Number(self._value.start < span.end and span.start < self._value.end)
