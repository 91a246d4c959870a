"""Runs' code and outputs, as parcels in a bucket that no user's key opens.

They never change, except that a run's outputs are revised until it ends.
"""

import asyncio
import secrets
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from runrig.model.errors import NotFound, RunrigError, Unavailable
from runrig.model.keeping import OutputFile
from runrig.parcels.packing import Part, contents, opened
from runrig.parcels.revising import revised
from runrig.server.keeping.records import AnyRow, Kind, parcel, parcels
from runrig.server.services import Services
from runrig.server.storage.providing import vault

DRAFTS = "drafts"

_turns = WeakValueDictionary[str, asyncio.Lock]()  # By run. Replicas settle it in the database.


@contextmanager
def draft(services: Services) -> Iterator[Path]:
    """A file on the disk of the vault, if that is a folder."""
    try:
        (drafts := services.settings.data / DRAFTS).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=drafts) as folder:
            yield Path(folder, "parcel.zip")
    except OSError as error:
        raise Unavailable(f"the server cannot keep files ({error.strerror}): tell an administrator") from None


async def receive(chunks: AsyncIterator[bytes], path: Path) -> None:
    with path.open("wb") as file:
        async for chunk in chunks:
            await asyncio.to_thread(file.write, chunk)


async def has(services: Services, project: str, kind: Kind, name: str) -> bool:
    return bool(await services.database.read(partial(parcel, project=project, kind=kind, name=name)))


async def keep(services: Services, project: str, kind: Kind, name: str, path: Path) -> None:
    """If there is one of that name already, that one stays."""
    await _replace(services, project, kind, name, path, None)


async def _replace(
    services: Services, project: str, kind: Kind, name: str, path: Path, old: AnyRow | None
) -> bool:
    """Returns False, and changes nothing, if `old` is no longer the one on record."""
    place, bucket = await vault(services)
    key, size = f"{kind}/{name}.{secrets.token_hex(6)}.zip", path.stat().st_size
    await asyncio.to_thread(bucket.put, key, path)

    def note(connection: Connection) -> bool:
        if (present := parcel(connection, project, kind, name)) != old:
            return False
        if present:
            connection.execute(parcels.delete().filter_by(key=present.key))
        row = {"key": key, "vault": place, "project": project, "kind": kind, "name": name, "bytes": size}
        connection.execute(parcels.insert().values(at=datetime.now(UTC), state="kept", **row))
        return True

    if not (done := await services.database.write(note)):
        await asyncio.to_thread(bucket.delete, key)
    elif old:
        await asyncio.to_thread((await vault(services, old.vault))[1].delete, old.key)
    return done


async def revise(services: Services, project: str, run: str, changes: Path) -> None:
    """Add a parcel to a run's outputs, as `parcels.revising` says. Doing it twice is harmless."""
    present = partial(kept, project=project, kind="outputs", name=run)
    async with _turns.setdefault(run, asyncio.Lock()):
        while True:
            old = await services.database.read(present)
            with draft(services) as path:
                try:
                    whole = await _revised(services, old, changes, path)
                except (RunrigError, OSError):
                    if await services.database.read(present) == old:
                        raise
                    continue  # Another replica replaced it as it was being read.
                if await _replace(services, project, "outputs", run, whole, old):
                    return


async def _revised(services: Services, old: AnyRow | None, changes: Path, path: Path) -> Path:
    if not old:
        return changes
    _, bucket = await vault(services, old.vault)

    def write() -> None:
        with path.open("wb") as file:
            file.writelines(revised(Part(partial(bucket.open, old.key)), Part(lambda: changes.open("rb"))))

    await asyncio.to_thread(write)
    return path


async def renewed(services: Services, project: str, code: str) -> bool:
    """Whether the code is kept. If so it counts as new, so that no clean-up takes it before its run."""
    renewing = parcels.update().filter_by(project=project, kind="code", name=code, state="kept")
    return bool(
        await services.database.write(lambda c: c.execute(renewing.values(at=datetime.now(UTC))).rowcount)
    )


def kept(connection: Connection, project: str, kind: Kind, name: str) -> AnyRow | None:
    """None is for a run that wrote nothing."""
    row = parcel(connection, project, kind, name)
    if kind == "code" and not row:
        raise NotFound("that code has been cleaned up, or was never sent: run it from its folder or commit")
    if row and row.state != "kept":
        raise NotFound(
            f"the outputs of {name} have been cleaned up, or were left out of a backup: "
            f"`runrig show {name}` says how they were made"
        )
    return row


async def parts(
    services: Services, project: str, kind: Kind, name: str, only: str = "", under: str = ""
) -> list[Part]:
    if not (row := await services.database.read(partial(kept, project=project, kind=kind, name=name))):
        return []
    _, bucket = await vault(services, row.vault)
    return [Part(partial(bucket.open, row.key), only, under)]


def files_in(part: Part) -> list[OutputFile]:
    with part.open() as file, opened(file) as zipped:
        found = contents(zipped, part.only)
        return [OutputFile(path=path, bytes=entry.file_size) for path, entry in found if not entry.is_dir()]


async def outputs(services: Services, project: str, run: str, only: str = "") -> list[OutputFile]:
    found = await parts(services, project, "outputs", run, only)
    return [file for part in found for file in await asyncio.to_thread(files_in, part)]
