"""Parcels of changes, for a folder that several attempts and members each have a copy of.

Each sends only what it changed, so that its stale copy of a file never replaces another's new one. One entry
lists what it removed, each path with the checksum that the file had: one that was rewritten since stays.
"""

import json
import os
import stat
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO
from zipfile import ZipFile

from pydantic import TypeAdapter, ValidationError

from runrig.model.errors import Invalid
from runrig.model.quantities import MIB
from runrig.parcels.packing import Found, Part, contents, everything_in, merged, opened, pack

REMOVED = ".runrig-removed"
_LONGEST_LIST = 64 * MIB
_CHECKSUMS = TypeAdapter(dict[str, int])

# By path: its checksum in the parcel that it came from, and what tells whether it has been touched.
Baseline = dict[str, tuple[int, str]]


def _stamp(found: Found) -> str:
    facts = os.stat(found.name, dir_fd=found.within, follow_symlinks=False)
    touched = f"{facts.st_ino} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
    return "folder" if stat.S_ISDIR(facts.st_mode) else touched


def baseline_of(folder: int, source: Part) -> Baseline:
    """Of an open folder into which `source` has just been unpacked."""
    with source.open() as file, opened(file) as parcel:
        checksums = {path: entry.CRC for path, entry in contents(parcel, source.only)}
    return {each.path: (checksums.get(each.path, 0), _stamp(each)) for each in everything_in(folder)}


def pack_changes(folder: int, baseline: Baseline, target: IO[bytes]) -> bool:
    """Returns whether there are any. `target` must be readable too."""
    removed, changed = {path: checksum for path, (checksum, _) in baseline.items()}, list[str]()

    def new() -> Iterator[Found]:
        for each in everything_in(folder):
            removed.pop(each.path, None)
            if each.path != REMOVED and _stamp(each) != baseline.get(each.path, (0, ""))[1]:
                changed.append(each.path)
                yield each

    pack(new(), target)
    if removed:
        with ZipFile(target, "a") as parcel:
            parcel.writestr(REMOVED, json.dumps(removed))
    return bool(changed or removed)


def _removed(parcel: ZipFile) -> dict[str, int]:
    if REMOVED not in parcel.NameToInfo:
        return {}
    try:
        with parcel.open(REMOVED) as listing:
            return _CHECKSUMS.validate_json(listing.read(_LONGEST_LIST))
    except ValidationError:
        raise Invalid(f"{REMOVED} is a name that runrig keeps for itself: rename that file") from None


def _folders_of(paths: set[str]) -> set[str]:
    return {str(folder) for path in paths for folder in PurePosixPath(path).parents}


def revised(earlier: Part, changes: Part) -> Iterator[bytes]:
    """The bytes of one parcel with both. Where they clash, even as a file and a folder, the changes win."""
    with changes.open() as file, opened(file) as parcel:
        new, removed = dict(contents(parcel)), _removed(parcel)
    with earlier.open() as file, opened(file) as parcel:
        old = dict(contents(parcel))
    files, folders = {path for path, entry in new.items() if not entry.is_dir()}, _folders_of({*new})
    gone = {
        path
        for path, entry in old.items()
        if path in new
        or removed.get(path) == entry.CRC
        or (path in folders and not entry.is_dir())
        or files & _folders_of({path})
    }
    return merged([earlier._replace(without=gone), changes._replace(without={REMOVED})])
