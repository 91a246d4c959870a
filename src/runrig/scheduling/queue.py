"""One scheduling pass.

Each pool is served apart, so a waiting run holds up no other flavor. Within a pool, the user whose last start
lies furthest back goes first, with their oldest run. The first run that has to wait keeps the cards it waits
for; later runs may use any others.
"""

import heapq
from dataclasses import dataclass, field

from runrig.model.workloads import Demand, Member
from runrig.scheduling import reasons
from runrig.scheduling.placement import keep_for, place
from runrig.scheduling.snapshot import Line, Pool, Snapshot


@dataclass
class Decisions:
    """`reasons` covers the first run of each line. The others wait for `reasons.behind_own`."""

    placed: dict[str, Member] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)


def decide(snapshot: Snapshot) -> Decisions:
    """Place all that can start now, and book it in the snapshot."""
    decisions = Decisions()
    # Pools share their hosts' CPU and RAM, so the one with the oldest run chooses first.
    ages = {pool: min(map(_age, queue.values())) for pool, queue in snapshot.queues.items() if queue}
    waiting = [(pool, _serve(snapshot, pool, decisions)) for pool in sorted(ages, key=ages.__getitem__)]
    for pool, lines in waiting:
        nodes = snapshot.nodes_in(pool)
        why = {demand: reasons.why_waiting(nodes, demand) for demand in {line.demand for line in lines}}
        decisions.reasons |= {line.first: why[line.demand] for line in lines}
    return decisions


def preview(snapshot: Snapshot, user: str, demand: Demand) -> Member | str:
    """Where a new run would start now, or why it would wait. The snapshot stays as it is."""
    name = "(dry run)"
    trial = snapshot.copy_of(Pool.of(demand))
    trial.enqueue(name, user, demand)
    decisions = decide(trial)
    return decisions.placed.get(name) or decisions.reasons.get(name) or reasons.behind_own(demand)


def _age(line: Line) -> int:
    return line.runs[line.first]


def _serve(snapshot: Snapshot, pool: Pool, decisions: Decisions) -> list[Line]:
    """Start what fits in one pool. Returns the lines that still wait for room."""
    nodes = snapshot.nodes_in(pool)
    lines: dict[str, list[tuple[int, Line]]] = {}
    for line in snapshot.queues[pool].values():
        kind = snapshot.types.get(line.demand.type)
        if kind and kind.state != "Active":
            decisions.reasons[line.first] = reasons.inactive(line.demand)
        else:
            heapq.heappush(lines.setdefault(line.user, []), (_age(line), line))

    def turn(user: str) -> tuple[int, int, str]:
        return snapshot.last_turns.get((pool, user), 0), lines[user][0][0], user

    turns = sorted(map(turn, lines))
    kept: set[str] = set()
    hopeless: set[Demand] = set()  # Room only shrinks within a pass.
    waiting = []
    while turns:
        *_, user = heapq.heappop(turns)
        _, line = heapq.heappop(lines[user])
        if line.demand not in hopeless and (member := place(nodes, line.demand, kept)):
            decisions.placed[line.first] = member
            snapshot.book(line.first, user, line.demand, member)
            if line.runs:
                heapq.heappush(lines[user], (_age(line), line))
        else:
            if line.demand not in hopeless:
                kept = kept or keep_for(nodes, line.demand)
            hopeless.add(line.demand)
            waiting.append(line)
        if lines[user]:
            heapq.heappush(turns, turn(user))
    return waiting
