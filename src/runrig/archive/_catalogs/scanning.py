"""STAC items for plain rasters, from their headers."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import shapely

from runrig.archive._catalogs import filenames, items
from runrig.archive._catalogs.filenames import Naming, date_in
from runrig.archive._catalogs.interface import Item
from runrig.archive._engine import times
from runrig.archive._errors import InvalidError, ReadError, UnsupportedError
from runrig.archive._io.files import File
from runrig.archive._raster import tiff
from runrig.archive._raster.gdal import GdalReader
from runrig.archive._raster.grid import Window
from runrig.archive._raster.opening import FIRST_READ, Start, header_to_save
from runrig.archive._raster.shapes import Shape, outline, union

_EXTENSIONS = ["https://stac-extensions.github.io/projection/v2.0.0/schema.json"]
_TYPES = {b"II": "image/tiff; application=geotiff", b"MM": "image/tiff; application=geotiff"}
_TYPES |= {b"CD": "application/netcdf", b"\x89H": "application/x-hdf5"}
_TIME_TAGS = ("datetime", "acquisition_date", "acquisitiondatetime", "sensing_time", "time_coverage_start")
_AUXILIARY = re.compile(r"(^|/)(lat|lon|latitude|longitude|.*_bnds|.*_bounds)$")


class Piece(NamedTuple):
    """An asset, with the time that its file gives it and the ground under it."""

    name: str
    fields: dict[str, Any]
    time: int | None
    ground: Shape | None


def _steps(reader: GdalReader) -> dict[int | None, list[int]]:
    """The bands of each time, by the CF conventions."""
    axes = {
        key[:-6]: unit for key, unit in reader.tags.items() if key.endswith("#units") and " since " in unit
    }
    axis = next((name for name in axes if f"NETCDF_DIM_{name.lstrip('/')}" in reader.band_tags[0]), None)
    if axis is None:
        tagged = (value for key, value in reader.tags.items() if key.lower().rpartition("#")[2] in _TIME_TAGS)
        return {date_in(" ".join(tagged)): list(range(reader.count))}
    if (calendar := reader.tags.get(f"{axis}#calendar", "standard")).lower() not in (
        "standard",
        "gregorian",
        "proleptic_gregorian",
    ):
        raise UnsupportedError(f"{reader.file} has a {calendar} calendar. Convert it to the standard one.")
    unit, _, origin = axes[axis].partition(" since ")
    start = times.millis(re.sub(r"\b(\d)(?=:|$|\.)", r"0\1", origin.removesuffix("UTC").strip()))
    steps: dict[int | None, list[int]] = {}
    for band, tags in enumerate(reader.band_tags):
        offset = float(tags[f"NETCDF_DIM_{axis.lstrip('/')}"]) * times.UNITS[times.unit(unit.strip())]
        steps.setdefault(start + round(offset), []).append(band)
    return steps


def _check_whole(file: File, start: Start, reader: GdalReader) -> None:
    if header := tiff.parse(start.fetch):
        if max(int((level.offsets.astype(int) + level.sizes).max()) for level in header.levels) > file.size:
            raise ReadError(f"{file} is cut short. Fetch the file again.")
    else:
        grid = reader.grid
        reader.read(0, Window(grid.height - 1, grid.width - 1, 1, 1), [reader.count - 1])


def _asset(reader: GdalReader, bands: Sequence[int]) -> dict[str, Any]:
    grid = reader.grid
    described = []
    for band in bands:
        name, nodata = reader.descriptions[band], reader.nodata[band]
        known = {"name": name, "nodata": nodata if nodata is None or math.isfinite(nodata) else str(nodata)}
        described.append({"data_type": reader.dtype.name} | {k: v for k, v in known.items() if v is not None})
    code = grid.crs and "[" not in grid.crs
    place = {
        "proj:code" if code else "proj:wkt2": grid.crs,
        "proj:shape": list(grid.shape),
        "proj:transform": list(grid.transform),
    }
    return {
        "roles": ["data"],
        "bands": described,
        **place,
        **({items.FIRST_BAND: bands[0]} if bands[0] else {}),
    }


def pieces(file: File, variable: str | None = None, by_time: bool = True) -> list[Piece]:
    """One for each variable and, if `by_time`, for each of its times."""
    start = Start(file, file.read(0, FIRST_READ))
    reader = GdalReader(file, start.content, variable)
    if not reader.count:
        names = [name for name in reader.variables if not _AUXILIARY.search(name)]
        return [piece for name in names for piece in pieces(file, name, by_time)]
    _check_whole(file, start, reader)
    shared = {"href": file.href, "type": _TYPES.get(start.content[:2], "image/jp2"), "file:size": file.size}
    if variable := variable or reader.band_tags[0].get("NETCDF_VARNAME"):
        shared[items.VARIABLE] = variable
    if saved := header_to_save(file, start):
        shared[items.HEADER] = saved
    ground = outline(reader.grid) if reader.grid.crs else None
    name = variable.rpartition("/")[2] if variable else "data"
    steps = _steps(reader)
    if len(steps) > 1 and not by_time:
        steps = {None: list(range(reader.count))}
    return [Piece(name, shared | _asset(reader, bands), time, ground) for time, bands in steps.items()]


def _natural(piece: Piece) -> list[Any]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", piece.name)]


def _item(name: str, collection: str, time: int | None, own: Sequence[Piece]) -> Item:
    if len({piece.name for piece in own}) < len(own):
        raise InvalidError("Two files give the same band of one scene. Move one to another folder.")
    properties: dict[str, Any] = {"datetime": times.iso(time or 0)}
    if time is None:
        properties[items.UNDATED] = True
    properties |= filenames.properties(own[0].fields["href"])
    item: Item = {"type": "Feature", "stac_version": "1.1.0", "stac_extensions": _EXTENSIONS, "id": name}
    item |= {"collection": collection, "geometry": None, "properties": properties, "links": []}
    if grounds := {piece.ground.lonlat.wkb: piece.ground for piece in own if piece.ground}:
        ground = union(grounds.values())
        item["geometry"] = shapely.orient_polygons(ground.lonlat).__geo_interface__
        item["bbox"] = [*ground.boxes()[0][:2], *ground.boxes()[-1][2:]]
    return item | {"assets": {piece.name: dict(piece.fields) for piece in sorted(own, key=_natural)}}


def scenes(found: Sequence[tuple[Naming, list[Piece]]], collection: str) -> list[Item]:
    """An item for each time in the files of one scene. What has no time belongs to all of them."""
    named = found[0][0]
    assets = [
        piece._replace(name=naming.band) if naming.band and len({p.name for p in own}) == 1 else piece
        for naming, own in found
        for piece in own
    ]
    moments = sorted({piece.time for piece in assets if piece.time is not None})
    if len(moments) < 2 or not any(items.VARIABLE in piece.fields for piece in assets):
        return [_item(named.scene, collection, moments[0] if moments else named.time, assets)]
    return [
        _item(f"{named.scene}_{times.moment(time):%Y%m%dT%H%M%S}", collection, time, own)
        for time in moments
        for own in [[piece for piece in assets if piece.time in (None, time)]]
    ]
