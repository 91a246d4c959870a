"""Reading pixels into arrays, files and training loops: what Earth Engine itself does not have.

Every method takes the same four arguments for its grid. `region` is any geometry, feature, GeoJSON or
[west, south, east, north]; `scale` is in metres. What is not given comes from the finest band's own grid.
"""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from runrig.archive._catalogs import items, loose
from runrig.archive._engine import composites
from runrig.archive._engine.elements import Raster
from runrig.archive._engine.layers import Layer, producers
from runrig.archive._engine.painting import painted
from runrig.archive._engine.planning import Request
from runrig.archive._engine.series import Series
from runrig.archive._errors import ArchiveError, InvalidError, UnsupportedError, choices, warn
from runrig.archive._io import hrefs
from runrig.archive._io.access import Access
from runrig.archive._io.hrefs import Place
from runrig.archive._outputs import arrays, sampling
from runrig.archive._raster.grid import Grid
from runrig.archive._raster.shapes import Shape
from runrig.archive.ee import _session
from runrig.archive.ee._features import FeatureCollection
from runrig.archive.ee._geometry import shape_of
from runrig.archive.ee._graph import ComputedObject, given

if TYPE_CHECKING:
    import xarray

    from runrig.archive._catalogs.download import DownloadReport
    from runrig.archive._outputs.chips import ChipDataset


def request(region: Any = None, scale: Any = None, crs: Any = None, transform: Any = None) -> Request:
    region, scale, crs, transform = given([region, scale, crs, transform])._value
    if isinstance(region, str | os.PathLike):
        region = FeatureCollection(region)._value
    return Request(None if region is None else shape_of(region), scale, crs, transform)


def _label(labels: Any, name: str | None) -> tuple[Layer | None, int]:
    """The layer, and its usual value where it has none: ignored for a raster, and background for polygons."""
    if labels is None:
        return None, 0
    value = given(labels)._value
    if isinstance(value, str | os.PathLike) and items.IMAGE_SUFFIX.search(hrefs.shown(os.fspath(value))):
        archive = _session.current()
        value = loose.image(os.fspath(value), archive.access if archive else Access())
    value = value if isinstance(value, Raster | Series) else FeatureCollection(value)._value
    if isinstance(value, Series) and value.select() and isinstance(value.select()[0], Raster):
        value = composites.mosaic(value.select())
    if isinstance(value, Series):
        return painted(value.select(), name or 1), 0
    if not name and len(value.bands) != 1:
        raise InvalidError(f"Name the labels' band with label_property; {choices('', value.bands)}.")
    return value.band(name or 0), -100


def _reaches(image: Raster, region: Shape) -> bool:
    """A composite has no bounds, so it goes by its scenes."""
    if image.shape:
        return image.shape.intersects(region)
    composite = next(
        (each for each in producers(image.layers) if isinstance(each, composites.Composite)), None
    )
    return composite is None or bool(composite.near(region))


