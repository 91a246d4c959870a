"""Undoing the compression of one TIFF tile. Each library lets other threads run meanwhile."""

import struct
from collections.abc import Callable
from contextlib import suppress

import deflate

Stored = bytes | memoryview


def _plain(stored: Stored, size: int) -> bytes | None:
    return bytes(stored)


def _deflated(stored: Stored, size: int) -> bytes | None:
    with suppress(deflate.DeflateError):
        content: bytes = deflate.zlib_decompress(stored, size)
        return content
    return None


def _zstandard(stored: Stored, size: int) -> bytes | None:
    import pyarrow

    with suppress(OSError):
        content: bytes = pyarrow.decompress(stored, size, "zstd", asbytes=True)
        return content
    return None


def _lzw(stored: Stored, size: int) -> bytes | None:
    """GDAL's decoder takes only files, so the tile goes to it as a TIFF with one row of bytes."""
    import rasterio

    from runrig.archive._raster.gdal import OPTIONS, unreferenced

    # Width, height, bits, compression, photometric interpretation, and the strip's offset and length.
    tags = {256: size, 257: 1, 258: 8, 259: 5, 262: 1, 273: 8 + 2 + 7 * 12 + 4, 279: len(stored)}
    entries = (struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    wrapped = b"".join([struct.pack("<4sIH", b"II*\0", 8, len(tags)), *entries, bytes(4), stored])
    with (
        suppress(rasterio.errors.RasterioError),
        rasterio.Env(**OPTIONS),
        unreferenced.value,
        rasterio.MemoryFile(wrapped) as memory,
        rasterio.io.DatasetReader(memory.name, driver=["GTiff"]) as dataset,
    ):
        return bytes(dataset.read(1))
    return None


# By TIFF's numbers. Each is given the size that it should yield, and answers None for damaged data.
Codec = Callable[[Stored, int], bytes | None]
CODECS: dict[int, Codec] = {1: _plain, 5: _lzw, 8: _deflated, 32946: _deflated, 50000: _zstandard}
