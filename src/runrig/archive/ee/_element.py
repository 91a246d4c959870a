"""The properties of an image, a feature or a collection."""

from __future__ import annotations

from typing import Any, Self

from runrig.archive._engine.elements import FOOTPRINT, INDEX, Row
from runrig.archive._errors import InvalidError
from runrig.archive.ee._containers import Dictionary, List
from runrig.archive.ee._graph import ComputedObject, Node, given, lazy
from runrig.archive.ee._scalars import Number, String


class Element(ComputedObject):
    def _as(self, value: Any) -> Self:
        return self._of(Node(known=[value]))

    @lazy
    def get(self, property: Any) -> ComputedObject:
        return given(self._value.get(property))

    def getNumber(self, property: Any) -> Number:
        return Number(self.get(property))

    def getString(self, property: Any) -> String:
        return String(self.get(property))

    @lazy
    def set(self, *args: Any) -> Self:
        """Takes a dictionary, or names and values in turn. A value of None removes its property."""
        if len(args) % 2 and not (len(args) == 1 and isinstance(args[0], dict)):
            raise InvalidError("set takes a dictionary, or a value after each name.")
        changes = args[0] if len(args) == 1 else dict(zip(args[::2], args[1::2], strict=True))
        merged = {**self._value.properties, **changes}
        return self._as(
            self._value.having({name: value for name, value in merged.items() if value is not None})
        )

    @lazy
    def copyProperties(self, source: Any = None, properties: Any = None, exclude: Any = None) -> Self:
        """With no list, all but the system's own are copied."""
        if source is None:
            return self
        if properties is None:
            properties = [
                name
                for name in source.properties
                if not name.startswith("system:") and name not in (exclude or ())
            ]
        copied = {name: source.get(name) for name in properties if name in source.properties}
        return self._as(self._value.having({**self._value.properties, **copied}))

    @lazy
    def propertyNames(self) -> List:
        placed = isinstance(self._value, Row) and type(self._value) is not Row and self._value.shape
        return List([*self._value.properties, *([FOOTPRINT] if placed else [])])

    @lazy
    def toDictionary(self, properties: Any = None) -> Dictionary:
        names = properties or [name for name in self._value.properties if not name.startswith("system:")]
        return Dictionary({name: self._value.get(name) for name in names})


class Identified(Element):
    def id(self) -> String:
        return String(self.get(INDEX))
