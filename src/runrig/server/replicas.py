"""Servers that share a database. Any of them answers any request; one, the leader, also keeps the records.

The leader holds a lock that PostgreSQL frees with its connection. It may be slow to learn that it has lost
that, so each write that only a leader may make checks that no other has taken over.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakValueDictionary

from sqlalchemy import Column, Connection, Table, select

from runrig.model.errors import Conflict, RunrigError, Unavailable
from runrig.server.columns import Key
from runrig.server.database import CHANNEL, LOCKS, SILENCE_SECONDS, Database, metadata
from runrig.server.records import upsert
from runrig.server.tasks import in_background

if TYPE_CHECKING:
    from psycopg import AsyncConnection

T = TypeVar("T")

_SERVING, _LEADING = 1, 2
_TURN_SECONDS = 60  # After so long, the replica that took a turn is held to have died.

_facts = Table(
    "server_facts", metadata, Column("name", Key, primary_key=True), Column("value", Key, nullable=False)
)

log = logging.getLogger(__name__)


def fact(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(select(_facts.c.value).filter_by(name=name))
    return value


def note(connection: Connection, name: str, value: str) -> None:
    upsert(connection, _facts, [{"name": name, "value": value}])


def agreed(connection: Connection, name: str, proposal: str) -> str:
    """The value that the first replica to ask proposed."""
    value = fact(connection, name) or proposal
    note(connection, name, value)
    return value


class Replica:
    """One that runs a local cluster must be `alone`."""

    def __init__(self, database: Database, alone: bool) -> None:
        self.database, self.leading = database, not database.shared
        self._alone, self._id = alone, secrets.token_hex(8)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def write_as_leader(self, work: Callable[[Connection], T]) -> T:
        def checked(connection: Connection) -> T:
            if self.database.shared and fact(connection, "leader") != self._id:
                raise Unavailable("another server has taken over these records: try again")
            return work(connection)

        return await self.database.write(checked)

    @asynccontextmanager
    async def turn(self, subject: str) -> AsyncIterator[None]:
        """For a change that reads the records and then writes to a cluster: one at a time, in any replica."""
        row = {"name": f"turn {subject}", "value": ""}

        def take(connection: Connection) -> bool:
            if float(fact(connection, row["name"]) or 0) > time.time():
                return False
            row["value"] = str(time.time() + _TURN_SECONDS)
            upsert(connection, _facts, [row])
            return True

        async with self._turns.setdefault(subject, asyncio.Lock()):
            if self._alone or not self.database.shared:
                yield
                return
            while not await self.database.write(take):
                await asyncio.sleep(0.1)
            try:
                yield
            finally:
                await self.database.write(lambda c: c.execute(_facts.delete().filter_by(**row)).rowcount)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if not self.database.shared:
            yield
            return
        joined: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        async with in_background(self._keep_place(joined)):
            await joined
            yield

    async def _keep_place(self, joined: asyncio.Future[None]) -> None:
        import psycopg

        engine = self.database.engine
        options = engine.dialect.create_connect_args(engine.url)[1]
        while True:
            try:
                async with await psycopg.AsyncConnection.connect(autocommit=True, **options) as connection:
                    await self._join(connection)
                    while True:
                        await self._bid(connection)
                        if not joined.done():
                            joined.set_result(None)
                        async for _ in connection.notifies(timeout=1):
                            self.database.announce_change()
            except Exception as error:
                if not joined.done():
                    known = isinstance(error, RunrigError)
                    return joined.set_exception(error if known else Unavailable(f"PostgreSQL says: {error}"))
                log.warning("lost its place among the replicas; will try again: %s", error)
            self.leading = False
            await asyncio.sleep(1)

    async def _join(self, connection: "AsyncConnection") -> None:
        from psycopg.errors import LockNotAvailable

        await connection.execute(f"SET idle_session_timeout = '{SILENCE_SECONDS}s'; SET lock_timeout = '2s'")
        try:
            lock = "pg_advisory_lock" if self._alone else "pg_advisory_lock_shared"
            await connection.execute(f"SELECT {lock}({LOCKS}, {_SERVING})")
        except LockNotAvailable:
            raise Conflict(
                "another server uses this database, and one with a local cluster must be its only one: "
                "end the other, or start each with --no-local"
            ) from None
        await connection.execute(f"LISTEN {CHANNEL}")
        self.database.announce_change()  # Some may have been missed.

    async def _bid(self, connection: "AsyncConnection") -> None:
        """A leader signs again if its predecessor, slow to learn of its loss, has signed after it."""
        unsigned = f"SELECT value != '{self._id}' FROM {_facts.name} WHERE name = 'leader'"
        query = unsigned if self.leading else f"SELECT pg_try_advisory_lock({LOCKS}, {_LEADING})"
        if await (await connection.execute(query)).fetchone() == (True,):
            await self.database.write(lambda c: note(c, "leader", self._id))
            self.leading = True
