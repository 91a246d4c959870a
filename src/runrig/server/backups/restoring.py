"""Fill an empty home, and an empty database, from a backup.

A mark lies in the home until all is on disk. It keeps a server from starting, and lets a later restore clear
away what one that was killed had made.
"""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from runrig.host.workplaces import DISKS as DISKS_FOLDER
from runrig.host.workplaces import Workplaces
from runrig.model.errors import Conflict, Forbidden, Invalid, NotFound, Unavailable
from runrig.model.servers import LOCK_FILE, LOG_FILE, LOGIN_FILE
from runrig.server import home as homes
from runrig.server.backups import tables
from runrig.server.backups.container import DISKS, HOME, Manifest, Reader
from runrig.server.backups.placing import place
from runrig.server.backups.settling import Settled, settle
from runrig.server.backups.taking import FILES, FOLDERS, OF_VOLUMES
from runrig.server.sealing import fingerprint
from runrig.server.settings import variable
from runrig.storage.folder import make_durable

_HARMLESS = (LOCK_FILE, LOG_FILE, LOGIN_FILE, "lost+found")
_OF_RECORDS = (homes.POSTGRESQL_MARK, *(homes.SQLITE_FILE + end for end in ("", "-wal", "-shm")))


@contextmanager
def _opened(path: Path) -> Iterator[Reader]:
    if not os.path.isfile(path):  # noqa: PTH113
        raise NotFound(f"there is no file {path}: give one that `runrig backup` wrote")
    try:
        with path.open("rb") as file:
            yield Reader(path, file)
    except OSError as error:
        raise Unavailable(f"cannot read {path} ({error.strerror}): check its owner and its disk") from None


def check(path: Path, new_key: bool) -> Manifest:
    with _opened(path) as reader:
        reader.verify()
        tables.schema_at(reader.manifest.revision)
        if not new_key:
            _check_key(reader.manifest)
        return reader.manifest


def restore(
    path: Path, home: Path, url: str | None, system: bool, take_over: bool, new_key: bool
) -> tuple[Manifest, Settled]:
    if system and os.geteuid():
        raise Forbidden("--system gives each person's files back to them, which needs root: use sudo")
    roots = {f"{HOME}/{name}": home / name for name in (*FILES, *FOLDERS)}
    work, mark = homes.work_of(home, system), home / homes.RESTORING_MARK
    made = [*roots.values(), work, *map(home.joinpath, _OF_RECORDS)]
    roots[DISKS] = work / DISKS_FOLDER
    with _opened(path) as reader, homes.claimed(home, system):
        manifest = reader.manifest
        if not mark.exists():
            _check_empty([*home.iterdir(), work], path)
        elif mark.read_text() != work.name:
            _check_empty([work], path)
        reader.verify()
        schema = tables.schema_at(manifest.revision)
        if manifest.system and not system:
            raise Invalid("this backup is of a shared workstation: restore it as root, with --system")
        if not new_key:
            _check_key(manifest)
        try:
            if mark.exists():
                _clear(made)
            mark.write_text(work.name)
            make_durable(home)
            with tables.connected(url or home / homes.SQLITE_FILE) as connection, connection.begin():
                tables.check_empty(connection)
                tables.load(connection, manifest.revision, schema, reader.records())
                Workplaces(home, system)
                place(reader, roots)
                settled = settle(connection, home, manifest.taken_at, take_over)
                if url:
                    (home / homes.POSTGRESQL_MARK).touch()
                os.sync()
        except BaseException as error:
            _clear(made)
            mark.unlink(missing_ok=True)
            if isinstance(error, OSError):
                raise Unavailable(
                    f"cannot fill {home} ({error.strerror}), so nothing was restored: check its disk, or set "
                    "RUNRIG_HOME elsewhere"
                ) from None
            raise
        mark.unlink()
        make_durable(home)
    return manifest, settled


def _check_key(manifest: Manifest) -> None:
    given, cure = variable("RUNRIG_SECRET_KEY"), "or add --new-key to do without the secrets"
    if not manifest.key or (fingerprint(given) == manifest.key if given else manifest.has_key):
        return
    if not given:
        raise Invalid(f"this backup's server had its key in RUNRIG_SECRET_KEY: set that, {cure}")
    if manifest.has_key:
        raise Invalid(f"RUNRIG_SECRET_KEY is not the key that this backup holds: unset it, {cure}")
    raise Invalid(f"RUNRIG_SECRET_KEY is not the key of this backup's server: set it to that one, {cure}")


def _check_empty(paths: Iterable[Path], backup: Path) -> None:
    """Empty folders are let be, since other disks are mounted on them."""
    for path in sorted(paths):
        if path.name in _HARMLESS or not os.path.lexists(path) or path.resolve() == backup.resolve():
            continue
        if not path.is_dir() or any(each.name not in OF_VOLUMES for each in path.iterdir()):
            raise Conflict(
                f"a restore needs an empty home, and there is {path}: set RUNRIG_HOME to a new folder, or "
                "move the old one aside"
            )


def _clear(paths: Iterable[Path]) -> None:
    """A folder is emptied and stays, since it may be a mount or a link to one."""
    for root in paths:
        for path in [*root.iterdir()] if root.is_dir() else [root]:
            if path.is_symlink() or not path.is_dir():
                path.unlink(missing_ok=True)
            elif path.name not in OF_VOLUMES:
                subprocess.run(["chmod", "-R", "u+rwX", path], check=False, capture_output=True)
                shutil.rmtree(path)
