"""A server's runs as tasks, accepted anew by the cluster that is imagined."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from runrig.model.errors import Invalid
from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.runs import Run, RunAttempt
from runrig.model.workloads import Ask, Demand
from runrig.scheduling.admission import admit
from runrig.scheduling.books import NodeBook, Pool
from runrig.scheduling.derivation import derive_types
from runrig.scheduling.jobs import Job
from runrig.scheduling.snapshot import Snapshot
from runrig.simulation.traces import Task


class History(NamedTuple):
    """`refused` counts runs by why the cluster would not accept them."""

    tasks: list[Task]
    refused: Counter[str]


def at_its_best(node: Node) -> Node:
    """Today's drains, faults and outside processes say nothing of the past."""
    cards = tuple(card.but(healthy=True, withheld=None, processes=()) for card in node.cards)
    return NodeBook(node.but(withheld=None, drained=None, cards=cards)).emptied().node


def history(
    snapshot: Snapshot,
    types: Iterable[InstanceType],
    runs: Iterable[Run],
    moves: Mapping[str, str],
    now: float,
) -> History:
    """It sets the snapshot's types. A run whose flavor `moves`, or whose type went, gets a derived one."""
    kept = [kind.but(state="Active") for kind in types if snapshot.nodes_in(Pool.of(kind))]
    nodes = [book.node for book in snapshot.nodes.values()]
    snapshot.types = {kind.name: kind for kind in [*kept, *derive_types(nodes, kept)]}

    @cache
    def sized(name: str, flavor: str, ask: Ask, nodes: int) -> Demand | str:
        wanted = moves.get(flavor, flavor)
        kinds = [kind for kind in snapshot.types.values() if kind.flavor == wanted]
        if not kinds:
            return f"no node has {flavor}: name another flavor for its runs with --move {flavor}=FLAVOR"
        kind = min(kinds, key=lambda kind: (kind.name != name, not kind.derived, kind.name))
        try:
            return admit(snapshot, kind.name, ask, nodes)
        except Invalid as refusal:
            return str(refusal)

    tasks, refused = list[Task](), Counter[str]()
    for run in runs:
        if isinstance(demand := sized(run.type, run.flavor, run.ask, run.nodes), str):
            refused[demand] += 1
            continue
        job = Job(
            run.name,
            run.project,
            run.user,
            demand,
            run.created_at.timestamp(),
            run.nodes,
            run.priority,
            run.time,
            run.sweep,
            returns=not run.instance,
        )
        tasks.append(Task(run.name, job, length_of(run, now)))
    return History(tasks, refused)


def length_of(run: Run, now: float) -> float | None:
    """That of the last attempt that started. A record of an earlier version lists none."""
    tries: list[Run | RunAttempt] = [*reversed(run.attempts), run]
    for each in tries:
        if each.started_at:
            return max(0, (each.ended_at.timestamp() if each.ended_at else now) - each.started_at.timestamp())
    return None
