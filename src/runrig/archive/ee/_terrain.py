"""ee.Terrain. Gradients are taken on the elevation's own grid, whatever the scale of the result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from runrig.archive._engine import layers, spatial
from runrig.archive._engine.elements import Raster
from runrig.archive._engine.layers import Leaf
from runrig.archive._raster.grid import Pixels
from runrig.archive.ee._graph import Named, lazy
from runrig.archive.ee._image import Image


def _slope(east: Pixels, north: Pixels) -> Pixels:
    return Pixels(np.degrees(np.arctan(np.hypot(east.data, north.data))).astype(np.float32), east.valid)


def _aspect(east: Pixels, north: Pixels) -> Pixels:
    return Pixels(
        (np.degrees(np.arctan2(0 - east.data, 0 - north.data)) % 360).astype(np.float32), east.valid
    )


def _hillshade(east: Pixels, north: Pixels, azimuth: float, elevation: float) -> Pixels:
    towards = east.data * np.sin(azimuth) + north.data * np.cos(azimuth)
    light = (np.sin(elevation) - towards * np.cos(elevation)) / np.sqrt(1 + east.data**2 + north.data**2)
    return Pixels(np.rint(255 * np.nan_to_num(light).clip(0, 1)).astype(np.uint8), east.valid)


def _derived(dem: Raster, name: str, function: Callable[..., Pixels], **options: float) -> Image:
    gradient, height = spatial.Gradient(), dem.bands.get("elevation") or dem.band(0)
    layer = layers.step(
        function, Leaf(gradient, (height, "east")), Leaf(gradient, (height, "north")), **options
    )
    return Image(spatial.Regridded().around(Raster({name: layer}, dem.shape)))


class Terrain(metaclass=Named):
    @staticmethod
    @lazy
    def slope(input: Any) -> Image:
        return _derived(input, "slope", _slope)

    @staticmethod
    @lazy
    def aspect(input: Any) -> Image:
        return _derived(input, "aspect", _aspect)

    @staticmethod
    @lazy
    def hillshade(input: Any, azimuth: Any = 270, elevation: Any = 45) -> Image:
        return _derived(
            input, "hillshade", _hillshade, azimuth=np.radians(azimuth), elevation=np.radians(elevation)
        )

    @staticmethod
    def products(input: Any) -> Image:
        return Image([input, Terrain.slope(input), Terrain.aspect(input), Terrain.hillshade(input)])
