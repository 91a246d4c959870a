"""Laziness. A method call only makes a node; `getInfo`, or an output such as `to_numpy`, evaluates it.

A `@lazy` method's body runs at that later time, with its arguments already evaluated to plain values. As in
Earth Engine, a function given to `map` is called once, at once, with a placeholder.
"""

import difflib
import inspect
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

import numpy as np

from runrig.archive._engine.series import Series, mapped
from runrig.archive._errors import ArchiveError, InvalidError, UnsupportedError, UnsupportedNameError
from runrig.archive._raster.grid import Grid
from runrig.archive._raster.shapes import Shape

F = TypeVar("F", bound=Callable[..., Any])
_serials = itertools.count()


@dataclass(eq=False, slots=True)
class Node:
    """A function of other nodes' values. With none it is a constant, a variable or a traced function."""

    function: Callable[..., Any] | None = None
    inputs: tuple["Node", ...] = ()
    free: frozenset[int] = frozenset()  # The variables that it depends on.
    known: list[Any] = field(default_factory=list)  # Its value, if it has one that no variable changes.
    body: "Node | None" = None
    variables: tuple[int, ...] = ()
    method: str = ""


# For each variable: its value, and the values of the nodes whose innermost variable it is.
Scope = Mapping[int, tuple[Any, dict[Node, list[Any]]]]


def call(function: Callable[..., Any], *inputs: Any, method: str = "") -> Node:
    nodes = tuple(map(node_of, inputs))
    return Node(function, nodes, frozenset().union(*(each.free for each in nodes)), method=method)


def _as_list(*values: Any) -> list[Any]:
    return list(values)


def _as_dict(keys: Sequence[str], values: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(keys, values, strict=True))


def node_of(value: Any) -> Node:
    if isinstance(value, Node):
        return value
    if isinstance(value, ComputedObject):
        return value._node
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if type(value) in (list, tuple, range):
        node = call(_as_list, *value)
    elif type(value) is dict:
        node = call(_as_dict, list(value), list(value.values()), method="dict")
    else:
        return Node(known=[value])
    if all(each.known for each in node.inputs) and node.function:
        return Node(known=[node.function(*(each.known[0] for each in node.inputs))])
    return node


def _slot(node: Node, scope: Scope) -> list[Any]:
    if not node.free:
        return node.known
    if (innermost := max(node.free)) not in scope:
        raise InvalidError(
            "A mapped function cannot use getInfo(), or read pixels, on its argument. "
            "Return the value instead."
        )
    return scope[innermost][1].setdefault(node, [])


@dataclass(eq=False)
class Closure:
    node: Node
    scope: Scope

    def __call__(self, *values: Any) -> Any:
        assert self.node.body
        bound = zip(self.node.variables, values, strict=True)
        return evaluate(
            self.node.body, {**self.scope, **{variable: (value, {}) for variable, value in bound}}
        )


def evaluate(root: Node, scope: Scope) -> Any:
    """With a stack of its own, since a loop in a script can chain thousands of calls."""
    stack = [root]
    while stack:
        node = stack[-1]
        slot = _slot(node, scope)
        if slot:
            stack.pop()
        elif node.body:
            slot.append(Closure(node, scope))
        elif node.function is None:
            slot.append(scope[max(node.free)][0])
        elif waiting := [each for each in node.inputs if not _slot(each, scope)]:
            stack.extend(reversed(waiting))
        else:
            slot.append(_attempt(node, [_slot(each, scope)[0] for each in node.inputs]))
    return _slot(root, scope)[0]


def _attempt(node: Node, values: list[Any]) -> Any:
    assert node.function
    try:
        return node.function(*values)
    except ArchiveError:
        raise
    except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError, re.error) as error:
        raise InvalidError(f"ee.{node.method} cannot take these arguments: {error}.") from error


def trace(function: Callable[..., Any], *kinds: type["ComputedObject"]) -> Node:
    variables = tuple(next(_serials) for _ in kinds)
    result = function(
        *(kind._of(Node(free=frozenset([each]))) for kind, each in zip(kinds, variables, strict=True))
    )
    if result is None and kinds:
        raise InvalidError("A mapped function must return a value.")
    body = node_of(result)
    return Node(free=body.free - set(variables), body=body, variables=variables)


def _run(method: Any, owner: type["ComputedObject"] | None, *values: Any) -> Any:
    arguments = list(values)
    if owner:
        if values[0] is None:
            raise InvalidError(
                f"ee.{method.__qualname__} was called on nothing. "
                "Is a collection empty, or a property absent?"
            )
        arguments[0] = owner._of(Node(known=[values[0]]))
    return evaluate(node_of(method.__wrapped__(*arguments)), {})


