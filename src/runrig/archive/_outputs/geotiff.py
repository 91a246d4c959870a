"""Writing a GeoTIFF of any size, a block at a time."""

import math
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError
from rasterio.transform import Affine

from runrig.archive._engine import layers, times
from runrig.archive._engine.elements import TIME, Raster
from runrig.archive._engine.planning import BLOCK, blockwise
from runrig.archive._errors import InvalidError, ReadError
from runrig.archive._io import folders
from runrig.archive._io.access import Access
from runrig.archive._io.progress import counting
from runrig.archive._raster.gdal import unreferenced
from runrig.archive._raster.grid import Array, Grid, Window

MAX_PIXELS = 10**12
_LAYOUT = {
    "driver": "GTiff",
    "bigtiff": "if_safer",
    "tiled": True,
    "blockxsize": BLOCK,
    "blockysize": BLOCK,
    "photometric": "minisblack",
    "compress": "deflate",
}
_SETTINGS = {"GDAL_TIFF_INTERNAL_MASK": True, "GDAL_PAM_ENABLED": False, "GDAL_CACHEMAX": 64 << 20}


class _Encoding(NamedTuple):
    """With no `nodata`, gaps go in the file's mask. `checked` says that it may not suit the pixels."""

    dtype: np.dtype[Any]
    nodata: float | None
    checked: bool = False


class _Unsuitable(Exception):
    """The encoding would hide a valid pixel."""


def _encodings(dtype: np.dtype[Any], bands: int, given: float | None) -> list[_Encoding]:
    """Ways to mark masked pixels, to be tried in turn. The last suits any pixels."""
    if dtype.kind == "f":
        return [_Encoding(dtype, math.nan if given is None else given)]
    limits = np.iinfo(dtype)
    if given is not None:
        if not (float(given).is_integer() and limits.min <= given <= limits.max):
            raise InvalidError(
                f"The image is {dtype}, which cannot hold the nodata value {given}. Cast the image first."
            )
        return [_Encoding(dtype, given)]
    if bands == 1:
        return [_Encoding(dtype, None)]
    # A GeoTIFF has one mask for all its bands, so bands with different gaps need a value that none holds.
    if dtype.itemsize == 8:  # A nodata value is a double, which cannot tell the type's ends from neighbours.
        return [_Encoding(dtype, None, True), _Encoding(np.dtype("float64"), math.nan)]
    wider = np.dtype({1: "int16", 2: "int32", 4: "float64"}[dtype.itemsize])
    return [
        _Encoding(dtype, None if dtype.itemsize == 1 else limits.min or limits.max, True),
        _Encoding(wider, math.nan if wider.kind == "f" else np.iinfo(wider).min),
    ]


def _write_as(
    encoding: _Encoding, image: Raster, grid: Grid, path: Path, advance: Callable[[int], None]
) -> None:
    (dtype, nodata, checked), bands = encoding, image.layers

    def block(window: Window) -> tuple[Window, Array, Array | None]:
        made = layers.evaluate(bands, grid.window(window))
        data = np.stack([band.data for band in made], dtype=dtype)
        valid = np.stack([band.mask for band in made])
        if checked and (valid != valid[0] if nodata is None else valid & (data == nodata)).any():
            raise _Unsuitable
        data[~valid] = nodata or 0
        return window, data, valid[0] if nodata is None else None

    profile = _LAYOUT | {
        "count": len(bands),
        "height": grid.height,
        "width": grid.width,
        "dtype": dtype,
        "crs": grid.crs,
        "transform": Affine(*grid.transform),
        "nodata": nodata,
        "predictor": 3 if dtype.kind == "f" else 2,
        # GDAL's threads now and then give a mask's tile the bands' ExtraSamples tag, and print an error.
        "num_threads": 1 if nodata is None and len(bands) > 1 else "all_cpus",
    }
    with rasterio.Env(**_SETTINGS), unreferenced.value, rasterio.open(path, "w", **profile) as out:
        out.descriptions = tuple(image.bands)
        if (time := image.get(TIME)) is not None:
            out.update_tags(DATETIME=times.iso(times.millis(time)))
        for (row, col, height, width), data, valid in blockwise(block, bands, grid, (BLOCK, BLOCK)):
            window = (row, row + height), (col, col + width)
            out.write(data, window=window)
            if valid is not None:
                out.write_mask(valid, window=window)
            advance(height * width)


def _optimise(path: Path, dtype: np.dtype[Any]) -> None:
    """A COG has its overviews first, so it can only be made from a finished file."""
    options = {"compress": "deflate", "predictor": "yes", "bigtiff": "if_safer", "blocksize": BLOCK}
    resampling = "average" if dtype.kind == "f" else "nearest"  # Integers may be classes, or bits.
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        with rasterio.Env(**_SETTINGS), unreferenced.value:
            rasterio.shutil.copy(path, Path(folder, "cog"), driver="COG", resampling=resampling, **options)
        Path(folder, "cog").replace(path)


def write(
    image: Raster,
    grid: Grid,
    place: str | os.PathLike[str],
    nodata: float | None,
    progress: bool | None,
    cog: bool = False,
) -> str:
    """Unless `nodata` is given, every band keeps its own mask, and no valid pixel is hidden."""
    if grid.size > MAX_PIXELS:
        raise InvalidError(
            f"The file would have {grid.size:,} pixels. Give a smaller region or a coarser scale."
        )
    href, dtype = folders.writable(place), np.result_type(*layers.dtypes(image.layers))
    encodings = _encodings(dtype, len(image.bands), nodata)
    with folders.writing(href, Access()) as path:
        try:
            for encoding in encodings:
                with suppress(_Unsuitable), counting("Writing", grid.size, progress) as advance:
                    _write_as(encoding, image, grid, path, advance)
                    break
            if cog:
                _optimise(path, dtype)
        except (RasterioError, CPLE_BaseError) as error:
            raise ReadError(f"Could not write {href} ({error.__cause__ or error}). Check the disk.") from None
    return href
