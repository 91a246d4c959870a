"""Filters. Each is tested here on every element; its clauses only let a catalogue send fewer."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from runrig.archive._engine import times
from runrig.archive._engine.elements import TIME, Row
from runrig.archive._errors import InvalidError, choices
from runrig.archive._raster.shapes import Shape

PLACE = ".geo"


class Clause(NamedTuple):
    """Something true of whatever passes: a field is eq, lt, lte, gt, gte or in a value, or intersects it."""

    field: str
    operator: str
    value: Any


@dataclass(frozen=True, eq=False)
class Condition:
    """`test` takes two elements, which differ only in a join."""

    test: Callable[[Row, Row], bool]
    clauses: tuple[Clause, ...] = ()

    def passes(self, element: Row) -> bool:
        return self.test(element, element)

    def info(self) -> dict[str, Any]:
        return {"type": "Filter"}


def comparable(value: Any) -> Any:
    return value.millis if isinstance(value, times.Instant) else value


def _intersects(a: Any, b: Any) -> bool:
    shapes: list[Shape | None] = [each.shape if isinstance(each, Row) else each for each in (a, b)]
    return shapes[0] is None or shapes[1] is None or shapes[0].intersects(shapes[1])


def _within(difference: float, a: float, b: float) -> bool:
    return abs(a - b) <= difference


RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
    "in": lambda a, b: a in b,
    "contains": operator.contains,
    "startswith": str.startswith,
    "endswith": str.endswith,
    "intersects": _intersects,
}


def _compare(
    relation: str | float,
    left: str | None,
    right_value: Any,
    right: str | None,
    left_value: Any,
    first: Row,
    second: Row,
) -> bool:
    a = left_value if left is None else comparable(first.get(left))
    b = right_value if right is None else comparable(second.get(right))
    if relation == "intersects":
        # An image with no footprint is everywhere; a feature with no geometry is nowhere.
        return (a is not None or type(first) is not Row) and _intersects(a, b)
    if a is None or b is None:
        return relation == "eq" and a is b and None in (left, right)
    try:
        return bool(RELATIONS[relation](a, b) if isinstance(relation, str) else _within(relation, a, b))
    except TypeError:
        raise InvalidError(
            f"A filter cannot compare {left or right}, {a!r:.40}, with {b!r:.40}. Give a value of its kind."
        ) from None


def comparison(
    relation: str | float,
    left: str | None,
    right_value: Any,
    right: str | None = None,
    left_value: Any = None,
) -> Condition:
    """A relation between two fields or values. A number in its place is the most that they may differ."""
    right_value, left_value = comparable(right_value), comparable(left_value)
    pushed = left and right is None and right_value is not None
    clauses = (Clause(left, relation, right_value),) if left and pushed and isinstance(relation, str) else ()
    return Condition(partial(_compare, relation, left, right_value, right, left_value), clauses)


def _quantified(
    quantifier: Callable[[Any], bool], conditions: Sequence[Condition], first: Row, second: Row
) -> bool:
    return quantifier(each.test(first, second) for each in conditions)


def every(conditions: Sequence[Condition]) -> Condition:
    return Condition(
        partial(_quantified, all, conditions), tuple(c for each in conditions for c in each.clauses)
    )


def some(conditions: Sequence[Condition]) -> Condition:
    clauses = []
    for relation, widest in (("gte", min), ("lt", max)):
        ends = [[c.value for c in each.clauses if c[:2] == (TIME, relation)] for each in conditions]
        if ends and all(ends):
            clauses.append(Clause(TIME, relation, widest(values[0] for values in ends)))
    return Condition(partial(_quantified, any, conditions), tuple(clauses))


def _opposite(condition: Condition, first: Row, second: Row) -> bool:
    return not condition.test(first, second)


def negation(condition: Condition) -> Condition:
    return Condition(partial(_opposite, condition))


def during(span: times.Span) -> Condition:
    if span.end < span.start:
        raise InvalidError(f"The dates end ({times.iso(span.end)}) before they start. Swap them.")
    return every([comparison("gte", TIME, span.start), comparison("lt", TIME, span.end)])


_FIELDS = {"year": "%Y", "month": "%m", "hour": "%H", "minute": "%M"}
_FIELDS |= {"day_of_year": "%j", "day_of_month": "%d", "day_of_week": "%u"}


def _in_calendar(code: str, start: float, end: float, element: Row, _: Row) -> bool:
    if (time := element.get(TIME)) is None:
        return False
    value = int(times.moment(times.millis(time)).strftime(code))
    return start <= value <= end if start <= end else value >= start or value <= end


def calendar(start: float, end: float, field: str) -> Condition:
    if field.lower() not in _FIELDS:
        raise InvalidError(f"{field!r} is not a calendar field; {choices(field, _FIELDS)}.")
    years = field.lower() == "year" and 1000 <= start <= end < 9999
    clauses = during(times.Span.of(str(int(start)), str(int(end) + 1))).clauses if years else ()
    return Condition(partial(_in_calendar, _FIELDS[field.lower()], start, end), clauses)
