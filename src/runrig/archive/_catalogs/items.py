"""Reading STAC items, across the spellings that providers and versions use."""

import json
import re
from collections.abc import Mapping
from typing import Any

from runrig.archive._catalogs.interface import Item
from runrig.archive._engine import times
from runrig.archive._errors import InvalidError
from runrig.archive._io import hrefs
from runrig.archive._raster.shapes import Shape

# Fields of our own. BASE is never stored: it is the document against which an item's hrefs resolve.
BASE, UNDATED = "runrig:base", "runrig:undated"
HEADER, VARIABLE, FIRST_BAND, ABSENT = (
    "runrig:header",
    "runrig:variable",
    "runrig:first_band",
    "runrig:absent",
)
IMAGE_SUFFIX = re.compile(r"\.(tiff?|gtiff?|cog|jp2|j2k)$", re.IGNORECASE)
CONTAINER_SUFFIX = re.compile(r"\.(nc4?|h5|hdf5?|he5|hdf4|h4)$", re.IGNORECASE)


def checked(item: Any, base: str, collection: str | None = None) -> Item:
    """An item with all that the library relies on. `collection` stands in where it names none."""
    try:
        name, properties, assets = item["id"], item["properties"], item["assets"]
        sound = isinstance(name, str) and isinstance(properties, dict)
        sound = sound and all(isinstance(asset["href"], str) for asset in assets.values())
    except (LookupError, TypeError, AttributeError):
        sound = False
    if not sound:
        raise InvalidError(
            f"{hrefs.shown(base)} holds a STAC item that lacks an id, properties or its assets' hrefs."
        )
    if not isinstance(item.get("collection"), str):
        item["collection"] = collection or "default"
    return {"stac_version": "1.0.0", "geometry": None, **item, "type": "Feature", BASE: base}


def _is_item(document: Mapping[str, Any]) -> bool:
    """Even a faulty one, which must be read or refused, and not passed over. Collections have an extent."""
    if document.get("type") == "Feature":
        return "assets" in document or "stac_version" in document
    return "assets" in document and "properties" in document and "extent" not in document


def in_document(document: Any) -> list[Any]:
    """The items of an item, a list or a FeatureCollection. Plain GeoJSON has none."""
    found = document.get("features", [document]) if isinstance(document, dict) else document
    if not isinstance(found, list):
        return []
    return [each for each in found if isinstance(each, dict) and _is_item(each)]


def time_of(item: Mapping[str, Any]) -> int | None:
    properties = item["properties"]
    if properties.get(UNDATED):
        return None
    try:
        return times.millis(str(properties.get("datetime") or properties["start_datetime"]))
    except (KeyError, InvalidError):
        raise InvalidError(
            f"The item {item['id']} has no valid datetime or start_datetime. Correct it."
        ) from None


def shape_of(item: Mapping[str, Any]) -> Shape | None:
    try:
        if item.get("geometry"):
            return Shape.from_geojson(item["geometry"])
        if box := item.get("bbox"):
            return Shape.box(*box[:2], *box[len(box) // 2 :][:2])
    except (InvalidError, TypeError) as error:
        raise InvalidError(f"The item {item['id']} has a bad footprint: {error}") from None
    return None


def href_of(item: Mapping[str, Any], key: str) -> str:
    return hrefs.resolve(item[BASE], item["assets"][key]["href"])


def _matches(asset: Mapping[str, Any], words: tuple[str, ...], suffix: re.Pattern[str]) -> bool:
    kind = str(asset.get("type") or "")
    return any(word in kind for word in words) or bool(suffix.search(asset["href"].partition("?")[0]))


def is_jpeg_2000(asset: Mapping[str, Any]) -> bool:
    return _matches(asset, ("jp2",), re.compile(r"\.jp2$", re.IGNORECASE))


def rasters(item: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """The assets that hold data. A container beside images of its variables is left out."""
    previews = {"thumbnail", "overview", "metadata"}
    assets = {
        key: asset
        for key, asset in item["assets"].items()
        if key not in ("thumbnail", "preview")
        and not ((roles := set(asset.get("roles") or ())) and roles <= previews)
    }
    images = {
        key: each
        for key, each in assets.items()
        if VARIABLE in each or _matches(each, ("tiff", "jp2"), IMAGE_SUFFIX)
    }
    return images or {
        key: each for key, each in assets.items() if _matches(each, ("netcdf", "hdf"), CONTAINER_SUFFIX)
    }


def bands_of(asset: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What an asset declares of each band, in STAC 1.0's way or 1.1's."""
    lists = [
        each for key in ("eo:bands", "raster:bands", "bands") if isinstance(each := asset.get(key), list)
    ]
    shared = {key: asset[key] for key in ("nodata", "data_type", "raster:offset") if key in asset}
    merged = [dict(shared) for _ in range(max(map(len, lists), default=0))]
    for bands in lists:
        for into, band in zip(merged, bands, strict=False):
            into.update(band if isinstance(band, dict) else {})
    return merged or ([shared] if shared else [])


def dumped(item: Mapping[str, Any]) -> str:
    return json.dumps({key: value for key, value in item.items() if key != BASE}, separators=(",", ":"))
