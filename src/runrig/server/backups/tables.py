"""The records as lines of JSON, alike from either database: a table's name and columns, then its rows.

They are read and written in the schema of their own revision, so taking a backup migrates nothing.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from typing import IO, Any

from alembic.runtime.migration import MigrationContext
from alembic.util import CommandError
from sqlalchemy import (
    JSON,
    Connection,
    DateTime,
    MetaData,
    Table,
    TableClause,
    Text,
    cast,
    column,
    create_engine,
    func,
    inspect,
    select,
    table,
)
from sqlalchemy.exc import DBAPIError

from runrig.model.base import shorten
from runrig.model.errors import Conflict, NotFound, Unavailable
from runrig.server.backups.container import newer
from runrig.server.columns import Moment
from runrig.server.database import LOCKS, cause_of, engine_of, migrate

_AT_ONCE = 1000


@contextmanager
def connected(place: Path | str) -> Iterator[Connection]:
    """Each of its transactions sees one moment."""
    engine = engine_of(place)
    try:
        with engine.connect() as connection:
            if isinstance(place, str):
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection
    except DBAPIError as error:
        name, cure = (
            (place, "check its disk")
            if isinstance(place, Path)
            else (f"the database {engine.url.database}", "check PostgreSQL, and RUNRIG_DATABASE_URL")
        )
        raise Unavailable(f"cannot use {name} ({cause_of(error)}): {cure}") from None
    finally:
        engine.dispose()


def revision_of(connection: Connection) -> str:
    if revision := MigrationContext.configure(connection).get_current_revision():
        return revision
    raise NotFound("the database has no records of runrig: check RUNRIG_HOME and RUNRIG_DATABASE_URL")


@cache
def schema_at(revision: str) -> dict[str, Table]:
    """runrig's own tables, which may share a database with others."""
    engine, found = create_engine("sqlite://"), MetaData()
    try:
        with engine.begin() as connection:
            migrate(connection, revision)
            found.reflect(connection)
    except CommandError:
        raise newer(f"the records' schema, {shorten(revision)},") from None
    finally:
        engine.dispose()
    return {name: each for name, each in sorted(found.tables.items()) if name != "alembic_version"}


def _plain(found: Table) -> TableClause:
    """JSON stays text, so that its `null` and SQL's stay apart."""
    kinds = {DateTime: Moment(), JSON: None}
    return table(
        found.name,
        *(
            column(
                each.name, next((new for old, new in kinds.items() if isinstance(each.type, old)), each.type)
            )
            for each in found.c
        ),
    )


def dump(connection: Connection, schema: dict[str, Table], file: IO[bytes]) -> None:
    for name, found in schema.items():
        wanted = [cast(c, Text) if isinstance(found.c[c.name].type, JSON) else c for c in _plain(found).c]
        file.write(_line({"table": name, "columns": found.c.keys()}))
        rows = connection.execute(select(*wanted), execution_options={"yield_per": _AT_ONCE})
        file.writelines(_line(list(row)) for row in rows)


def _line(value: object) -> bytes:
    return json.dumps(value, default=datetime.isoformat, separators=(",", ":")).encode() + b"\n"


def check_empty(connection: Connection) -> None:
    """In PostgreSQL, no server can then make its tables until the transaction ends."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({LOCKS}, 0)")
    if names := inspect(connection).get_table_names():
        raise Conflict(
            f"the database {connection.engine.url.database} has tables, such as {min(names)}: make a new "
            "one, and name that in RUNRIG_DATABASE_URL"
        )


def load(connection: Connection, revision: str, schema: dict[str, Table], lines: Iterable[bytes]) -> None:
    """Into an empty database, which is then migrated to this version."""
    migrate(connection, revision)
    for is_head, group in groupby(map(json.loads, lines), key=lambda line: isinstance(line, dict)):
        if is_head:
            for head in group:
                target = _plain(schema[head["table"]])
                connection.execute(target.delete())  # What a migration put there.
            continue
        times = [each.name for each in target.c if isinstance(each.type, Moment)]
        while batch := [_row(head["columns"], values, times) for values in islice(group, _AT_ONCE)]:
            connection.execute(target.insert(), batch)
    if connection.dialect.name == "postgresql":
        for found in schema.values():
            if (serial := found.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(found.name, serial.name)
                connection.execute(select(func.setval(sequence, func.max(serial))))
    migrate(connection)


def _row(columns: list[str], values: list[Any], times: list[str]) -> dict[str, Any]:
    row = dict(zip(columns, values, strict=True))
    return row | {name: datetime.fromisoformat(row[name]) for name in times if row[name]}
