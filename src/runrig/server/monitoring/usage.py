"""Add up the attempts' holdings by month, project and user."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product
from typing import Any

from sqlalchemy import Connection, Select, Table, case, func, select

from runrig.model.errors import Invalid
from runrig.model.usage import GROUPS, Usage, groups_of, month_of, next_month
from runrig.server.accounts.callers import Caller
from runrig.server.runs.records import expired_runs, holdings, runs, seen_by

MOST_MONTHS = 240


@dataclass
class Question:
    """`since` and `until` are months, and both count; `month` is both. `by` names what to keep apart."""

    project: str | None = None
    user: str | None = None
    month: str | None = None
    since: str | None = None
    until: str | None = None
    by: str | None = None

    @property
    def groups(self) -> set[str]:
        return groups_of(self.by or "") or {*GROUPS}


def months(connection: Connection) -> list[datetime]:
    """From that of the first holding to this one, but for twenty years at most."""
    now = datetime.now(UTC)
    first = datetime.fromtimestamp(
        connection.scalar(select(func.min(holdings.c.began))) or now.timestamp(), UTC
    )
    found = [datetime(first.year, first.month, 1, tzinfo=UTC)]
    while (month := next_month(found[-1])) <= now:
        found.append(month)
    return found[-MOST_MONTHS:]


def _asked_months(connection: Connection, asked: Question) -> list[datetime]:
    if asked.month and (asked.since or asked.until):
        raise Invalid("give --month, or else --since and --until")
    since, until = (
        month_of(each) if each else None for each in (asked.month or asked.since, asked.month or asked.until)
    )
    if since and until and since > until:
        raise Invalid(f"{since:%Y-%m} is after {until:%Y-%m}: change them over")
    return [month for month in months(connection) if (since or month) <= month <= (until or month)]


def _shown(name: str) -> str:
    return f"{name[1:]} (removed)" if name.startswith("-") else name


def _within(table: Table, start: float, end: float) -> Select[*tuple[Any, ...]]:
    """Card-seconds held, measured and used, after whose they are."""
    held, whose = holdings.c, (table.c.project, table.c.owner, holdings.c.simulated)
    span = case((held.ended < end, held.ended), else_=end) - case(
        (held.began > start, held.began), else_=start
    )
    amounts = held.cards, held.cards * held.measured, held.used * held.measured
    return (
        select(*whose, *(func.sum(amount * span) for amount in amounts))
        .join_from(holdings, table, held.run == table.c.name)
        .where((held.ended > start) | held.ended.is_(None), span > 0)
        .group_by(*whose)
    )


def usage(connection: Connection, caller: Caller, asked: Question) -> list[Usage]:
    groups, now = asked.groups, datetime.now(UTC)
    whose = {"project": asked.project, "owner": asked.user}
    sums: dict[tuple[tuple[str | None, ...], bool], list[float]] = defaultdict(lambda: [0, 0, 0])
    tables = (runs, expired_runs) if connection.scalar(select(expired_runs.c.name).limit(1)) else (runs,)
    for month, table in product(_asked_months(connection, asked), tables):
        wanted = [table.c[name] == value for name, value in whose.items() if value]
        query = _within(table, month.timestamp(), min(next_month(month), now).timestamp())
        for project, owner, simulated, *seconds in connection.execute(
            query.where(*wanted, *seen_by(caller, table))
        ):
            names = f"{month:%Y-%m}", _shown(project), _shown(owner)
            kept = (name if group in groups else None for group, name in zip(GROUPS, names, strict=True))
            key = tuple(kept), simulated
            sums[key] = [before + (more or 0) / 3600 for before, more in zip(sums[key], seconds, strict=True)]
    rows = [
        Usage(
            **dict(zip(GROUPS, key, strict=True)),
            held_hours=round(hours, 6),
            measured_hours=round(measured_hours, 6),
            used_hours=round(used, 6) if measured_hours else None,
            simulated=simulated,
        )
        for (key, simulated), (hours, measured_hours, used) in sums.items()
    ]
    # Equal hours are common, and pages must not overlap.
    rows.sort(key=lambda row: (-row.held_hours, row.project or "", row.user or "", row.simulated))
    return sorted(rows, key=lambda row: row.month or "", reverse=True)
