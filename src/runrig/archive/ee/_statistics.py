"""The methods of ee.Image that turn a region's pixels into numbers."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import shapely

from runrig.archive._engine import layers, regions
from runrig.archive._engine.elements import INDEX, Row
from runrig.archive._engine.planning import Request
from runrig.archive._engine.series import Listed, mapped
from runrig.archive._errors import InvalidError
from runrig.archive._outputs import arrays
from runrig.archive._raster.shapes import Shape
from runrig.archive.ee._containers import Dictionary
from runrig.archive.ee._element import Identified
from runrig.archive.ee._features import Feature, FeatureCollection
from runrig.archive.ee._graph import lazy
from runrig.archive.ee._reading import request

MAX_RECTANGLE = 262_144


class Measurable(Identified):
    def _reduce(
        self, reducer: Any, wanted: Request, most: float | None, best_effort: bool = False
    ) -> dict[str, Any]:
        image = self._value
        if not image.bands:
            return {}
        if wanted.region and wanted.region.lonlat.is_empty:
            return dict(reducer.of_lists([[]] * reducer.inputs))
        grid = regions.within_limit(
            wanted.grid(image.layers, image.shape), wanted.region, most or float("inf"), best_effort
        )
        return regions.reduce(image.layers, reducer, grid, wanted.region)

    def _samples(
        self, rows: Sequence[list[Any]], extra: dict[str, Any], geometries: bool, prefix: str = ""
    ) -> list[Row]:
        return [
            Row(
                Shape.of(shapely.Point(lon, lat)) if geometries else None,
                {**extra, **dict(zip(self._value.bands, values, strict=True)), INDEX: f"{prefix}{at}"},
            )
            for at, (lon, lat, *values) in enumerate(rows)
        ]

    @lazy
    def reduceRegion(
        self,
        reducer: Any,
        geometry: Any = None,
        scale: Any = None,
        crs: Any = None,
        crsTransform: Any = None,
        bestEffort: Any = False,
        maxPixels: Any = 1e7,
        tileScale: Any = 1,
    ) -> Dictionary:
        wanted = request(geometry, scale, crs, crsTransform)
        return Dictionary(
            self._reduce(reducer.over(list(self._value.bands)), wanted, maxPixels or 1e7, bestEffort)
        )

    @lazy
    def reduceRegions(
        self,
        collection: Any,
        reducer: Any,
        scale: Any = None,
        crs: Any = None,
        crsTransform: Any = None,
        tileScale: Any = 1,
        maxPixelsPerRegion: Any = None,
    ) -> FeatureCollection:
        """With one band the outputs keep the reducer's names, and with several they take the bands'."""
        names = list(self._value.bands)
        reducer = reducer.over(names) if len(names) != 1 else reducer.taking(1)

        def one(feature: Row) -> Row:
            wanted = Request(feature.shape, scale, crs, crsTransform)
            found = self._reduce(reducer, wanted, maxPixelsPerRegion) if feature.shape else {}
            return feature.having(
                {**feature.properties, **{name: value for name, value in found.items() if value is not None}}
            )

        return FeatureCollection(Listed(mapped(one, FeatureCollection(collection)._value.select())))

    @lazy
    def sampleRegions(
        self,
        collection: Any,
        properties: Any = None,
        scale: Any = None,
        projection: Any = None,
        tileScale: Any = 1,
        geometries: Any = False,
    ) -> FeatureCollection:
        """A feature for each pixel of each region that no band masks."""
        bands = self._value.layers

        def one(feature: Row) -> list[Row]:
            if not feature.shape or feature.shape.lonlat.is_empty:
                return []
            rows = regions.pixels(
                bands, Request(feature.shape, scale, projection).grid(bands), feature.shape, True
            )
            copied = {
                name: feature.get(name) for name in (feature.properties if properties is None else properties)
            }
            return self._samples(rows, copied, geometries, f"{feature.get(INDEX)}_")

        return FeatureCollection(
            Listed(
                [row for rows in mapped(one, FeatureCollection(collection)._value.select()) for row in rows]
            )
        )

    @lazy
    def sample(
        self,
        region: Any = None,
        scale: Any = None,
        projection: Any = None,
        factor: Any = None,
        numPixels: Any = None,
        seed: Any = 0,
        dropNulls: Any = True,
        tileScale: Any = 1,
        geometries: Any = False,
    ) -> FeatureCollection:
        """`numPixels` pixels are drawn, and then the masked ones are dropped."""
        image, wanted = self._value, request(region, scale, projection)
        grid = wanted.grid(image.layers, image.shape)
        if numPixels is not None:
            pixels = wanted.region.to(grid.crs).area / grid.pixel_size**2 if wanted.region else grid.size
            factor = (1.2 * numPixels + 50) / max(pixels, 1)
        rows = regions.pixels(
            image.layers, grid, wanted.region, False, 1 if factor is None else factor, abs(int(seed))
        )
        if numPixels is not None and len(rows) > numPixels:
            rows = random.Random(seed).sample(rows, int(numPixels))
        return FeatureCollection(
            Listed(self._samples([row for row in rows if not (dropNulls and None in row)], {}, geometries))
        )

    @lazy
    def stratifiedSample(
        self,
        numPoints: Any,
        classBand: Any = None,
        region: Any = None,
        scale: Any = None,
        projection: Any = None,
        seed: Any = 0,
        classValues: Any = None,
        classPoints: Any = None,
        dropNulls: Any = True,
        tileScale: Any = 1,
        geometries: Any = False,
    ) -> FeatureCollection:
        image, wanted = self._value, request(region, scale, projection)
        grid, classes = wanted.grid(image.layers, image.shape), image.band(classBand or 0)
        if layers.dtypes([classes])[0].kind == "f":
            raise InvalidError("The band of classes must hold integers. Call toInt() first.")
        quotas = defaultdict(lambda: numPoints, zip(classValues or (), classPoints or (), strict=True))
        rows = regions.stratified(
            classes, image.layers, grid, wanted.region, dropNulls, quotas, abs(int(seed))
        )
        return FeatureCollection(Listed(self._samples(rows, {}, geometries)))

    @lazy
    def sampleRectangle(
        self, region: Any = None, properties: Any = None, defaultValue: Any = None
    ) -> Feature:
        image, wanted = self._value, request(region)
        found = (
            {name: image.get(name) for name in (properties or ())}
            if properties
            else self.toDictionary()._value
        )
        for name, band in image.bands.items():
            if (grid := wanted.grid([band], image.shape)).size > MAX_RECTANGLE:
                raise InvalidError(
                    f"sampleRectangle gives {MAX_RECTANGLE:,} pixels at most, not {grid.size:,}. "
                    "Use to_numpy()."
                )
            values = arrays.to_numpy([[band]], grid)[0, 0]
            if values.mask.any() and defaultValue is None:
                raise InvalidError(f"{name} is masked in the region. Give a defaultValue, or use to_numpy().")
            found = {**found, name: values.astype(object).filled(defaultValue).tolist()}
        return Feature(Row(wanted.region or image.shape, found))
