"""Items as STAC GeoParquet. A row also keeps its whole item as JSON, so no column's type loses anything."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from runrig.archive._catalogs import items
from runrig.archive._catalogs.interface import Item
from runrig.archive._engine import times
from runrig.archive._errors import InvalidError
from runrig.archive._raster.grid import Array
from runrig.archive._raster.shapes import WORLD

ITEM, SOURCE = "runrig:item", "runrig:source"
SIDES = ("xmin", "ymin", "xmax", "ymax")
GROUP_BYTES = 1 << 20
MAX_COLUMNS = 1000
_TOP = ("type", "stac_version", "stac_extensions", "id", "geometry", "bbox", "links", "assets", "collection")
_TIMES = {"datetime", "start_datetime", "end_datetime", "created", "updated", "published", "expires"}
_GEO = {
    "encoding": "WKB",
    "geometry_types": [],
    "covering": {"bbox": {side: ["bbox", side] for side in SIDES}},
}
_METADATA = {
    "geo": json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": _GEO}}),
    "stac-geoparquet": json.dumps({"version": "1.0.0"}),
}


class Entry(NamedTuple):
    """An item ready to be stored. Making one proves that its time and footprint are sound."""

    source: str
    text: str
    time: int
    outline: bytes

    @classmethod
    def of(cls, source: str, item: Item) -> "Entry":
        shape = items.shape_of(item)
        ground = shape.lonlat if shape and not shape.lonlat.is_empty else WORLD
        return cls(source, items.dumped(item), items.time_of(item) or 0, shapely.to_wkb(ground))


def _storable(kind: Any) -> bool:
    """Parquet has no empty struct."""
    inner = [kind.field(at).type for at in range(kind.num_fields)]
    return all(map(_storable, inner)) and bool(inner or not pa.types.is_struct(kind))


def _column(name: str, values: list[Any]) -> Any:
    """None for values of mixed types, which only the item's JSON can hold."""
    try:
        if name in _TIMES:
            return pa.array(
                [None if each is None else times.millis(each) for each in values], pa.timestamp("ms", "UTC")
            )
        column = pa.array(values)
    except (pa.ArrowException, InvalidError, OverflowError, UnicodeError):
        return None
    return column if _storable(column.type) else None


def _assets(documents: Sequence[Item]) -> Any:
    if len({key for item in documents for key in item["assets"]}) > MAX_COLUMNS:
        return None
    for wanted in (lambda field: field != items.HEADER, lambda field: field in ("href", "type")):
        values = [
            {key: {f: v for f, v in asset.items() if wanted(f)} for key, asset in item["assets"].items()}
            for item in documents
        ]
        if (column := _column("assets", values)) is not None:
            return column
    return None


def _hilbert(bounds: Array) -> Array:
    """Each box's place along a curve that keeps neighbours together."""
    x = np.clip(((bounds[:, 0] + bounds[:, 2]) / 2 + 180) * (4096 / 360), 0, 4095).astype(np.int64)
    y = np.clip(((bounds[:, 1] + bounds[:, 3]) / 2 + 90) * (4096 / 180), 0, 4095).astype(np.int64)
    place = np.zeros(len(x), np.int64)
    for bit in (1 << power for power in reversed(range(12))):
        right, up = (x & bit) > 0, (y & bit) > 0
        place += bit * bit * ((3 * right) ^ up)
        x, y = (np.where(right & ~up, 4095 - each, each) for each in (x, y))
        x, y = np.where(up, x, y), np.where(up, y, x)
    return place


def write(entries: Sequence[Entry], path: Path) -> dict[str, Any]:
    """Write one file, and describe it for the manifest."""
    bounds = shapely.bounds(shapely.from_wkb([entry.outline for entry in entries]))
    moments = np.array([entry.time for entry in entries])
    order = np.lexsort((moments, _hilbert(bounds)))
    entries, bounds, moments = [entries[at] for at in order], bounds[order], moments[order]
    documents = [json.loads(entry.text) for entry in entries]
    columns = {
        name: _column(name, [item.get(name) for item in documents])
        for name in ("type", "stac_version", "id", "collection")
    }
    columns |= {
        name: _column(name, [item.get(name) or [] for item in documents])
        for name in ("stac_extensions", "links")
    }
    columns["geometry"] = pa.array([entry.outline for entry in entries], pa.binary())
    columns["bbox"] = pa.StructArray.from_arrays(list(bounds.T), SIDES)
    columns["assets"] = _assets(documents)
    names = dict.fromkeys(["datetime", *(name for item in documents for name in item["properties"])])
    for name in [name for name in names if name not in (*_TOP, ITEM, SOURCE)][:MAX_COLUMNS]:
        columns[name] = _column(name, [item["properties"].get(name) for item in documents])
    columns[ITEM] = pa.array([entry.text for entry in entries])
    columns[SOURCE] = pa.array([entry.source for entry in entries])
    table = pa.table(
        {name: column for name, column in columns.items() if column is not None}, metadata=_METADATA
    )
    size = sum(len(entry.text) for entry in entries)
    rows = max(256, GROUP_BYTES * len(entries) // size)
    summarised = [name for name in table.column_names if name not in (ITEM, SOURCE, "geometry")]
    summarised += [f"bbox.{side}" for side in SIDES]
    # The items' text never repeats, so a dictionary of it would only slow each search.
    options = {"write_statistics": summarised, "use_dictionary": [*summarised, SOURCE]}
    pq.write_table(table, path, row_group_size=rows, compression="zstd", **options)
    groups = [
        [*box[:, :2].min(0).tolist(), *box[:, 2:].max(0).tolist(), int(span.min()), int(span.max())]
        for at in range(0, len(entries), rows)
        for box, span in [(bounds[at : at + rows], moments[at : at + rows])]
    ]
    counts = table["collection"].value_counts().to_pylist()
    return {
        "bytes": size,
        "collections": {each["values"]: each["counts"] for each in counts},
        "groups": groups,
    }


def _plain(value: Any) -> Any:
    """As JSON has it, without the nulls that other rows' fields leave."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, bytes):
        return json.loads(shapely.to_geojson(shapely.from_wkb(value)))
    return times.iso(times.millis(value)) if isinstance(value, datetime) else value


def read(table: Any) -> Iterable[Item]:
    """The items of a table, whoever wrote it."""
    if ITEM in table.column_names:
        return map(json.loads, table[ITEM].to_pylist())
    found = []
    for row in map(_plain, table.to_pylist()):
        item = {name: row.pop(name) for name in _TOP if name in row}
        if isinstance(box := item.get("bbox"), dict):
            item["bbox"] = [box[side] for side in SIDES]
        found.append({"type": "Feature", **item, "properties": row})
    return found
