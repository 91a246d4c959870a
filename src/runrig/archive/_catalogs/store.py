"""Changing an index. Parts are never edited: new ones are written, and then the manifest is replaced."""

import gzip
import json
import re
import secrets
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from runrig.archive._catalogs import geoparquet, manifest
from runrig.archive._catalogs.geoparquet import Entry
from runrig.archive._catalogs.manifest import Manifest, PartEntry
from runrig.archive._catalogs.tables import Part
from runrig.archive._errors import InvalidError
from runrig.archive._io import folders, hrefs
from runrig.archive._io.access import Access
from runrig.archive._io.files import File, document

PART_BYTES = 64 << 20
SMALL_PART = 4 << 20  # Smaller parts are merged into the next one written.
Record = dict[str, Any]
_OWN = re.compile(rf"{manifest.PART}\.(parquet|sources)")


def _in_parts(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    count = round(sum(len(entry.text) for entry in entries) / PART_BYTES) or 1
    rows = -(-len(entries) // count) or 1
    return (entries[at : at + rows] for at in range(0, len(entries), rows))


class Store:
    """Every item has a source, such as a file. `records` says of each source what it was when read."""

    def __init__(self, folder: str, access: Access) -> None:
        self.folder, self.access = folder, access
        found = manifest.read(folder, access)
        self.exists = found is not None
        self.parts = found.parts if found else []
        self._sources = {part.file: self._read_sources(part) for part in self.parts}

    def _read_sources(self, part: PartEntry) -> dict[str, Record]:
        href = hrefs.child(self.folder, part.sources)
        try:
            return dict(json.loads(gzip.decompress(document(href, self.access))))
        except (OSError, EOFError, zlib.error, ValueError):
            raise InvalidError(f"{href} is damaged. Delete {manifest.NAME} and index again.") from None

    @property
    def records(self) -> dict[str, Record]:
        return {source: record for sources in self._sources.values() for source, record in sources.items()}

    @property
    def counts(self) -> dict[str, int]:
        names = sorted({name for part in self.parts for name in part.collections})
        return {name: sum(part.collections.get(name, 0) for part in self.parts) for name in names}

    def owns(self, href: str) -> bool:
        name = hrefs.below(self.folder, href) or ""
        return name == manifest.NAME or bool(_OWN.fullmatch(name))

    def _entries(self, part: PartEntry) -> Iterator[Entry]:
        file = Part(File(hrefs.child(self.folder, part.file), self.access))
        table = file.everything([geoparquet.SOURCE, geoparquet.ITEM])
        sources = table[geoparquet.SOURCE].to_pylist()
        return (Entry.of(source, item) for source, item in zip(sources, geoparquet.read(table), strict=True))

    def _write(self, entries: Sequence[Entry], records: Mapping[str, Record]) -> list[PartEntry]:
        written = []
        for some in _in_parts(entries):
            name = f"part-{secrets.token_hex(8)}.parquet"
            with folders.writing(hrefs.child(self.folder, name), self.access) as path:
                part = PartEntry(file=name, **geoparquet.write(some, path))
            self._sources[name] = {entry.source: records[entry.source] for entry in some}
            with folders.writing(hrefs.child(self.folder, part.sources), self.access) as path:
                path.write_bytes(gzip.compress(json.dumps(self._sources[name]).encode(), 1))
            written.append(part)
        return written

    def commit(
        self, entries: Sequence[Entry], records: Mapping[str, Record], removed: Collection[str] = ()
    ) -> None:
        """Add entries in place of whatever their sources gave before, and drop the `removed` sources."""
        stale = {*records, *removed}
        if self.exists and not stale:
            return
        kept, retired, fresh, known = [], [], list(entries), dict(records)
        for part in self.parts:
            if stale.isdisjoint(self._sources[part.file]) and (part.bytes >= SMALL_PART or not entries):
                kept.append(part)
                continue
            retired.append(part)
            left = [entry for entry in self._entries(part) if entry.source not in stale]
            if part.bytes < SMALL_PART:
                fresh += left
                known = self._sources[part.file] | known
            else:
                kept += self._write(left, self._sources[part.file])
        self.parts = kept + self._write(fresh, known)
        manifest.write(self.folder, self.access, Manifest(parts=self.parts))
        self.exists = True
        for part in retired:
            del self._sources[part.file]
            for name in (part.file, part.sources):
                folders.remove(hrefs.child(self.folder, name), self.access)

    def sweep(self) -> None:
        """Remove parts that an interrupted run left behind. That is safe only under a folder's lock."""
        if hrefs.is_local(self.folder):
            listed = {name for part in self.parts for name in (part.file, part.sources)}
            for path in Path(self.folder).glob("part-*"):
                if _OWN.fullmatch(path.name) and path.name not in listed:
                    path.unlink()
