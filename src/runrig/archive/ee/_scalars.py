"""ee.Number and ee.String."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from runrig.archive._engine import pixelwise
from runrig.archive._raster.grid import Pixels
from runrig.archive.ee._graph import ComputedObject, expect, given, lazy

if TYPE_CHECKING:
    from runrig.archive.ee._containers import List

UNARY = {"Not", "bitwiseNot", "abs", "signum", "floor", "ceil", "round"}
UNARY |= {"sqrt", "cbrt", "exp", "log", "log10", "sin", "cos", "tan", "tanh", "asin", "acos", "atan"}
CASTS = {name: name for name in ("uint8", "int8", "uint16", "int16", "uint32", "int32", "int64")}
CASTS |= {
    "byte": "uint8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "float": "float32",
    "double": "float64",
}


def add_arithmetic(
    owner: type, unary: Callable[[str], Any], binary: Callable[[str], Any], casting: Callable[[str], Any]
) -> None:
    """Give a class a method for each operation and each cast, from the three makers."""
    bodies = {name: (unary if name in UNARY else binary)(name) for name in pixelwise.OPERATIONS}
    bodies |= {
        spelling: casting(dtype) for name, dtype in CASTS.items() for spelling in (name, f"to{name.title()}")
    }
    for name, body in bodies.items():
        body.__name__, body.__qualname__, body.__module__ = name, f"{owner.__name__}.{name}", owner.__module__
        setattr(owner, name, lazy(body))


def _pixel(value: Any) -> Pixels:
    return Pixels(np.array([expect(int | float, "Number", value) + 0]))


def _operate(name: str, *values: Any) -> Number:
    with np.errstate(all="ignore"):
        return Number(pixelwise.operate(*map(_pixel, values), name=name).data.item())


class Number(ComputedObject):
    """It also has the arithmetic, comparisons and casts of ee.Image."""

    def __init__(self, number: Any) -> None:
        self._from(expect, int | float, "Number", number)

    @staticmethod
    @lazy
    def parse(input: Any, radix: Any = None) -> Number:
        whole = radix or re.fullmatch(r"\s*[-+]?\d+\s*", input)
        return Number(int(input, int(radix or 10)) if whole else float(input))

    @lazy
    def format(self, pattern: Any = None) -> String:
        return String((pattern or "%s") % self._value)

    @lazy
    def clamp(self, min: Any, max: Any) -> Number:
        return Number(sorted([min, self._value, max])[1])

    @lazy
    def unitScale(self, min: Any, max: Any) -> Number:
        return Number((self._value - min) / (max - min))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Number]: ...


def _unary(name: str) -> Any:
    def body(self: Number) -> Number:
        return _operate(name, self._value)

    return body


def _binary(name: str) -> Any:
    def body(self: Number, right: Any) -> Number:
        return _operate(name, self._value, right)

    return body


def _cast(dtype: str) -> Any:
    def body(self: Number) -> Number:
        return Number(pixelwise.cast(_pixel(self._value), dtype).data.item())

    return body


add_arithmetic(Number, _unary, _binary, _cast)


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else expect(str, "String", value)


def _pattern(regex: str, flags: str | None) -> re.Pattern[str]:
    return re.compile(regex, re.IGNORECASE if "i" in (flags or "") else 0)


def substituted(text: str, regex: str, replacement: str, flags: str | None) -> str:
    """Groups are $1, $2 and so on, as in Java."""
    template = re.sub(r"\$(\d)", r"\\g<\1>", replacement.replace("\\", "\\\\"))
    return _pattern(regex, flags).sub(template, text, 0 if "g" in (flags or "") else 1)


def _list(values: list[str]) -> List:
    return cast("List", given(values))


class String(ComputedObject):
    def __init__(self, string: Any) -> None:
        self._from(_text, string)

    @lazy
    def cat(self, string2: Any) -> String:
        return String(self._value + _text(string2))

    @lazy
    def length(self) -> Number:
        return Number(len(self._value))

    @lazy
    def index(self, pattern: Any) -> Number:
        return Number(self._value.find(pattern))

    @lazy
    def equals(self, target: Any) -> Number:
        return Number(self._value == target)

    @lazy
    def compareTo(self, string2: Any) -> Number:
        return Number((self._value > string2) - (self._value < string2))

    @lazy
    def slice(self, start: Any, end: Any = None) -> String:
        return String(self._value[int(start) : None if end is None else int(end)])

    @lazy
    def split(self, regex: Any, flags: Any = None) -> List:
        """As in Java: neither groups nor empty parts at the end are kept."""
        pattern = _pattern(regex, flags)
        parts = pattern.split(self._value)[:: pattern.groups + 1] if regex else list(self._value)
        while parts[1:] and not parts[-1]:
            parts.pop()
        return _list(parts)

    @lazy
    def match(self, regex: Any, flags: Any = None) -> List:
        matches = list(_pattern(regex, flags).finditer(self._value))
        if "g" in (flags or "") or not matches:
            return _list([each[0] for each in matches])
        return _list([matches[0][0], *matches[0].groups()])

    @lazy
    def replace(self, regex: Any, replacement: Any, flags: Any = None) -> String:
        return String(substituted(self._value, regex, replacement, flags))

    @lazy
    def toLowerCase(self) -> String:
        return String(self._value.lower())

    @lazy
    def toUpperCase(self) -> String:
        return String(self._value.upper())

    @lazy
    def trim(self) -> String:
        return String(self._value.strip())