class Readable(ComputedObject):
    def _images(self) -> list[Raster]:
        value = self._value
        images = value.select() if isinstance(value, Series) else [] if value is None else [value]
        if not images:
            raise InvalidError("There is no image: the collection is empty. Check the filters.")
        if not all(isinstance(each, Raster) for each in images):
            raise InvalidError("The collection holds features, not images. Wrap it in ee.FeatureCollection.")
        return images

    def _grid(self, *arguments: Any) -> Grid:
        images = self._images()
        whole = images[0] if len(images) == 1 else composites.mosaic(images)
        wanted = request(*arguments)
        if (region := wanted.region) and not any(_reaches(each, region) for each in images):
            warn(
                "The region lies outside every image's footprint. Check that longitude comes before latitude."
            )
        return wanted.grid(whole.layers, whole.shape)

    def output_grid(
        self, region: Any = None, scale: Any = None, crs: Any = None, crsTransform: Any = None
    ) -> dict[str, Any]:
        """The `crs`, `transform` and `shape` that `to_numpy` gives for the same arguments."""
        grid = self._grid(region, scale, crs, crsTransform)
        return {"crs": grid.crs, "transform": grid.transform, "shape": grid.shape}

    def to_numpy(
        self, region: Any = None, scale: Any = None, crs: Any = None, crsTransform: Any = None
    ) -> arrays.Masked:
        """A masked array of (band, y, x), or for a collection of (image, band, y, x)."""
        grid = self._grid(region, scale, crs, crsTransform)
        array = arrays.to_numpy(arrays.aligned(self._images())[1], grid)
        result: arrays.Masked = array if isinstance(self._value, Series) else array[0]
        return result

    def to_xarray(
        self,
        region: Any = None,
        scale: Any = None,
        crs: Any = None,
        crsTransform: Any = None,
        *,
        chunks: int | tuple[int, int, int] = 2048,
    ) -> xarray.Dataset:
        """A lazy Dataset with a float variable for each band, and NaN where it is masked.

        Its dimensions are (y, x), or for a collection (time, y, x).
        `chunks` is a side, or (images, rows, columns).
        """
        sides = (1, chunks, chunks) if isinstance(chunks, int) else chunks
        dataset = arrays.to_xarray(self._images(), self._grid(region, scale, crs, crsTransform), sides)
        return dataset if isinstance(self._value, Series) else dataset.isel(time=0, drop=True)

    def to_torch(
        self,
        size: int = 256,
        length: int | None = None,
        *,
        region: Any = None,
        scale: Any = None,
        crs: Any = None,
        crsTransform: Any = None,
        labels: Any = None,
        label_property: str | None = None,
        label_fill: float | None = None,
        stride: int | None = None,
        min_valid: float = 0,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        concurrency: int = 32,
    ) -> ChipDataset:
        """A PyTorch dataset of `length` random chips, or with no length of every chip in a grid."""
        from runrig.archive._outputs.chips import ChipDataset

        label, fill = _label(labels, label_property)
        wanted = request(region, scale, crs, crsTransform)
        options = sampling.Options(
            size, stride or size, wanted, label, fill if label_fill is None else label_fill, min_valid, seed
        )
        return ChipDataset(sampling.Sampler(self._images(), options, length), rank, world_size, concurrency)

    def download(self, folder: Place, *, workers: int = 8, progress: bool | None = None) -> DownloadReport:
        """Copy the selected bands' files to a folder or a bucket, which becomes an archive."""
        from runrig.archive._catalogs.download import download

        return download(self._images(), folder, workers, progress)


class Picturable(Readable):
    def to_geotiff(
        self,
        path: Place,
        region: Any = None,
        scale: Any = None,
        crs: Any = None,
        crsTransform: Any = None,
        *,
        nodata: float | None = None,
        cog: bool = False,
        progress: bool | None = None,
    ) -> str:
        """Write a tiled, compressed GeoTIFF to a path or an s3:// URL, which is returned.

        With `cog` it is cloud-optimised, with overviews.
        """
        from runrig.archive._outputs import geotiff

        return geotiff.write(
            self._images()[0], self._grid(region, scale, crs, crsTransform), path, nodata, progress, cog
        )

    def _png(self, params: Mapping[str, Any]) -> bytes:
        from runrig.archive._outputs import pictures

        options, (image,) = dict(given(dict(params))._value), self._images()
        if options.pop("format", "png") != "png":
            raise UnsupportedError("Thumbnails are PNG only. Leave the format out.")
        wanted = request(*(options.pop(key, None) for key in ("region", "scale", "crs", "crs_transform")))
        grid = wanted.grid(
            (image if "bands" in options else pictures.preview_bands(image)).layers, image.shape
        )
        if dimensions := options.pop("dimensions", None if wanted.scale or wanted.transform else 512):
            grid = pictures.fitted(grid, dimensions)
        return pictures.png(image, grid, options)

    def getThumbURL(self, params: Mapping[str, Any] | None = None) -> str:
        """A PNG as a data: URL, which IPython.display.Image(url=...) and urllib both open."""
        return "data:image/png;base64," + base64.b64encode(self._png(params or {})).decode()

    getThumbUrl = getThumbURL

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, Any]:
        try:
            return {"image/png": self._png({})}
        except ArchiveError as error:
            return {"text/plain": f"<ee.Image with no picture: {error}>"}

    def _repr_png_(self) -> bytes | None:
        return self._repr_mimebundle_().get("image/png")
