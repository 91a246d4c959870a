"""Choose the least borrowed work whose end makes room for a job that its project's guarantee covers.

A guarantee's own work is never chosen. So each preemption adds to the work that guarantees cover and takes
nothing from it, which is why two projects cannot preempt each other without end.
"""

import math
from collections.abc import Iterable
from itertools import combinations

from runrig.model.workloads import Demand, Mode
from runrig.scheduling.books import NodeBook
from runrig.scheduling.gangs import domains
from runrig.scheduling.jobs import Booking, Need
from runrig.scheduling.reserving import Plan, fits

_EVERY_CHOICE = 8  # With more candidates on a node, they are taken greedily.


def victims(plan: Plan, need: Need, project: str, by: float) -> list[Booking] | None:
    """Other projects' work, of any flavor, since all hold CPU and RAM. None if all of it would not do.

    Work that ends `by` then anyway is spared.
    """
    shares = plan.snapshot.shares
    others = [(flavor, whose) for flavor, whose in shares.borrowers() if whose != project]
    borrowed = {booking.job.name: booking for each in others for booking in shares.borrowed(*each)}
    if not borrowed:
        return None

    def cost(chosen: Iterable[Booking]) -> tuple[int, int, int, int, float, list[str]]:
        """Cards, then cores, then jobs, then their priority, then the work that is lost."""
        jobs = list(chosen)
        return (
            sum(each.size for each in jobs if each.job.demand.ask.mode is not Mode.CPU),
            sum(each.size for each in jobs if each.job.demand.ask.mode is Mode.CPU),
            len(jobs),
            sum(each.job.priority for each in jobs),
            math.fsum(each.size * (plan.now - each.began) for each in jobs),
            sorted(each.job.name for each in jobs),
        )

    def on(book: NodeBook) -> set[Booking] | None:
        if need.nodes == 1 and borrowed.keys().isdisjoint(book.holders):
            return None
        if plan.claimed_until(book, need.pool)[0] > by or plan.kept_for_others(book, need):
            return None
        trial, _ = plan.trial(book, need.pool, (by, math.inf, ""))
        candidates = sorted((borrowed[n] for n in trial.holders if n in borrowed), key=lambda b: cost([b]))
        if not _would_do(trial, need.demand, candidates):
            return None
        choices: Iterable[Iterable[Booking]]
        if len(candidates) <= _EVERY_CHOICE:
            choices = (c for count in range(len(candidates) + 1) for c in combinations(candidates, count))
        else:
            choices = [_pruned(trial, need.demand, each) for each in _orders(trial, candidates)]
        return next(set(each) for each in sorted(choices, key=cost) if _would_do(trial, need.demand, each))

    offers = []
    for domain in domains(plan.snapshot, need):
        found = [each for book in domain.books if (each := on(book)) is not None]
        chosen = set[Booking]()
        for _ in range(need.nodes if len(found) >= need.nodes else 0):  # A gang frees all its nodes at once.
            found.remove(least := min(found, key=lambda each: cost(each - chosen)))
            chosen |= least
        if chosen:
            offers.append(chosen)
    return sorted(min(offers, key=cost), key=lambda each: each.rank) if offers else None


def _would_do(trial: NodeBook, demand: Demand, gone: Iterable[Booking]) -> bool:
    held = {booking.job.name: trial.holders[booking.job.name] for booking in gone}
    for name in held:
        trial.release(name)
    enough = fits(trial, demand)
    for name, place in held.items():
        trial.hold(name, *place)
    return enough


def _orders(trial: NodeBook, candidates: list[Booking]) -> list[list[Booking]]:
    """Smallest first, largest first, and card by card from the one with the least on it."""

    def load(booking: Booking) -> list[tuple[float, str]]:
        cards = [
            grant.card for grant in trial.holders[booking.job.name][1].grants if grant.card in trial.cards
        ]
        return [
            (sum(sizes.get(name, math.inf) for name in trial.cards[card].holders), card) for card in cards
        ]

    sizes = {booking.job.name: booking.size for booking in candidates}
    return [candidates, sorted(candidates, key=lambda each: -each.size), sorted(candidates, key=load)]


def _pruned(trial: NodeBook, demand: Demand, order: list[Booking]) -> list[Booking]:
    """Spare each that the rest can do without, from the last of the order back."""
    held = {booking.job.name: trial.holders[booking.job.name] for booking in order}
    for name in held:
        trial.release(name)
    needed = []
    for booking in reversed(order):
        trial.hold(name := booking.job.name, *held[name])
        if not fits(trial, demand):
            trial.release(name)
            needed.append(booking)
    for booking in needed:
        trial.hold(booking.job.name, *held[booking.job.name])
    return needed
