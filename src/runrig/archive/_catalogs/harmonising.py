"""Making stored values mean what Earth Engine's do, and saying so where that cannot be sure."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from runrig.archive._catalogs import items
from runrig.archive._catalogs.names import Alias
from runrig.archive._engine import times
from runrig.archive._engine.layers import Layer, step
from runrig.archive._engine.pixelwise import both
from runrig.archive._errors import warn
from runrig.archive._raster.grid import Pixels

OFFSET = 1000
_OFFSET_BEGAN = times.millis("2022-01-25")
_QA60 = np.zeros(256, np.uint16)
_QA60[[8, 9]], _QA60[10] = 1 << 10, 1 << 11


def _warned(pixels: Pixels, message: str) -> Pixels:
    if pixels.data.size:
        warn(message)
    return pixels


def _less_offset(pixels: Pixels) -> Pixels:
    return Pixels(np.maximum(pixels.data, OFFSET) - OFFSET, pixels.valid)


def _qa60(scl: Pixels) -> Pixels:
    return Pixels(_QA60[scl.data], scl.valid)


def _decibels(power: Pixels) -> Pixels:
    return Pixels(10 * np.log10(power.data), both(power.valid, power.data > 0))


def baseline(item: Mapping[str, Any], alias: Alias) -> float | None:
    try:
        return float(alias.property("PROCESSING_BASELINE", item))
    except (TypeError, ValueError):
        return None


def _offset(item: Mapping[str, Any], key: str, alias: Alias) -> tuple[bool, str | None]:
    """Whether a Sentinel-2 asset still holds the 1000 that baseline 04.00 added, and any doubt about it."""
    asset = item["assets"][key]
    applied = None if items.is_jpeg_2000(asset) else item["properties"].get("earthsearch:boa_offset_applied")
    if applied:  # Earth Search took it off its COGs, though it goes on declaring it.
        return False, None
    if (version := baseline(item, alias)) is None:
        if any(band.get("offset", band.get("raster:offset")) == -0.1 for band in items.bands_of(asset)):
            return True, None
        recent = (items.time_of(item) or _OFFSET_BEGAN) >= _OFFSET_BEGAN
        return False, (
            "A Sentinel-2 scene does not give its processing baseline, so its values are left as stored "
            "and may be 1000 too high. Add s2:processing_baseline to its item."
        ) if recent else None
    doubt = (
        "A scene of sentinel-2-l2a says that its offset of 1000 has not been removed, so it is removed "
        "now. Earth Search sometimes has this wrong, and the values are then 1000 too low. "
        "Prefer sentinel-2-c1-l2a."
    )
    return version >= 4, doubt if version >= 4 and applied is False else None


def converted(layer: Layer, conversion: str | None, item: Mapping[str, Any], key: str, alias: Alias) -> Layer:
    if conversion == "sentinel-2-offset":
        held, doubt = _offset(item, key, alias)
        layer = step(_less_offset, layer) if held else layer
        return step(_warned, layer, message=doubt) if doubt else layer
    if conversion == "qa60-from-scl":
        message = (
            "QA60 is a substitute, as no archive has it: bit 10 is SCL's cloud classes (8 and 9), and bit 11 "
            "its cirrus (10). It differs from Earth Engine's. Mask with SCL itself to be rid of this warning."
        )
        return replace(step(_warned, step(_qa60, layer), message=message), classes=True)
    return step(_decibels, layer) if conversion == "decibels" else layer
