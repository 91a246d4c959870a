"""The time-slicing part of the configuration file of NVIDIA's device plugin."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from runrig.model import ledger
from runrig.model.base import Input, Model, explain, shorten
from runrig.model.errors import Invalid

CONFIG_LABEL = "nvidia.com/device-plugin.config"
MAX_REPLICAS = 1000


@dataclass(frozen=True)
class TimeSlicing:
    replicas: int = 1
    renamed: bool = False
    one_each: bool = False

    @property
    def on(self) -> bool:
        return self.replicas > 1

    @property
    def resource(self) -> str:
        return ledger.WHOLE + ".shared" * self.renamed


class _Resource(Model):
    name: str
    replicas: Annotated[int, Field(ge=2, le=MAX_REPLICAS)]


class _Replication(Input):
    rename_by_default: bool = False
    fail_requests_greater_than_one: bool = False
    resources: tuple[_Resource, ...] = ()


class _Sharing(Input):
    time_slicing: _Replication | None = None
    mps: _Replication | None = None


class _File(Model):
    version: Literal["v1"] = "v1"
    sharing: _Sharing | None = None


def read_time_slicing(folder: Path | None, chosen: str | None, default: str | None) -> TimeSlicing:
    """`folder` is the ConfigMap, and `chosen` the key that the node's label names."""
    keys = sorted(path.name for path in folder.glob("[!.]*")) if folder else []
    key = chosen or default or ("default" if "default" in keys else keys[0] if len(keys) == 1 else None)
    if not (folder and key):
        return TimeSlicing()
    if key not in keys:
        raise Invalid(
            f"the device plugin's ConfigMap has no key {shorten(key)}: add it, or set the node's label "
            f"{CONFIG_LABEL} to one of its keys ({', '.join(keys) or 'it has none'})"
        )
    place = f"key {key} of the device plugin's ConfigMap"
    try:
        sharing = _File.model_validate(YAML(typ="safe").load(folder / key) or {}).sharing or _Sharing()
    except ValidationError as error:
        raise Invalid(f"{place}: {explain(error.errors())}") from None
    except (YAMLError, RecursionError):
        raise Invalid(f"{place} is not valid YAML: check its colons and indentation") from None
    if sharing.mps and sharing.mps.resources:
        raise Invalid(f"{place} asks for MPS, which the agent does not run: use timeSlicing, or slices")
    replication = sharing.time_slicing or _Replication()
    for resource in replication.resources:
        if resource.name in (ledger.WHOLE, "gpu"):
            return TimeSlicing(
                resource.replicas, replication.rename_by_default, replication.fail_requests_greater_than_one
            )
    return TimeSlicing()
