"""One node: its cards as the scheduler sees them, their health, and which partitions are ours."""

import asyncio
import json
import logging
from collections.abc import Collection
from pathlib import Path

from runrig.devices.files import write_whole
from runrig.devices.machine import Machine
from runrig.host.health import Health, has_left
from runrig.host.outsiders import Outsiders
from runrig.model.errors import Unavailable
from runrig.model.hardware import Card, Node, Partition
from runrig.model.workloads import Grant

log = logging.getLogger(__name__)


class ManagedNode:
    """Its methods block on the hardware. Call them in a thread, holding `lock`.

    A partition goes into the ledger file before it is made and leaves after it is destroyed. So one that a
    crash left behind is cleared up, and one that was made by hand is never touched.
    """

    def __init__(self, machine: Machine, outsiders: Outsiders, ledger: Path, health: Path) -> None:
        self.driver = machine.driver
        self.health = Health(machine.driver, health)
        self.lock = asyncio.Lock()
        self._machine, self._outsiders, self._ledger = machine, outsiders, ledger
        entries = json.loads(ledger.read_text()) if ledger.exists() else []
        self._ours: set[tuple[str, int, str]] = {tuple(entry) for entry in entries}
        self._stuck: set[tuple[str, int]] = set()
        self.lost: set[str | None] = set()  # Cards that had left the machine at the last survey.

    def survey(self, grants: Collection[Grant]) -> Node:
        """Read the node, after destroying those of our partitions that none of the grants needs."""
        node = self._machine.probe()
        needed = {(grant.card, grant.start) for grant in grants}
        if spare := [entry for entry in self._ours if entry[:2] not in needed]:
            for entry in spare:
                self._destroy(node, *entry)
            node = self._machine.probe()
        in_use = {grant.device for grant in grants}
        cards = [self._outsiders.only(self._marked(card), in_use) for card in node.cards]
        reviewed = self.health.review(cards, {grant.card for grant in grants})
        self.lost = {card.id for card, shown in zip(cards, reviewed, strict=True) if has_left(card, shown)}
        return node.but(cards=reviewed)

    def provide(self, grant: Grant, profile: str | None) -> tuple[Card, Partition | None]:
        """The device behind a grant, making its partition if that is to be done."""
        card = self._card(grant)
        if grant.start is not None and profile:
            entry = grant.card, grant.start, profile
            if entry not in self._ours:
                if any(partition.start == grant.start for partition in card.partitions):
                    raise Unavailable(f"a partition was made by hand in its place on card {card.index}")
                self._record(self._ours | {entry})
            self.driver.create_partition(card, profile, grant.start)
            self._stuck.discard((grant.card, grant.start))
            card = self._card(grant)
        elif not grant.partition:
            return card, None
        for partition in card.partitions:
            if partition.id == grant.partition if grant.start is None else partition.start == grant.start:
                return card, partition
        raise Unavailable(f"its partition on card {card.index} is gone")

    def _card(self, grant: Grant) -> Card:
        for card in self.driver.inventory().cards:
            if card.id == grant.card and card.healthy:
                return card
        raise Unavailable(f"card {grant.index} has just failed")

    def _destroy(self, node: Node, card_id: str, start: int, profile: str) -> None:
        card = next((card for card in node.cards if card.id == card_id and card.healthy), None)
        if card is None:
            return  # It may come back, with the partition.
        try:
            if any((partition.start, partition.profile) == (start, profile) for partition in card.partitions):
                self.driver.destroy_partition(card, start)
            self._record(self._ours - {(card_id, start, profile)})
        except OSError as error:  # A full disk must not keep a run from ending, or a sick card in service.
            log.warning("cannot note that a partition of %s is gone; will try again: %s", node.name, error)
        except Unavailable as error:
            if (card_id, start) not in self._stuck:
                words = "will keep trying to remove %s at slot %s on %s, which a program may still use: %s"
                log.warning(words, profile, start, node.name, error)
            self._stuck.add((card_id, start))
        else:
            self._stuck.discard((card_id, start))

    def _marked(self, card: Card) -> Card:
        marked = [
            p.but(
                managed=(card.id, p.start, p.profile) in self._ours, leaving=(card.id, p.start) in self._stuck
            )
            for p in card.partitions
        ]
        return card.but(partitions=tuple(marked))

    def _record(self, ours: set[tuple[str, int, str]]) -> None:
        write_whole(self._ledger, json.dumps(sorted(ours)))
        self._ours = ours
