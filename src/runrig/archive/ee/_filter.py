"""ee.Filter and ee.Join."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from runrig.archive._engine import conditions, filter_text
from runrig.archive._engine.conditions import PLACE, Condition, comparison
from runrig.archive._engine.elements import INDEX, Row
from runrig.archive._engine.series import Listed, ordered
from runrig.archive._engine.times import Span
from runrig.archive._errors import InvalidError, choices
from runrig.archive.ee._geometry import shape_of
from runrig.archive.ee._graph import ComputedObject, expect, given, lazy, node_of, spread

if TYPE_CHECKING:
    from runrig.archive.ee._features import FeatureCollection

_WORDS = {"equals": "eq", "less_than": "lt", "greater_than": "gt", "contains": "contains"}
_WORDS |= {"starts_with": "startswith", "ends_with": "endswith"}


def _condition(value: Any) -> Any:
    if isinstance(value, str):
        return filter_text.parse(value)
    if isinstance(value, list):
        return conditions.every([_condition(each) for each in value])
    return conditions.every([]) if value is None else expect(Condition, "Filter", value)


def _two_sided(name: str, relation: str, negated: bool = False) -> Any:
    def body(
        leftField: Any = None, rightValue: Any = None, rightField: Any = None, leftValue: Any = None
    ) -> Filter:
        made = comparison(relation, leftField, rightValue, rightField, leftValue)
        return Filter(conditions.negation(made) if negated else made)

    body.__name__, body.__qualname__ = name, f"Filter.{name}"
    return staticmethod(lazy(body))


def _one_sided(title: str, relation: str, negated: bool = False) -> Any:
    def body(name: Any, value: Any) -> Filter:
        made = comparison(relation, name, value)
        return Filter(conditions.negation(made) if negated else made)

    body.__name__, body.__qualname__ = title, f"Filter.{title}"
    return staticmethod(lazy(body))


class Filter(ComputedObject):
    def __init__(self, filter_: Any = None) -> None:
        self._from(_condition, filter_)

    eq = _one_sided("eq", "eq")
    neq = _one_sided("neq", "eq", negated=True)
    lt = _one_sided("lt", "lt")
    lte = _one_sided("lte", "lte")
    gt = _one_sided("gt", "gt")
    gte = _one_sided("gte", "gte")
    equals = _two_sided("equals", "eq")
    notEquals = _two_sided("notEquals", "eq", negated=True)
    lessThan = _two_sided("lessThan", "lt")
    lessThanOrEquals = _two_sided("lessThanOrEquals", "lte")
    greaterThan = _two_sided("greaterThan", "gt")
    greaterThanOrEquals = _two_sided("greaterThanOrEquals", "gte")
    inList = _two_sided("inList", "in")
    listContains = _two_sided("listContains", "contains")
    stringContains = _two_sided("stringContains", "contains")
    stringStartsWith = _two_sided("stringStartsWith", "startswith")
    stringEndsWith = _two_sided("stringEndsWith", "endswith")

    @staticmethod
    def expression(expression: Any) -> Filter:
        return Filter(expression)

    @staticmethod
    @lazy
    def And(*args: Any) -> Filter:
        return Filter(spread(args))

    @staticmethod
    @lazy
    def Or(*args: Any) -> Filter:
        return Filter(conditions.some([_condition(each) for each in spread(args)]))

    @lazy
    def Not(self) -> Filter:
        return Filter(conditions.negation(self._value))

    @staticmethod
    @lazy
    def date(start: Any, end: Any = None) -> Filter:
        """The start is included and the end is not. With no end, the range is one millisecond."""
        return Filter(conditions.during(Span.of(start, end)))

    @staticmethod
    @lazy
    def calendarRange(start: Any, end: Any = None, field: Any = None) -> Filter:
        return Filter(conditions.calendar(start, start if end is None else end, field or "day_of_year"))

    @staticmethod
    def dayOfYear(start: Any, end: Any) -> Filter:
        return Filter.calendarRange(start, end)

    @staticmethod
    @lazy
    def bounds(geometry: Any, errorMargin: Any = None) -> Filter:
        return Filter(comparison("intersects", PLACE, shape_of(geometry)))

    geometry = bounds

    @staticmethod
    @lazy
    def intersects(
        leftField: Any = None,
        rightValue: Any = None,
        rightField: Any = None,
        leftValue: Any = None,
        maxError: Any = None,
    ) -> Filter:
        right, left = (None if each is None else shape_of(each) for each in (rightValue, leftValue))
        return Filter(comparison("intersects", leftField, right, rightField, left))

    @staticmethod
    @lazy
    def notNull(properties: Any) -> Filter:
        return Filter([Filter.neq(name, None) for name in expect(list, "List", properties)])

    @staticmethod
    def rangeContains(field: Any, minValue: Any, maxValue: Any) -> Filter:
        return Filter([Filter.gte(field, minValue), Filter.lte(field, maxValue)])

    @staticmethod
    @lazy
    def maxDifference(
        difference: Any,
        leftField: Any = None,
        rightValue: Any = None,
        rightField: Any = None,
        leftValue: Any = None,
    ) -> Filter:
        return Filter(comparison(float(difference), leftField, rightValue, rightField, leftValue))

    @staticmethod
    @lazy
    def metadata_(name: Any, operator: Any, value: Any) -> Filter:
        word = operator.lower().removeprefix("not_")
        if word not in _WORDS:
            raise InvalidError(
                f"{operator!r} is not an operator; {choices(word, _WORDS)}, each also with not_."
            )
        made = Filter(comparison(_WORDS[word], name, value))
        return made if word == operator.lower() else made.Not()


def _joined(kind: str, options: list[Any], left: Row, matches: list[Row]) -> list[Row]:
    if kind in ("simple", "inverted"):
        return [left] if bool(matches) == (kind == "simple") else []
    if kind == "inner":
        return [
            Row(None, {options[0]: left, options[1]: right, INDEX: f"{left.get(INDEX)}_{right.get(INDEX)}"})
            for right in matches
        ]
    key, ordering, ascending, outer = options
    matches = ordered(matches, ordering, ascending) if ordering else matches
    if not matches:
        return [left] if outer else []
    return [left.having({**left.properties, key: matches if kind == "saveAll" else matches[0]})]


class Join(ComputedObject):
    @staticmethod
    def simple() -> Join:
        return Join._of(node_of(["simple"]))

    @staticmethod
    def inverted() -> Join:
        return Join._of(node_of(["inverted"]))

    @staticmethod
    def inner(primaryKey: Any = "primary", secondaryKey: Any = "secondary") -> Join:
        return Join._of(node_of(["inner", primaryKey, secondaryKey]))

    @staticmethod
    def saveFirst(matchKey: Any, ordering: Any = None, ascending: Any = True, *, outer: Any = False) -> Join:
        return Join._of(node_of(["saveFirst", matchKey, ordering, ascending, outer]))

    @staticmethod
    def saveAll(matchesKey: Any, ordering: Any = None, ascending: Any = True, *, outer: Any = False) -> Join:
        return Join._of(node_of(["saveAll", matchesKey, ordering, ascending, outer]))

    @lazy
    def apply(self, primary: Any, secondary: Any, condition: Any) -> FeatureCollection:
        (kind, *options), others = self._value, secondary.select()
        matched = (
            (left, [right for right in others if condition.test(left, right)]) for left in primary.select()
        )
        rows = [row for pair in matched for row in _joined(kind, options, *pair)]
        return cast("FeatureCollection", given(Listed(rows)))
