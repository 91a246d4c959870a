"""Geometries on the globe. In longitude and latitude, every shape is cut at 180° and lies within ±180°."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyproj
import shapely
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from runrig.archive._errors import InvalidError
from runrig.archive._raster.grid import LONLAT, Array, Bounds, Grid, Window, is_geographic, project

GEOD = pyproj.Geod(ellps="WGS84")
WORLD = shapely.box(-180, -90, 180, 90)


@dataclass(frozen=True, eq=False)
class Shape:
    """`given` is the geometry as its author wrote it, in `crs`; `lonlat` is the ground that it covers."""

    lonlat: BaseGeometry
    given: BaseGeometry
    crs: str = LONLAT
    geodesic: bool = False
    _projected: dict[str | None, BaseGeometry] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, geometry: BaseGeometry, crs: str = LONLAT, geodesic: bool = False) -> "Shape":
        if geometry.is_empty:
            return cls(geometry, geometry)
        west, south, east, north = geometry.bounds
        if not math.isfinite(west + south + east + north):
            raise InvalidError("A geometry's coordinates must be finite numbers.")
        if crs != LONLAT:
            return cls(_tidy(_move(geometry, crs, LONLAT)), geometry, crs)
        if south < -90.001 or north > 90.001 or max(-west, east) > 540:
            raise InvalidError(
                f"({west:g}, {south:g}, {east:g}, {north:g}) is off the globe. Give longitude, then "
                "latitude, or name the coordinate system with proj=."
            )
        if geodesic or east - west > 180 or west < -180 or east > 180 or not geometry.is_valid:
            return cls(_tidy(geometry, geodesic), geometry, geodesic=geodesic)
        return cls(geometry, geometry)

    @classmethod
    def box(cls, west: float, south: float, east: float, north: float) -> "Shape":
        """A box of parallels and meridians. It crosses 180° if west is greater than east."""
        if south > north:
            raise InvalidError(
                f"South ({south:g}) is above north ({north:g}). Give west, south, east, north."
            )
        given = rectangle(west, south, east + 360 * (west > east), north)
        dense = given.segmentize(90) if given.area else shapely.MultiPoint(given.exterior.coords).convex_hull
        return cls(cls.of(dense).lonlat, given)

    @classmethod
    def from_geojson(cls, geometry: Mapping[str, Any], crs: str = LONLAT, geodesic: bool = False) -> "Shape":
        try:
            parsed = _parsed(geometry)
        except (
            shapely.errors.ShapelyError,
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
            OverflowError,
        ) as error:
            raise InvalidError(f"That is not a GeoJSON geometry ({error!s:.200}).") from None
        return cls.of(parsed, crs, geodesic)

    def geojson(self) -> dict[str, Any]:
        written: dict[str, Any] = json.loads(shapely.to_geojson(self.given))
        if self.crs != LONLAT:
            written["crs"] = {"type": "name", "properties": {"name": self.crs}}
        return written

    def unbroken(self) -> BaseGeometry:
        """In one piece across 180°, with longitudes beyond it, where that is narrower."""
        west, _, east, _ = self.lonlat.bounds
        if not east - west > 180:
            return self.lonlat
        parts = [translate(p, 360) if p.bounds[2] <= 0 else p for p in shapely.get_parts(self.lonlat)]
        joined = shapely.union_all(parts)
        return joined if joined.bounds[2] - joined.bounds[0] < east - west else self.lonlat

    def to(self, crs: str | None) -> BaseGeometry:
        if crs not in self._projected:
            if crs == self.crs != LONLAT:
                moved = shapely.make_valid(self.given)
            elif is_geographic(crs) or self.lonlat.is_empty:
                moved = self.unbroken()
            else:
                moved = shapely.make_valid(_move(self.unbroken(), LONLAT, crs))
            self._projected[crs] = moved
        return self._projected[crs]

    def on(self, grid: Grid) -> BaseGeometry:
        """The part that lies on a grid, in the grid's coordinates."""
        west, south, east, north = grid.bounds
        margin = 2 * grid.pixel_size
        frame = shapely.box(west - margin, south - margin, east + margin, north + margin)
        if is_geographic(grid.crs):
            turns = [translate(self.lonlat, turn) for turn in (-360, 0, 360)]
            return shapely.union_all([turn.intersection(frame) for turn in turns])
        west, south, east, north = self.lonlat.bounds
        if grid.crs != self.crs and max(east - west, north - south) > 20:
            # A projection folds up far from home, so cut a large shape down before it goes there.
            near = self.lonlat.intersection(outline(grid).lonlat.buffer(0.1))
            return Shape(near, near).to(grid.crs).intersection(frame)
        return self.to(grid.crs).intersection(frame)

    def boxes(self) -> list[Bounds]:
        """One bounding box, or one on each side of 180°."""
        if self.lonlat.is_empty:
            return []
        west, south, east, north = self.unbroken().bounds
        if east <= 180:
            return [(west, south, east, north)]
        return [(west, south, 180, north), (-180, south, east - 360, north)]

    def intersects(self, other: "Shape") -> bool:
        return bool(self.lonlat.intersects(other.lonlat))


