"""Reservations: where a job will start as running work ends, and what that leaves for later jobs.

They are made anew in each pass. The last pass's is always among those on offer, so a start never moves back
unless a job that comes first arrives. Work with no time limit is taken to end last, oldest first.
"""

import heapq
import math
from dataclasses import dataclass
from typing import NamedTuple

from runrig.model.workloads import Demand, Member
from runrig.scheduling.books import NodeBook, Pool
from runrig.scheduling.gangs import domains
from runrig.scheduling.jobs import Job, Need, Rank
from runrig.scheduling.placement import offer
from runrig.scheduling.placer import Spare
from runrig.scheduling.snapshot import Snapshot

AT_ONCE: Rank = (-math.inf, -math.inf, "")


class Tenant(NamedTuple):
    rank: Rank
    demand: Demand
    member: Member


class Opening(NamedTuple):
    """A node has room once all up to `rank` has ended, of which `untimed` have no time limit."""

    at: float
    untimed: int
    node: str
    rank: Rank


@dataclass
class Claim:
    """One member's reservation. Work that ends by `until` may use the node freely, and other work `spare`."""

    pool: Pool
    after: Rank
    tenant: Tenant
    until: float
    spare: Spare


class Reservation(NamedTuple):
    """`start` is infinite where it waits for work with no time limit."""

    start: float
    until: float
    members: tuple[Member, ...]


def fits(book: NodeBook, demand: Demand) -> bool:
    return not book.node.withheld and book.has_room(demand) and offer(book, demand) is not None


class Plan:
    """One pass's reservations. Those of one pool follow each other on a node."""

    def __init__(self, snapshot: Snapshot, now: float) -> None:
        self.snapshot, self.now = snapshot, now
        self.claims: dict[str, list[Claim]] = {}
        self.horizon = now  # Work that ends later may pass no reservation.

    def spare(self, end: float) -> dict[str, Spare]:
        """What work that lasts until then may have of the nodes whose reservations it would outlast."""
        spare = {}
        for node, claims in self.claims.items():
            if binding := [claim.spare for claim in claims if end > claim.until]:
                kept, milli_cpus, memories = zip(*binding, strict=True)
                spare[node] = Spare(frozenset().union(*kept), min(milli_cpus), min(memories))
        return spare

    def started(self, job: Job, members: tuple[Member, ...]) -> None:
        demand = job.demand
        for member in members:
            for claim in self.claims.get(member.node, ()):
                if self.now + job.length > claim.until:
                    kept, cpu, memory = claim.spare
                    claim.spare = Spare(kept, cpu - demand.reserved_milli_cpu, memory - demand.memory)

    def earliest(self, need: Need) -> list[Opening] | None:
        """None where it waits for what runrig does not control, such as a lost card or an outside process."""
        snapshot, unclaimed, offers = self.snapshot, Plan(self.snapshot, self.now), []
        openings = dict(snapshot.survey(need.pool, need, lambda book: unclaimed._opening(book, need)))
        openings |= {
            name: self._opening(snapshot.nodes[name], need) for name in self.claims if name in openings
        }
        for domain in domains(snapshot, need):
            found = filter(None, (openings[book.node.name] for book in domain.books))
            if len(chosen := heapq.nsmallest(need.nodes, found)) == need.nodes:
                offers.append((chosen[-1].at, sum(each.untimed for each in chosen), chosen))
        return min(offers)[2] if offers else None

    def reserve(self, job: Job, need: Need, openings: list[Opening]) -> Reservation:
        start, demand = max(self.now, openings[-1].at), job.demand
        trials, until = [], start if start < math.inf else self.now
        for opening in openings:
            book = self.snapshot.nodes[opening.node]
            trial, _ = self.trial(book, need.pool, opening.rank)
            found = offer(trial, demand)
            assert found
            member = Member(node=opening.node, grants=tuple(found[1]))
            kept = frozenset(grant.card for grant in member.grants)
            # With no start to keep, work may pass for as long as the cards are sure to be waited for.
            for (end, _, _), _, place in self._tenants(book, need.pool) if start == math.inf else ():
                if until < end < math.inf and (not kept or kept & {grant.card for grant in place.grants}):
                    until = end
            cpu, memory = trial.milli_cpu_left - demand.reserved_milli_cpu, trial.memory_left - demand.memory
            trials.append((opening, member, Spare(kept, cpu, memory)))
        rank = start + job.length, start, job.name
        for opening, member, spare in trials:
            claim = Claim(need.pool, opening.rank, Tenant(rank, demand, member), until, spare)
            self.claims.setdefault(opening.node, []).append(claim)
        self.horizon = max(self.horizon, until)
        return Reservation(start, until, tuple(member for _, member, _ in trials))

    def trial(self, book: NodeBook, pool: Pool, after: Rank) -> tuple[NodeBook, list[Tenant]]:
        """The node once all up to that rank has ended, and who is left, in the order of their ends."""
        trial = book.emptied()
        tenants = [tenant for tenant in self._tenants(book, pool) if tenant.rank > after]
        for rank, demand, member in tenants:
            trial.hold(rank[2], demand, member)
        return trial, tenants

    def claimed_until(self, book: NodeBook, pool: Pool) -> Rank:
        return max((claim.after for claim in self._claims(book, pool)), default=AT_ONCE)

    def kept_for_others(self, book: NodeBook, need: Need) -> bool:
        """Whether another pool's reservation leaves too little of the node's CPU or RAM."""
        spares = (claim.spare for claim in self.claims.get(book.node.name, ()) if claim.pool != need.pool)
        demand = need.demand
        return any(demand.reserved_milli_cpu > cpu or demand.memory > memory for _, cpu, memory in spares)

    def _claims(self, book: NodeBook, pool: Pool) -> list[Claim]:
        return [claim for claim in self.claims.get(book.node.name, ()) if claim.pool == pool]

    def _tenants(self, book: NodeBook, pool: Pool) -> list[Tenant]:
        running = [Tenant(self.snapshot.bookings[name].rank, *held) for name, held in book.holders.items()]
        return sorted(running + [claim.tenant for claim in self._claims(book, pool)], key=lambda t: t.rank)

    def _opening(self, book: NodeBook, need: Need) -> Opening | None:
        if book.node.withheld or not book.could_hold(need.demand):
            return None
        rank, untimed = self.claimed_until(book, need.pool), 0
        trial, tenants = self.trial(book, need.pool, rank)
        tenants.reverse()
        while not fits(trial, need.demand):
            if not tenants:
                return None
            rank = tenants.pop().rank
            trial.release(rank[2])
            untimed += rank[0] == math.inf
        return Opening(rank[0], untimed, book.node.name, rank)
