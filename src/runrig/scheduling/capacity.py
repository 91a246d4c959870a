"""The five views of a pool. The card views ignore the hosts' CPU and RAM, and slices' compute."""

from collections import Counter

from runrig.model.hardware import CPU_FLAVOR
from runrig.model.instance_types import Capacity, InstanceType, View
from runrig.model.limits import weakest
from runrig.scheduling.books import Pool
from runrig.scheduling.snapshot import Snapshot


def _view(parts: list[int]) -> View:
    """For an amount of which one request takes from one part only."""
    return View(once_max_request=max(parts, default=0), remaining=sum(parts))


def measured(snapshot: Snapshot, kind: InstanceType) -> InstanceType:
    """The type with its present capacity."""
    nodes = snapshot.nodes_in(Pool.of(kind))
    simulated = any(book.node.simulated for book in nodes) if nodes else kind.simulated
    if kind.flavor == CPU_FLAVOR:
        left = sum(max(0, book.milli_cpu_left) for book in nodes) // 1000
        largest = max((book.node.cpu for book in nodes), default=0)
        cpu = View(once_max_request=min(largest, left), remaining=left)
        return kind.but(capacity=Capacity(cpu=cpu), simulated=simulated)

    by_node = [book.cards_of(kind.flavor) for book in nodes]
    cards = [card for cards in by_node for card in cards]
    profiles: Counter[str] = Counter()
    partitions = 0
    for card in cards:
        counts = card.partitions_left()
        profiles.update(counts)
        partitions += max(counts.values(), default=0)
    capacity = Capacity(
        exclusive=_view([sum(card.free for card in cards) for cards in by_node]),
        shared=_view([sum(card.shares_left for card in cards) for cards in by_node]),
        sliced=_view([card.percent_left for card in cards]),
        partitioned=View(once_max_request=min(partitions, 1), remaining=partitions),
    )
    limits = weakest(card.slicing for card in cards if not (card.card.mig or card.card.whole_only))
    return kind.but(capacity=capacity, profiles=dict(profiles), limits=limits, simulated=simulated)
