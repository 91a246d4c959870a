"""What a collection holds: images and features, each with properties and a place."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from runrig.archive._engine import layers, pixelwise
from runrig.archive._engine.layers import Layer
from runrig.archive._errors import InvalidError, choices
from runrig.archive._io.process import together
from runrig.archive._raster.grid import Pixels
from runrig.archive._raster.shapes import Shape, overlap

INDEX, TIME, FOOTPRINT = "system:index", "system:time_start", "system:footprint"


class Row:
    """A feature. Nothing changes one after it is made."""

    def __init__(self, shape: Shape | None = None, properties: Mapping[str, Any] | None = None) -> None:
        self.shape = shape
        self.properties: Mapping[str, Any] = properties or {}

    def having(self, properties: Mapping[str, Any]) -> Self:
        return type(self)(self.shape, properties)

    def get(self, name: str) -> Any:
        return self.shape if name in (".geo", ".all", FOOTPRINT) else self.properties.get(name)

    def info(self) -> dict[str, Any]:
        properties = dict(self.properties)
        index = {"id": properties.pop(INDEX)} if INDEX in properties else {}
        return {"type": "Feature", "geometry": self.shape, **index, "properties": properties}


class Raster(Row):
    """An image. A shape of None is a footprint with no bounds."""

    def __init__(
        self,
        bands: Mapping[str, Layer],
        shape: Shape | None = None,
        properties: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(shape, properties)
        self.bands = bands

    @property
    def layers(self) -> list[Layer]:
        return list(self.bands.values())

    def having(self, properties: Mapping[str, Any]) -> Any:
        return Raster(self.bands, self.shape, properties)

    def with_bands(self, bands: Mapping[str, Layer]) -> "Raster":
        return Raster(bands, self.shape, self.properties)

    def band(self, selector: str | int) -> Layer:
        return self.bands[pick(list(self.bands), [selector])[0]]

    def each(self, function: Callable[..., Pixels], *others: "Raster", **options: Any) -> "Raster":
        """A function of each band, and of the others' matching or only band. The metadata stays."""
        columns = [other.matching(self) for other in others]
        made = [layers.step(function, *row, **options) for row in zip(self.layers, *columns, strict=True)]
        return self.with_bands(dict(zip(self.bands, made, strict=True)))

    def matching(self, other: "Raster") -> list[Layer]:
        if len(self.bands) == 1:
            return self.layers * len(other.bands)
        if len(self.bands) != len(other.bands):
            raise InvalidError(
                f"One image has {len(other.bands)} bands and the other {len(self.bands)}. "
                "They must have as many, or one a single band. "
                "A composite of an empty collection has none: check the filters."
            )
        return (
            [self.bands[name] for name in other.bands]
            if self.bands.keys() == other.bands.keys()
            else self.layers
        )

    def info(self) -> dict[str, Any]:
        bands: list[dict[str, Any]] = []
        grids = together(lambda layer: layers.native([layer]), self.layers)
        for name, dtype, grid in zip(self.bands, layers.dtypes(self.layers), grids, strict=True):
            bands.append({"id": name, "data_type": pixel_type(dtype)})
            if grid:
                bands[-1] |= {
                    "crs": grid.crs,
                    "crs_transform": list(grid.transform),
                    "dimensions": [grid.width, grid.height],
                }
        named = {"id": self.properties["system:id"]} if "system:id" in self.properties else {}
        footprint = {FOOTPRINT: self.shape} if self.shape else {}
        return {"type": "Image", "bands": bands, **named, "properties": {**self.properties, **footprint}}


def pixel_type(dtype: np.dtype[Any]) -> dict[str, Any]:
    if dtype.kind == "f":
        return {"type": "PixelType", "precision": "double" if dtype.itemsize == 8 else "float"}
    return {"type": "PixelType", "precision": "int", "min": np.iinfo(dtype).min, "max": np.iinfo(dtype).max}


def combine(function: Callable[..., Pixels], *images: Raster, **options: Any) -> Raster:
    """Arithmetic: bands are named for the longest input, footprints intersect and properties are dropped."""
    longest = max(images, key=lambda image: len(image.bands))
    rows = zip(*(image.matching(longest) for image in images), strict=True)
    shape = None
    for image in images:
        shape = overlap(shape, image.shape)
    made = [layers.step(function, *row, **options) for row in rows]
    return Raster(dict(zip(longest.bands, made, strict=True)), shape)


def operate(name: str, *images: Raster) -> Raster:
    return combine(pixelwise.operate, *images, name=name)


def constant(value: Any) -> Raster:
    if isinstance(value, list):
        return Raster({f"constant_{at}": pixelwise.constant(each) for at, each in enumerate(value)})
    return Raster({"constant": pixelwise.constant(value)})


def _matching(pattern: str, names: Sequence[str]) -> list[str]:
    try:
        return [name for name in names if re.fullmatch(pattern, name)]
    except RecursionError:
        raise InvalidError(f"The pattern {pattern!r:.100} nests too deep. Use fewer brackets.") from None


def pick(
    names: Sequence[str], selectors: Iterable[str | int], kind: str = "band", strict: bool = True
) -> list[str]:
    """The names that match each selector in turn: a name, a position or a regular expression."""
    picked: list[str] = []
    for selector in selectors:
        if not isinstance(selector, str):
            found = [names[int(selector)]] if 0 <= selector < len(names) else []
        else:
            found = [selector] if selector in names else _matching(selector, names)
        if strict and not found:
            empty = "" if names else ". A composite of an empty collection has none: check the filters"
            raise InvalidError(
                f"No {kind} matches {selector!r:.100}; {choices(str(selector), names)}{empty}."
            )
        picked += found
    return picked


def renamed(values: Sequence[Any], names: Sequence[str]) -> dict[str, Any]:
    if len(names) != len(values) or len(set(names)) != len(names):
        raise InvalidError(
            f"Give {len(values)} different name(s), one for each; these were given: {list(names)}."
        )
    return dict(zip(names, values, strict=True))


def appended(bands: Iterable[tuple[str, Layer]]) -> dict[str, Layer]:
    """Bands in order, with a numerical suffix for a name that is taken."""
    result: dict[str, Layer] = {}
    for name, layer in bands:
        free, suffix = name, 0
        while free in result:
            free = f"{name}_{(suffix := suffix + 1)}"
        result[free] = layer
    return result
