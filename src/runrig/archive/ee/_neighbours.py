"""The methods of ee.Image that concern place: projections, clipping, painting and neighbourhoods."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from runrig.archive._engine import layers, pixelwise, reducers, spatial
from runrig.archive._engine.blocks import BlockFunction
from runrig.archive._engine.elements import Raster
from runrig.archive._engine.painting import painted
from runrig.archive._engine.planning import Request
from runrig.archive._errors import InvalidError, UnsupportedError
from runrig.archive._raster.grid import LONLAT, Array, Grid
from runrig.archive._raster.shapes import overlap
from runrig.archive.ee import _reducer
from runrig.archive.ee._element import Identified
from runrig.archive.ee._features import FeatureCollection
from runrig.archive.ee._geometry import Geometry, Projection, shape_of
from runrig.archive.ee._graph import lazy

MAX_ITERATIONS = 32


def _focal(title: str, reducer: str) -> Any:
    def body(
        self: Spatial,
        radius: Any = 1.5,
        kernelType: Any = "circle",
        units: Any = "pixels",
        iterations: Any = 1,
        kernel: Any = None,
    ) -> Self:  # type: ignore[misc]
        if not 1 <= iterations <= MAX_ITERATIONS:
            raise InvalidError(f"iterations can be 1 to {MAX_ITERATIONS}, not {iterations}.")
        image, shape = self._value, kernel or _reducer.kernel(kernelType, radius, units)
        for _ in range(int(iterations)):
            image = spatial.Neighbourhood(shape, reducers.NAMED[reducer].outputs[0], masked=False).around(
                image
            )
        return self._as(image)  # type: ignore[no-any-return, unused-ignore]

    body.__name__, body.__qualname__ = title, f"Spatial.{title}"
    return lazy(body)


class Spatial(Identified):
    @lazy
    def geometry(self, maxError: Any = None, proj: Any = None, geodesics: Any = None) -> Geometry:
        return Geometry(self._value).transform(proj) if proj else Geometry(self._value)

    @lazy
    def projection(self) -> Projection:
        """The finest band's. A constant's is one degree of EPSG:4326."""
        return Projection(layers.native(self._value.layers) or LONLAT)

    def _lattice(self, crs: Any, transform: Any, scale: Any) -> Grid:
        settled = isinstance(crs, Grid) or transform is not None
        grid = Request(None, scale, crs, transform).lattice(
            None if settled else layers.native(self._value.layers)
        )
        return Grid(grid.crs, grid.transform)

    @lazy
    def reproject(self, crs: Any, crsTransform: Any = None, scale: Any = None) -> Self:
        return self._as(spatial.Regridded(self._lattice(crs, crsTransform, scale)).around(self._value))

    @lazy
    def setDefaultProjection(self, crs: Any, crsTransform: Any = None, scale: Any = None) -> Self:
        return self._as(
            spatial.Regridded(self._lattice(crs, crsTransform, scale), lazily=True).around(self._value)
        )

    @lazy
    def resample(self, mode: Any = "bilinear") -> Self:
        """Bands of classes or bits stay with their nearest pixel."""
        if mode != "bilinear":
            raise UnsupportedError(f"ee.Image.resample({mode!r}) is not supported. Use 'bilinear'.")
        image = self._value
        smooth = spatial.Regridded(bilinear=True).around(image).bands
        return self._as(
            image.with_bands(
                {name: band if band.classes else smooth[name] for name, band in image.bands.items()}
            )
        )

    @lazy
    def clip(self, clip_geometry: Any) -> Self:
        image, shape = self._value, shape_of(clip_geometry)
        return self._as(
            Raster(spatial.Clip(shape).around(image).bands, overlap(image.shape, shape), image.properties)
        )

    def clipToCollection(self, collection: Any) -> Self:
        return self.clip(collection)

    @lazy
    def paint(self, featureCollection: Any, color: Any = 0, width: Any = None) -> Self:
        """With a width, in pixels, only the outlines are painted."""
        layer = painted(FeatureCollection(featureCollection)._value.select(), color, width)
        return self._as(
            self._value.with_bands(
                {name: layers.step(pixelwise.unmask, layer, band) for name, band in self._value.bands.items()}
            )
        )

    @lazy
    def convolve(self, kernel: Any) -> Self:
        return self._as(spatial.Neighbourhood(kernel).around(self._value))

    @lazy
    def reduceNeighborhood(
        self,
        reducer: Any,
        kernel: Any,
        inputWeight: Any = "kernel",
        skipMasked: Any = True,
        optimization: Any = None,
    ) -> Self:
        """Every pixel that the kernel touches counts the same."""
        image = self._value
        made = [
            (output.name, spatial.Neighbourhood(kernel, output, skipMasked).around(image).bands)
            for output in reducer.taking(1).outputs
        ]
        return self._as(
            image.with_bands({f"{band}_{name}": bands[band] for band in image.bands for name, bands in made})
        )

    def map_blocks(
        self,
        function: Callable[[Array], Any],
        bands: str | Sequence[str],
        dtype: Any = "float32",
        *,
        margin: int = 0,
    ) -> Self:
        """The `bands` that a function makes of each block: float32 of (band, y, x), and 0 where masked.

        A block has `margin` more pixels on each side, which are cut off again. Several threads call it.
        """
        return self._through(BlockFunction.checked(function, bands, dtype, margin))

    @lazy
    def _through(self, work: Any) -> Self:
        return self._as(work.over(self._value))

    focalMean = focal_mean = _focal("focalMean", "mean")
    focalMedian = focal_median = _focal("focalMedian", "median")
    focalMode = focal_mode = _focal("focalMode", "mode")
    focalMin = focal_min = _focal("focalMin", "min")
    focalMax = focal_max = _focal("focalMax", "max")
