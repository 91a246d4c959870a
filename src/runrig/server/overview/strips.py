"""A card as a field of strips, each so many percent of its width."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from runrig.model.hardware import Card, Node
from runrig.model.runs import Run
from runrig.model.workloads import SHARES_PER_CARD, Grant, Mode

COLOURS = 6
_PERCENT_EACH = {Mode.EXCLUSIVE: 100, Mode.SHARED: 100 / SHARES_PER_CARD, Mode.SLICED: 1}

Holding = tuple[Run, Grant]


@dataclass(frozen=True)
class Strip:
    """`outside` is memory that runrig did not give out, and `idle` a partition that no run has."""

    start: float
    width: float
    kind: Literal["run", "outside", "idle"]
    run: Run | None = None
    amount: int = 0  # In the run's own terms, or MiB.
    profile: str | None = None

    @property
    def colour(self) -> int:
        return zlib.crc32(self.run.user.encode()) % COLOURS if self.run else 0


@dataclass(frozen=True)
class Field:
    card: Card
    strips: list[Strip]

    @property
    def free(self) -> bool:
        held = any(strip.run for strip in self.strips)
        return self.card.healthy and not (self.card.withheld or self.card.computing or held)


def fields(nodes: Iterable[Node], runs: Iterable[Run]) -> list[tuple[Node, list[Field]]]:
    holdings = defaultdict(list)
    for run in runs:
        for member in run.members:
            for grant in member.grants:
                holdings[run.cluster, member.node, grant.index].append((run, grant))
    return [
        (node, [_field(card, holdings[node.cluster, node.name, card.index]) for card in node.cards])
        for node in nodes
    ]


def _field(card: Card, holdings: Sequence[Holding]) -> Field:
    return Field(card, _partitions(card, holdings) if card.mig else _side_by_side(card, holdings))


def _side_by_side(card: Card, holdings: Sequence[Holding]) -> list[Strip]:
    strips, edge = [], 0.0
    for run, grant in holdings:
        width = min(100 - edge, grant.amount * _PERCENT_EACH.get(run.ask.mode, 100))
        strips.append(Strip(edge, width, "run", run, grant.amount))
        edge += width
    if card.processes:
        used = sum(process.memory_mib or 0 for process in card.processes)
        width = min(100 - edge, 100 * used / card.memory_mib if used and card.memory_mib else 100)
        strips.append(Strip(100 - width, width, "outside", amount=used))
    return strips


def _partitions(card: Card, holdings: Sequence[Holding]) -> list[Strip]:
    """Each is drawn at its own slots. Where a card does not tell those, its partitions follow one another."""
    sizes = {profile.name: profile.size for profile in card.profiles}
    slots = max((max(profile.starts, default=0) + profile.size for profile in card.profiles), default=8)
    places = [(p.start, p.size or 1, p.profile, p.id) for p in card.partitions]
    holders = {grant.partition: run for run, grant in holdings if grant.partition}
    for run, grant in holdings:
        if grant.partition not in {partition.id for partition in card.partitions if partition.id}:
            places.append((grant.start, sizes.get(run.ask.profile or "", 1), run.ask.profile, run.name))
            holders[run.name] = run
    used_outside = {process.partition for process in card.processes}
    strips: dict[int, Strip] = {}
    following = 0
    for start, size, profile, id in places:
        first, holder = following if start is None else start, holders.get(id or "")
        following = first + size
        kind: Literal["run", "outside", "idle"] = (
            "run" if holder else "outside" if id and id in used_outside else "idle"
        )
        strips[first] = Strip(100 * first / slots, 100 * size / slots, kind, holder, profile=profile)
    return [strips[first] for first in sorted(strips)]
