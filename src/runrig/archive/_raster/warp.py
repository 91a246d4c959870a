"""Resampling from one grid to another, reading only the source pixels under the target.

A target pixel's value depends on where its centre falls and on nothing else, so cutting a grid into
blocks does not change the result.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from runrig.archive._io.process import Cache, PerProcess
from runrig.archive._raster.grid import Array, Grid, Pixels, Window, is_geographic, project
from runrig.archive._raster.reader import Reader

Read = Callable[[Window], list[Pixels]]

MAX_WINDOW = 16 << 20  # Source pixels in one read.
_STEP = 16
# A centre on the edge between two pixels belongs to the second, whatever the rounding.
_NUDGE = 1e-7
_centres = PerProcess(lambda: Cache(48 << 20))


def blank(grid: Grid, dtype: Any) -> Pixels:
    return Pixels(np.zeros(grid.shape, dtype), np.zeros(grid.shape, bool))


def choose_level(reader: Reader, target: Grid) -> int:
    """The coarsest overview whose pixels are no larger than the target's."""
    full, size = reader.grid, target.pixel_size
    if target.crs != full.crs:
        # Measured at the source's middle, so that every block of the target takes the same level.
        steps = np.array([0, 1, 0]), np.array([0, 0, 1])
        x, y = project(
            full.crs,
            target.crs,
            *full.to_world(full.width / 2 + steps[0], full.height / 2 + steps[1]),
        )
        with np.errstate(invalid="ignore"):
            area = abs((x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0]))
        ratio = size / math.sqrt(area) if 0 < area < math.inf else target.scale / full.scale
        size = full.pixel_size * ratio
    if size < full.pixel_size * 1.5:
        return 0
    levels = reader.grids
    fitting = [at for at, level in enumerate(levels) if level.pixel_size <= size * 1.01]
    return max(fitting, key=lambda at: levels[at].pixel_size, default=0)


def _moved_centres(target: Grid, crs: str | None) -> tuple[Array, Array, float]:
    """The target's centres in another system, and how far off they may be."""
    if min(target.shape) > 2 * _STEP:
        cols, rows = (
            np.arange(0, length + _STEP, _STEP / 2) + 0.5 for length in (target.width, target.height)
        )
        probes = project(target.crs, crs, *target.to_world(cols[None], rows[:, None]))
        if np.isfinite(probes).all():
            # Second differences bound the error of interpolating between the probes.
            error = max(np.abs(np.diff(values, 2, axis)).max() for values in probes for axis in (0, 1))
            pixel = math.hypot(*(values[0, 1] - values[0, 0] for values in probes)) / (_STEP / 2)
            if error < pixel / 100:
                x, y = (_stretch(_stretch(values, target.width).T, target.height).T for values in probes)
                return np.ascontiguousarray(x), np.ascontiguousarray(y), float(error)
    return *project(target.crs, crs, *target.centres()), 0.0


