"""A name that no run has ever had. Until its run is on record, a claim keeps it from any other request."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

from sqlalchemy import Connection, select

from runrig.model.base import slug
from runrig.model.errors import NameTaken
from runrig.server.records import upsert
from runrig.server.runs.records import claims, expired_runs, runs

CLAIM_LASTS = timedelta(minutes=10)
_AT_ONCE = 1000
_CLAIM_KEPT = timedelta(days=30)  # Its cluster may have the run, and be out of reach for long.
_LETTERS = "bcdfghjkmnpqrstvwxz23456789"  # They spell no words, and none looks like another.


def made_up(connection: Connection, command: tuple[str, ...], repeats: str | None) -> str:
    """`python train.py` gives `train-x7k2q`. A rerun is named after the run that it `repeats`."""
    program, *arguments = (PurePosixPath(word) for word in command[:2])
    script = [
        path for path in arguments if path.suffix in (".py", ".sh", ".R", ".jl") and " " not in str(path)
    ]
    stem = slug(repeats or (script[0] if script else program).stem, 24) or "run"
    while True:
        name = f"{stem}-{''.join(secrets.choice(_LETTERS) for _ in range(5))}"
        if not _taken(connection, [name], CLAIM_LASTS):
            return name


def _taken(connection: Connection, names: Sequence[str], lasts: timedelta) -> str | None:
    """One that a run or a sweep has, or is about to have."""
    claimed = select(claims.c.name).where(claims.c.name.in_(names), claims.c.at > datetime.now(UTC) - lasts)
    had = (
        select(column).where(column.in_(names)) for column in (*runs.c["name", "sweep"], expired_runs.c.name)
    )
    found: str | None = connection.scalar(claimed.union_all(*had).limit(1))
    return found


def check_free(connection: Connection, names: Sequence[str], lasts: timedelta) -> None:
    for first in range(0, len(names), _AT_ONCE):
        if name := _taken(connection, names[first : first + _AT_ONCE], lasts):
            raise NameTaken(
                f"a run named {name} exists already, and a server's users share one set of names: "
                "choose another, or leave out --name"
            )


def claim(connection: Connection, names: Sequence[str], cluster: str, lasts: timedelta) -> None:
    check_free(connection, names, lasts)
    upsert(
        connection, claims, [{"name": name, "cluster": cluster, "at": datetime.now(UTC)} for name in names]
    )


def is_claimed(connection: Connection, name: str, lasts: timedelta) -> bool:
    query = select(claims.c.name).filter_by(name=name).where(claims.c.at > datetime.now(UTC) - lasts)
    return bool(connection.scalar(query))


def renew(connection: Connection, name: str) -> bool:
    """Whether it was still claimed."""
    return bool(
        connection.execute(claims.update().filter_by(name=name).values(at=datetime.now(UTC))).rowcount
    )


def give_up(connection: Connection, name: str) -> None:
    connection.execute(claims.delete().filter_by(name=name))


def claimed_for(connection: Connection, name: str) -> str | None:
    """The cluster that may have been sent a run of this name."""
    cluster: str | None = connection.scalar(select(claims.c.cluster).filter_by(name=name))
    return cluster


def forget_old_claims(connection: Connection) -> None:
    recorded = select(runs.c.name).where(runs.c.name == claims.c.name).exists()
    connection.execute(claims.delete().where(recorded | (claims.c.at < datetime.now(UTC) - _CLAIM_KEPT)))
