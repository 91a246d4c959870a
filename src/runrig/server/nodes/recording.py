"""Record a cluster's nodes, and tell administrators, and those whose work is on a card, of its faults."""

from collections.abc import Iterator
from datetime import UTC, datetime

from sqlalchemy import Connection, select

from runrig.clusters.interface import Changes
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.hardware import Card, Node
from runrig.model.notices import Notice
from runrig.server.accounts.records import users
from runrig.server.clusters.records import nodes
from runrig.server.notices.records import post
from runrig.server.runs.records import placed


def _news(before: Node | None, node: Node) -> Iterator[tuple[Card, str, str]]:
    """A card, a notice's kind, and words that follow the card's name."""
    earlier = {card.index: card for card in before.cards} if before else {}
    for card in node.cards:
        old = earlier.get(card.index)
        if not card.healthy and (not old or old.healthy):
            yield card, "card.failed", f"is out of service: {card.note}"
        elif card.healthy and old and not old.healthy:
            yield card, "card.recovered", "is back in service"
        known = old.links.dropped if old and old.links else ()
        if card.links and {*card.links.dropped} - {*known}:
            yield card, "link.failed", f"{card.link_trouble}, and stays in service"


def record(connection: Connection, cluster: str, changes: Changes) -> None:
    news = [
        (node, *each)
        for node in changes.changed
        if isinstance(node, Node) and node.cards
        for each in _news(nodes.get(connection, cluster, node.name), node)
    ]
    nodes.record(connection, cluster, changes)
    if not news:
        return
    administrators = connection.scalars(select(users.c.name).filter_by(administrator=True)).all()
    runs, drafts = placed(connection, [cluster]), list[Notice]()
    for node, card, kind, words in news:
        place = f"{cluster}/" * (cluster != LOCAL_CLUSTER) + node.name + " (simulated)" * node.simulated
        draft = Notice(
            id=0,
            at=datetime.now(UTC),
            user="",
            kind=kind,
            subject=node.name,
            message=f"card {card.index} of {place} {words}",
        )
        told = {name: draft.but(user=name) for name in administrators}
        for run in runs:
            if (member := run.member_on(node.name)) and any(
                each.index == card.index for each in member.grants
            ):
                message = f"{draft.message}. Your run {run.name} is on it"
                told[run.user] = draft.but(user=run.user, project=run.project, message=message)
        drafts += told.values()
    post(connection, drafts)
