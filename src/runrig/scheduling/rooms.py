"""What is left on a node, as plain values. Nodes with the same left are alike, and are judged as one."""

from collections.abc import Container, Hashable
from typing import NamedTuple

from runrig.model.workloads import SHARES_PER_CARD, Ask, Mode
from runrig.scheduling.books import CardBook, NodeBook
from runrig.scheduling.learning import CARD

SHARE = CARD // SHARES_PER_CARD


class Space(NamedTuple):
    """What one card has for each mode. Slices take `thousandths`, and `compute` in percent."""

    free: bool = False
    shares: int = 0
    thousandths: int = 0
    compute: int = 0
    least_compute: int = 0

    @classmethod
    def of(cls, card: CardBook) -> "Space":
        if left := card.thousandths_left:
            return cls(card.free, card.shares_left, left, 100 - card.compute, card.slicing.least_compute)
        return cls(card.free, card.shares_left)

    @property
    def size(self) -> int:
        """In thousandths of a card."""
        return CARD if self.free else max(self.shares * SHARE, min(self.thousandths, self.compute * 10))

    def takes(self, ask: Ask) -> bool:
        """Whether this slice fits."""
        compute = ask.compute or ask.amount
        return ask.thousandths <= self.thousandths and self.least_compute <= compute <= self.compute

    def less(self, ask: Ask, amount: int) -> "Space":
        """What a grant of this amount leaves."""
        if ask.mode is Mode.SLICED:
            left = self.thousandths - ask.thousandths
            return Space(False, 0, left, self.compute - (ask.compute or 0), self.least_compute)
        return Space(shares=self.shares - amount) if ask.mode is Mode.SHARED else Space()


_FULL = Space()


class Stock(NamedTuple):
    """A node's `cards` of one flavor, of which those with anything left have `spaces`, in order of value.

    `wanted` has a bit for each learnt group that the node is in. `links` are those of the free cards.
    """

    flavor: str
    cards: int
    spaces: tuple[Space, ...]
    wanted: int
    links: Hashable
    partitioned: str | None  # The node's name, if it has MIG cards: their layouts make it like no other.


def stocks_of(book: NodeBook, wanted: int, kept: Container[str] = ()) -> list[Stock]:
    stocks = []
    for flavor, cards in book.flavors.items():
        usable = [card for card in cards if card.card.id not in kept] if kept else cards
        spaces = tuple(sorted(space for space in map(Space.of, usable) if space != _FULL))
        linked = (card for card in usable if card.card.links and card.free)
        links = tuple((card.card.index, card.card.links, card.outside_mib) for card in linked)
        partitioned = book.node.name if any(card.card.mig for card in usable) else None
        stocks.append(Stock(flavor, len(cards), spaces, wanted, links, partitioned))
    return stocks
