"""The data file that maps Earth Engine's names to STAC's, and a user's additions to it."""

import os
import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from runrig.archive._engine import times
from runrig.archive._errors import InvalidError
from runrig.archive._io.files import disk_errors


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Preset(_Entry):
    url: str
    sas_url: str | None = None
    sas_hosts: str = ".blob.core.windows.net"
    s3_bucket: str | None = None
    s3_endpoint: str | None = None
    s3_region: str | None = None
    s3_keys: tuple[str, str] | None = None


class Band(_Entry):
    assets: tuple[str, ...] = ()
    index: int = Field(0, ge=0)
    dtype: Literal["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"] | None = None
    nodata: float | Literal["none"] | None = None
    classes: bool = False
    optional: bool = False
    convert: Literal["sentinel-2-offset", "qa60-from-scl", "decibels"] | None = None


class Origin(_Entry):
    """One place where a property may be found."""

    stac: str
    match: re.Pattern[str] | None = None
    convert: Literal["integer", "upper", "title", "zenith"] | None = None
    spell: tuple[str, ...] = ()

    def value(self, item: Mapping[str, Any]) -> Any:
        value = item["id"] if self.stac == "id" else item["properties"].get(self.stac)
        if value is None and "." in self.stac:
            outer, _, inner = self.stac.partition(".")
            value = holder.get(inner) if isinstance(holder := item["properties"].get(outer), dict) else None
        if value is not None and self.match:
            value = (found := self.match.search(str(value))) and found[found.lastindex or 0]
        if value is None or self.convert is None:
            return value
        if self.convert == "upper":
            return str(value).upper().replace("-", "_")
        if self.convert == "title":
            return str(value).title().replace("_", "-")
        try:
            return int(value) if self.convert == "integer" else 90 - float(value)
        except (TypeError, ValueError):
            return None


class Alias(_Entry):
    stac: tuple[str, ...] = ()
    like: str | None = None
    where: dict[str, tuple[str | int, ...]] = {}
    id_prefix: str = ""
    image_id: re.Pattern[str] | None = None
    time: Annotated[int, BeforeValidator(times.millis)] | None = None
    daily: bool = False
    newest_only: bool = False
    substitute: str | None = None
    hint: str = ""
    bands: dict[str, Band] = {}
    properties: dict[str, tuple[Origin, ...]] = {}

    def property(self, name: str, item: Mapping[str, Any]) -> Any:
        values = (origin.value(item) for origin in self.properties.get(name, ()))
        return next((value for value in values if value is not None), None)


class Names(_Entry):
    archives: dict[str, Preset] = {}
    collections: dict[str, Alias] = {}


def _merged(base: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    shared = {
        key: _merged(base[key], extra[key])
        for key in extra
        if all(isinstance(each.get(key), dict) for each in (base, extra))
    }
    return {**base, **extra, **shared}


def _inherited(name: str, entries: Mapping[str, Any], depth: int = 0) -> Any:
    entry = entries[name]
    if not isinstance(entry, dict) or not isinstance(like := entry.get("like"), str):
        return entry
    if like not in entries or depth > 8:
        raise ValueError(f"{name} is like {like}, which is not defined, or leads back to it")
    return _merged(_inherited(like, entries, depth + 1), entry)


@lru_cache(8)
def _parse(extra: bytes) -> Names:
    raw = _merged(
        tomllib.loads(Path(__file__).with_name("names.toml").read_text("utf-8")),
        tomllib.loads(extra.decode("utf-8-sig")),
    )
    if isinstance(entries := raw["collections"], dict):
        raw["collections"] = {name: _inherited(name, entries) for name in entries}
    return Names.model_validate(raw)


def load(path: str | os.PathLike[str] | None) -> Names:
    path = path or os.environ.get("RUNRIG_ARCHIVE_NAMES")
    with disk_errors(str(path)):
        content = Path(os.path.expanduser(path)).read_bytes() if path else b""  # noqa: PTH111
    try:
        return _parse(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{path} is not a names file in UTF-8 TOML: {error}.") from None
