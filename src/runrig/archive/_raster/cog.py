"""The fast path: tiles of a common COG, fetched by range and inflated with libdeflate.

Every tile is inflated whole, so that its checksum is verified. Only the rows that a read needs have
their predictor undone, and only tiles that a read leaves partly unused are cached.
"""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import deflate
import numpy as np

from runrig.archive._errors import ReadError
from runrig.archive._io import hrefs
from runrig.archive._io.files import File
from runrig.archive._io.process import PerProcess
from runrig.archive._raster.grid import Array, Grid, Pixels, Window
from runrig.archive._raster.reader import masked, tiles
from runrig.archive._raster.tiff import Header, Level

# Tiles this close together come in one request, up to a size at which a second request does better.
MAX_GAP = 16 << 10
MAX_REQUEST = 8 << 20

# Work in this pool never waits for other work, so callers in any other pool may wait for it.
_requests = PerProcess(lambda: ThreadPoolExecutor(48, "archive-range"))


class _Wanted(NamedTuple):
    offset: int
    size: int
    key: object
    future: Future[bytes]


class CogReader:
    def __init__(self, file: File, header: Header) -> None:
        self.file = file
        self.header = header
        self.grids: Sequence[Grid] = [level.grid for level in header.levels]
        self.block = header.levels[0].tile
        self.dtype = header.dtype
        self.count = header.count
        self.nodata: Sequence[float | None] = [header.nodata] * header.count

    def read(self, level: int, window: Window, bands: Sequence[int]) -> list[Pixels]:
        layout = self.header.levels[level]
        (tall, wide), shared = layout.tile, layout.interleaved
        top, left, height, width = window
        inflated = tall * wide * shared * self.dtype.itemsize
        out = np.empty((len(bands), height, width), self.dtype)
        pieces, wanted = [], []
        for plane in sorted({band // shared for band in bands}):
            here = [(at, band % shared) for at, band in enumerate(bands) if band // shared == plane]
            for row in range(top // tall, (top + height - 1) // tall + 1):
                y0, y1 = max(top, row * tall), min(top + height, (row + 1) * tall)
                for col in range(left // wide, (left + width - 1) // wide + 1):
                    x0, x1 = max(left, col * wide), min(left + width, (col + 1) * wide)
                    target = out[:, y0 - top : y1 - top, x0 - left : x1 - left]
                    offset, size = int(layout.offsets[plane, row, col]), int(layout.sizes[plane, row, col])
                    if not size:  # A sparse file leaves empty tiles out.
                        target[[at for at, _ in here]] = self._blank()
                        continue
                    key = self.file.href, self.file.stamp, offset
                    used_up = y1 - y0 == tall and x1 - x0 == wide and len(here) == shared
                    future, mine = tiles.value.claim(key, 0 if used_up else inflated)
                    if mine:
                        wanted.append(_Wanted(offset, size, key, future))
                    pieces.append((future, target, here, y0 - row * tall, x0 - col * wide))
        self._load(layout, wanted, inflated)
        for future, target, here, y, x in pieces:
            values = self._decode(layout, future.result(), y, y + target.shape[1], x + target.shape[2])
            for at, sample in here:
                target[at] = values[:, x:, sample]
        return [masked(band, self.header.nodata) for band in out]

    def _blank(self) -> float:
        nodata = self.header.nodata or 0
        if self.dtype.kind == "f":
            return nodata
        limits = np.iinfo(self.dtype)
        return nodata if limits.min <= nodata <= limits.max else 0

    def _load(self, layout: Level, wanted: list[_Wanted], inflated: int) -> None:
        runs: list[list[_Wanted]] = []
        for tile in sorted(wanted, key=lambda tile: tile.offset):
            run = runs[-1] if runs else None
            if (
                run
                and 0 <= tile.offset - run[-1].offset - run[-1].size <= MAX_GAP
                and tile.offset + tile.size - run[0].offset <= MAX_REQUEST
            ):
                run.append(tile)
            else:
                runs.append([tile])
        if not hrefs.is_local(self.file.href):
            while len(runs) > 1:
                _requests.value.submit(self._fill, layout, runs.pop(), inflated)
        for run in runs:
            self._fill(layout, run, inflated)

    def _fill(self, layout: Level, run: list[_Wanted], inflated: int) -> None:
        """Settle every future of a run of tiles, since other threads may be waiting for them."""
        try:
            for tile, content in zip(run, self._fetch(layout, run, inflated), strict=True):
                tile.future.set_result(content)
        except BaseException as error:
            for tile in run:
                if not tile.future.done():
                    tiles.value.drop(tile.key)
                    tile.future.set_exception(error)

    def _fetch(self, layout: Level, run: list[_Wanted], inflated: int) -> list[bytes]:
        start, end = run[0].offset, run[-1].offset + run[-1].size
        # Damage on the way is worth a second request. Damage in the file will be there again.
        for _ in range(2 if max(tile.size for tile in run) <= 2 * inflated + MAX_GAP else 0):
            body = memoryview(self.file.read(start, end - start))
            stored = [body[tile.offset - start :][: tile.size] for tile in run]
            try:
                contents = [
                    deflate.zlib_decompress(each, inflated) if layout.deflated else bytes(each)
                    for each in stored
                ]
            except deflate.DeflateError:
                continue
            if all(len(content) == inflated for content in contents):
                return contents
        raise ReadError(f"{self.file} is damaged or cut short near byte {start}. Fetch the file again.")

    def _decode(self, layout: Level, content: bytes, top: int, bottom: int, right: int) -> Array:
        """Rows `top` to `bottom` of a tile, from its left edge to `right`, as (row, column, band)."""
        (tall, wide), shared, size = layout.tile, layout.interleaved, self.dtype.itemsize
        if layout.predictor == 3:
            # Each row holds its values' bytes plane by plane, most significant first, as differences.
            deltas = np.frombuffer(content, np.uint8).reshape(tall, wide * size, shared)[top:bottom]
            planes = np.cumsum(deltas, axis=1, dtype=np.uint8).reshape(-1, size, wide, shared)
            return np.ascontiguousarray(planes[:, ::-1, :right].transpose(0, 2, 3, 1)).view(self.dtype)[
                ..., 0
            ]
        values = np.frombuffer(content, f"<u{size}").reshape(tall, wide, shared)[top:bottom, :right]
        if layout.predictor == 2:
            values = np.add.accumulate(values, axis=1, dtype=values.dtype)
        return values.view(self.dtype)