def lazy(body: F) -> F:
    """The result's class is the one that the annotation names."""
    signature = inspect.signature(body)
    kind, is_method = signature.return_annotation, "self" in signature.parameters

    names = [name for name in signature.parameters if name != "self"]

    def spelt(key: str) -> str:
        """Earth Engine still takes the opt_ that optional arguments once had."""
        key = key.removeprefix("opt_")
        return f"{key}_" if f"{key}_" in names else key

    @wraps(body)
    def method(*args: Any, **kwargs: Any) -> Any:
        try:
            bound = signature.bind(*args, **{spelt(key): value for key, value in kwargs.items()})
        except TypeError as error:
            shown = method.__qualname__.replace("Spatial.", "Image.").replace("Measurable.", "Image.")
            raise UnsupportedError(f"ee.{shown}: {error}. It takes: {', '.join(names)}.") from None
        bound.apply_defaults()
        owner = type(args[0]) if is_method else None
        node = call(partial(_run, method, owner), *bound.args, method=method.__qualname__)
        return (owner if owner and kind == "Self" else ComputedObject._classes[kind])._of(node)

    return cast(F, method)


def info(value: Any) -> Any:
    """A value as JSON would have it."""
    if isinstance(value, dict):
        return {key: info(each) for key, each in value.items()}
    if isinstance(value, list):
        return [info(each) for each in value]
    if isinstance(value, Shape):
        return value.geojson()
    if isinstance(value, Grid):
        return {"type": "Projection", "crs": value.crs, "transform": list(value.transform)}
    if isinstance(value, Series):
        features = mapped(info, value.select())
        kind = "ImageCollection" if features and features[0]["type"] == "Image" else "FeatureCollection"
        return {"type": kind, "features": features, "properties": info(dict(value.properties))}
    return info(value.info()) if hasattr(value, "info") else value


def unsupported(path: str, name: str, known: Sequence[str]) -> AttributeError:
    if name.startswith("_"):
        return AttributeError(name)
    close = difflib.get_close_matches(name, [each for each in known if not each.startswith("_")], 1, 0.8)
    hint = f" Did you mean {close[0]}?" if close else ""
    return UnsupportedNameError(
        f"{path}.{name} is not supported by runrig.archive; docs/archive-language.md lists what is.{hint}"
    )


class Named(type):
    """Makes a class say by name what it lacks."""

    if not TYPE_CHECKING:

        def __getattr__(cls, name):
            raise unsupported(f"ee.{cls.__qualname__}", name, dir(cls))


class ComputedObject(metaclass=Named):
    """A value that is worked out when it is needed, and then remembered."""

    _classes: ClassVar[dict[str, type["ComputedObject"]]] = {}
    _node: Node

    def __init_subclass__(cls) -> None:
        ComputedObject._classes.setdefault(cls.__name__, cls)

    @classmethod
    def _of(cls, node: Node) -> Self:
        made = object.__new__(cls)
        made._node = node
        return made

    def _from(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._node = call(function, *arguments, method=type(self).__name__)

    def _checked(self) -> None:
        """Evaluate now if no argument is lazy, so that a mistake is reported on its own line."""
        if all(each.known for each in self._node.inputs):
            evaluate(self._node, {})

    @property
    def _value(self) -> Any:
        return evaluate(self._node, {})

    def getInfo(self) -> Any:
        """The value, as plain Python."""
        return info(self._value)

    def aside(self, func: Callable[..., Any], *var_args: Any) -> Self:
        func(self, *var_args)
        return self

    def __repr__(self) -> str:
        return f"<ee.{type(self).__name__}; getInfo() gives its value>"

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if type(self) is ComputedObject and not name.startswith("_"):
                raise UnsupportedNameError(
                    f"This value's type is not known yet. Wrap it, as in ee.Number(value).{name}."
                )
            raise unsupported(f"ee.{type(self).__name__}", name, dir(type(self)))


ComputedObject._classes["ComputedObject"] = ComputedObject


def given(value: Any) -> ComputedObject:
    return ComputedObject._of(node_of(value))


def expect(kind: Any, name: str, value: Any) -> Any:
    """A cast. Nothing, such as the first of an empty collection, passes for any type."""
    if value is not None and not isinstance(value, kind):
        shown = (
            repr(value)[:40] if isinstance(value, str | int | float | list) else f"a {type(value).__name__}"
        )
        raise InvalidError(f"Expected an ee.{name}, but got {shown}.")
    return value


def spread(values: Sequence[Any]) -> list[Any]:
    """Arguments that may be given one by one, or as one list."""
    return list(values[0] if len(values) == 1 and isinstance(values[0], list) else values)
