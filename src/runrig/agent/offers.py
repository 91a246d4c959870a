"""Which devices a node advertises, which of them it prefers, and which it must refuse. No I/O."""

from collections.abc import Collection, Sequence

from runrig.agent.grants import SEPARATOR, Granted
from runrig.agent.time_slicing import TimeSlicing
from runrig.model import ledger
from runrig.model.hardware import Card
from runrig.model.workloads import SHARES_PER_CARD

# For each resource, each device's ID and why it may not be granted, or None.
Offers = dict[str, dict[str, str | None]]


def _ids(card: Card, marks: Collection[object]) -> list[str]:
    return [f"{card.id}{SEPARATOR}{mark}" for mark in marks]


def _partition_ids(card: Card) -> dict[str, list[str]]:
    ids = {profile.name: _ids(card, [*map(ledger.slot_mark, profile.starts)]) for profile in card.profiles}
    for partition in card.partitions:
        if partition.id and partition.profile and not partition.managed:
            ids.setdefault(partition.profile, []).extend(_ids(card, [ledger.partition_mark(partition)]))
    return ids


def offers(
    cards: Sequence[Card], grants: Collection[Granted], held: set[str], sharing: TimeSlicing
) -> Offers:
    """IDs come from the cards' own, so they are the same after any restart."""
    made: Offers = {}
    for card in (card for card in cards if card.id):
        sick = None if card.healthy else f"card {card.index} is unhealthy: {card.note}"
        on_card = [grant for grant in grants if grant.card == card.id]
        parts: dict[str | None, list[str]] = {}
        lent: list[str] = []
        if card.mig:
            parts.update(_partition_ids(card).items())
            # NVIDIA's plugin, which may have served this node, names a partition by its own ID.
            theirs = {grant.card for grant in grants}
            lent = _ids(card, [ledger.partition_mark(each) for each in card.partitions if each.id in theirs])
        else:
            whole = _ids(card, range(sharing.replicas)) if sharing.on else [card.id or ""]
            # A card stays out of the pool while it is in use in some way that the pool does not count.
            uncounted = [g for g in on_card if g.resource != sharing.resource or g.device not in whole]
            hidden = bool(uncounted) and (sharing.on or card.id not in held)
            why = f"card {card.index} is still in use, in parts or by an earlier configuration" * hidden
            made.setdefault(sharing.resource, {}).update(dict.fromkeys(whole, sick or why or None))
            if not sharing.on:
                parts[None] = parts[ledger.COMPUTE] = _ids(card, range(100))
                parts[ledger.SHARES] = _ids(card, range(SHARES_PER_CARD))
        for kind, ids in parts.items():
            made[ledger.part_resource(card.index, kind)] = {
                device: sick or ("that partition is in use" if device in lent else None) for device in ids
            }
    return made


def refusal(wanted: Granted, offered: Offers, listed: Collection[Granted]) -> str | None:
    """Why a device must not be granted. The kubelet's counts trail ours, and it can forget a grant."""
    if not wanted.unit and any(grant[2:] == wanted[2:] for grant in listed):
        return f"{wanted.device} is in use by another pod"
    return offered.get(wanted.resource, {}).get(wanted.device, f"{wanted.device} is no longer on offer")


def preferred(
    available: Sequence[str],
    cards: Sequence[Card],
    grants: Collection[Granted],
    wishes: Sequence[str],
    count: int,
) -> list[str]:
    """The available devices, best first. `wishes` name the containers that may be the one admitted."""
    by_id, by_index = {card.id: card for card in cards}, {card.index: card for card in cards}
    wanted: set[str] = set()
    for indices, mark in map(ledger.steered_to, wishes):
        ids = {f"{by_index[i].id}{SEPARATOR + mark if mark else ''}" for i in indices if i in by_index}
        if len(ids) == count and (not wanted or ids <= set(available)):
            wanted = ids

    load = {card: sum(grant.card == card for grant in grants) for card in by_id}
    turns: dict[str, int] = {}
    for device in available:  # Time-sliced replicas spread over the cards, the least loaded first.
        identity = device.partition(SEPARATOR)[0]
        turns[device] = load[identity] = load.get(identity, 0) + 1

    def rank(device: str) -> tuple[bool, bool, int, str, int]:
        card = by_id.get(device.partition(SEPARATOR)[0])
        busy = not card or any(not process.display for process in card.processes)
        # Plain pods get one model, and its last cards: the scheduler starts from the first.
        return (
            device not in wanted,
            busy,
            turns[device],
            (card and card.model) or "",
            -card.index if card else 0,
        )

    taken = {grant.device for grant in grants if not grant.unit}
    return sorted(available, key=lambda device: (device in taken, rank(device)))
