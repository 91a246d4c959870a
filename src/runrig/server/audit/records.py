"""The audit log. Nothing but retention deletes from it.

A change to the server's own records is logged in the same transaction. One that is asked of a cluster is
logged first, so a crash can leave an entry with no change, but never a change with no entry.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any

from sqlalchemy import JSON, Column, Connection, Index, Table, Text

from runrig.model.errors import RunrigError
from runrig.server.accounts.callers import Caller
from runrig.server.columns import Key, Moment, Serial
from runrig.server.database import Database, metadata

entries = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("user", Key, nullable=False),
    Column("action", Key, nullable=False),
    Column("target", Key, nullable=False),
    Column("details", JSON, nullable=False),
    Column("address", Key),
    Column("project", Key),
    Column("cluster", Key),
    Column("refusal", Text),
    Index(None, "user", "id"),
    Index(None, "project", "id"),
)


def audit(
    connection: Connection,
    caller: Caller,
    action: str,
    target: str,
    /,
    project: str | None = None,
    cluster: str | None = None,
    **details: Any,
) -> int:
    """`details` must hold no secret."""
    entry = entries.insert().values(
        at=datetime.now(UTC),
        user=caller.name,
        address=caller.address,
        action=action,
        target=target,
        project=project,
        cluster=cluster,
        details=details,
    )
    return int(connection.execute(entry.returning(entries.c.id)).scalar_one())


@asynccontextmanager
async def audited(
    database: Database,
    caller: Caller,
    action: str,
    target: str,
    /,
    first: Callable[[Connection], None] = lambda _: None,
    **details: Any,
) -> AsyncIterator[None]:
    """Around a request to a cluster. `first` is done in the entry's transaction, and may refuse."""

    def begin(connection: Connection) -> int:
        first(connection)
        return audit(connection, caller, action, target, **details)

    def refuse(connection: Connection, why: str) -> None:
        connection.execute(entries.update().filter_by(id=number).values(refusal=why))

    number = await database.write(begin)
    try:
        yield
    except RunrigError as error:
        await database.write(partial(refuse, why=str(error)))
        raise
