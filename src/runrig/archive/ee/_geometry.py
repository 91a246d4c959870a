"""ee.Geometry and ee.Projection. Edges are geodesics, unless `geodesic` or a projection says otherwise."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely

from runrig.archive._engine import measures, planning
from runrig.archive._engine.elements import Row
from runrig.archive._engine.series import Series
from runrig.archive._errors import InvalidError
from runrig.archive._raster.grid import LONLAT, Grid, crs_name, system
from runrig.archive._raster.shapes import WORLD, Shape, rectangle, union
from runrig.archive.ee._containers import List
from runrig.archive.ee._graph import ComputedObject, call, lazy
from runrig.archive.ee._scalars import Number, String

_DEPTHS = {
    "Point": 1,
    "MultiPoint": 2,
    "LineString": 2,
    "MultiLineString": 3,
    "Polygon": 3,
    "MultiPolygon": 4,
}


def _crs(proj: Any) -> str:
    return (proj.crs or LONLAT) if isinstance(proj, Grid) else crs_name(proj or LONLAT)


def declared_crs(document: Mapping[str, Any]) -> Any:
    """The `crs` member of GeoJSON from before 2016, which QGIS and GDAL still write."""
    return (document.get("crs") or {}).get("properties", {}).get("name")


def geojson_of(value: Any) -> Any:
    """GeoJSON for a shapely or GeoPandas object, and anything else as it is."""
    if not hasattr(type(value), "__geo_interface__"):
        return value
    crs = getattr(value, "crs", None)
    return {**value.__geo_interface__, **({"crs": {"properties": {"name": crs.to_wkt()}}} if crs else {})}


def shape_of(value: Any, proj: Any = None, geodesic: bool | None = None) -> Shape:
    """The ground that any kind of region covers. GeoJSON's edges are straight in its coordinates."""
    value = geojson_of(value)
    if isinstance(value, Shape):
        return value
    if isinstance(value, Row):
        return value.shape or Shape(WORLD, WORLD)
    if isinstance(value, Series):
        return union(each.shape for each in value.select() if each.shape)
    if isinstance(value, Mapping):
        proj = proj or declared_crs(value)
        if "features" in value or "geometry" in value:
            features = value.get("features", [value])
            return union(
                shape_of(each["geometry"], proj, geodesic) for each in features if each.get("geometry")
            )
        crs = _crs(proj)
        return Shape.from_geojson(
            value, crs, crs == LONLAT and bool(value.get("geodesic") if geodesic is None else geodesic)
        )
    if isinstance(value, list) and value:
        if all(isinstance(each, int | float) for each in value) and len(value) in (2, 4):
            return Shape.box(*value) if len(value) == 4 else Shape.of(shapely.Point(value))
        return _build("Polygon", value, None, False)
    raise InvalidError(
        f"{value!r:.60} is not a region. Give an ee.Geometry, GeoJSON, or [west, south, east, north]."
    )


def _nested(coordinates: Any, depth: int) -> Any:
    """Coordinates to the depth that a type needs. They may be flat, or be points."""

    def plain(value: Any) -> Any:
        if isinstance(value, Shape):
            return value.geojson()["coordinates"]
        return [plain(each) for each in value] if isinstance(value, list) else value

    nested = plain(coordinates)
    if depth > 1 and not isinstance(nested[0], list):
        nested = np.reshape(nested, (-1, 2)).tolist()
    probe, found = nested, 0
    while isinstance(probe, list):
        probe, found = probe[0], found + 1
    for _ in range(depth - found):
        nested = [nested]
    return nested


def _build(kind: str, coordinates: Any, proj: Any = None, geodesic: Any = None, *rest: Any) -> Shape:
    if isinstance(coordinates, int | float):  # The numbers were given one by one.
        coordinates, proj, geodesic = (
            [n for n in (coordinates, proj, geodesic, *rest) if n is not None],
            None,
            None,
        )
    crs = _crs(proj)
    geodesic = crs == LONLAT and "Point" not in kind and geodesic in (None, True)
    if kind != "Rectangle":
        return Shape.from_geojson(
            {"type": kind, "coordinates": _nested(coordinates, _DEPTHS[kind])}, crs, geodesic
        )
    (west, south), (east, north) = _nested(coordinates, 2)
    south, north = sorted((south, north))
    if crs != LONLAT:
        return Shape.of(rectangle(west, south, east, north), crs)
    if 0 < west - east <= 180:  # Opposite corners in the other order, not a box round the globe.
        west, east = east, west
    box = Shape.box(west, south, east, north)
    return (
        Shape.of(box.given, geodesic=True)
        if geodesic and box.given.area > 0 and (east - west) % 360 < 180 and east - west < 360
        else box
    )


def _geometry(kind: str, *arguments: Any) -> Geometry:
    made = Geometry._of(call(_build, kind, *arguments, method=f"Geometry.{kind}"))
    made._checked()
    return made


