"""A STAC item as an image. Its properties, footprint and bands are each worked out only when asked for."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from runrig.archive._catalogs import harmonising, items
from runrig.archive._catalogs.interface import Item
from runrig.archive._catalogs.names import Alias, Band
from runrig.archive._engine import pixelwise, times
from runrig.archive._engine.elements import INDEX, TIME, Raster, appended
from runrig.archive._engine.layers import Layer, Leaf
from runrig.archive._engine.sources import Source
from runrig.archive._io.access import Access
from runrig.archive._io.process import Once
from runrig.archive._raster.opening import RasterFile
from runrig.archive._raster.shapes import Shape

_DTYPES = {
    name: np.dtype(name)
    for name in ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64")
}
_END, _ID = "system:time_end", "system:id"
RAW, _PLAIN = Alias(), Band()


class Properties(Mapping[str, Any]):
    """Earth Engine's names first, and then the item's own."""

    def __init__(self, item: Item, alias: Alias, collection: str) -> None:
        self.item, self.alias, self.collection = item, alias, collection
        self.time = items.time_of(item) if alias.time is None else alias.time

    def get(self, name: str, default: Any = None) -> Any:
        if name == TIME:
            value: Any = self.time
        elif name == INDEX:
            value = self.item["id"]
        elif name == _ID:
            value = f"{self.collection}/{self.item['id']}"
        elif name == _END:
            end = self.item["properties"].get("end_datetime") if self.alias.time is None else None
            value = times.millis(end) if end else self.time
        else:
            value = self.alias.property(name, self.item)
            value = self.item["properties"].get(name) if value is None else value
        return default if value is None else value

    def __getitem__(self, name: str) -> Any:
        if (value := self.get(name)) is None:
            raise KeyError(name)
        return value

    @Once
    def _names(self) -> list[str]:
        names = dict.fromkeys([INDEX, _ID, TIME, _END, *self.alias.properties, *self.item["properties"]])
        return [name for name in names if self.get(name) is not None]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


class Scene(Raster):
    def __init__(self, item: Item, access: Access, alias: Alias = RAW, collection: str | None = None) -> None:
        self.item, self.access, self.alias = item, access, alias
        self.properties = Properties(item, alias, collection or item["collection"])
        # An archive that files items under Earth Engine's own id may have bands that no rule foresees.
        self._all_assets = not alias.bands or item["collection"] == collection

    @Once
    def shape(self) -> Shape | None:
        return items.shape_of(self.item)

    def _source(self, key: str, band: Band, variable: str | None = None) -> Source:
        asset = self.item["assets"][key]
        declared = items.bands_of(asset) or [{}]
        saved = asset.get(items.HEADER)
        file = RasterFile(
            items.href_of(self.item, key), self.access, variable or asset.get(items.VARIABLE), saved
        )
        kinds = {str(each.get("data_type")) for each in declared}
        dtype = _DTYPES.get(kinds.pop() if len(kinds) == 1 else "", _DTYPES.get(band.dtype or ""))
        nodata = _number(declared[0].get("nodata") if band.nodata is None else band.nodata)
        absent = f"{key} of {self.item['id']} was not downloaded. Download it, or select other bands."
        return Source(
            file,
            dtype,
            nodata,
            band.nodata == "none",
            self.item,
            key,
            absent if asset.get(items.ABSENT) else "",
        )

    def _mapped(self, used: set[str]) -> Iterator[tuple[str, Layer]]:
        assets = self.item["assets"]
        sources: dict[str, Source] = {}
        leaves: dict[tuple[str, int], Leaf] = {}
        for name, band in self.alias.bands.items():
            if (key := next((key for key in (name, *band.assets) if key in assets), None)) is None:
                if band.optional:
                    yield name, pixelwise.constant(0, valid=False, dtype=band.dtype)
                continue
            used.add(key)
            itself = key == name and band.convert != "sentinel-2-offset" and self._all_assets
            source = sources[key] = sources.get(key) or self._source(key, band)
            number = (0 if key == name else band.index) + assets[key].get(items.FIRST_BAND, 0)
            leaf = leaves.setdefault((key, number), Leaf(source, number, band.classes))
            yield (
                name,
                harmonising.converted(leaf, None if itself else band.convert, self.item, key, self.alias),
            )

    def _as_named(self, used: set[str]) -> Iterator[tuple[str, Layer]]:
        assets = items.rasters(self.item)
        for key, asset in assets.items():
            if key in used:
                continue
            if variables := [
                name for name, each in asset.get("cube:variables", {}).items() if each.get("type") == "data"
            ]:
                yield from ((name, Leaf(self._source(key, _PLAIN, name), 0)) for name in variables)
                continue
            source, declared = self._source(key, _PLAIN), items.bands_of(asset)
            if not declared:  # One asset that declares nothing may well hold many bands.
                declared = [{}] * (source.reader().count if len(assets) == 1 and not source.absent else 1)
            for at, band in enumerate(declared):
                name = str(band.get("name") or f"b{at + 1}")
                if len(assets) > 1 or items.VARIABLE in asset or (len(declared) == 1 and key != "data"):
                    name = key if len(declared) == 1 else f"{key}_{name}"
                classes = any(field.startswith("classification:") for field in (*asset, *band))
                yield name, Leaf(source, at + asset.get(items.FIRST_BAND, 0), classes)

    @Once
    def bands(self) -> Mapping[str, Layer]:
        used: set[str] = set()
        mapped = list(self._mapped(used))
        return appended([*mapped, *(self._as_named(used) if self._all_assets else ())])
