"""Grids of pixels, and coordinate systems. A transform gives corners; coordinates are centres."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyproj
from numpy.typing import NDArray

from runrig.archive._errors import InvalidError

Array = NDArray[Any]
Bounds = tuple[float, float, float, float]
LONLAT = "EPSG:4326"
# Earth Engine's nominal scale for geographic grids: a degree at the equator.
METRES_PER_DEGREE = 111319.49079327357


class Pixels(NamedTuple):
    """Values, and where they are valid. None means everywhere. Neither array is ever written to."""

    data: Array
    valid: Array | None = None

    @property
    def mask(self) -> Array:
        return np.ones(self.data.shape, bool) if self.valid is None else self.valid


class Window(NamedTuple):
    row: int
    col: int
    height: int
    width: int


@lru_cache(256)
def system(crs: str | None) -> pyproj.CRS:
    if crs is None:
        raise InvalidError(
            "This image has no coordinate system, so it can be read only whole, on its own grid. "
            "Georeference the file first, with gdalwarp or gdal_edit."
        )
    try:
        return pyproj.CRS(crs)
    except pyproj.exceptions.CRSError:
        raise InvalidError(f"{crs[:80]!r} is not a coordinate system. Give one like 'EPSG:32633'.") from None


def crs_name(crs: Any) -> str:
    """One spelling for a code, WKT or CRS object, so that equal systems compare equal."""
    parsed = system(f"EPSG:{crs}" if isinstance(crs, int) else str(crs))
    return _spelling(parsed.srs)


@lru_cache(256)
def _spelling(crs: str) -> str:
    code = system(crs).to_authority(min_confidence=100)
    return ":".join(code).replace("OGC:CRS84", LONLAT) if code else system(crs).to_wkt()


@lru_cache(256)
def is_geographic(crs: str | None) -> bool:
    return crs is not None and system(crs).is_geographic


@lru_cache(256)
def metres_per_unit(crs: str | None) -> float:
    return METRES_PER_DEGREE if is_geographic(crs) else float(system(crs).axis_info[0].unit_conversion_factor)


@lru_cache(256)
def _transformer(source: str | None, target: str | None) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(system(source), system(target), always_xy=True)


def project(source: str | None, target: str | None, x: Array, y: Array) -> tuple[Array, Array]:
    """Coordinates in another system; infinite where it has none for a point."""
    if source == target:
        return x, y
    if x.size == 1:
        # pyproj would take an array of one for a scalar, which numpy warns of.
        one_x, one_y = _transformer(source, target).transform(x.item(), y.item())
        return np.full(x.shape, one_x), np.full(x.shape, one_y)
    moved: tuple[Array, Array] = _transformer(source, target).transform(x, y)
    return moved


@dataclass(frozen=True, slots=True)
class Grid:
    crs: str | None
    transform: tuple[float, ...]
    height: int = 0
    width: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        return self.height * self.width

    @property
    def upright(self) -> bool:
        return self.transform[1] == 0 and self.transform[3] == 0

    @property
    def pixel_size(self) -> float:
        a, b, _, d, e, _ = self.transform
        return math.sqrt(abs(a * e - b * d))

    @property
    def scale(self) -> float:
        """The nominal size of a pixel, in metres."""
        return self.pixel_size * (metres_per_unit(self.crs) if self.crs else 1)

    def to_world(self, col: Any, row: Any) -> tuple[Any, Any]:
        a, b, c, d, e, f = self.transform
        return a * col + b * row + c, d * col + e * row + f

    def to_pixel(self, x: Any, y: Any) -> tuple[Any, Any]:
        a, b, c, d, e, f = self.transform
        area = a * e - b * d
        return (e * (x - c) - b * (y - f)) / area, (a * (y - f) - d * (x - c)) / area

    def centres(self) -> tuple[Array, Array]:
        return self.to_world(np.arange(self.width)[None] + 0.5, np.arange(self.height)[:, None] + 0.5)

    @property
    def bounds(self) -> Bounds:
        corners = [self.to_world(col, row) for col in (0, self.width) for row in (0, self.height)]
        xs, ys = zip(*corners, strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    def window(self, window: Window) -> "Grid":
        a, b, _, d, e, _ = self.transform
        c, f = self.to_world(window.col, window.row)
        return Grid(self.crs, (a, b, c, d, e, f), window.height, window.width)

    def covering(self, bounds: Bounds) -> Window:
        """The whole pixels that cover a box, at least one, whether or not they lie within this grid."""
        corners = [self.to_pixel(x, y) for x in bounds[::2] for y in bounds[1::2]]
        cols, rows = zip(*corners, strict=True)
        # The margin keeps a box that was rounded on its way here from gaining a row.
        col, row = math.floor(min(cols) + 1e-4), math.floor(min(rows) + 1e-4)
        right, bottom = math.ceil(max(cols) - 1e-4), math.ceil(max(rows) - 1e-4)
        return Window(row, col, max(1, bottom - row), max(1, right - col))

    def part(self, window: Window) -> "Grid":
        """What lies of a window within this grid; it may have no pixels."""
        row, col = max(window.row, 0), max(window.col, 0)
        bottom = min(window.row + window.height, self.height)
        right = min(window.col + window.width, self.width)
        return self.window(Window(row, col, max(bottom - row, 0), max(right - col, 0)))

    def grown(self, rows: int, cols: int) -> "Grid":
        return self.window(Window(-rows, -cols, self.height + 2 * rows, self.width + 2 * cols))

    def at_scale(self, metres: float) -> "Grid":
        """Square, upright pixels of another size, from the same origin."""
        if not (isinstance(metres, int | float) and 0 < metres < math.inf):
            raise InvalidError(f"The scale must be a positive number of metres, not {metres!r}.")
        size = metres / metres_per_unit(self.crs)
        return replace(self, transform=(size, 0, self.transform[2], 0, -size, self.transform[5]))

    def offset_in(self, other: "Grid") -> tuple[int, int] | None:
        """The row and column of `other` at which this grid starts, if their pixels coincide."""
        if self.crs != other.crs:
            return None
        col, row = other.to_pixel(*self.to_world(0, 0))
        for across, down in ((0, 0), (max(self.width, 1), 0), (0, max(self.height, 1))):
            x, y = other.to_pixel(*self.to_world(across, down))
            if abs(x - round(col) - across) > 1e-5 or abs(y - round(row) - down) > 1e-5:
                return None
        return round(row), round(col)
