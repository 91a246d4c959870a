"""Searching an index, or any STAC GeoParquet file.

The manifest rules out row groups, a few narrow columns rule out rows, and only then are items read.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from runrig.archive._catalogs import geoparquet, items, manifest
from runrig.archive._catalogs.interface import MAX_SCENES, Finder, Item, Query, too_many
from runrig.archive._engine import times
from runrig.archive._errors import InvalidError, MissingError, ReadError
from runrig.archive._io import hrefs
from runrig.archive._io.access import Access
from runrig.archive._io.files import File, Seekable
from runrig.archive._io.process import CORES, Once, together
from runrig.archive._raster.grid import Array

_COMPARE = {"eq": "equal", "lt": "less", "lte": "less_equal", "gt": "greater", "gte": "greater_equal"}


def _meets(
    query: Query, west: Array, south: Array, east: Array, north: Array, first: Array, last: Array
) -> Array:
    met = np.full(len(first), not query.boxes)
    wraps = (west > east) | (west < -180) | (east > 180)
    for box in query.boxes:
        met |= (((west <= box[2]) & (east >= box[0])) | wraps) & (south <= box[3]) & (north >= box[1])
    if query.start:
        met &= last >= times.millis(query.start)
    if query.end:
        met &= first < times.millis(query.end)
    return met


def _compared(column: Any, operator: str, value: Any) -> Any:
    """True where the column's type cannot settle it."""
    try:
        if operator == "in":
            matched = pc.is_in(column, pa.array(value))
        else:
            matched = pc.call_function(_COMPARE[operator], [column, pa.scalar(value)])
    except (pa.ArrowException, OverflowError):
        return True
    return matched.fill_null(False).to_numpy()


@dataclass(eq=False)
class Part:
    file: File
    collections: Sequence[str] | None = None
    groups: Array | None = None  # West, south, east, north, first and last time of each row group.
    _footer: Any = None

    @contextmanager
    def opened(self) -> Iterator[Any]:
        remote = not hrefs.is_local(self.file.href)
        try:
            source = Seekable(self.file) if remote else self.file.href
            with pq.ParquetFile(source, metadata=self._footer, pre_buffer=remote) as parquet:
                self._footer = parquet.metadata
                yield parquet
        except FileNotFoundError:
            raise MissingError(f"{self.file} does not exist. Index again.") from None
        except (pa.ArrowException, OSError) as error:
            raise ReadError(f"{self.file} is not a sound Parquet file ({error}). Make it again.") from None

    @Once
    def columns(self) -> set[str]:
        with self.opened() as parquet:
            names = set(parquet.schema_arrow.names)
        if not {"id", "geometry"} <= names:
            raise InvalidError(f"{self.file} is not STAC GeoParquet: it lacks an id or a geometry column.")
        return names

    def matches(self, query: Query) -> Array:
        """Rows of time, row group and row within it."""
        groups = None if self.groups is None else np.flatnonzero(_meets(query, *self.groups.T))
        if groups is not None and not (len(groups) and query.collection in (self.collections or ())):
            return np.zeros((0, 3), np.int64)
        tests = [*query.comparisons, *([("id", "in", query.ids)] if query.ids else [])]
        if self.collections != [query.collection]:
            tests.append(("collection", "eq", query.collection))
        tests = [test for test in tests if test[0] in self.columns]
        names = {"bbox", "datetime", "start_datetime", *(test[0] for test in tests)} & self.columns
        with self.opened() as parquet:
            groups = np.arange(parquet.num_row_groups) if groups is None else groups
            table = parquet.read_row_groups(groups.tolist(), list(names), use_threads=False)
            sizes = [parquet.metadata.row_group(group).num_rows for group in groups]
        met, moments = _narrowed(query, table)
        for name, operator, value in tests:
            met &= _compared(table[name], operator, value)
        rows, starts = np.flatnonzero(met), np.cumsum([0, *sizes])
        within = np.searchsorted(starts, rows, "right") - 1
        return np.column_stack([moments[rows], groups[within], rows - starts[within]])

    def items(self, places: Array) -> list[Item]:
        """The items at rows of row group and row within it, in that order."""
        columns = [geoparquet.ITEM] if geoparquet.ITEM in self.columns else None
        found: dict[int, Item] = {}
        with self.opened() as parquet:
            for group in np.unique(places[:, 0]).tolist():
                at = np.flatnonzero(places[:, 0] == group)
                table = parquet.read_row_group(group, columns, use_threads=False).take(places[at, 1])
                found |= zip(at.tolist(), geoparquet.read(table), strict=True)
        return [items.checked(found[at], self.file.href) for at in range(len(places))]

    def everything(self, columns: list[str] | None = None) -> Any:
        with self.opened() as parquet:
            return parquet.read(columns)


