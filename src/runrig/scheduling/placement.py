"""What a node's cards can give a demand. Each mode packs tightly, to keep whole cards and large profiles."""

from collections.abc import Callable, Container, Iterable

from runrig.model.workloads import Ask, Demand, Grant, Member, Mode
from runrig.scheduling.books import CardBook, NodeBook, slots
from runrig.scheduling.topology import best_connected

# Grants on one node, behind a score by which the lowest wins.
Offer = tuple[tuple[int, ...], list[Grant]]
# Card IDs, and for CPU work node names, that are kept for a run which has waited longer.
Kept = Container[str]


def _grant(book: CardBook, **details: int | str | None) -> Grant:
    return Grant.model_validate({"card": book.card.id, "index": book.card.index, **details})


def _free(cards: list[CardBook]) -> list[CardBook]:
    """A card that drives a display has less memory to give, so it goes last."""
    return sorted((book for book in cards if book.free), key=lambda book: book.outside_mib)


def _whole(cards: list[CardBook], ask: Ask) -> Offer | None:
    free = {book.card.index: book for book in _free(cards)}
    if len(free) < ask.amount:
        return None
    score, group = best_connected([book.card for book in free.values()], ask.amount)
    chosen = [free[index] for index in sorted(card.index for card in group)]
    return (-score, len(free)), [_grant(book, memory_mib=book.card.memory_mib) for book in chosen]


def _shares(cards: list[CardBook], ask: Ask) -> Offer | None:
    # Shares span cards only where no one card has enough, since few programs can use two.
    usable = sorted((book for book in cards if book.shares_left), key=lambda book: book.shares_left)
    if sum(book.shares_left for book in usable) < ask.amount:
        return None
    grants, wanted, opened, spare = [], ask.amount, 0, 0
    while wanted:
        book = next((book for book in usable if book.shares_left >= wanted), usable[-1])
        usable.remove(book)
        amount = min(wanted, book.shares_left)
        grants.append(_grant(book, amount=amount))
        wanted, opened, spare = wanted - amount, opened + book.free, book.shares_left - amount
    score = len(grants), opened, spare, sum(book.free for book in cards)
    return score, sorted(grants, key=lambda grant: grant.index)


def _slice(cards: list[CardBook], ask: Ask) -> Offer | None:
    compute = ask.compute or ask.amount
    usable = [
        book
        for book in cards
        if book.thousandths_left >= ask.thousandths
        and book.slicing.least_compute <= compute <= 100 - book.compute
    ]
    if not usable:
        return None
    best = min(usable, key=lambda book: (book.free, book.percent_left))
    return (best.free, best.percent_left, sum(book.free for book in cards)), [slice_of(best, ask)]


def slice_of(book: CardBook, ask: Ask) -> Grant:
    return _grant(book, amount=ask.amount, memory_mib=(book.card.memory_mib or 0) * ask.amount // 100)


def _part_of(book: CardBook, memory_mib: int | None, **place: int | str | None) -> Grant:
    return _grant(book, memory_mib=memory_mib, **place).but(share=book.card.share_of(memory_mib))


def _partition(cards: list[CardBook], ask: Ask) -> Offer | None:
    name = ask.profile or ""
    best: tuple[tuple[int, ...], CardBook, int] | None = None
    for book in cards:
        if idle := book.idle_partitions(name):
            return (0,), [_part_of(book, idle[0].memory_mib, partition=idle[0].id)]
        profile = book.profiles.get(name)
        if not profile or not book.placeable(profile):
            continue
        largest_first = sorted(book.card.profiles, key=lambda other: (-other.size, other.limit))
        before = [book.placeable(other) for other in largest_first]
        for start in book.open_starts(profile):
            after = (book.placeable(other, slots(start, profile.size)) for other in largest_first)
            score = (1, *(had - left for had, left in zip(before, after, strict=True)), sum(before))
            if best is None or score < best[0]:
                best = score, book, start
    if best is None:
        return None
    score, book, start = best
    return score, [_part_of(book, book.profiles[name].memory_mib, start=start)]


_OFFERS: dict[Mode, Callable[[list[CardBook], Ask], Offer | None]] = {
    Mode.EXCLUSIVE: _whole,
    Mode.SHARED: _shares,
    Mode.SLICED: _slice,
    Mode.PARTITIONED: _partition,
}


def offer(book: NodeBook, demand: Demand, kept: Kept = ()) -> Offer | None:
    """What the node's cards could give, leaving its CPU and RAM aside."""
    if demand.ask.mode is Mode.CPU:
        # CPU work takes cores that cards may need, so it prefers nodes with no cards, then the emptiest.
        return None if book.node.name in kept else ((bool(book.cards), -book.milli_cpu_left), [])
    cards = [card for card in book.cards_of(demand.flavor) if card.card.id not in kept]
    return _OFFERS[demand.ask.mode](cards, demand.ask)


def place(nodes: Iterable[NodeBook], demand: Demand, kept: Kept = ()) -> Member | None:
    offers = [
        (found, book) for book in nodes if book.has_room(demand) and (found := offer(book, demand, kept))
    ]
    if not offers:
        return None
    (_, grants), book = min(offers, key=lambda pair: (pair[0][0], pair[1].node.name))
    return Member(node=book.node.name, grants=tuple(grants), simulated=book.node.simulated)


def upper_bound(nodes: Iterable[NodeBook], demand: Demand, kept: Kept) -> int:
    """No ask of this demand's mode and flavor could be placed with a larger amount."""

    def on(book: NodeBook) -> int:
        cards = [card for card in book.cards_of(demand.flavor) if card.card.id not in kept]
        match demand.ask.mode:
            case Mode.EXCLUSIVE:
                return sum(card.free for card in cards)
            case Mode.SHARED:
                return sum(card.shares_left for card in cards)
            case Mode.SLICED:
                return -(-max((card.thousandths_left for card in cards), default=0) // 10)
            case Mode.PARTITIONED:
                return any(card.serves_partitions for card in cards)
            case Mode.CPU:
                return 0 if book.node.name in kept else book.milli_cpu_left // 1000

    return max(map(on, nodes), default=0)
