"""Place pods one after another, with nothing ending or moving, to see how densely they pack."""

from collections.abc import Iterable

from runrig.model.base import Model
from runrig.model.hardware import Node
from runrig.model.queueing import QueuePolicy
from runrig.scheduling.learning import CARD, size_of
from runrig.scheduling.placer import Shape
from runrig.scheduling.queue import decide
from runrig.scheduling.snapshot import Snapshot
from runrig.simulation.traces import Task


class Placement(Model):
    """`cards` are by their index on the node."""

    pod: str
    node: str
    cards: list[int]


class Filled(Model):
    """The `dropped` pods fitted nowhere when their turn came. `allocation` is in percent of the `cards`."""

    placements: list[Placement]
    dropped: list[str]
    cards: int
    asked_cards: float
    allocated_cards: float
    allocation: float | None


def snapshot_of(nodes: Iterable[Node], policy: QueuePolicy | None = None) -> Snapshot:
    snapshot = Snapshot(policy)
    for node in nodes:
        snapshot.set_node(node)
    return snapshot


def fill(snapshot: Snapshot, tasks: Iterable[Task]) -> Filled:
    placements, dropped, asked, allocated = [], [], 0, 0
    for label, job, _ in tasks:
        snapshot.arrive(job)
        asked += size_of(job.demand)
        # A pass would search every node for a reservation, which a pod that is to be dropped has no use for.
        if snapshot.placer.place(Shape(job.demand, job.only)):
            [member] = decide(snapshot, 0, explain=False).placed[job.name]
            placements.append(Placement(pod=label, node=member.node, cards=[g.index for g in member.grants]))
            allocated += size_of(job.demand)
        else:
            snapshot.remove(job.name)
            dropped.append(label)
    cards = sum(len(book.cards) for book in snapshot.nodes.values())
    return Filled(
        placements=placements,
        dropped=dropped,
        cards=cards,
        asked_cards=asked / CARD,
        allocated_cards=allocated / CARD,
        allocation=round(100 * allocated / CARD / cards, 3) if cards else None,
    )
