"""Requests for one route: Schemathesis's own, and sound ones with a single awkward value."""

import math
from typing import Any, NamedTuple

from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.core import NOT_SET

from tests.fuzz.scene import BODIES, QUERIES, STAC_QUERY

_TEXTS = ["", "a\0b", "a\ud800", "x" * 9000, "%_\\'\"<(*\n", "İ٣²", "9" * 5000]
_NUMBERS = [-1, 0, 1 << 31, 1 << 63, 10**400, 1e-300, math.nan, math.inf]
_TIMES = ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "0000-00", "9999-12", "0001-01"]
_OF_TIME = ("since", "until", "month", "datetime")


class Request(NamedTuple):
    """`names` stand in for those of real things in the path."""

    names: dict
    query: dict
    body: Any


def sound(route, operation):
    return Request({}, QUERIES.get(route, {}), BODIES.get(route, {} if operation.body else NOT_SET))


def generated(route, operation, count, dice):
    """Few generated bodies pass every check, so every other one only lends some fields to a sound one."""
    usual, cases = sound(route, operation), []
    for mode in GenerationMode if operation.body or operation.query else ():

        @seed(dice.random())
        @settings(
            max_examples=count + 1,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(mode))
        def draw(case):
            cases.append(case)

        first = len(cases)
        draw()
        del cases[first]  # It is always the simplest.
    for case in cases:
        body = case.body
        if isinstance(body, dict) and isinstance(usual.body, dict) and dice.random() < 0.5:
            body = usual.body | dict(dice.sample(list(body.items()), min(len(body), 2)))
        yield Request({}, usual.query | (case.query or {}), body)


def awkward(route, operation, document):
    shapes, listed = (
        document["components"]["schemas"],
        document["paths"][operation.path][operation.method.lower()],
    )
    usual = sound(route, operation)
    for parameter in operation.path_parameters:
        if parameter.name not in ("folder", "path"):
            for text in ("a\0b", "9" * 30, "x" * 9000, f"one@{1 << 63}"):
                yield usual._replace(names={parameter.name: text})
    queried = {each["name"]: each["schema"] for each in listed.get("parameters", ()) if each["in"] == "query"}
    if route.endswith(("/stac/search", "/items")) and not operation.body:
        queried = {name: {} for name in STAC_QUERY}
    for name, schema in queried.items():
        for value in _values(name, schema, shapes):
            yield usual._replace(query=usual.query | {name: value})
    for body in listed.get("requestBody", {}).get("content", {}).values():
        for name, schema in _whole(body["schema"], shapes).get("properties", {}).items():
            for value in [*_values(name, schema, shapes), *_within(usual.body.get(name))]:
                yield usual._replace(body=usual.body | {name: value})


def _whole(schema, shapes):
    schema = schema.get("anyOf", [schema])[0]
    return shapes[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _values(name, schema, shapes):
    kind = _whole(schema, shapes).get("type", "any")
    return [
        *(_TEXTS if kind in ("string", "any") else ()),
        *(_NUMBERS if kind in ("integer", "number", "any") else ()),
        *([[each] * 4 for each in (*_TEXTS[:3], 1e308)] if kind == "array" else ()),
        *(_TIMES if name in _OF_TIME else ()),
    ]


def _within(value):
    """The value, with one key or one value inside it changed."""
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, each in inside:
        for other in (
            _TEXTS if isinstance(each, str) else _NUMBERS if isinstance(each, int | float) else _within(each)
        ):
            yield (
                value | {key: other} if isinstance(value, dict) else [*value[:key], other, *value[key + 1 :]]
            )
        if isinstance(value, dict):
            yield from (value | {text: each} for text in _TEXTS[:4])
