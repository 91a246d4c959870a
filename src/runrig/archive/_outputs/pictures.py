"""Images as colours, and as PNG files."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from runrig.archive._engine import layers
from runrig.archive._engine.elements import Raster
from runrig.archive._errors import InvalidError, choices
from runrig.archive._outputs import colours
from runrig.archive._outputs.arrays import to_numpy
from runrig.archive._raster.grid import Array, Grid, Pixels

MAX_SIDE = 8192
_NATURAL = (("B4", "B3", "B2"), ("SR_B4", "SR_B3", "SR_B2"), ("red", "green", "blue"), ("B04", "B03", "B02"))
_KEYS = ("bands", "gain", "bias", "min", "max", "gamma", "palette")


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return list(value) if isinstance(value, list | tuple) else [value]


def _shade(pixels: Pixels, gain: float, bias: float, gamma: float, ramp: Array) -> Pixels:
    level = np.nan_to_num(np.clip((pixels.data * np.float64(gain) + bias) / 255, 0, 1)) ** (1 / gamma)
    return Pixels(
        np.rint(np.interp(level, np.linspace(0, 1, len(ramp)), ramp)).astype(np.uint8), pixels.valid
    )


def visualize(image: Raster, options: Mapping[str, Any], rgb: bool = False) -> Raster:
    given = {key: _listed(value) for key, value in options.items() if value is not None}
    if unknown := given.keys() - {*_KEYS}:
        raise InvalidError(
            f"{min(unknown)} is not a supported visualization parameter; {choices('', _KEYS)}."
        )
    names = given.get("bands") or list(image.bands)[: 3 if len(image.bands) >= 3 else 1]
    if len(names) not in (1, 3) or ("palette" in given and len(names) == 3):
        raise InvalidError("Visualize three bands, or one band with or without a palette.")
    bands = [image.band(name) for name in names]

    def each(key: str, default: Any) -> Array:
        return np.broadcast_to(np.array(given.get(key, default), float), len(bands))

    low = each("min", 0)
    span = (
        each(
            "max",
            [1 if dtype.kind == "f" or "palette" in given else 255 for dtype in layers.dtypes(bands)]
            if "max" not in given
            else None,
        )
        - low
    )
    gain = each("gain", 255 / np.where(span == 0, 1, span))
    bias, gamma = each("bias", -low * gain), each("gamma", 1)
    ramps = np.array([colours.rgb(str(name)) for name in given.get("palette", ["black", "white"])]).T
    channels = (
        ["vis-red", "vis-green", "vis-blue"] if rgb or len(bands) == 3 or "palette" in given else ["vis-gray"]
    )
    return Raster(
        {
            name: layers.step(
                _shade, bands[at], gain=gain[at], bias=bias[at], gamma=gamma[at], ramp=ramps[channel]
            )
            for channel, name in enumerate(channels)
            for at in [channel % len(bands)]
        },
        image.shape,
    )


def fitted(grid: Grid, dimensions: Any) -> Grid:
    """The same ground, with at most that many pixels on its longer side, or exactly "WIDTHxHEIGHT"."""
    sides = [
        int(side) for side in (dimensions.split("x") if isinstance(dimensions, str) else _listed(dimensions))
    ]
    if len(sides) == 1:
        sides = [math.ceil(side * sides[0] / max(grid.shape)) for side in (grid.width, grid.height)]
    if min(sides) < 1:
        raise InvalidError(f"A picture needs at least one pixel, not {dimensions}.")
    a, b, c, d, e, f = grid.transform
    across, down = grid.width / sides[0], grid.height / sides[1]
    return Grid(grid.crs, (a * across, b * down, c, d * across, e * down, f), sides[1], sides[0])


def _encoded(channels: Array, hidden: Array) -> bytes:
    from rasterio import MemoryFile

    from runrig.archive._raster.gdal import unreferenced

    _, height, width = channels.shape
    with unreferenced.value, MemoryFile() as memory:
        with memory.open(driver="PNG", height=height, width=width, count=4, dtype="uint8") as out:
            out.write(np.array([*channels, np.where(hidden.any(0), 0, 255)], np.uint8))
        return bytes(memory.read())


def preview_bands(image: Raster) -> Raster:
    names = next((each for each in _NATURAL if image.bands.keys() >= set(each)), None)
    return image.with_bands(
        {name: image.bands[name] for name in names or list(image.bands)[: 3 if len(image.bands) >= 3 else 1]}
    )


def png(image: Raster, grid: Grid, options: Mapping[str, Any]) -> bytes:
    """With no range given, the middle 96% of the values span black to white."""
    if max(grid.shape) > MAX_SIDE:
        raise InvalidError(
            f"A picture can be {MAX_SIDE} pixels on a side, not {max(grid.shape):,}. Give dimensions."
        )
    if not options.keys() & {"min", "max", "gain"} and not next(iter(image.bands)).startswith("vis-"):
        names = _listed(options.get("bands") or list(preview_bands(image).bands))
        values = to_numpy([[image.band(name) for name in names]], grid).compressed()
        low, high = (
            np.percentile(values[np.isfinite(values)], [2, 98]).tolist()
            if np.isfinite(values).any()
            else (0, 1)
        )
        options = {**options, "bands": names, "min": low, "max": high}
    (pixels,) = to_numpy([visualize(image, options, rgb=True).layers], grid)
    return _encoded(pixels.data, pixels.mask)
