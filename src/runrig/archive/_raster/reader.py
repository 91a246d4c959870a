"""What both readers offer, and the memory that they share."""

import os
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Protocol

import numpy as np

from runrig.archive._errors import InvalidError
from runrig.archive._io.files import File
from runrig.archive._io.process import Cache, PerProcess
from runrig.archive._raster.grid import Array, Grid, Pixels, Window


def _new_cache() -> Cache:
    megabytes = os.environ.get("RUNRIG_ARCHIVE_CACHE_MB", "128")
    if not megabytes.isdecimal():
        raise InvalidError(f"RUNRIG_ARCHIVE_CACHE_MB must be a whole number, not {megabytes!r}.")
    return Cache(int(megabytes) << 20)


# Having freed a block this large, glibc reuses smaller ones. Otherwise it gives each tile's memory back to
# the kernel, and the page faults cost a tenth of a read (see M_MMAP_THRESHOLD in mallopt(3)).
np.empty(16 << 20, np.uint8)

tiles = PerProcess(_new_cache)
# Set by a caller whose reads are so far apart that keeping their tiles would only churn the memory.
scattered = ContextVar("scattered", default=False)


class Reader(Protocol):
    file: File
    grid: Grid
    block: tuple[int, int]
    dtype: np.dtype[Any]
    count: int
    nodata: Sequence[float | None]

    @property
    def grids(self) -> Sequence[Grid]:
        """The full image, then its overviews."""

    def read(self, level: int, window: Window, bands: Sequence[int]) -> list[Pixels]:
        """Bands, numbered from 0, in a window that lies within the level's grid."""


def masked(data: Array, nodata: float | None, valid: Array | None = None) -> Pixels:
    """Mask the nodata value, and NaN."""
    if data.dtype.kind == "f":
        found = ~np.isnan(data)
        if nodata is not None:
            with np.errstate(over="ignore"):
                found &= data != data.dtype.type(nodata)
    elif nodata is not None and float(nodata).is_integer():
        found = data != int(nodata)
    else:
        return Pixels(data, valid)
    if found.all():
        return Pixels(data, valid)
    return Pixels(data, found if valid is None else found & valid)