def _stretch(probes: Array, length: int) -> Array:
    at, part = np.divmod(np.arange(length), _STEP // 2)
    stretched: Array = probes[:, at] + np.diff(probes)[:, at] * (part / (_STEP // 2))
    return stretched


def _in_source(source: Grid, x: Array, y: Array, wrap: bool) -> tuple[Array, Array]:
    with np.errstate(invalid="ignore"):
        if wrap and is_geographic(source.crs):
            west = source.bounds[0] - 1e-9
            x = np.where((x < west) | (x >= west + 360), west + (x - west) % 360, x)
        if not source.upright:
            return source.to_pixel(x, y)
        a, _, c, _, e, f = source.transform
        return (x - c) / a, (y - f) / e


def positions(source: Grid, target: Grid, wrap: bool = True) -> tuple[Array, Array]:
    """The source's column and row under each centre of the target, as arrays that broadcast to it."""
    if source.crs == target.crs:
        if not target.upright:
            return _in_source(source, *target.centres(), wrap)
        x = target.to_world(np.arange(target.width)[None] + 0.5, 0)[0]
        y = target.to_world(0, np.arange(target.height)[:, None] + 0.5)[1]
        return _in_source(source, x, y, wrap)
    load = partial(_moved_centres, target, source.crs)
    x, y, error = _centres.value.get((target, source.crs), 16 * target.width * target.height, load)
    cols, rows = _in_source(source, x, y, wrap)
    if error:
        a, b, _, d, e, _ = source.transform
        margin = error / min(math.hypot(a, d), math.hypot(b, e)) + 2 * _NUDGE
        row, col = np.nonzero(
            (np.abs(cols - np.rint(cols)) < margin) | (np.abs(rows - np.rint(rows)) < margin)
        )
        exact = project(target.crs, source.crs, *target.to_world(col + 0.5, row + 0.5))
        cols[row, col], rows[row, col] = _in_source(source, *exact, wrap)
    return cols, rows


def resample(source: Grid, target: Grid, read: Read, bilinear: bool = False) -> list[Pixels] | None:
    """The source's bands on the target grid, or None if the two do not meet."""
    if offset := target.offset_in(source):
        row, col = offset
        if 0 <= row <= source.height - target.height and 0 <= col <= source.width - target.width:
            return read(Window(row, col, *target.shape))
    cols, rows = positions(source, target)
    return _gather(source, cols + _NUDGE, rows + _NUDGE, read, bilinear and not offset)


def _gather(source: Grid, cols: Array, rows: Array, read: Read, bilinear: bool) -> list[Pixels] | None:
    within = (cols >= 0) & (cols < source.width) & (rows >= 0) & (rows < source.height)
    if not within.any():
        return None
    (left, right), (top, bottom) = (
        (max(int(used.min()) - bilinear, 0), min(int(used.max()) + 1 + bilinear, length))
        for at, length in ((cols, source.width), (rows, source.height))
        for used in [at[(at >= 0) & (at < length)] if at.size < within.size else at[within]]
    )
    if (right - left) * (bottom - top) > MAX_WINDOW:
        cols, rows = np.broadcast_arrays(cols, rows)
        return _in_halves(source, cols, rows, read, bilinear)
    bands = read(Window(top, left, bottom - top, right - left))
    cols = np.fmin(np.fmax(cols - left, 0), right - left - 0.5)
    rows = np.fmin(np.fmax(rows - top, 0), bottom - top - 0.5)
    col, row = cols.astype(np.intp), rows.astype(np.intp)

    def pick(values: Array) -> Any:
        if col.shape[0] == 1 and row.shape[1] == 1:
            return values.take(row[:, 0], 0).take(col[0], 1)
        return values.take(row * values.shape[1] + col)

    covered = None if within.all() else within
    return [
        Pixels(
            _interpolate(band, cols, rows) if bilinear else pick(band.data),
            covered if band.valid is None else pick(band.valid) & within,
        )
        for band in bands
    ]


def _in_halves(source: Grid, cols: Array, rows: Array, read: Read, bilinear: bool) -> list[Pixels] | None:
    axis = int(cols.shape[1] > cols.shape[0])
    places = list(zip(np.array_split(cols, 2, axis), np.array_split(rows, 2, axis), strict=True))
    halves = [_gather(source, *place, read, bilinear) for place in places]
    some = halves[0] or halves[1] or []
    first, second = (
        half or [Pixels(np.zeros(at.shape, band.data.dtype), np.zeros(at.shape, bool)) for band in some]
        for half, (at, _) in zip(halves, places, strict=True)
    )
    return [
        Pixels(np.concatenate([a.data, b.data], axis), np.concatenate([a.mask, b.mask], axis))
        for a, b in zip(first, second, strict=True)
    ]


def _interpolate(band: Pixels, cols: Array, rows: Array) -> Array:
    """Bilinear values, from the valid neighbours alone."""
    (height, width), valid = band.data.shape, band.mask
    left, top = np.floor(cols - 0.5 - _NUDGE), np.floor(rows - 0.5 - _NUDGE)
    across, down = cols - 0.5 - _NUDGE - left, rows - 0.5 - _NUDGE - top
    data = np.where(valid, band.data, 0)
    total: Any = 0.0
    weight: Any = 0.0
    for row, row_share in ((top, 1 - down), (top + 1, down)):
        for col, col_share in ((left, 1 - across), (left + 1, across)):
            at = np.clip(row, 0, height - 1).astype(np.intp), np.clip(col, 0, width - 1).astype(np.intp)
            share = row_share * col_share * valid[at]
            total, weight = total + share * data[at], weight + share
    values: Array = total / np.where(weight > 0, weight, 1)
    return values
