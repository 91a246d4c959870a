"""Dates as Earth Engine has them: milliseconds since 1970, in UTC unless a zone is named."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from runrig.archive._errors import InvalidError, UnsupportedError, choices

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
DAY = 86_400_000
UNITS = {"year": 365.2425 * DAY, "month": 365.2425 * DAY / 12, "week": 7 * DAY, "day": DAY}
UNITS |= {"hour": 3_600_000, "minute": 60_000, "second": 1000}
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)([T ].*)?)?)?")
_JODA = re.compile(r"'([^']*)'|([A-Za-z])\2*|.", re.DOTALL)
# Joda's letters, each with the strftime codes for runs of one, two, three and more of it.
_CODES = {"y": "YyYY", "Y": "YyYY", "M": "mmbB", "d": "d", "D": "j", "H": "H", "h": "I", "m": "M", "s": "S"}
_CODES |= {"S": "f", "E": "aaaA", "e": "u", "w": "V", "x": "G", "a": "p", "Z": "z"}


@dataclass(frozen=True, order=True)
class Instant:
    millis: int

    def info(self) -> dict[str, Any]:
        return {"type": "Date", "value": self.millis}


@dataclass(frozen=True)
class Span:
    """From `start`, and up to but not including `end`."""

    start: int
    end: int

    @classmethod
    def of(cls, start: Any, end: Any = None, zone: str | None = None) -> "Span":
        if isinstance(start, Span):
            return start
        first = millis(start, zone)
        return cls(first, first + 1 if end is None else millis(end, zone))

    def info(self) -> dict[str, Any]:
        return {"type": "DateRange", "dates": [self.start, self.end]}


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name and name != "UTC" else UTC
    except (ZoneInfoNotFoundError, ValueError):
        raise InvalidError(f"{name!r} is not a time zone. Give one like 'Europe/Oslo'.") from None


def moment(value: float, zone: str | None = None) -> datetime:
    return (EPOCH + value * _MILLISECOND).astimezone(_zone(zone))


def _read(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    text = text.strip().upper()
    if parts := _YEAR_FIRST.fullmatch(text):
        text = f"{parts[1]}-{parts[2] or 1:0>2}-{parts[3] or 1:0>2}{parts[4] or ''}"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise InvalidError(f"{text[:60]!r} is not a date. Write the year first, as in 2024-06-30.") from None


def millis(value: Any, zone: str | None = None) -> int:
    if isinstance(value, Instant):
        return value.millis
    if isinstance(value, int | float):
        return int(value)
    if isinstance(value, str):
        value = _read(value)
    if not isinstance(value, date):
        raise InvalidError(
            f"{value!r:.60} is not a date. Arithmetic drops an image's date: see copyProperties."
        )
    when = value if isinstance(value, datetime) else datetime.combine(value, datetime.min.time())
    return ((when if when.tzinfo else when.replace(tzinfo=_zone(zone))) - EPOCH) // _MILLISECOND


def iso(value: float) -> str:
    return moment(value).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def unit(name: str) -> str:
    if (singular := name.lower().removesuffix("s")) not in UNITS:
        raise InvalidError(f"{name!r} is not a unit of time; {choices(name, UNITS)}.")
    return singular


def _code(run: str) -> str:
    if run[0] not in _CODES:
        raise UnsupportedError(f"The date pattern {run!r} is not supported. Put text in single quotes.")
    return "%" + _CODES[run[0]][: len(run)][-1]


def formatted(when: datetime, pattern: str) -> str:
    """By a Joda-Time pattern, such as yyyy-MM-dd."""

    def write(token: re.Match[str]) -> str:
        if not token[2]:
            return token[0] if token[1] is None else token[1] or "'"
        text, length = when.strftime(_code(token[0])), len(token[0])
        if token[2] == "S":
            return text[:length]
        return str(int(text)).zfill(length) if text.isdigit() else text

    return _JODA.sub(write, pattern)


def parsed(pattern: str, text: str, zone: str | None) -> int:
    codes = _JODA.sub(
        lambda token: _code(token[0]) if token[2] else (token[1] or token[0]).replace("%", "%%"), pattern
    )
    return millis(datetime.strptime(text, codes), zone)  # noqa: DTZ007
