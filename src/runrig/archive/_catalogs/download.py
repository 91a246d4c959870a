"""Downloading the files beneath some images, into a folder that is then an archive itself."""

import hashlib
import posixpath
import re
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from runrig.archive._catalogs import items
from runrig.archive._catalogs.indexing import index
from runrig.archive._catalogs.transfer import Transfer
from runrig.archive._engine import layers
from runrig.archive._engine.elements import Raster
from runrig.archive._engine.sources import Source
from runrig.archive._errors import ArchiveError, InvalidError, MissingError, ReadError
from runrig.archive._io import folders, hrefs
from runrig.archive._io.access import Access
from runrig.archive._io.files import File, read_json
from runrig.archive._io.hrefs import Place
from runrig.archive._io.process import together
from runrig.archive._io.progress import counting

MAX_WORKERS = 64
_VERSION = "runrig:version"


@dataclass(frozen=True, kw_only=True)
class DownloadReport:
    folder: str
    scenes: int
    files: int  # Copied in this run.
    skipped: int  # Already there, and sound.
    bytes: int  # Fetched in this run.


def safe(name: str) -> str:
    """One harmless part of a path. Different names stay different."""
    clean = re.sub(r"[^A-Za-z0-9._-]|^[.-]|\.$", "_", name)[:120]
    return (
        name if name and clean == name else f"{clean}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:10]}"
    )


class _Scene:
    def __init__(self, item: Mapping[str, Any], folder: str, access: Access) -> None:
        self.item, self.access = item, access
        self.folder = hrefs.child(hrefs.child(folder, safe(item["collection"])), safe(item["id"]))
        self.document = hrefs.child(self.folder, "item.json")
        self.sources: dict[str, Source] = {}
        self.transfers: dict[str, Transfer] = {}
        self.earlier: dict[str, Any] = {}

    def recall(self) -> None:
        with suppress(MissingError, InvalidError):
            if folders.size_of(self.document, self.access):
                assets = items.checked(read_json(self.document, self.access), self.document)["assets"]
                self.earlier = {key: asset for key, asset in assets.items() if items.ABSENT not in asset}

    def plan(self, planned: dict[str, Transfer]) -> None:
        """Variables and times that share a file share its copy."""
        for key, source in self.sources.items():
            asset, file = self.item["assets"][key], source.file
            if file.href not in planned:
                name = hrefs.shown(file.href)
                suffix = items.IMAGE_SUFFIX.search(name) or items.CONTAINER_SUFFIX.search(name)
                target = hrefs.child(self.folder, safe(key) + (suffix[0] if suffix else ".raster"))
                size = asset.get("file:size") if isinstance(asset.get("file:size"), int) else None
                planned[file.href] = Transfer(
                    File(file.href, file.access),
                    target,
                    size,
                    asset.get("file:checksum"),
                    self.earlier.get(key, {}),
                )
            self.transfers[key] = planned[file.href]

    def record(self) -> None:
        """Assets left behind stay in the item, so that bands keep their numbers, but cannot be read."""
        assets = {}
        for key, asset in self.item["assets"].items():
            kept = {
                field: value for field, value in asset.items() if field not in ("alternate", items.HEADER)
            }
            if transfer := self.transfers.get(key):
                href = posixpath.relpath(
                    transfer.target.removeprefix("s3:/"), self.folder.removeprefix("s3:/")
                )
                known = {"file:checksum": transfer.checksum} if transfer.checksum else {}
                assets[key] = kept | {
                    "href": href,
                    "file:size": transfer.file.size,
                    _VERSION: transfer.version,
                    **known,
                }
            else:
                name = safe(posixpath.basename(hrefs.shown(asset["href"])))
                assets[key] = self.earlier.get(key) or kept | {"href": f"absent/{name}", items.ABSENT: True}
        with folders.writing(self.document, self.access) as path:
            path.write_text(items.dumped({**self.item, "assets": assets, "links": []}), encoding="utf-8")


def _scenes(images: Iterable[Raster], folder: str, access: Access) -> list[_Scene]:
    found: dict[tuple[str, str], _Scene] = {}
    for source in (each for image in images for each in layers.producers(image.layers)):
        if isinstance(source, Source) and source.item:
            if source.absent:
                raise InvalidError(source.absent)
            key = source.item["collection"], source.item["id"]
            scene = found[key] = found.get(key) or _Scene(source.item, folder, access)
            scene.sources[source.asset] = source
    if not found:
        raise InvalidError("There is nothing to download: no scene matches. Check the filters.")
    return list(found.values())


def download(images: Iterable[Raster], place: Place, workers: int, progress: bool | None) -> DownloadReport:
    if not 1 <= workers <= MAX_WORKERS:
        raise InvalidError(f"workers can be 1 to {MAX_WORKERS}, not {workers}.")
    folder, access = folders.writable(place), Access()
    scenes = _scenes(images, folder, access)
    failures: dict[Transfer, ArchiveError] = {}
    stop = threading.Event()

    def measure(transfer: Transfer) -> int:
        try:
            return transfer.size or transfer.file.size
        except ArchiveError as error:
            failures[transfer] = error
            return 0

    def copy(transfer: Transfer) -> None:
        try:
            transfer.run(access, advance, stop)
        except ArchiveError as error:
            failures[transfer] = error

    with folders.locked(folder, "download"):
        together(_Scene.recall, scenes)
        planned: dict[str, Transfer] = {}
        for scene in scenes:
            scene.plan(planned)
        transfers = list(planned.values())
        with counting("Downloading", sum(together(measure, transfers)), progress, in_bytes=True) as advance:
            pool = ThreadPoolExecutor(workers, "archive-download")
            try:
                list(pool.map(copy, [each for each in transfers if each not in failures]))
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)
        whole = [scene for scene in scenes if failures.keys().isdisjoint(scene.transfers.values())]
        together(_Scene.record, whole)
        skipped = index([scene.document for scene in whole], folder, progress=False).skipped if whole else {}
    if causes := [*failures.values(), *skipped.values()]:
        raise ReadError(
            f"{len(causes)} of {len(transfers)} files failed; run the download again to resume. The first: "
            f"{causes[0]}"
        )
    copied = sum(each.copied for each in transfers)
    fetched = sum(each.fetched for each in transfers)
    return DownloadReport(
        folder=folder, scenes=len(scenes), files=copied, skipped=len(transfers) - copied, bytes=fetched
    )
