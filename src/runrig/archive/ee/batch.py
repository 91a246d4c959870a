"""Exports. "Drive" is a local folder, "Cloud Storage" is an S3 bucket, and `start` waits for the end."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from runrig.archive._errors import InvalidError, UnsupportedError
from runrig.archive._io import hrefs
from runrig.archive._outputs import tables
from runrig.archive.ee._features import FeatureCollection
from runrig.archive.ee._graph import Named, given
from runrig.archive.ee._image import Image

__all__ = ["Export", "Task"]


class Task(metaclass=Named):
    def __init__(self, description: str, work: Callable[[], str]) -> None:
        self.id = secrets.token_hex(12).upper()
        self._work = work
        self._status: dict[str, Any] = {"id": self.id, "description": description, "state": "UNSUBMITTED"}

    def start(self) -> None:
        """Write the file. A failure is raised, as well as kept in `status`."""
        try:
            self._status |= {"destination_uris": [self._work()], "state": "COMPLETED"}
        except Exception as error:
            self._status |= {"state": "FAILED", "error_message": str(error)}
            raise

    def status(self) -> dict[str, Any]:
        return dict(self._status)

    def active(self) -> bool:
        return False


def _target(folder: Any, prefix: Any, suffix: str) -> str:
    folder, prefix = given([folder, prefix])._value
    if ".." in Path(prefix).parts or Path(prefix).is_absolute():
        raise InvalidError(
            f"The file name {prefix!r} leads out of its folder. Give the folder in its own argument."
        )
    return hrefs.child(hrefs.absolute(folder or "."), f"{prefix}.{suffix}")


def _bucket(name: str | None) -> str:
    if not name:
        raise InvalidError("toCloudStorage needs a bucket.")
    return f"s3://{name.removeprefix('s3://')}"


def _write_image(
    image: Image,
    target: Callable[[], str],
    dimensions: Any,
    where: tuple[Any, ...],
    most: float | None,
    options: Mapping[str, Any],
) -> str:
    from runrig.archive._outputs import geotiff, pictures

    grid = pictures.fitted(image._grid(*where), dimensions) if dimensions else image._grid(*where)
    if most is not None and grid.size > most:
        raise InvalidError(f"The export has {grid.size:,} pixels, and maxPixels is {most:,.0f}. Raise it.")
    cog = bool(options.get("cloudOptimized"))
    return geotiff.write(image._images()[0], grid, target(), options.get("noData"), None, cog)


class Export(metaclass=Named):
    class image(metaclass=Named):
        @staticmethod
        def toDrive(
            image: Any,
            description: str = "myExportImageTask",
            folder: Any = None,
            fileNamePrefix: Any = None,
            dimensions: Any = None,
            region: Any = None,
            scale: Any = None,
            crs: Any = None,
            crsTransform: Any = None,
            maxPixels: float | None = None,
            shardSize: Any = None,
            fileDimensions: Any = None,
            skipEmptyTiles: Any = None,
            fileFormat: str | None = None,
            formatOptions: Mapping[str, Any] | None = None,
            priority: Any = None,
        ) -> Task:
            """One GeoTIFF, however large."""
            if (fileFormat or "GeoTIFF").lower().replace("_", "") != "geotiff":
                raise UnsupportedError(
                    f"The format {fileFormat} is not supported. Use GeoTIFF, or to_torch()."
                )
            target = partial(_target, folder, fileNamePrefix or description, "tif")
            where = region, scale, crs, crsTransform
            return Task(
                description,
                partial(
                    _write_image, Image(image), target, dimensions, where, maxPixels, formatOptions or {}
                ),
            )

        @staticmethod
        def toCloudStorage(
            image: Any,
            description: str = "myExportImageTask",
            bucket: str | None = None,
            *args: Any,
            **kwargs: Any,
        ) -> Task:
            return Export.image.toDrive(image, description, _bucket(bucket), *args, **kwargs)

    class table(metaclass=Named):
        @staticmethod
        def toDrive(
            collection: Any,
            description: str = "myExportTableTask",
            folder: Any = None,
            fileNamePrefix: Any = None,
            fileFormat: str | None = None,
            selectors: Any = None,
            maxVertices: Any = None,
            priority: Any = None,
        ) -> Task:
            if (kind := (fileFormat or "csv").lower().replace("_", "")) not in ("csv", "geojson"):
                raise UnsupportedError(f"The format {fileFormat} is not supported. Use CSV or GeoJSON.")

            def write() -> str:
                columns = (
                    [name.strip() for name in selectors.split(",")]
                    if isinstance(selectors, str)
                    else given(selectors)._value
                )
                features = FeatureCollection(collection)._in_degrees()
                return tables.write(
                    features, _target(folder, fileNamePrefix or description, kind), kind, columns
                )

            return Task(description, write)

        @staticmethod
        def toCloudStorage(
            collection: Any,
            description: str = "myExportTableTask",
            bucket: str | None = None,
            *args: Any,
            **kwargs: Any,
        ) -> Task:
            return Export.table.toDrive(collection, description, _bucket(bucket), *args, **kwargs)