class Geometry(ComputedObject):
    def __init__(self, geo_json: Any, proj: Any = None, geodesic: Any = None, evenOdd: Any = True) -> None:
        self._from(shape_of, geo_json, proj, geodesic)
        self._checked()

    @staticmethod
    def Point(coords: Any = None, proj: Any = None, *, lon: Any = None, lat: Any = None) -> Geometry:
        return _geometry("Point", [lon, lat] if coords is None else coords, proj)

    @staticmethod
    def MultiPoint(coords: Any, proj: Any = None, *args: Any) -> Geometry:
        return _geometry("MultiPoint", coords, proj, *args)

    @staticmethod
    def LineString(
        coords: Any, proj: Any = None, geodesic: Any = None, maxError: Any = None, *args: Any
    ) -> Geometry:
        return _geometry("LineString", coords, proj, geodesic, maxError, *args)

    @staticmethod
    def MultiLineString(
        coords: Any, proj: Any = None, geodesic: Any = None, maxError: Any = None
    ) -> Geometry:
        return _geometry("MultiLineString", coords, proj, geodesic, maxError)

    @staticmethod
    def Rectangle(coords: Any, proj: Any = None, geodesic: Any = None, evenOdd: Any = None) -> Geometry:
        return _geometry("Rectangle", coords, proj, geodesic, evenOdd)

    @staticmethod
    def Polygon(
        coords: Any,
        proj: Any = None,
        geodesic: Any = None,
        maxError: Any = None,
        evenOdd: Any = None,
        *args: Any,
    ) -> Geometry:
        return _geometry("Polygon", coords, proj, geodesic, maxError, evenOdd, *args)

    @staticmethod
    def MultiPolygon(
        coords: Any, proj: Any = None, geodesic: Any = None, maxError: Any = None, evenOdd: Any = None
    ) -> Geometry:
        return _geometry("MultiPolygon", coords, proj, geodesic, maxError, evenOdd)

    @staticmethod
    def BBox(west: Any, south: Any, east: Any, north: Any) -> Geometry:
        return Geometry([west, south, east, north])

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return dict(self._value.lonlat.__geo_interface__)

    def toGeoJSON(self) -> dict[str, Any]:
        return dict(self._value.geojson())

    @lazy
    def type(self) -> String:
        return String(self._value.given.geom_type)

    @lazy
    def coordinates(self) -> List:
        return List(self._value.geojson().get("coordinates", []))

    @lazy
    def geometries(self) -> List:
        shape = self._value
        return List([Shape.of(part, shape.crs, shape.geodesic) for part in shapely.get_parts(shape.given)])

    @lazy
    def buffer(self, distance: Any, maxError: Any = None, proj: Any = None) -> Geometry:
        if proj is None:
            return Geometry(measures.buffer(self._value, distance))
        return Geometry(Shape.of(self._value.to(_crs(proj)).buffer(distance), _crs(proj)))

    @lazy
    def bounds(self, maxError: Any = None, proj: Any = None) -> Geometry:
        box = self._value.to(_crs(proj)).bounds
        return Geometry(Shape.box(*box) if _crs(proj) == LONLAT else Shape.of(rectangle(*box), _crs(proj)))

    @lazy
    def centroid(self, maxError: Any = None, proj: Any = None) -> Geometry:
        return Geometry(Shape.of(self._value.to(_crs(proj)).centroid, _crs(proj)))

    @lazy
    def convexHull(self, maxError: Any = None, proj: Any = None) -> Geometry:
        return Geometry(Shape.of(self._value.to(_crs(proj)).convex_hull, _crs(proj)))

    @lazy
    def dissolve(self, maxError: Any = None, proj: Any = None) -> Geometry:
        return Geometry(Shape.of(shapely.union_all(shapely.get_parts(self._value.lonlat))))

    @lazy
    def simplify(self, maxError: Any, proj: Any = None) -> Geometry:
        return Geometry(measures.simplify(self._value, maxError))

    @lazy
    def transform(self, proj: Any = None, maxError: Any = None) -> Geometry:
        return Geometry(Shape(self._value.lonlat, self._value.to(_crs(proj)), _crs(proj)))

    @lazy
    def area(self, maxError: Any = None, proj: Any = None) -> Number:
        return Number(measures.area(self._value) if proj is None else self._value.to(_crs(proj)).area)

    @lazy
    def length(self, maxError: Any = None, proj: Any = None) -> Number:
        return Number(measures.length(self._value, 1, proj and _crs(proj)))

    @lazy
    def perimeter(self, maxError: Any = None, proj: Any = None) -> Number:
        return Number(measures.length(self._value, 2, proj and _crs(proj)))

    @lazy
    def distance(self, right: Any, maxError: Any = None, proj: Any = None) -> Number:
        if proj is None:
            return Number(measures.distance(self._value, shape_of(right)))
        return Number(self._value.to(_crs(proj)).distance(shape_of(right).to(_crs(proj))))

    @lazy
    def intersects(self, right: Any, maxError: Any = None, proj: Any = None) -> Number:
        return Number(self._value.intersects(shape_of(right)))

    @lazy
    def contains(self, right: Any, maxError: Any = None, proj: Any = None) -> Number:
        return Number(self._value.lonlat.covers(shape_of(right).lonlat))

    def containedIn(self, right: Any, maxError: Any = None, proj: Any = None) -> Number:
        return Geometry(right).contains(self)

    @lazy
    def intersection(self, right: Any, maxError: Any = None, proj: Any = None) -> Geometry:
        return Geometry(Shape.of(self._value.lonlat.intersection(shape_of(right).lonlat)))

    @lazy
    def union(self, right: Any, maxError: Any = None, proj: Any = None) -> Geometry:
        return Geometry(union([self._value, shape_of(right)]))

    @lazy
    def difference(self, right: Any, maxError: Any = None, proj: Any = None) -> Geometry:
        return Geometry(Shape.of(self._value.lonlat.difference(shape_of(right).lonlat)))


class Projection(ComputedObject):
    def __init__(self, crs: Any, transform: Any = None) -> None:
        self._from(planning.lattice, crs, transform)
        self._checked()

    @lazy
    def crs(self) -> String:
        return String(self._value.crs)

    @lazy
    def wkt(self) -> String:
        return String(system(self._value.crs).to_wkt())

    @lazy
    def nominalScale(self) -> Number:
        return Number(self._value.scale)

    @lazy
    def atScale(self, meters: Any) -> Projection:
        return Projection(self._value.at_scale(meters))
