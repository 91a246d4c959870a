"""Generate the chart's CustomResourceDefinitions from the model: `make crds`."""

import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from runrig.kube import api
from runrig.kube.api import GROUP, VERSION, Json, Kind
from runrig.model import custom_resources as custom
from runrig.model.base import NAME_LENGTH, PROJECT_PREFIX, Model
from runrig.model.queueing import MAX_SWEEP
from runrig.model.runs import MAX_WORD_BYTES, SIZES, VARIABLE_PATTERN

_NUMBER = r"[0-9]+(\.[0-9]+)?"
_PATTERNS = {"size": f"^{_NUMBER} ?[KkMmGgTtPp]i?[Bb]?$", "time-span": f"^({_NUMBER}[dhms])+$"}
_KEPT = {"type", "description", "enum", "required", "pattern", "minimum", "maximum", "minItems", "maxLength"}


def _structural(schema: Json, shared: Json, defaults: bool) -> Json:
    """Kubernetes takes no references and no unions. What may be None is left out instead."""
    if "$ref" in schema:
        return _structural(
            shared[schema["$ref"].rpartition("/")[2]] | _less(schema, "$ref"), shared, defaults
        )
    if "anyOf" in schema:
        [present] = [option for option in schema["anyOf"] if option.get("type") != "null"]
        return _structural(present | _less(schema, "anyOf"), shared, defaults)
    made = {key: value for key, value in schema.items() if key in _KEPT}
    if "description" in made:
        made["description"] = " ".join(made["description"].split())
    if defaults and schema.get("default") not in (None, []):
        made["default"] = schema["default"]
    if "const" in schema:
        made["enum"] = [schema["const"]]
    if pattern := _PATTERNS.get(schema.get("format", "")):
        made |= {"pattern": pattern, "maxLength": 32}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            made[key] = _structural(schema[key], shared, defaults)
    if fields := schema.get("properties"):
        made["properties"] = {name: _structural(field, shared, defaults) for name, field in fields.items()}
    return made


def _less(schema: Json, key: str) -> Json:
    return {name: value for name, value in schema.items() if name != key}


def _schema(model: type[Model], defaults: bool = False) -> Json:
    schema = model.model_json_schema(mode="serialization")
    return _structural(schema, schema.get("$defs", {}), defaults)


def _rule(rule: str, message: str) -> Json:
    return {"rule": rule, "message": message}


def _fixed(fields: list[str], cure: str) -> list[Json]:
    same = "has(self.{0}) == has(oldSelf.{0}) && (!has(self.{0}) || self.{0} == oldSelf.{0})"
    return [_rule(same.format(field), f"{field} cannot change: {cure}") for field in fields]


def _named(length: int) -> Json:
    return _rule(
        f"self.metadata.name.matches('^[a-z]([a-z0-9-]{{0,{length - 2}}}[a-z0-9])?$')",
        f"a name has up to {length} lowercase letters, digits and inner hyphens, and starts with a letter",
    )


def _definition(kind: Kind, spec: Json, status: type[Model], columns: dict[str, str], **root: Any) -> Json:
    """A column whose title ends in + shows only with `-o wide`."""
    shown = [
        {"name": title.rstrip("+"), "type": "string", "jsonPath": path, "priority": int(title.endswith("+"))}
        for title, path in columns.items()
    ]
    age = {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}
    schema = {
        "type": "object",
        "description": spec["description"],
        "properties": {"spec": spec, "status": _schema(status)},
        **({"x-kubernetes-validations": root.pop("rules")} if "rules" in root else {}),
        **root,
    }
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": shown + [age] * (kind is not api.INSTANCE_TYPE),
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced" if kind is api.WORKLOAD else "Cluster",
            "names": {"kind": kind.name, "plural": kind.plural, "categories": ["runrig"]},
            "versions": [version],
        },
    }


