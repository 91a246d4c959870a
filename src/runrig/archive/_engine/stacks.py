"""Statistics down a stack of layers, for each pixel. Masked values take no part."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from runrig.archive._io.process import Once
from runrig.archive._raster.grid import Array, Pixels

# Up to this depth, comparing whole planes beats sorting each pixel's values.
MAX_NETWORK = 96
_STRIP = 8 << 20  # Values worked on at once.


def _extreme(dtype: np.dtype[Any], high: bool) -> Any:
    if dtype.kind == "f":
        return dtype.type(np.inf if high else -np.inf)
    return dtype.type(np.iinfo(dtype).max if high else np.iinfo(dtype).min)


@cache
def _network(depth: int) -> list[tuple[int, int]]:
    """The comparisons of Batcher's odd-even merge sort."""
    pairs = []
    for size in (1 << power for power in range((depth - 1).bit_length())):
        for gap in (size >> shift for shift in range(size.bit_length())):
            for start in range(gap % size, depth - gap, 2 * gap):
                lows = range(start, min(start + gap, depth - gap))
                pairs += [(low, low + gap) for low in lows if low // (2 * size) == (low + gap) // (2 * size)]
    return pairs


class Stack:
    """Planes of one shape and type. `other` is the second input of a reducer that takes two."""

    def __init__(self, planes: Sequence[Pixels], other: "Stack | None" = None) -> None:
        self.planes, self.other = planes, other
        self.dtype = planes[0].data.dtype
        self.real = np.result_type(self.dtype, np.float32)
        self.shape = planes[0].data.shape

    @Once
    def count(self) -> Array:
        masks = [plane.valid for plane in self.planes if plane.valid is not None]
        count = np.full(self.shape, len(self.planes) - len(masks), np.min_scalar_type(len(self.planes)))
        for mask in masks:
            count += mask.view(np.uint8)
        return count

    def filled(self, plane: Pixels, value: Any) -> Array:
        if plane.valid is None:
            return plane.data
        if self.dtype.kind == "u" and value == np.iinfo(self.dtype).max:
            # Masks are speckled, and arithmetic does not stall on them as np.where does.
            return plane.data | np.subtract(plane.valid, 1, dtype=self.dtype, casting="unsafe")
        return np.where(plane.valid, plane.data, value)

    def fold(self, function: np.ufunc, start: Any, dtype: Any) -> Array:
        result = np.full(self.shape, start, dtype)
        for plane in self.planes:
            function(result, self.filled(plane, start), out=result, casting="unsafe")
        return result

    @Once
    def sorted(self) -> Array:
        """Each pixel's valid values in order, then filler."""
        depth, high = len(self.planes), _extreme(self.dtype, True)
        planes = [self.filled(plane, high) for plane in self.planes]
        if depth > MAX_NETWORK or planes[0].size < 4096:
            return np.sort(np.stack(planes), axis=0)
        for low, up in _network(depth):
            planes[low], planes[up] = np.minimum(planes[low], planes[up]), np.maximum(planes[low], planes[up])
        return np.stack(planes)

    def ranked(self, rank: Array) -> Array:
        size = rank.size
        picked: Array = self.sorted.take(rank.astype(np.intp).ravel() * size + np.arange(size))
        return picked.reshape(self.shape)

    @Once
    def mean(self) -> Array:
        mean: Array = self.fold(np.add, 0, np.float64) / np.maximum(self.count, 1)
        return mean

    def moment(self, other: "Stack") -> Array:
        total = np.zeros(self.shape)
        for mine, theirs in zip(self.planes, other.planes, strict=True):
            total += np.where(mine.mask, (mine.data - self.mean) * (theirs.data - other.mean), 0)
        return total


def total(stack: Stack) -> Array:
    return stack.fold(np.add, 0, np.float64 if stack.dtype.kind == "f" else np.int64)


def product(stack: Stack) -> Array:
    return stack.fold(np.multiply, 1, np.float64)


def mean(stack: Stack) -> Array:
    return stack.mean.astype(stack.real)


def count(stack: Stack) -> Array:
    return stack.count.astype(np.uint32)


def extreme(stack: Stack, high: bool) -> Array:
    return stack.fold(np.maximum if high else np.minimum, _extreme(stack.dtype, not high), stack.dtype)


def nonzero(stack: Stack, every: bool) -> Array:
    return stack.fold(np.logical_and if every else np.logical_or, int(every), bool).view(np.uint8)


def end(stack: Stack, last: bool) -> Array:
    result = np.zeros(stack.shape, stack.dtype)
    for plane in stack.planes if last else reversed(stack.planes):
        np.copyto(result, plane.data, where=True if plane.valid is None else plane.valid)
    return result


def spread(stack: Stack, sample: bool, root: bool) -> Array:
    variance: Array = stack.moment(stack) / np.maximum(stack.count - float(sample), 1)
    return np.sqrt(variance) if root else variance


def percentile(stack: Stack, percent: float) -> Array:
    top = np.maximum(stack.count, 1) - 1
    if percent == 50:
        middle: Array = (stack.ranked(top // 2).astype(stack.real) + stack.ranked(top - top // 2)) / 2
        return middle
    place = top * (percent / 100)
    low, high = stack.ranked(np.floor(place)).astype(np.float64), stack.ranked(np.ceil(place))
    between: Array = low + (high - low) * (place - np.floor(place))
    return between.astype(stack.real)


def mode(stack: Stack) -> Array:
    """The commonest value, and the least of those that tie."""
    best, longest, run = stack.sorted[0], np.ones(stack.shape, int), np.ones(stack.shape, int)
    for at in range(1, len(stack.planes)):
        run = np.where(stack.sorted[at] == stack.sorted[at - 1], run + 1, 1)
        better = (run > longest) & (at < stack.count)
        best, longest = np.where(better, stack.sorted[at], best), np.where(better, run, longest)
    return np.asarray(best)


def distinct(stack: Stack) -> Array:
    within = np.arange(1, len(stack.planes))[:, None, None] < stack.count
    changes = ((stack.sorted[1:] != stack.sorted[:-1]) & within).sum(0)
    return np.asarray(changes + (stack.count > 0), np.uint32)


def fit(stack: Stack, offset: bool) -> Array:
    assert stack.other
    slope: Array = stack.moment(stack.other) / stack.moment(stack)
    return stack.other.mean - slope * stack.mean if offset else slope


def reduce(
    columns: Sequence[Sequence[Pixels]], functions: Sequence[Callable[[Stack], Array]]
) -> list[Pixels]:
    """Each function over one input's planes, or over two inputs' where both are valid."""
    if len(columns) == 2:
        masks = [a.mask & b.mask for a, b in zip(*columns, strict=True)]
        columns = [[Pixels(p.data, mask) for p, mask in zip(each, masks, strict=True)] for each in columns]
    height, width = columns[0][0].data.shape
    rows = max(1, min(_STRIP // len(columns[0]), 1 << 17) // max(width, 1))
    kinds = [np.result_type(*{plane.data.dtype for plane in planes}) for planes in columns]
    strips: list[list[Array]] = [[] for _ in functions]
    present = []
    for top in range(0, max(height, 1), rows):
        cut, stack = slice(top, top + rows), None
        for planes, kind in zip(reversed(columns), reversed(kinds), strict=True):
            parts = [
                Pixels(d[cut].astype(kind, copy=False), None if v is None else v[cut]) for d, v in planes
            ]
            stack = Stack(parts, stack)
        assert stack
        present.append(stack.count > 0)
        with np.errstate(all="ignore"):
            for made, function in zip(strips, functions, strict=True):
                made.append(function(stack))
    valid = np.concatenate(present)
    results = [np.concatenate(made) for made in strips]
    return [Pixels(data, valid & np.isfinite(data) if len(columns) == 2 else valid) for data in results]