def rectangle(west: float, south: float, east: float, north: float) -> BaseGeometry:
    """Anticlockwise from the south-west, since Earth Engine's scripts take a box's corners by their order."""
    return shapely.Polygon([(west, south), (east, south), (east, north), (west, north), (west, south)])


def _parsed(geometry: Mapping[str, Any]) -> BaseGeometry:
    rings = geometry.get("coordinates")
    if geometry.get("type") == "Polygon" and rings and len(rings) == 1 and len(rings[0]) > 3:
        # Nearly every footprint is one of these, and a search makes one for each scene.
        return shapely.polygons([(point[0], point[1]) for point in rings[0]])
    return shapely.force_2d(shapely.geometry.shape(dict(geometry)))


def union(shapes: Iterable[Shape]) -> Shape:
    listed = list(shapes)
    if len(listed) == 1:
        return listed[0]
    if len({shape.crs for shape in listed}) == 1 and listed[0].crs != LONLAT:
        return Shape.of(shapely.union_all([shape.to(shape.crs) for shape in listed]), listed[0].crs)
    merged = shapely.union_all([shape.lonlat for shape in listed])
    return Shape(merged, merged)


def overlap(a: Shape | None, b: Shape | None) -> Shape | None:
    """What two shapes share. None stands for everywhere."""
    if a is None or b is None or a is b:
        return a or b
    if a.lonlat.covers(b.lonlat):
        return b
    if a.crs == b.crs != LONLAT:
        return Shape.of(a.to(a.crs).intersection(b.to(a.crs)), a.crs)
    shared = a.lonlat.intersection(b.lonlat)
    return Shape(shared, shared)


@lru_cache(256)
def outline(grid: Grid) -> Shape:
    """The ground under a grid; the whole globe if its edge runs off the Earth."""
    if is_geographic(grid.crs):
        west, south, east, north = grid.bounds
        return Shape.box(west, max(min(south, 90), -90), min(east, west + 360), min(max(north, -90), 90))
    corners = [(0, 0), (0, grid.height), (grid.width, grid.height), (grid.width, 0)]
    ring = shapely.Polygon([grid.to_world(*corner) for corner in corners])
    x, y = shapely.get_coordinates(ring.segmentize(ring.length / 32)).T
    lon, lat = project(grid.crs, LONLAT, x, y)
    back_x, back_y = project(LONLAT, grid.crs, lon, lat)
    assert grid.crs
    if not (np.hypot(back_x - x, back_y - y) < ring.length / 100).all():
        return Shape(WORLD, ring, grid.crs)
    return Shape(_tidy(shapely.Polygon(np.column_stack([lon, lat]))), ring, grid.crs)


