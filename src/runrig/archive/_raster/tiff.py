"""The header of a tiled GeoTIFF, for the fast path.

`parse` answers None for anything that it is not sure of, and GDAL then reads the file.
"""

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from runrig.archive._raster.codecs import CODECS, Codec
from runrig.archive._raster.grid import Array, Grid

MAX_TILE_BYTES = 256 << 20
MAX_TAG_BYTES = 64 << 20
MAX_LEVELS = 32

SUBFILE, WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC, FILL_ORDER = 254, 256, 257, 258, 259, 262, 266
SAMPLES, PLANAR, PREDICTOR, EXTRA_SAMPLES, SAMPLE_FORMAT = 277, 284, 317, 338, 339
TILE_WIDTH, TILE_HEIGHT, TILE_OFFSETS, TILE_SIZES = 322, 323, 324, 325
PIXEL_SCALE, TIE_POINT, MATRIX, GEO_KEYS, NODATA = 33550, 33922, 34264, 34735, 42113
MODEL, RASTER_TYPE, GEOGRAPHIC_CODE, PROJECTED_CODE, LINEAR_UNIT = 1024, 1025, 2048, 3072, 3076
# Citations, and restatements of an EPSG code's own units and ellipsoid. Other keys redefine the system.
_PLAIN_KEYS = {MODEL, RASTER_TYPE, GEOGRAPHIC_CODE, PROJECTED_CODE, LINEAR_UNIT}
_PLAIN_KEYS |= {1026, 2049, 2054, 2057, 2059, 3073}
_FIELD_TYPES = {
    kind: np.dtype(name)
    for kind, name in {1: "u1", 2: "u1", 3: "<u2", 4: "<u4", 12: "<f8", 16: "<u8"}.items()
}
_ENTRY, _BIG_ENTRY = struct.Struct("<HHII"), struct.Struct("<HHQQ")
_SAMPLE_TYPES = {(1, 8), (1, 16), (1, 32), (2, 8), (2, 16), (2, 32), (3, 32), (3, 64)}
_SAMPLE_TYPES |= {(1, bits) for bits in range(9, 16)}  # As in files made from 12- or 15-bit JPEG 2000.

Fetch = Callable[[int, int], bytes]


class Level(NamedTuple):
    """The full image, or one of its overviews."""

    grid: Grid
    tile: tuple[int, int]
    offsets: Array
    sizes: Array
    codec: Codec
    bits: int  # Of each stored value.
    predictor: int
    interleaved: int  # The bands that share each tile.


class Header(NamedTuple):
    levels: tuple[Level, ...]
    dtype: np.dtype[Any]
    bands: int
    nodata: float | None


class _DeclinedError(Exception):
    pass


def _require(condition: object) -> None:
    if not condition:
        raise _DeclinedError


class _Directory:
    def __init__(self, fetch: Fetch, offset: int, big: bool) -> None:
        self._fetch = fetch
        counter, entry, self._word = (8, _BIG_ENTRY, 8) if big else (2, _ENTRY, 4)
        count = int.from_bytes(fetch(offset, counter), "little")
        _require(count < 1000)
        length = count * entry.size
        block = fetch(offset + counter, length + self._word)
        _require(len(block) == length + self._word)
        self.tags: dict[int, tuple[int, int, int, int]] = {
            fields[0]: fields for fields in entry.iter_unpack(block[:length])
        }
        self.following = int.from_bytes(block[length:], "little")

    def array(self, tag: int) -> Array:
        _, kind, count, value = self.tags[tag]
        dtype = _FIELD_TYPES[kind]
        size = count * dtype.itemsize
        _require(size <= MAX_TAG_BYTES)
        content = value.to_bytes(self._word, "little") if size <= self._word else self._fetch(value, size)
        return np.frombuffer(content, dtype, count)

    def number(self, tag: int, default: int = 0) -> int:
        """A tag's value, which must be the same for every band."""
        _, kind, count, value = self.tags.get(tag) or (tag, 4, 1, default)
        if count == 1 and kind in (3, 4):
            return value & (0xFFFF if kind == 3 else 0xFFFFFFFF)
        (shared,) = set(self.array(tag).tolist())
        return int(shared)

    def samples(self) -> tuple[int, int, int]:
        return self.number(SAMPLE_FORMAT, 1), self.number(BITS), self.number(SAMPLES, 1)


