"""Bands that a function of the user's makes from blocks of pixels, such as a network's answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from runrig.archive._engine import layers
from runrig.archive._engine.elements import Raster
from runrig.archive._engine.layers import Layer, Leaf, Producer
from runrig.archive._errors import InvalidError
from runrig.archive._raster import warp
from runrig.archive._raster.grid import Array, Grid, Pixels

MAX_MARGIN = 512


@dataclass(frozen=True, eq=False)
class BlockFunction:
    function: Callable[[Array], Any]
    names: tuple[str, ...]
    dtype: np.dtype[Any]
    margin: int

    @classmethod
    def checked(cls, function: Any, bands: str | Sequence[str], dtype: Any, margin: int) -> "BlockFunction":
        names = (bands,) if isinstance(bands, str) else tuple(bands) if isinstance(bands, Sequence) else ()
        if not callable(function):
            raise InvalidError("map_blocks needs a function, which takes and gives an array of (band, y, x).")
        if not (names and all(isinstance(name, str) for name in names) and len({*names}) == len(names)):
            raise InvalidError("Give map_blocks a different name for each band that the function makes.")
        if not (isinstance(margin, int) and 0 <= margin <= MAX_MARGIN):
            raise InvalidError(f"A margin can be 0 to {MAX_MARGIN} whole pixels, not {margin!r}.")
        try:
            kind = np.dtype(dtype)
        except TypeError:
            kind = np.dtype(object)
        if kind.kind not in "iuf" or kind in (np.float16, np.uint64):
            raise InvalidError(f"{dtype!r} is not a band's type. Give one such as 'uint8' or 'float32'.")
        return cls(function, names, kind, margin)

    def over(self, image: Raster) -> Raster:
        if not image.bands:
            raise InvalidError("The image has no bands to give the function. Check the filters.")
        producer = _Applied(self, image.layers)
        return image.with_bands({name: Leaf(producer, at) for at, name in enumerate(self.names)})

    def answer(self, block: Array) -> Array:
        made, wanted = np.asarray(self.function(block)), (len(self.names), *block.shape[1:])
        made = made[None] if made.ndim == 2 else made
        if made.shape != wanted:
            raise InvalidError(
                f"The function of map_blocks gave the shape {made.shape}, and {wanted} is needed: "
                "a band for each name, as large as the block that it was given."
            )
        return made


@dataclass(eq=False)
class _Applied(Producer):
    """Keys are the numbers of the function's bands."""

    work: BlockFunction
    inputs: Sequence[Layer]

    def beneath(self, keys: Sequence[int]) -> list[Layer]:
        return list(self.inputs)

    def produce(self, keys: Sequence[int], grid: Grid) -> list[Pixels]:
        margin, dtype = self.work.margin, self.work.dtype
        inner = np.s_[margin : margin + grid.height, margin : margin + grid.width]
        bands = layers.evaluate(self.inputs, grid.grown(margin, margin)) if grid.size else []
        if not (bands and (valid := np.all([band.mask[inner] for band in bands], axis=0)).any()):
            return [warp.blank(grid, dtype)] * len(keys)
        block = np.stack([np.where(band.mask, band.data, 0) for band in bands], dtype=np.float32)
        made = self.work.answer(block)
        results = []
        for values in (made[key][inner] for key in keys):
            known = valid & ~np.isnan(values)
            with np.errstate(all="ignore"):
                cast = values.astype(dtype)
            if dtype.kind != "f" and (lost := values[known & (cast != values)]).size:
                raise InvalidError(
                    f"The function of map_blocks gave {lost[0]}, which {dtype} cannot hold. "
                    "Round it, or give another dtype."
                )
            results.append(Pixels(cast, known))
        return results