def around(shape: Shape, lattice: Grid) -> Window:
    """The pixels of an endless grid that hold a shape."""
    if shape.lonlat.is_empty:
        raise InvalidError("The region is empty. Give one that has at least a point.")
    return lattice.covering(shape.to(lattice.crs).bounds)


def regrid(grid: Grid, lattice: Grid) -> Grid:
    """The part of an endless grid that holds another grid."""
    return lattice.window(
        lattice.covering(grid.bounds) if grid.crs == lattice.crs else around(outline(grid), lattice)
    )


def _move(geometry: BaseGeometry, source: str | None, target: str | None) -> BaseGeometry:
    west, south, east, north = geometry.bounds
    if span := max(east - west, north - south):
        geometry = geometry.segmentize(span / 32)
    moved = shapely.transform(geometry, lambda xy: np.column_stack(project(source, target, *xy.T)))
    if not np.isfinite(shapely.get_coordinates(moved)).all():
        raise InvalidError("The region reaches beyond its coordinate system. Try crs='EPSG:4326'.")
    return moved


def _unwrap(line: Array, geodesic: bool) -> Array:
    """Let longitudes run on past ±180°, so that every edge takes the short way round."""
    lon, steps = line[:, 0], np.diff(line[:, 0])
    # An edge from one end of the map to the other is drawn that way on purpose.
    ends = np.abs(lon) >= 179.999
    jumps = (np.abs(steps) > 180) & (np.abs(steps) < 360) & ~(ends[:-1] & ends[1:])
    if np.ptp(lon) >= 360 and not (np.abs(steps[jumps]) > 270).any():
        jumps[:] = False
    line = np.column_stack([lon - 360 * np.r_[0, np.cumsum(np.sign(steps) * jumps)], line[:, 1]])
    if not geodesic:
        return line
    points = [line[:1]]
    for start, end in pairwise(line):
        if 0.01 < (width := abs(end[0] - start[0])) < 180:
            between = np.array(GEOD.npts(start[0], start[1], end[0], end[1], min(64, int(width / 0.01))))
            between[:, 0] = start[0] + (between[:, 0] - start[0] + 180) % 360 - 180
            points.append(between)
        points.append(end[None])
    return np.concatenate(points)


def _fill(ring: Array) -> BaseGeometry:
    if abs(ring[-1, 0] - ring[0, 0]) > 180:  # It went right round, so it holds a pole.
        pole = np.copysign(90, ring[:, 1].mean())
        ring = np.vstack([ring, [ring[-1, 0], pole], [ring[0, 0], pole]])
    return shapely.make_valid(shapely.Polygon(ring))


def _tidy(geometry: BaseGeometry, geodesic: bool = False) -> BaseGeometry:
    def cut(line: BaseGeometry, make: Callable[[Array], BaseGeometry]) -> BaseGeometry:
        whole = make(_unwrap(shapely.get_coordinates(line), geodesic))
        if whole.bounds[0] >= -180 and whole.bounds[2] <= 180:
            return whole
        pieces = [translate(whole, turn).intersection(WORLD) for turn in (-360, 0, 360)]
        return shapely.union_all(
            [p for p in pieces if shapely.get_dimensions(p) == shapely.get_dimensions(whole)]
        )

    if isinstance(geometry, shapely.Polygon):
        filled = cut(geometry.exterior, _fill)
        for hole in geometry.interiors:
            filled = filled.difference(cut(hole, _fill))
        return filled
    if isinstance(geometry, shapely.LineString):
        return cut(geometry, shapely.LineString)
    if isinstance(geometry, shapely.Point):
        return (
            geometry if abs(geometry.x) <= 180 else shapely.Point((geometry.x + 180) % 360 - 180, geometry.y)
        )
    return shapely.union_all([_tidy(p, geodesic) for p in shapely.get_parts(geometry) if not p.is_empty])
