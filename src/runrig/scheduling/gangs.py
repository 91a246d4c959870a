"""Place all the members of a job or none, inside one NVLink clique where one is large enough."""

from collections.abc import Mapping
from typing import NamedTuple

from runrig.model.workloads import Member
from runrig.scheduling.books import NodeBook
from runrig.scheduling.jobs import Need
from runrig.scheduling.placer import Spare
from runrig.scheduling.snapshot import Snapshot

_NOTHING = Spare(frozenset(), -1, -1)


class Domain(NamedTuple):
    """Nodes among which a job's members may be."""

    clique: str | None
    books: list[NodeBook]


def domains(snapshot: Snapshot, need: Need) -> list[Domain]:
    """A job waits for a clique that could hold it, since the links between two are many times slower."""
    books, demand = snapshot.nodes_for(need.shape), need.demand
    if need.nodes == 1:
        return [Domain(None, books)]
    cliques: dict[str | None, list[NodeBook]] = {}
    for book in books:
        cards = [each.card for each in book.cards_of(demand.flavor) if each.serves_whole]
        named = {card.fabric.clique if card.fabric else None for card in cards}
        if len(named) == 1 and len(cards) >= need.amount and book.could_hold(demand):
            cliques.setdefault(named.pop(), []).append(book)
    large = sorted(name for name, its in cliques.items() if name and len(its) >= need.nodes)
    return [Domain(name, cliques[name]) for name in large] or [Domain(None, books)]


def place_all(snapshot: Snapshot, need: Need, spare: Mapping[str, Spare]) -> tuple[Member, ...] | None:
    if need.nodes == 1:
        member = snapshot.placer.place(need.shape, spare)
        return (member,) if member else None

    def free(domain: Domain) -> int:
        return sum(card.free for book in domain.books for card in book.cards_of(need.demand.flavor))

    # The fullest clique first, so that an empty one stays whole for a larger job.
    for clique, books in sorted(domains(snapshot, need), key=free):
        shape = need.shape._replace(only=frozenset(b.node.name for b in books)) if clique else need.shape
        members, left = list[Member](), dict(spare)
        while len(members) < need.nodes and (member := snapshot.placer.place(shape, left)):
            members.append(member.but(clique=clique))
            left[member.node] = _NOTHING
        if len(members) == need.nodes:
            return tuple(sorted(members, key=lambda member: member.node))
    return None
