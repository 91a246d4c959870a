"""Amounts of memory and time, as people type them and as runrig prints them."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

from runrig.model.base import shorten
from runrig.model.errors import Invalid

MIB = 1 << 20
GIB = 1 << 30
MAX_SECONDS = 366 * 86400

_BYTES = {"k": 1 << 10, "m": MIB, "g": GIB, "t": 1 << 40, "p": 1 << 50}
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"([0-9]{1,12}(?:\.[0-9]{1,12})?)"
_SPAN = re.compile(rf"{_NUMBER} ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|secs?)?) ?")


def parse_size(text: object) -> int:
    """Bytes in `200Gi`. G and GB mean Gi too, as they do for RAM, Docker and Slurm."""
    match = re.fullmatch(rf"{_NUMBER} ?([kmgtp])i?b?", str(text).strip().lower())
    if not match:
        raise Invalid(f"{shorten(text)} is not a size: give a number and a unit, such as 512Mi, 64Gi or 2Ti")
    size = int(Decimal(match[1]) * _BYTES[match[2]]) // MIB * MIB
    if not MIB <= size <= _BYTES["p"]:
        raise Invalid(f"{shorten(text)} is out of range: give a size from 1Mi to 1Pi")
    return size


def format_size(size: int) -> str:
    """The exact Kubernetes quantity for a whole number of MiB."""
    return f"{size // GIB}Gi" if size % GIB == 0 else f"{size // MIB}Mi"


def describe_size(size: int) -> str:
    """A size for a sentence, rounded."""
    return f"{size / GIB:.1f}".removesuffix(".0") + "Gi" if size >= GIB else f"{size // MIB}Mi"


def parse_duration(text: object) -> float:
    """Seconds in `1h30m`, or in Slurm's `[D-]HH:MM:SS`."""
    typed = str(text).strip().lower()[:100]
    if clock := re.fullmatch(r"(?:([0-9]+)-)?([0-9]+):([0-5][0-9]):([0-5][0-9])", typed):
        spans = list(zip(clock.groups("0"), "dhms", strict=True))
    elif typed and not _SPAN.sub("", typed):
        spans = _SPAN.findall(typed)
    else:
        raise Invalid(f"{shorten(text)} is not a length of time: give a unit, as in 90s, 30m, 1h30m or 2d")
    seconds = round(sum(float(number) * _SECONDS[unit[0]] for number, unit in spans), 3)
    if not 0 < seconds <= MAX_SECONDS:
        raise Invalid(f"{shorten(text)} is out of range: give a time above zero, up to 366d")
    return seconds


def format_duration(seconds: float) -> str:
    parts = []
    for unit, length in _SECONDS.items():
        count, seconds = (seconds, 0) if unit == "s" else divmod(seconds, length)
        if count:
            parts.append(f"{count:.3f}".rstrip("0").rstrip(".") + unit)
    return "".join(parts) or "0s"


# Bytes and seconds in Python; text with a unit in JSON and YAML, and when a model is built.
Size = Annotated[
    int,
    BeforeValidator(parse_size),
    PlainSerializer(format_size),
    WithJsonSchema({"type": "string", "format": "size", "examples": ["64Gi"]}),
]
Duration = Annotated[
    float,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration),
    WithJsonSchema({"type": "string", "format": "time-span", "examples": ["1h30m"]}),
]
