"""ee.List, ee.Dictionary and ee.Algorithms."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

from runrig.archive._engine.conditions import comparable
from runrig.archive._engine.elements import Row, pick, renamed
from runrig.archive._engine.series import mapped
from runrig.archive._errors import InvalidError, choices
from runrig.archive.ee._graph import ComputedObject, Named, Node, call, expect, given, info, lazy, trace
from runrig.archive.ee._scalars import Number, String

MAX_LENGTH = 10_000_000


def _length(count: float) -> int:
    if count > MAX_LENGTH:
        raise InvalidError(f"A list can hold {MAX_LENGTH:,} values, not {count:,.0f}.")
    return int(count)


def _leaves(values: list[Any]) -> Iterator[Any]:
    for value in values:
        yield from _leaves(value) if isinstance(value, list) else [value]


def _map(values: list[Any], function: Callable[[Any], Any], drop_nulls: bool) -> list[Any]:
    return [each for each in mapped(function, values) if not (drop_nulls and each is None)]


def iterate(values: list[Any], function: Callable[[Any, Any], Any], first: Any) -> Any:
    return reduce(lambda state, value: function(value, state), values, first)


def _kept(value: Any) -> Node:
    """A value that is already plain, and need not be searched for lazy parts."""
    return Node(known=[value])


class List(ComputedObject):
    def __init__(self, arg: Any) -> None:
        self._from(expect, list, "List", arg)

    @staticmethod
    @lazy
    def sequence(start: Any, end: Any = None, step: Any = None, count: Any = None) -> List:
        if count is not None and end is not None:
            step = (end - start) / max(count - 1, 1)
        step = 1 if step is None else step
        count = math.floor((end - start) / step + 1e-9) + 1 if count is None else count
        return List(_kept([start + at * step for at in range(_length(count))]))

    @staticmethod
    @lazy
    def repeat(value: Any, count: Any) -> List:
        return List(_kept([value] * _length(count)))

    def map(self, baseAlgorithm: Callable[[Any], Any], dropNulls: Any = False) -> List:
        return List._of(call(_map, self, trace(baseAlgorithm, ComputedObject), dropNulls, method="List.map"))

    def iterate(self, function: Callable[[Any, Any], Any], first: Any) -> ComputedObject:
        return given(
            call(iterate, self, trace(function, ComputedObject, ComputedObject), first, method="List.iterate")
        )

    @lazy
    def get(self, index: Any) -> ComputedObject:
        if not -len(self._value) <= index < len(self._value):
            raise InvalidError(f"The list has {len(self._value)} values, so none at {index}.")
        return given(_kept(self._value[int(index)]))

    def getNumber(self, index: Any) -> Number:
        return Number(self.get(index))

    def getString(self, index: Any) -> String:
        return String(self.get(index))

    @lazy
    def size(self) -> Number:
        return Number(len(self._value))

    def length(self) -> Number:
        return self.size()

    @lazy
    def add(self, element: Any) -> List:
        return List(_kept([*self._value, element]))

    @lazy
    def cat(self, other: Any) -> List:
        return List(_kept(self._value + other))

    @lazy
    def insert(self, index: Any, element: Any) -> List:
        return List([*self._value[: int(index)], element, *self._value[int(index) :]])

    @lazy
    def set(self, index: Any, element: Any) -> List:
        values = list(self._value)
        values[int(index)] = element
        return List(values)

    @lazy
    def slice(self, start: Any, end: Any = None, step: Any = None) -> List:
        return List(_kept(self._value[int(start) : None if end is None else int(end) : int(step or 1)]))

    @lazy
    def contains(self, element: Any) -> Number:
        return Number(element in self._value)

    @lazy
    def indexOf(self, element: Any) -> Number:
        return Number(self._value.index(element) if element in self._value else -1)

    @lazy
    def remove(self, element: Any) -> List:
        at = self.indexOf(element)._value
        return List([each for place, each in enumerate(self._value) if place != at])

    @lazy
    def removeAll(self, other: Any) -> List:
        return List([each for each in self._value if each not in other])

    @lazy
    def distinct(self) -> List:
        return List(list({identity(each): each for each in self._value}.values()))

    @lazy
    def flatten(self) -> List:
        return List(_kept(list(_leaves(self._value))))

    @lazy
    def reverse(self) -> List:
        return List(_kept(self._value[::-1]))

    @lazy
    def sort(self, keys: Any = None) -> List:
        pairs = zip(map(comparable, keys or self._value), self._value, strict=True)
        return List([value for _, value in sorted(pairs, key=lambda pair: pair[0])])

    @lazy
    def zip(self, other: Any) -> List:
        return List([list(pair) for pair in zip(self._value, other, strict=False)])

    @lazy
    def join(self, separator: Any = None) -> String:
        return String((separator or "").join(map(str, self._value)))

    @lazy
    def filter(self, filter: Any) -> List:
        """A plain value is tested as the field "item"."""
        return List(
            [
                each
                for each in self._value
                if filter.passes(each if isinstance(each, Row) else Row(None, {"item": each}))
            ]
        )

    @lazy
    def reduce(self, reducer: Any) -> ComputedObject:
        columns = [self._value] if reducer.inputs == 1 else list(zip(*self._value, strict=True))
        results = reducer.of_lists(columns)
        return given(results if len(results) > 1 else results.popitem()[1])


def identity(value: Any) -> Any:
    """Something hashable that is equal for equal values."""
    return value if isinstance(value, int | float | str) else (repr(info(value)),)


def _dictionary(value: Any) -> Any:
    if isinstance(value, list):
        value = dict(zip(value[::2], value[1::2], strict=True))
    return {str(key): each for key, each in (expect(dict, "Dictionary", value) or {}).items()}


def _map_items(values: dict[str, Any], function: Callable[[Any, Any], Any]) -> dict[str, Any]:
    return {key: function(key, value) for key, value in values.items()}


class Dictionary(ComputedObject):
    def __init__(self, arg: Any = None) -> None:
        self._from(_dictionary, arg)

    @staticmethod
    @lazy
    def fromLists(keys: Any, values: Any) -> Dictionary:
        return Dictionary(renamed(values, keys))

    def map(self, baseAlgorithm: Callable[[Any, Any], Any]) -> Dictionary:
        return Dictionary._of(
            call(_map_items, self, trace(baseAlgorithm, String, ComputedObject), method="Dictionary.map")
        )

    @lazy
    def get(self, key: Any, defaultValue: Any = None) -> ComputedObject:
        if key not in self._value and defaultValue is None:
            raise InvalidError(f"The dictionary has no key {key!r}; {choices(str(key), self._value)}.")
        return given(_kept(self._value.get(key, defaultValue)))

    def getNumber(self, key: Any) -> Number:
        return Number(self.get(key))

    def getString(self, key: Any) -> String:
        return String(self.get(key))

    @lazy
    def contains(self, key: Any) -> Number:
        return Number(key in self._value)

    @lazy
    def size(self) -> Number:
        return Number(len(self._value))

    @lazy
    def keys(self) -> List:
        return List(sorted(self._value))

    @lazy
    def values(self, keys: Any = None) -> List:
        return List([self.get(key) for key in (sorted(self._value) if keys is None else keys)])

    @lazy
    def set(self, key: Any, value: Any) -> Dictionary:
        return Dictionary({**self._value, key: value})

    @lazy
    def combine(self, second: Any, overwrite: Any = True) -> Dictionary:
        return Dictionary(self._value | second if overwrite else second | self._value)

    @lazy
    def select(self, selectors: Any, ignoreMissing: Any = False) -> Dictionary:
        return Dictionary(
            {key: self._value[key] for key in pick(list(self._value), selectors, "key", not ignoreMissing)}
        )

    @lazy
    def remove(self, selectors: Any, ignoreMissing: Any = False) -> Dictionary:
        dropped = self.select(selectors, ignoreMissing)._value
        return Dictionary({key: value for key, value in self._value.items() if key not in dropped})

    @lazy
    def rename(self, from_: Any, to: Any, overwrite: Any = False) -> Dictionary:
        rest = self.remove(from_)._value
        if not overwrite and (taken := rest.keys() & set(to)):
            raise InvalidError(f"The dictionary already has {min(taken)}. Set overwrite=True.")
        return Dictionary(rest | renamed(self.values(from_)._value, to))


def _branch(condition: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
    return yes() if condition and condition == condition else no()


class Algorithms(metaclass=Named):
    @staticmethod
    def If(condition: Any = None, trueCase: Any = None, falseCase: Any = None) -> ComputedObject:
        """Only the chosen case is evaluated. Zero, NaN, None and whatever is empty are false."""
        return given(
            call(
                _branch, condition, trace(lambda: trueCase), trace(lambda: falseCase), method="Algorithms.If"
            )
        )

    @staticmethod
    @lazy
    def IsEqual(left: Any = None, right: Any = None) -> Number:
        return Number(identity(left) == identity(right))