def _narrowed(query: Query, table: Any) -> tuple[Array, Array]:
    """Which rows may meet the query's place and time, and each row's time."""
    stamps = [table[name] for name in ("datetime", "start_datetime") if name in table.column_names]
    stamps = [each.cast(pa.timestamp("ms", "UTC"), safe=False).cast(pa.int64()) for each in stamps]
    moments = (
        pc.coalesce(*stamps, pa.scalar(0, pa.int64())).to_numpy()
        if stamps
        else np.zeros(len(table), np.int64)
    )
    if "bbox" in table.column_names and pa.types.is_struct(table["bbox"].type):
        sides = [pc.struct_field(table["bbox"], side).to_numpy() for side in geoparquet.SIDES]
    else:
        sides = [np.full(len(table), side) for side in (-180, -90, 180, 90)]
    west, south, east, north = sides
    return _meets(query, west, south, east, north, moments, moments), moments


class Table(Finder):
    """One GeoParquet file."""

    def __init__(self, href: str, access: Access) -> None:
        self.href, self.access = href, access
        self._parts: dict[str, Part] = {}

    def parts(self) -> list[Part]:
        return [self._parts.setdefault(self.href, Part(File(self.href, self.access)))]

    def collections(self) -> list[str]:
        (part,) = self.parts()
        if "collection" not in part.columns:
            return ["default"]
        return sorted(map(str, part.everything(["collection"])["collection"].unique().to_pylist()))

    def fields(self, collection: str) -> set[str]:
        parts = [part for part in self.parts() if part.collections is None or collection in part.collections]
        return set().union(*together(lambda part: part.columns, parts))

    def search(self, query: Query, few: bool) -> tuple[Iterator[Item], bool]:
        parts = self.parts()
        width = CORES if hrefs.is_local(self.href) else 32
        matches = together(lambda part: part.matches(query), parts, width)
        rows = np.vstack(
            [np.zeros((0, 4), np.int64), *(np.insert(each, 1, at, 1) for at, each in enumerate(matches))]
        )
        if len(rows) > MAX_SCENES and not few:
            raise too_many(len(rows))

        def load(batch: Array) -> list[Item]:
            """Each thread takes some row groups of one part."""
            shares = batch[:, 1] * width + batch[:, 2] % width

            def read(share: int) -> Iterator[Item]:
                return iter(parts[share // width].items(batch[shares == share, 2:]))

            wanted = np.unique(shares).tolist()
            each = dict(zip(wanted, together(read, wanted, width), strict=True))
            return [next(each[share]) for share in shares.tolist()]

        if not few:
            return iter(load(rows)), False
        batches = np.split(
            rows[np.argsort(rows[:, 0], kind="stable")], [16 << 2 * power for power in range(12)]
        )
        return (item for batch in batches for item in load(batch)), True


class Index(Table):
    """A folder of them. The manifest is read for each search, so new scenes show at once."""

    def parts(self) -> list[Part]:
        described = manifest.read(self.href, self.access)
        if described is None:
            raise MissingError(f"{hrefs.shown(self.href)} is no longer an index. Index again.")
        self._parts = {
            each.file: self._parts.get(each.file)
            or Part(
                File(hrefs.child(self.href, each.file), self.access),
                list(each.collections),
                np.array(each.groups),
            )
            for each in described.parts
        }
        return list(self._parts.values())

    def collections(self) -> list[str]:
        return sorted({name for part in self.parts() for name in part.collections or ()})

    def search(self, query: Query, few: bool) -> tuple[Iterator[Item], bool]:
        try:
            return super().search(query, few)
        except MissingError:  # An indexer replaced a part between our reading the manifest and the part.
            return super().search(query, few)
