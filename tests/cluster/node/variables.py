"""A container's variables, and the expansion of `$(NAME)`."""

import json
import math
import re

from tests.cluster.credentials import LOOPBACK
from tests.cluster.node.resources import Waiting, quantity


def expand(text, variables):
    """`$$` is a dollar sign, and a reference to an unknown name stays as it is."""
    return re.sub(
        r"\$\$|\$\(([^)]*)\)",
        lambda match: "$" if match[0] == "$$" else variables.get(match[1], match[0]),
        text,
    )


def downward(pod, source, container=None):
    """The value of a `fieldRef` or a `resourceFieldRef`."""
    if reference := source.get("resourceFieldRef"):
        wanted = reference.get("containerName") or container["name"]
        resources = next(each for each in pod.containers if each["name"] == wanted).get("resources", {})
        side, name = reference["resource"].split(".", 1)
        amount = resources.get(side, {}).get(name, pod.node.capacity[name] if side == "limits" else 0)
        return str(math.ceil(quantity(amount) / (quantity(reference.get("divisor", 1)) or 1)))
    path = source["fieldRef"]["fieldPath"]
    if path.startswith("status."):  # Only addresses may be named there.
        return LOOPBACK
    section, name, key = re.fullmatch(r"(\w+)\.(\w+)(?:\['(.*)'\])?", path).groups()
    value = pod.manifest[section].get(name, {})
    if key:
        return value.get(key, "")
    if isinstance(value, dict):
        return "\n".join(f"{each}={json.dumps(value[each])}" for each in sorted(value))
    return value


async def _data(pod, kind, reference):
    data = await pod.node.api.data(kind, pod.namespace, reference["name"])
    if data is None and not reference.get("optional"):
        raise Waiting("CreateContainerConfigError", f'{kind.lower()} "{reference["name"]}" not found')
    return {key: value.decode(errors="replace") for key, value in (data or {}).items()}


async def declared(pod, container):
    """The variables that a container's spec gives it. Each may refer to those before it."""
    variables = {}
    for source in container.get("envFrom", []):
        kind = "secret" if "secretRef" in source else "configMap"
        data = await _data(pod, kind, source[f"{kind}Ref"])
        variables |= {source.get("prefix", "") + key: value for key, value in data.items()}
    for entry in container.get("env", []):
        source = entry.get("valueFrom", {})
        if not source:
            variables[entry["name"]] = expand(entry.get("value", ""), variables)
        elif reference := source.get("secretKeyRef") or source.get("configMapKeyRef"):
            kind = "Secret" if "secretKeyRef" in source else "ConfigMap"
            data = await _data(pod, kind, reference)
            if reference["key"] in data:
                variables[entry["name"]] = data[reference["key"]]
            elif not reference.get("optional"):
                message = (
                    f"couldn't find key {reference['key']} in {kind} {pod.namespace}/{reference['name']}"
                )
                raise Waiting("CreateContainerConfigError", message)
        else:
            variables[entry["name"]] = downward(pod, source, container)
    return variables
