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
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

import numpy as np

from runrig.archive._engine.elements import Raster, Row
from runrig.archive._engine.series import Series, mapped
from runrig.archive._errors import (
    ArchiveError,
    InvalidError,
    OperatorError,
    UnsupportedError,
    UnsupportedNameError,
    warn,
)
from runrig.archive._raster.grid import Grid
from runrig.archive._raster.shapes import Shape
from runrig.archive.ee._mistakes import MISTAKEN, OPERATORS, TESTS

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
        raise InvalidError(f"{_public(node.method)} cannot take these arguments: {error!s:.400}.") from error


def _public(method: str) -> str:
    return "ee." + re.sub(r"^(Spatial|Measurable)\.", "Image.", method)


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


def _as_reducer(value: Any, method: str) -> Any:
    """As in Earth Engine, a reducer may be given by its name."""
    reducer = ComputedObject._classes["Reducer"]
    if isinstance(value, str):
        return getattr(reducer, value)()
    if isinstance(value, reducer) or type(value) is ComputedObject:
        return value
    if isinstance(value, dict):
        raise InvalidError(f"{method} was given a dictionary, as in JavaScript. Put ** before it.")
    cure = "Add () after it" if callable(value) else "Check the order of the arguments"
    raise InvalidError(f"{method} needs a reducer, such as ee.Reducer.mean(), not {_kind(value)}. {cure}.")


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
            raise UnsupportedError(
                f"{_public(method.__qualname__)}: {error}. It takes: {', '.join(names)}."
            ) from None
        for key in bound.arguments.keys() & {"reducer", "reducer2"}:
            bound.arguments[key] = _as_reducer(bound.arguments[key], _public(method.__qualname__))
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
            own = type(self).__name__
            for other, cure in MISTAKEN.get(own, {}).items():
                if not name.startswith("_") and name in dir(self._classes[other]):
                    raise UnsupportedNameError(f"{name} is a method of ee.{other}, not of ee.{own}. {cure}.")
            raise unsupported(f"ee.{own}", name, dir(type(self)))

        def __eq__(self, other):
            """Python's own answer, as in Earth Engine, which would leave a mask all true or all false."""
            kinds = {"Image": Real, "Number": Real, "String": str, "ComputedObject": Real | str}
            if isinstance(other, kinds.get(type(self).__name__, ())):
                warn("Python's == and != do not look at an ee object's value. Use eq(), neq() or getInfo().")
            return NotImplemented

        __hash__ = object.__hash__

        def __bool__(self):
            if (method := self._node.method.rpartition(".")[2]) in TESTS:
                warn(
                    f"To Python's if, and, or and not, the result of {method}() is always true. "
                    "Use And(), Or(), Not(), ee.Algorithms.If or getInfo()."
                )
            return True


def _refusal(symbol: str, method: str) -> Callable[..., Any]:
    def refuse(self: ComputedObject, *_: Any) -> Any:
        raise OperatorError(
            f"Python's {symbol} does not work on an ee.{type(self).__name__}. "
            f"Use {method}(), or getInfo() for a plain value."
        )

    return refuse


ComputedObject._classes["ComputedObject"] = ComputedObject
for _names, _meaning in OPERATORS.items():
    for _name in _names.split():
        setattr(ComputedObject, f"__{_name}__", _refusal(*_meaning))


def given(value: Any) -> ComputedObject:
    return ComputedObject._of(node_of(value))


def _kind(value: Any) -> str:
    """What a value is, in the user's terms."""
    if isinstance(value, ComputedObject):
        return f"an ee.{type(value).__name__}"
    if value is None or isinstance(value, str | int | float | list):
        return repr(value)[:40]
    kinds = {Series: "a collection", Raster: "an image", Row: "a feature", Shape: "a geometry"}
    return next(
        (name for kind, name in kinds.items() if isinstance(value, kind)), f"a {type(value).__name__}"
    )


def expect(kind: Any, name: str, value: Any) -> Any:
    """A cast. Nothing, such as the first of an empty collection, passes for any type."""
    if value is not None and not isinstance(value, kind):
        reducible = name == "Image" and isinstance(value, Series)
        cure = " Make one image of it with median(), mosaic() or first()." if reducible else ""
        raise InvalidError(f"Expected an ee.{name}, but got {_kind(value)}.{cure}")
    return value


def spread(values: Sequence[Any]) -> list[Any]:
    """Arguments that may be given one by one, or as one list."""
    return list(values[0] if len(values) == 1 and isinstance(values[0], list) else values)
