"""One scheduling pass.

Each pool is served apart, so a waiting run holds up no other flavor. Within a pool, the user whose last start
lies furthest back goes first, with their oldest run. The first run that has to wait keeps the cards it waits
for; later runs may use any others.
"""

import heapq
import sys
from dataclasses import dataclass, field

from runrig.model.workloads import Demand, Member, Mode
from runrig.scheduling import reasons
from runrig.scheduling.books import Pool
from runrig.scheduling.placement import keep_for, place, upper_bound
from runrig.scheduling.snapshot import Line, Snapshot, Waiting


@dataclass
class Decisions:
    """`reasons` covers the leaders of each line. The others wait for `reasons.behind_own`."""

    placed: dict[str, Member] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)


def decide(snapshot: Snapshot) -> Decisions:
    """Place all that can start now, and book it in the snapshot."""
    decisions = Decisions()
    # Pools share their hosts' CPU and RAM, so the one with the oldest run chooses first.
    queues = {pool: queue.values() for pool, queue in snapshot.queues.items() if queue}
    for pool in sorted(queues, key=lambda pool: min(line.first for line in queues[pool])):
        decisions.placed |= _serve(snapshot, pool)
    for pool, lines in queues.items():
        nodes, leaders = snapshot.nodes_in(pool), [run for line in lines for run in line.leaders()]
        why = {
            demand: reasons.why_waiting(nodes, demand)
            if _active(snapshot, demand)
            else reasons.inactive(demand)
            for demand in {run.demand for run in leaders}
        }
        decisions.reasons |= {run.name: why[run.demand] for run in leaders}
    return decisions


def preview(snapshot: Snapshot, user: str, demand: Demand) -> Member | str:
    """Where a new run would start now, or why it would wait. The snapshot stays as it is."""
    name = "(dry run)"
    trial = snapshot.copy_of(Pool.of(demand))
    trial.enqueue(name, user, demand)
    decisions = decide(trial)
    return decisions.placed.get(name) or decisions.reasons.get(name) or reasons.behind_own(demand)


def _active(snapshot: Snapshot, demand: Demand) -> bool:
    kind = snapshot.types.get(demand.type)
    return kind is None or kind.state == "Active"


def _serve(snapshot: Snapshot, pool: Pool) -> dict[str, Member]:
    """Start what fits in one pool."""
    nodes = snapshot.nodes_in(pool)
    candidates: dict[str, list[tuple[Waiting, Line]]] = {}  # For each user, one run from each line.
    for line in snapshot.queues[pool].values():
        if _active(snapshot, line.first.demand):
            heapq.heappush(candidates.setdefault(line.user, []), (line.first, line))

    def turn(user: str) -> tuple[int, int, str]:
        return snapshot.last_turns.get((pool, user), 0), candidates[user][0][0].arrival, user

    turns = sorted(map(turn, candidates))
    placed: dict[str, Member] = {}
    kept: set[str] = set()
    # Room only shrinks within a pass, so these two rule out runs that could neither start nor keep cards.
    hopeless: set[Demand] = set()
    most = dict.fromkeys(Mode, sys.maxsize)
    while turns:
        *_, user = heapq.heappop(turns)
        (_, name, demand), line = heapq.heappop(candidates[user])
        mode = demand.ask.mode
        if demand.ask.amount <= most[mode] and demand not in hopeless:
            if member := place(nodes, demand, kept):
                placed[name] = member
                snapshot.book(name, user, demand, member)
            else:
                hopeless.add(demand)
                kept = kept or keep_for(nodes, demand)
                most[mode] = upper_bound(nodes if kept else [book.emptied() for book in nodes], demand, kept)
        if following := line.oldest(most[mode], hopeless):
            heapq.heappush(candidates[user], (following, line))
        if candidates[user]:
            heapq.heappush(turns, turn(user))
    return placed
