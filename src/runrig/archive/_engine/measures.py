"""Lengths, areas and buffers in metres, on the WGS 84 ellipsoid."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from runrig.archive._errors import InvalidError
from runrig.archive._raster.grid import METRES_PER_DEGREE, Array
from runrig.archive._raster.shapes import GEOD, Shape


class _Local:
    """An azimuthal equidistant map about a geometry's middle."""

    def __init__(self, geometry: BaseGeometry) -> None:
        self.lon, self.lat = geometry.centroid.coords[0]

    def _middle(self, points: Array) -> tuple[Array, Array]:
        return np.full(len(points), self.lon), np.full(len(points), self.lat)

    def onto(self, geometry: BaseGeometry) -> BaseGeometry:
        def move(points: Array) -> Array:
            bearing, _, metres = np.array(
                GEOD.inv(*(each.tolist() for each in (*self._middle(points), *points.T)))
            )
            return np.column_stack(
                [metres * np.sin(np.radians(bearing)), metres * np.cos(np.radians(bearing))]
            )

        return shapely.make_valid(shapely.transform(geometry.segmentize(0.25), move))

    def back(self, geometry: BaseGeometry) -> Shape:
        def move(points: Array) -> Array:
            given = *self._middle(points), np.degrees(np.arctan2(*points.T)), np.hypot(*points.T)
            return np.column_stack(GEOD.fwd(*(each.tolist() for each in given))[:2])

        return Shape.of(
            geometry if geometry.is_empty else shapely.transform(geometry.segmentize(25_000), move)
        )


MAX_POINTS = 1_000_000


def _parts(shape: Shape, dimension: int) -> list[BaseGeometry]:
    parts = shapely.get_parts(shapely.get_parts(shape.unbroken()))
    return [part for part in parts if shapely.get_dimensions(part) == dimension]


def buffer(shape: Shape, metres: float) -> Shape:
    """Each part on a map of its own, so that parts far apart are all true."""
    grown = []
    for part in shapely.get_parts(shape.unbroken()):
        if not part.is_empty:
            local = _Local(part)
            grown.append(local.back(local.onto(part).buffer(metres, quad_segs=16)).lonlat)
    merged = shapely.union_all(grown)
    return Shape(merged, merged)


def simplify(shape: Shape, metres: float) -> Shape:
    return Shape.of(shape.unbroken().simplify(metres / METRES_PER_DEGREE))


def area(shape: Shape) -> float:
    def ring_area(ring: BaseGeometry) -> float:
        return abs(GEOD.polygon_area_perimeter(*shapely.get_coordinates(ring.segmentize(0.01)).T)[0])

    # A geodesic polygon's area is ambiguous beyond a hemisphere, so each is measured in quarters.
    quarters = [shapely.box(west, -90, west + 90, 90) for west in range(-180, 180, 90)]
    whole = shape.lonlat.is_empty or shape.lonlat.envelope.area < 10_000
    pieces = shapely.get_parts(
        shapely.get_parts(shape.lonlat if whole else shapely.intersection(shape.lonlat, quarters))
    )
    return sum(ring_area(each.exterior) - sum(map(ring_area, each.interiors)) for each in pieces if each.area)


def length(shape: Shape, dimension: int, crs: str | None) -> float:
    """Of the lines, or round the polygons."""
    if crs:
        parts = shapely.get_parts(shape.to(crs))
        return float(sum(part.length for part in parts if shapely.get_dimensions(part) == dimension))
    lines = [
        line
        for part in _parts(shape, dimension)
        for line in (shapely.get_rings(part) if dimension == 2 else [part])
    ]
    return float(sum(GEOD.geometry_length(line.segmentize(0.01)) for line in lines))


def distance(a: Shape, b: Shape) -> float:
    if a.intersects(b):
        return 0.0
    local = _Local(a.unbroken())
    ends = local.back(
        shapely.MultiPoint(shapely.shortest_line(local.onto(a.lonlat), local.onto(b.lonlat)).coords)
    )
    first, second = shapely.get_coordinates(ends.given).tolist()
    return float(GEOD.inv(*first, *second)[2])


def scatter(shape: Shape, count: float, seed: float) -> list[Shape]:
    """Points at random within an area, evenly over the globe."""
    if not (0 <= count <= MAX_POINTS and shape.lonlat.area):
        raise InvalidError(f"Random points need a region with an area, and a count of 0 to {MAX_POINTS:,}.")
    # With the sine for the latitude, equal areas stay equal; triangles then fill the shape exactly.
    flat = shapely.transform(
        shape.lonlat.segmentize(0.05), lambda xy: np.column_stack([xy[:, 0], np.sin(np.radians(xy[:, 1]))])
    )
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(shapely.make_valid(flat)))
    chance, areas = np.random.default_rng(abs(int(seed))), shapely.area(triangles)
    chosen = chance.choice(len(triangles), int(count), p=areas / areas.sum())
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[chosen, :3]
    lon, sine = np.einsum("nc,ncd->dn", chance.dirichlet([1, 1, 1], int(count)), corners)
    return [Shape(point, point) for point in shapely.points(lon, np.degrees(np.arcsin(sine)))]
