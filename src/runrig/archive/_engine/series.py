"""Collections. Filters and limits pass down to the search, wherever that cannot change the answer."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

from runrig.archive._engine.conditions import Condition, comparable
from runrig.archive._engine.elements import INDEX, Row
from runrig.archive._errors import InvalidError
from runrig.archive._io.process import together

Conditions = tuple[Condition, ...]


def passing(elements: Iterable[Any], conditions: Conditions, limit: int | None) -> list[Any]:
    return list(islice((each for each in elements if all(c.passes(each) for c in conditions)), limit))


def mapped(function: Callable[[Any], Any], values: Sequence[Any]) -> list[Any]:
    """In threads, once the function has shown that it waits for pixels."""
    results: list[Any] = []
    slow = 0
    for at, value in enumerate(values):
        if slow == 2:
            return results + together(function, values[at:], 16)
        started = time.perf_counter()
        results.append(function(value))
        slow = slow + 1 if time.perf_counter() - started > 0.005 else 0
    return results


class Series:
    properties: Mapping[str, Any] = {}
    _all: list[Any] | None = None

    def find(self, conditions: Conditions, limit: int | None) -> list[Any]:
        raise NotImplementedError

    def select(self, conditions: Conditions = (), limit: int | None = None) -> list[Any]:
        if self._all is None and not conditions and limit is None:
            self._all = self.find((), None)
        if self._all is None:
            return self.find(conditions, limit)
        return passing(self._all, conditions, limit) if conditions else self._all[:limit]

    def get(self, name: str) -> Any:
        return self.properties.get(name)

    def having(self, properties: Mapping[str, Any]) -> Self:
        other = copy(self)
        other.properties = properties
        return other


class Listed(Series):
    def __init__(self, elements: Sequence[Row]) -> None:
        self._all = [
            each if INDEX in each.properties else each.having({**each.properties, INDEX: str(at)})
            for at, each in enumerate(elements)
        ]


@dataclass(eq=False)
class Filtered(Series):
    parent: Series
    condition: Condition

    def find(self, conditions: Conditions, limit: int | None) -> list[Any]:
        return self.parent.select((self.condition, *conditions), limit)


def _always(first: Row, second: Row) -> bool:
    return True


@dataclass(eq=False)
class Mapped(Series):
    """`keeps` says of a field that the function passes it on or drops it, and never changes it."""

    parent: Series
    function: Callable[[Any], Any]
    keeps: Callable[[str], bool]
    drop_nulls: bool = False

    def find(self, conditions: Conditions, limit: int | None) -> list[Any]:
        clauses = tuple(clause for each in conditions for clause in each.clauses if self.keeps(clause.field))
        hints = (Condition(_always, clauses),) if clauses else ()
        elements = self.parent.select(hints, None if conditions or self.drop_nulls else limit)
        return passing((each for each in mapped(self._one, elements) if each is not None), conditions, limit)

    def _one(self, element: Any) -> Any:
        result = self.function(element)
        if result is None and self.drop_nulls:
            return None
        if not isinstance(result, Row | Series):
            raise InvalidError("A function mapped over a collection must return an image or a feature.")
        if INDEX in result.properties and not isinstance(result, Series):
            return result
        return result.having({**result.properties, INDEX: element.get(INDEX)})


def prefixed(prefix: str, element: Row) -> Row:
    return element.having({**element.properties, INDEX: f"{prefix}_{element.get(INDEX)}"})


@dataclass(eq=False)
class Merged(Series):
    parts: Sequence[Series]

    def find(self, conditions: Conditions, limit: int | None) -> list[Any]:
        return [each for part in self.parts for each in part.select(conditions, limit)][:limit]


def ordered(elements: Sequence[Any], field: str, ascending: bool) -> list[Any]:
    """A stable sort. Elements that lack the field come first."""

    def key(element: Row) -> tuple[bool, Any]:
        value = comparable(element.get(field))
        return value is not None, value or 0 if not isinstance(value, str) else value

    return sorted(elements, key=key, reverse=not ascending)


@dataclass(eq=False)
class Sorted(Series):
    parent: Series
    field: str
    ascending: bool

    def find(self, conditions: Conditions, limit: int | None) -> list[Any]:
        return ordered(self.parent.select(conditions), self.field, self.ascending)[:limit]