def parse(fetch: Fetch) -> Header | None:
    try:
        return _parse(fetch)
    except (_DeclinedError, struct.error, LookupError, TypeError, ValueError, ArithmeticError):
        return None


def _parse(fetch: Fetch) -> Header:
    start = fetch(0, 16)
    _require(start[:4] in (b"II*\0", b"II+\0"))
    big = start[2:3] == b"+"
    directories = [_Directory(fetch, int.from_bytes(start[8:16] if big else start[4:8], "little"), big)]
    first = directories[0]
    kind, bits, count = first.samples()
    _require((kind, bits) in _SAMPLE_TYPES and TILE_OFFSETS in first.tags and first.number(SUBFILE) == 0)
    # An alpha band is a mask, and so is any directory that is not an overview.
    _require(first.number(PHOTOMETRIC) in (1, 2, 3) and first.number(EXTRA_SAMPLES) == 0)
    while directories[-1].following:
        directories.append(overview := _Directory(fetch, directories[-1].following, big))
        _require(overview.number(SUBFILE) == 1 and overview.samples() == (kind, bits, count))
        _require(len(directories) <= MAX_LEVELS)
    dtype = np.dtype(f"<{'uif'[kind - 1]}{-(-bits // 8)}")
    grid = _georeference(first)
    nodata = float(first.array(NODATA).tobytes().rstrip(b"\0")) if NODATA in first.tags else None
    return Header(tuple(_level(each, grid, dtype, bits, count) for each in directories), dtype, count, nodata)


def _georeference(directory: _Directory) -> Grid:
    table = directory.array(GEO_KEYS).tolist()
    keys = {table[at]: table[at + 3] for at in range(4, 4 + 4 * table[3], 4)}
    _require(
        keys.keys() <= _PLAIN_KEYS and keys.get(LINEAR_UNIT, 9001) == 9001 and MATRIX not in directory.tags
    )
    code = keys[{1: PROJECTED_CODE, 2: GEOGRAPHIC_CODE}[keys[MODEL]]]
    _require(1024 <= code < 32767)
    across, down = directory.array(PIXEL_SCALE).tolist()[:2]
    col, row, _, x, y, _ = directory.array(TIE_POINT).tolist()
    _require(across > 0 and down > 0)
    left, top = x - col * across, y + row * down
    if keys.get(RASTER_TYPE) == 2:  # PixelIsPoint: the tie point is a pixel's centre.
        left, top = left - across / 2, top + down / 2
    return Grid(
        f"EPSG:{code}", (across, 0, left, 0, -down, top), directory.number(HEIGHT), directory.number(WIDTH)
    )


def overview_grid(full: Grid, height: int, width: int) -> Grid:
    a, b, c, d, e, f = full.transform
    across, down = full.width / width, full.height / height
    return Grid(full.crs, (a * across, b * down, c, d * across, e * down, f), height, width)


def _level(directory: _Directory, full: Grid, dtype: np.dtype[Any], bits: int, count: int) -> Level:
    height, width = directory.number(HEIGHT), directory.number(WIDTH)
    tile = directory.number(TILE_HEIGHT), directory.number(TILE_WIDTH)
    compression = directory.number(COMPRESSION, 1)
    predictor = directory.number(PREDICTOR, 1)
    interleaved = count if directory.number(PLANAR, 1) == 1 else 1
    _require(compression in CODECS and (predictor == 1 or (compression != 1 and bits % 8 == 0)))
    _require(predictor in (1, 2) or (predictor, dtype.kind) == (3, "f"))
    _require(directory.number(FILL_ORDER, 1) == 1)
    _require(tile[0] * tile[1] * interleaved * dtype.itemsize <= MAX_TILE_BYTES)
    shape = count // interleaved, -(-height // tile[0]), -(-width // tile[1])
    offsets, sizes = directory.array(TILE_OFFSETS).reshape(shape), directory.array(TILE_SIZES).reshape(shape)
    return Level(
        overview_grid(full, height, width),
        tile,
        offsets,
        sizes,
        CODECS[compression],
        bits,
        predictor,
        interleaved,
    )
