"""The public surface as plain data: shapes for documents, and lists of parameters for commands and functions.

A shape has `type`, `enum`, `ref`, `any`, `items`, `values` and `fields`, its limits, `nullable`, `required`
and `default`. A parameter is `NAME`, or `NAME=DEFAULT` if it may be left out. `/` and `*` are as in Python.
"""

import inspect
import json
from enum import Enum
from pathlib import Path
from types import ModuleType, SimpleNamespace

import runrig
from runrig import archive, cli
from runrig.model import jobs
from runrig.model.fleet import Fleet
from runrig.server.app import create_app
from tests.compatibility.folders import read

CHART = Path(runrig.__file__).parents[2] / "deploy" / "chart"
LEAST = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
MOST = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def shape(schema):
    if not isinstance(schema, dict):
        return {}
    found = {
        key: schema[key]
        for key in ("enum", "pattern", "default", *LEAST, *MOST)
        if schema.get(key) is not None
    }
    kinds = schema.get("type", [])
    options = schema.get("anyOf") or schema.get("oneOf") or []
    if isinstance(kinds, str):
        found = {"type": kinds} | found
    else:
        options = options or [{"type": kind} for kind in kinds]
    if "const" in schema:
        found["enum"] = [schema["const"]]
    if "$ref" in schema:
        found["ref"] = schema["$ref"].rpartition("/")[2]
    others = [shape(each) for each in options if each.get("type") != "null"]
    found |= {"any": others} if len(others) > 1 else others[0] if others else {}
    if len(others) < len(options) or schema.get("nullable"):
        found["nullable"] = True
    for key, name in (("items", "items"), ("additionalProperties", "values"), ("propertyNames", "keys")):
        if inner := shape(schema.get(key)):
            found[name] = inner
    if rules := [each["rule"] for each in schema.get("x-kubernetes-validations", ())]:
        found["rules"] = rules
    if "properties" in schema:
        found["fields"] = {
            name: shape(each) | ({"required": True} if name in schema.get("required", ()) else {})
            for name, each in schema["properties"].items()
        }
    return found


def _document(schema, name):
    shared = schema.get("$defs") or schema.get("definitions") or {}
    return {"takes": {name: shape(schema)}, "shapes": {key: shape(each) for key, each in shared.items()}}


def api():
    schema = create_app(SimpleNamespace(status=SimpleNamespace(version="0"))).openapi()
    takes, gives = {}, {}
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path.removeprefix('/api/v1')}"
            given = {each["name"]: each for each in operation.get("parameters", ()) if each["in"] != "path"}
            for content in (body := operation.get("requestBody", {})).get("content", {}).values():
                given["(body)"] = content | {"required": body.get("required")}
            fields = {
                name: shape(each.get("schema")) | ({"required": True} if each.get("required") else {})
                for name, each in given.items()
            }
            takes[route] = {"fields": fields} if fields else {}
            for status, response in operation["responses"].items():
                if status.startswith("2"):
                    content = response.get("content", {}).get("application/json", {})
                    gives[f"{route} {status}"] = shape(content.get("schema"))
    shapes = {name: shape(each) for name, each in schema["components"]["schemas"].items()}
    return {"takes": takes, "gives": gives, "shapes": shapes}


def resources():
    takes = {}
    for path in sorted((CHART / "crds").glob("*.yaml")):
        spec = read(path)["spec"]
        for version in spec["versions"]:
            name = f"{spec['scope']} {spec['names']['kind']} {spec['group']}/{version['name']}"
            takes[name] = shape(version["schema"]["openAPIV3Schema"])
    return {"takes": takes}


def chart():
    def named(value):
        return (
            {"fields": {key: named(each) for key, each in value.items()}}
            if isinstance(value, dict) and value
            else {}
        )

    found = _document(json.loads((CHART / "values.schema.json").read_text()), "values.schema.json")
    found["takes"]["values.yaml"] = named(read(CHART / "values.yaml"))
    return found


def jobs_file():
    return _document(jobs.schema(), "runrig.yaml")


def fleet_file():
    return _document(Fleet.model_json_schema(), "a fleet file")


def _default(value):
    value = value.value if isinstance(value, Enum) else value
    plain = value is None or isinstance(value, str | int | float | tuple)
    return "" if value is inspect.Parameter.empty else f"={value!r}" if plain else "=..."


def commands():
    calls, root = {}, cli.commands()

    def visit(app, words):
        if app.default_command:
            placed, flags = [], []
            for argument in app.assemble_argument_collection(default_parameter=root.default_parameter):
                field, choices = argument.field_info, argument.get_choices()
                if not argument.parse:
                    continue
                told = f":{'|'.join(choices)}" if choices else ""
                told += _default(field.default)
                if field.kind is field.VAR_POSITIONAL:
                    placed.append(f"*{field.name}")
                elif argument.index is not None:
                    placed.append(field.name + told)
                flags += [
                    name + (told if "=" in told or argument.index is None else told + "=...")
                    for name in argument.names
                    if name.startswith("-")
                ]
            calls[" ".join(words)] = [*placed, "/", "*", *flags]
        for name in app:
            if not name.startswith("-"):
                visit(app[name], [*words, name])

    visit(root, ["runrig"])
    return {"calls": calls}


def _parameters(function):
    found, before = [], None
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # An exception.
        return []
    for each in parameters:
        if each.name == "self":
            continue
        if before is each.POSITIONAL_ONLY and each.kind is not before:
            found.append("/")
        if each.kind is each.KEYWORD_ONLY and "*" not in found:
            found.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        found.append(stars + each.name + _default(each.default))
        before = each.kind
    return found + ["/"] * (before is inspect.Parameter.POSITIONAL_ONLY)


def python():
    calls = {}

    def visit(name, thing, within):
        if callable(thing) or not isinstance(thing, ModuleType):
            calls[name] = _parameters(thing) if callable(thing) else []
        if isinstance(thing, ModuleType) and not hasattr(thing, "__all__"):
            inner = [
                key for key, each in vars(thing).items() if getattr(each, "__module__", "") == thing.__name__
            ]
        elif isinstance(thing, ModuleType):
            inner = thing.__all__
        elif isinstance(thing, type) and thing not in within:
            own = (each for each in thing.__mro__ if each.__module__.startswith("runrig"))
            inner = sorted({key for each in own for key in vars(each)})
        else:
            inner = []
        for key in inner:
            if not key.startswith("_"):
                visit(f"{name}.{key}", getattr(thing, key), [*within, thing])

    visit("runrig", runrig, [])
    visit("runrig.archive", archive, [])
    return {"calls": {name.removeprefix("runrig."): each for name, each in calls.items()}}


SURFACES = {each.__name__: each for each in (api, resources, chart, jobs_file, fleet_file, commands, python)}
