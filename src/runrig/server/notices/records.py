"""The tables of notices. A notice and its deliveries are stored with the change that they tell of."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Boolean, Column, Connection, Index, Integer, Table, Text, select

from runrig.model.notices import Notice
from runrig.server.accounts.records import users
from runrig.server.columns import Key, Moment, Serial
from runrig.server.database import metadata
from runrig.server.projects.records import members
from runrig.server.records import count

notices = Table(
    "notices",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("user", Key, nullable=False),
    Column("kind", Key, nullable=False),
    Column("subject", Key, nullable=False),
    Column("message", Text, nullable=False),
    Column("read", Boolean, nullable=False),
    Column("project", Key),
    Index(None, "user", "id"),
    Index(None, "user", "read"),
)
targets = Table(
    "notice_targets",
    metadata,
    Column("name", Key, primary_key=True),
    Column("kind", Key, nullable=False),
    Column("host", Key, nullable=False),
    Column("sealed", Text, nullable=False),
    Column("sender", Key),
    Column("problem", Text),
)
deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("target", Key, nullable=False),
    Column("document", Text, nullable=False),
    Column("tries", Integer, nullable=False, default=0),
    Column("due_at", Moment, nullable=False),
    Column("recipient", Key),
    Index(None, "target", "due_at"),
)


def post(connection: Connection, drafts: Sequence[Notice]) -> None:
    """Each goes to its user, unless they have left its project, and to every webhook."""
    places = connection.execute(select(targets.c.name, targets.c.kind)).all() if drafts else []
    for draft in drafts:
        belongs = select(members).filter_by(project=draft.project, user=draft.user).exists()
        user = connection.execute(
            users.select().filter_by(name=draft.user, disabled=False).where(users.c.administrator | belongs)
        ).first()
        if not user:
            continue
        row = draft.model_dump(by_alias=False, exclude={"id"}) | {"message": draft.message.replace("\0", "")}
        notice = draft.but(id=connection.scalar(notices.insert().values(row).returning(notices.c.id)))
        failure = notice.kind.endswith(".failed")
        by_mail = user.email and user.email_notices in (("all", "failures") if failure else ("all",))
        for name, kind in places:
            if kind == "webhook" or by_mail:
                recipient = user.email if kind == "email" else None
                delivery = {"target": name, "recipient": recipient, "document": notice.model_dump_json()}
                connection.execute(deliveries.insert().values(due_at=datetime.now(UTC), **delivery))


def unread(connection: Connection, user: str, most: int) -> int:
    return count(
        connection, select(select(notices.c.id).filter_by(user=user, read=False).limit(most).subquery())
    )
