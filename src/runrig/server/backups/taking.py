"""Take a backup beside a server that may be running, and that knows nothing of it.

The records are those of one moment, and the files are copied after it. So what a record names is there.
"""

import errno
import fcntl
import tempfile
from collections.abc import Collection
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import Connection, Table, select

from runrig.host.workplaces import DISKS as DISKS_FOLDER
from runrig.model.errors import Conflict, Invalid, NotFound, Unavailable
from runrig.server import home as homes
from runrig.server.backups import tables
from runrig.server.backups.container import DISKS, FORMAT, HOME, MANIFEST, RECORDS, Manifest, Writer, writing
from runrig.server.backups.gathering import Gatherer
from runrig.server.replicas import fact
from runrig.server.sealing import KEY_FACT, KEY_FILE, fingerprint
from runrig.server.settings import variable

FILES = (KEY_FILE, "token", "server.id", "ssh.port")
FOLDERS = ("data", "logs", "runs")
OF_VOLUMES = ("lost+found", "data")  # The chart may mount logs/data as data.
_TRIES = 20

Refs = dict[str, dict[str, bytes]]  # By repository, and then by file.


def take(
    home: Path, url: str | None, system: bool, path: Path, without: Collection[str]
) -> tuple[Manifest, list[tuple[Path, str]]]:
    """Also returns what it lacks: lost repositories, and users' files that it could not read."""
    try:
        place = _records_of(home, url)
        system = homes.work_of(home, True).is_dir() and (system or not homes.work_of(home, False).exists())
        work = homes.work_of(home, system)
        if path.parent.resolve() == home.resolve() and path.exists():
            raise Invalid(f"{path} is one of the home's own files: give another name")
        if any(
            path.resolve().is_relative_to(each.resolve()) for each in (work, *map(home.joinpath, FOLDERS))
        ):
            raise Invalid(f"{path} would be among the files that it copies: give a path outside {home}")
        key = (home / KEY_FILE).read_text().strip() if (home / KEY_FILE).exists() else None
    except OSError as error:
        raise Unavailable(
            f"cannot read {home} ({error.strerror}): run this as the server's account"
        ) from None
    try:
        with writing(path) as writer:
            with tempfile.TemporaryFile(dir=path.parent) as records, tables.connected(place) as connection:
                refs, taken_at = _begin(connection, home), datetime.now(UTC)
                revision = tables.revision_of(connection)
                schema = tables.schema_at(revision)
                tables.dump(connection, schema, records)
                vaults = _ids(connection, schema.get("buckets"), vault=True)
                absent = _ids(connection, schema.get("repositories")) - refs.keys()
                in_use = fact(connection, KEY_FACT) if "server_facts" in schema else None
                if not in_use and (known := variable("RUNRIG_SECRET_KEY") or key):
                    in_use = fingerprint(known)
                manifest = Manifest(
                    format=FORMAT,
                    version=version("runrig"),
                    taken_at=taken_at,
                    revision=revision,
                    key=in_use,
                    has_key=bool(key and fingerprint(key) == in_use),
                    system=system,
                    account=home.stat().st_uid,
                    without=tuple(sorted(without)),
                )
                writer.add_bytes(MANIFEST, manifest.model_dump_json(indent=2).encode())
                writer.add_whole(RECORDS, records)
            files = Gatherer(writer)
            _add_home(files, home, vaults, without)
            for name in refs:
                _add_repository(writer, files, home, name, refs[name])
            for missed, why in files.missed:
                raise Unavailable(
                    f"cannot read {missed} ({why}), so no backup was made: see to it, and try again"
                )
            if "disks" not in without:
                files.add(work / DISKS_FOLDER, DISKS, mounts_to=2)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise Unavailable(
            f"cannot write {path} ({error.strerror}), so no backup was made: choose another place"
            + ", or leave something out with --without" * full
        ) from None
    gone = [(home / "data" / "repositories" / name, "it is on record, and is not there") for name in absent]
    return manifest, gone + files.missed


def _records_of(home: Path, url: str | None) -> Path | str:
    homes.check_whole(home)
    if not any((home / name).exists() for name in (homes.SQLITE_FILE, homes.POSTGRESQL_MARK)):
        raise NotFound(
            f"no server has used {home}: set RUNRIG_HOME, or add --system for a shared workstation"
        )
    if url and not (home / homes.POSTGRESQL_MARK).exists():
        raise Conflict("this home's records are in SQLite: unset RUNRIG_DATABASE_URL to back them up")
    return homes.database_of(home, url)


def _refs(home: Path) -> Refs:
    found: Refs = {}
    for folder in (home / "data" / "repositories").glob("*"):
        found[folder.name] = {}
        with suppress(FileNotFoundError):
            for path in (folder / "HEAD", folder / "packed-refs", *folder.glob("refs/**/*")):
                with suppress(FileNotFoundError, IsADirectoryError):
                    if path.suffix != ".lock":
                        found[folder.name][str(path.relative_to(folder))] = path.read_bytes()
    return {name: files for name, files in found.items() if "HEAD" in files}


def _begin(connection: Connection, home: Path) -> Refs:
    """Fix the records' moment, at which the refs were as they are both before and after it."""
    before = _refs(home)
    for _ in range(_TRIES):
        connection.rollback()
        tables.revision_of(connection)
        if (after := _refs(home)) == before:
            break
        before = after
    return after


def _ids(connection: Connection, table: Table | None, **values: object) -> set[str]:
    return set() if table is None else set(connection.scalars(select(table.c.id).filter_by(**values)))


def _add_home(files: Gatherer, home: Path, vaults: set[str], without: Collection[str]) -> None:
    for name in FILES:
        files.add(home / name, f"{HOME}/{name}")
    if "logs" not in without:
        # The rest of a run's folder is about its process, which a restored server must not take for its own.
        files.add(home / "runs", f"{HOME}/runs", lambda parts: parts[1:] in ((), ("log",)))
        files.add(home / "logs", f"{HOME}/logs", lambda parts: parts[0] not in OF_VOLUMES)
    for folder in sorted((home / "data" / "buckets").glob("*"), key=lambda each: each.name not in vaults):
        left_out = ("outputs" if folder.name in vaults else "buckets") in without
        files.add(folder, f"{HOME}/data/buckets/{folder.name}", _frame if left_out else _objects)


def _frame(parts: tuple[str, ...]) -> bool:
    return len(parts) == 1


def _objects(parts: tuple[str, ...]) -> bool:
    return _frame(parts) or parts[0] in ("objects", "facts")


def _add_repository(writer: Writer, files: Gatherer, home: Path, name: str, refs: dict[str, bytes]) -> None:
    """With its turn, so that nothing packs its objects meanwhile. Packing drops no commit."""
    folder, inner = home / "data" / "repositories" / name, f"{HOME}/data/repositories/{name}"

    def wanted(parts: tuple[str, ...]) -> bool:
        taken = parts[0] in ("HEAD", "packed-refs", "turn") or (parts[0] == "refs" and len(parts) > 1)
        return not (taken or parts[-1].endswith(".lock") or "incoming-" in parts[-1])

    with ExitStack() as stack:
        with suppress(FileNotFoundError):  # Nothing has been pushed yet.
            fcntl.flock(stack.enter_context((folder / "turn").open()), fcntl.LOCK_SH)
        files.add(folder, inner, wanted)
    if not (folder / "HEAD").exists():
        raise Conflict("a repository was removed as it was being copied, so no backup was made: try again")
    for path, content in refs.items():
        writer.add_bytes(f"{inner}/{path}", content)
