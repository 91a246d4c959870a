"""The one database, SQLite or PostgreSQL. Its schema changes only through the migrations beside this file.

Writes take turns on both, across replicas too. So a write may check and then change, with no race.
"""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, MetaData, create_engine, event, make_url
from sqlalchemy.exc import (
    ArgumentError,
    DatabaseError,
    DataError,
    DBAPIError,
    InternalError,
    OperationalError,
)

from runrig.model.errors import Invalid, Unavailable, needs_extra

T = TypeVar("T")

CHANNEL = "runrig"  # PostgreSQL tells its listeners of each write.
LOCKS = 0x72756E72  # The class of runrig's advisory locks. The first is that of writes.
SILENCE_SECONDS = 15  # A replica that PostgreSQL has not heard from for so long loses its locks.

# In one round trip.
_TAKE_TURN = (
    f"SET LOCAL idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'; "
    f"SELECT pg_advisory_xact_lock({LOCKS}, 0); NOTIFY {CHANNEL}"
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _sqlite(path: Path) -> Engine:
    def configure(connection: Any, _: object) -> None:
        connection.isolation_level = None  # Python would begin no transaction for a read or a migration.
        # Deleted rows are wiped, because a live run's row holds its caller's environment.
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    engine = create_engine(URL.create("sqlite", database=str(path)), hide_parameters=True, max_overflow=32)
    event.listen(engine, "connect", configure)
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


def _postgresql(text: str) -> Engine:
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        url = None
    if not url or url.get_backend_name() not in ("postgres", "postgresql"):
        raise Invalid("the database's URL is not PostgreSQL's: give postgresql://USER:PASSWORD@HOST/NAME")
    patience = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "15"}
    url = url.set(drivername="postgresql+psycopg", query={**patience, **url.query})
    with needs_extra("postgresql"):
        return create_engine(url, hide_parameters=True, max_overflow=32, pool_pre_ping=True)


def engine_of(place: Path | str) -> Engine:
    return _sqlite(place) if isinstance(place, Path) else _postgresql(place)


def migrate(connection: Connection, revision: str = "head") -> None:
    """Raises CommandError for a revision that only a newer runrig knows."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "runrig.server:migrations")
    command.upgrade(config, revision)


class Database:
    """`shared` is whether other servers may be using it."""

    def __init__(self, place: Path | str) -> None:
        """Open a SQLite file or a PostgreSQL URL, creating the tables or migrating them to this version."""
        self._writing, self._changed = asyncio.Lock(), asyncio.Event()
        self.shared, self._open, self._closed = isinstance(place, str), False, False
        self.engine = engine_of(place)
        if isinstance(place, Path):
            self._name = str(place)
            self._cure = "check its disk, or restore it from a backup"
        else:
            self._name = f"the database {self.engine.url.database}"
            self._cure = "check PostgreSQL, and RUNRIG_DATABASE_URL"
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise
        self._open = True

    def close(self) -> None:
        self._closed = True
        self.engine.pool.dispose()

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await asyncio.to_thread(self._transact, work, False)

    async def write(self, work: Callable[[Connection], T]) -> T:
        """All or nothing, and durable on return."""
        # A caller that is cancelled cannot stop the thread, which must keep its turn until it is done.
        return await asyncio.shield(self._write(work))

    def next_change(self) -> Callable[[], Awaitable[object]]:
        """Take it before reading, and await its call for the next write of any replica."""
        return self._changed.wait

    def announce_change(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _write(self, work: Callable[[Connection], T]) -> T:
        async with self._writing:
            result = await asyncio.to_thread(self._transact, work, True)
        self.announce_change()
        return result

    def _transact(self, work: Callable[[Connection], T], writes: bool) -> T:
        try:
            with self.engine.begin() as connection:
                if writes and self.shared:
                    connection.exec_driver_sql(_TAKE_TURN)
                return work(connection)
        except DataError:
            raise Invalid("that holds text which cannot be stored, such as a NUL: take it out") from None
        except (OperationalError, InternalError) as error:
            if self._open and self.shared:  # Anyone may be asking, and the cause names the database's host.
                raise Unavailable(
                    "the server cannot use its records: check PostgreSQL, and the server's log"
                ) from None
            raise Unavailable(
                f"the server cannot use {self._name} ({cause_of(error)}): {self._cure}"
            ) from None
        finally:
            if self._closed:  # The thread of a cancelled caller has only now given its connection back.
                self.engine.pool.dispose()

    def _migrate(self) -> None:
        try:
            self._transact(migrate, True)
        except CommandError:
            raise Unavailable(f"{self._name} was written by a newer runrig: upgrade this one") from None
        except DatabaseError as error:
            raise Unavailable(f"cannot open {self._name} ({cause_of(error)}): {self._cure}") from None


def cause_of(error: DBAPIError) -> str:
    return str(error.orig).partition("\n")[0]
