"""Tables that hold a model whole, as JSON, beside the columns by which it is found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic

from fastapi import Query
from sqlalchemy import Column, Connection, Row, Select, String, Table, Text, func, select
from sqlalchemy.dialects.sqlite import insert

from runrig.clusters.interface import Changes, R
from runrig.model.base import Page
from runrig.model.servers import MAX_PER_PAGE
from runrig.server.database import metadata


def document_table(name: str, scope: str) -> Table:
    return Table(
        name,
        metadata,
        Column(scope, String, primary_key=True),
        Column("name", String, primary_key=True),
        Column("document", Text, nullable=False),
    )


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        statement = insert(table)
        others = {
            column.name: statement.excluded[column.name] for column in table.c if not column.primary_key
        }
        connection.execute(
            statement.on_conflict_do_update(index_elements=table.primary_key, set_=others), rows
        )


@dataclass
class Paging:
    page: Annotated[int, Query(ge=1, le=1_000_000)] = 1
    per_page: Annotated[int, Query(alias="perPage", ge=1, le=MAX_PER_PAGE)] = MAX_PER_PAGE

    def fetch(self, connection: Connection, query: Select[Any]) -> tuple[Sequence[Row[Any]], int]:
        """This page's rows, and the count of all."""
        total = connection.scalar(select(func.count()).select_from(query.order_by(None).subquery()))
        rows = connection.execute(query.limit(self.per_page).offset((self.page - 1) * self.per_page))
        return rows.all(), total or 0


class Mirror(Generic[R]):
    """The server's copy of one kind of resource that clusters own."""

    def __init__(self, table: str, kind: type[R]) -> None:
        self._table, self._kind = document_table(table, "cluster"), kind

    def record(self, connection: Connection, cluster: str, changes: Changes) -> None:
        table = self._table
        delete = table.delete().where(table.c.cluster == cluster)
        if changes.complete:
            connection.execute(delete)
        elif gone := [old.name for old in changes.deleted if isinstance(old, self._kind)]:
            connection.execute(delete.where(table.c.name.in_(gone)))
        changed = [new for new in changes.changed if isinstance(new, self._kind)]
        rows = [{"cluster": cluster, "name": new.name, "document": new.model_dump_json()} for new in changed]
        upsert(connection, table, rows)

    def get(self, connection: Connection, cluster: str, name: str) -> R | None:
        table = self._table
        document = connection.scalar(select(table.c.document).filter_by(cluster=cluster, name=name))
        return self._kind.model_validate_json(document) if document else None

    def named(self, connection: Connection, name: str) -> list[R]:
        documents = connection.scalars(select(self._table.c.document).filter_by(name=name))
        return [self._kind.model_validate_json(document) for document in documents]

    def all(self, connection: Connection, cluster: str) -> list[R]:
        documents = connection.scalars(select(self._table.c.document).filter_by(cluster=cluster))
        return [self._kind.model_validate_json(document) for document in documents]

    def page(self, connection: Connection, paging: Paging) -> Page[R]:
        table = self._table
        rows, total = paging.fetch(
            connection, select(table.c.document).order_by(table.c.name, table.c.cluster)
        )
        return Page(items=[self._kind.model_validate_json(row.document) for row in rows], total=total)
