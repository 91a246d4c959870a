"""The folder that holds a server's state. One server at a time may use it."""

import fcntl
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runrig.model.errors import Conflict, Forbidden, Unavailable
from runrig.model.servers import ADDRESS_FILE, LOCK_FILE, Address

POSTGRESQL_MARK = "uses-postgresql"
RESTORING_MARK = "being-restored"
SQLITE_FILE = "runrig.db"

_making = threading.Lock()


@contextmanager
def claimed(home: Path, system: bool) -> Iterator[None]:
    """Hold the home's lock. The kernel frees it however the server ends, and no run inherits it."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if system and (home.stat().st_uid or home.stat().st_mode & 0o022):
            raise Forbidden(
                f"whoever can write {home} could run commands as root: set RUNRIG_HOME to a folder "
                "that root alone can write, or leave it unset"
            )
        lock = (home / LOCK_FILE).open("a")
    except OSError as error:
        raise Unavailable(
            f"cannot use {home} ({error.strerror}): set RUNRIG_HOME to a folder of yours"
        ) from None
    with lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise Conflict(
                f"a server is already running on {home}: use it, or end it with `runrig down`"
            ) from None
        (home / ADDRESS_FILE).unlink(missing_ok=True)  # Left by a server that was killed.
        try:
            yield
        finally:
            (home / ADDRESS_FILE).unlink(missing_ok=True)


def check_whole(home: Path) -> None:
    if (home / RESTORING_MARK).exists():
        raise Conflict(f"a restore into {home} has not finished: run `runrig restore FILE` again")


def work_of(home: Path, system: bool) -> Path:
    """Where runs' own files, workspaces and volumes are."""
    return home.with_name(f"{home.name}-work") if system else home / "work"


def database_of(home: Path, url: str | None) -> Path | str:
    """A start that forgot the URL would show no users, and would book the cards of its own runs again."""
    if not url and (mark := home / POSTGRESQL_MARK).exists():
        raise Conflict(
            f"this home's records are in PostgreSQL: set RUNRIG_DATABASE_URL, or delete {mark} for SQLite"
        )
    return url or home / SQLITE_FILE


def secret_of(home: Path, name: str) -> str:
    """Random text that stays the same from one start to the next. Deleting its file makes a new one."""
    path = home / name
    with _making:  # Two threads would each make one, and the first would be lost with all that it sealed.
        if not path.exists() or not path.read_text().strip():
            _write(path, secrets.token_hex(32))
        return path.read_text().strip()


def announce(home: Path, address: Address) -> None:
    _write(home / ADDRESS_FILE, address.model_dump_json())


def _write(path: Path, text: str) -> None:
    draft = path.with_suffix(".draft")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text + "\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