def _workload_spec() -> Json:
    spec = _schema(custom.WorkloadRequest)
    fields = spec["properties"]
    fields["command"]["items"]["maxLength"] = MAX_WORD_BYTES
    fields["env"]["maxProperties"] = 1000
    sweep = fields["sweep"]["properties"]
    sweep["name"]["maxLength"] = NAME_LENGTH
    sweep["index"] |= {"minimum": 0, "maximum": MAX_SWEEP - 1}
    sweep["count"] |= {"minimum": 1, "maximum": MAX_SWEEP}
    sizes = " + ".join(f"(has(self.{size}) ? 1 : 0)" for size in SIZES)
    spec["x-kubernetes-validations"] = [
        _rule(f"{sizes} <= 1", f"give at most one of {', '.join(SIZES)}"),
        _rule(
            "!has(self.compute) || has(self.slice)", "compute is a slice's share of compute: give slice too"
        ),
        _rule(
            "!has(self.nodes) || self.nodes == 1"
            " || !(has(self.shares) || has(self.slice) || has(self.partition))",
            "nodes takes whole cards or cores on each: use gpus",
        ),
        _rule("self.command[0] != ''", "the command is empty: name a program"),
        _rule("!has(oldSelf.stoppedBy) || has(self.stoppedBy)", "a stop cannot be taken back"),
        *_fixed([field for field in fields if field not in ("stoppedBy", "priority")], "make a new Workload"),
    ]
    fields["env"]["x-kubernetes-validations"] = [
        _rule(
            f"self.all(name, name.matches('^{VARIABLE_PATTERN}$'))", "a name has letters, digits and _ alone"
        )
    ]
    return spec


def definitions() -> list[Json]:
    ready = ".status.conditions[?(@.type=='Ready')]"
    type_spec = _schema(custom.InstanceTypeSpec, defaults=True)
    type_spec["x-kubernetes-validations"] = _fixed(["flavor", "os", "arch", "unit"], "add another type")
    only = _rule(
        f"self.metadata.name == '{custom.POLICY_NAME}'", f"the one Policy is named {custom.POLICY_NAME}"
    )
    return [
        _definition(
            api.POLICY,
            _schema(custom.PolicySpec, defaults=True) | {"default": {}},
            custom.PolicyStatus,
            {"Phase": ".status.phase", "Agents": ".status.agents", "Why": f"{ready}.message"},
            rules=[only],
        ),
        _definition(
            api.DEVICES,
            _schema(custom.DevicesSpec),
            custom.DevicesStatus,
            {
                "Cards": ".status.cards",
                "Served by": ".status.servedBy",
                "Layout": ".status.layout.name",
                "Why": ".status.conditions[?(@.status=='False')].message",
            },
        ),
        _definition(
            api.INSTANCE_TYPE,
            type_spec,
            custom.InstanceTypeStatus,
            {
                "Unit(CPU/RAM)/Storage": ".status.unit",
                "Accelerator(EX/SH/SL/PT)": ".status.accelerator",
                "CPU": ".status.cpu",
                "Phase": ".status.phase",
                "Flavor+": ".spec.flavor",
                "Simulated+": ".status.simulated",
            },
            required=["spec"],
            rules=[_named(NAME_LENGTH)],
        ),
        _definition(
            api.PROJECT,
            _schema(custom.ProjectSpec) | {"default": {}},
            custom.ProjectStatus,
            {"Phase": ".status.phase", "Namespace": ".status.namespace", "Why": f"{ready}.message"},
            rules=[_named(NAME_LENGTH - len(PROJECT_PREFIX))],
        ),
        _definition(
            api.WORKLOAD,
            _workload_spec(),
            custom.WorkloadReport,
            {
                "Phase": ".status.phase",
                "Size": ".status.size",
                "Node": ".status.node",
                "Pod+": ".status.pod",
                "Reason": ".status.reason",
            },
            required=["spec"],
            rules=[_named(NAME_LENGTH)],
        ),
    ]


def write(folder: Path) -> None:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width = None, 1000
    yaml.representer.ignore_aliases = lambda _: True
    for definition in definitions():
        with (folder / f"{definition['spec']['names']['plural']}.yaml").open("w") as file:
            file.write("# Generated from the model by `make crds`. Do not edit.\n")
            yaml.dump(definition, file)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
