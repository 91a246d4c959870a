"""The one database. Its schema changes only through the Alembic migrations beside this file."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, MetaData, create_engine, event
from sqlalchemy.exc import DatabaseError, OperationalError

from runrig.model.errors import Unavailable

T = TypeVar("T")

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None  # Python would begin no transaction for a read or a migration.
    # Deleted rows are wiped, because a live run's row holds its caller's environment.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


class Database:
    def __init__(self, path: Path) -> None:
        """Open the database, creating it or migrating it to this version."""
        self._path = path
        self._writing = asyncio.Lock()
        self.engine = create_engine(URL.create("sqlite", database=str(path)), hide_parameters=True)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.engine.dispose()

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await asyncio.to_thread(self._transact, work)

    async def write(self, work: Callable[[Connection], T]) -> T:
        """All or nothing, and durable on return."""
        async with self._writing:
            return await asyncio.to_thread(self._transact, work)

    def _transact(self, work: Callable[[Connection], T]) -> T:
        try:
            with self.engine.begin() as connection:
                return work(connection)
        except OperationalError as error:
            raise Unavailable(
                f"the server cannot use its records ({error.orig}): check the disk that holds {self._path}"
            ) from None

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "runrig.server:migrations")
        try:
            with self.engine.begin() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError:
            raise Unavailable(f"{self._path} was written by a newer runrig: upgrade this one") from None
        except DatabaseError as error:
            raise Unavailable(
                f"cannot open {self._path} ({error.orig}): check its disk, or restore it from a backup"
            ) from None
