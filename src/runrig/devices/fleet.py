"""Load a fleet file into simulated machines. Edits to `faults` and `processes` apply while they run."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from runrig.devices.captures import read_capture
from runrig.devices.files import YamlFile
from runrig.devices.machine import Machine
from runrig.devices.nvidia import catalog
from runrig.devices.nvidia.links import SWITCH, read_matrix
from runrig.devices.simulation import Simulation, cards_for
from runrig.model.errors import Invalid
from runrig.model.fleet import Fleet
from runrig.model.hardware import Card, Links, Node
from runrig.model.quantities import format_size

_EXAMPLE = "nodes: [{name: a, cpu: 16, memory: 200Gi, cards: {model: NVIDIA L40S, count: 1}}]"

log = logging.getLogger(__name__)


def load_fleet(path: Path, state: Path | None = None) -> list[Machine]:
    """`state` is a folder in which the cards remember their partitions, as real ones outlive a server."""
    return _FleetFile(path, state).machines


class _FleetFile:
    def __init__(self, path: Path, state: Path | None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._stamp = self._read_stamp()
        self._simulations = {each.node.name: each for each in self._read(state)}
        self.machines = []
        for simulation in self._simulations.values():
            node = simulation.node
            size = {"cpu": node.cpu, "memory": format_size(node.memory)}
            host = Node(name=node.name, os=node.os, arch=node.arch, simulated=True, **size)
            self.machines.append(Machine(host, simulation.driver, self._refresh))

    def _read_stamp(self) -> int | None:
        return self._path.stat().st_mtime_ns if self._path.is_file() else None

    def _refresh(self) -> None:
        with self._lock:
            stamp = self._read_stamp()
            if stamp in (None, self._stamp):
                return
            self._stamp = stamp
            try:
                edited = list(self._read(None))
            except Invalid as error:
                log.warning("keeping the fleet as it was: %s", error)
                return
            for new in edited:
                if old := self._simulations.get(new.node.name):
                    old.follow(new)

    def _read(self, state: Path | None) -> Iterator[Simulation]:
        file = YamlFile(self._path, "fleet file", _EXAMPLE)
        fleet = file.read(Fleet)
        captures: dict[Path, Sequence[Card]] = {}
        for index, node in enumerate(fleet.nodes):
            try:
                if node.capture:
                    path = _beside(self._path.parent, node.capture)
                    cards = captures[path] = captures.get(path) or read_capture(path).cards
                else:
                    cards = [card for group in node.cards for card in cards_for(group)]
                ours = _linked([c for c in cards if c.vendor == "nvidia"], node.links, self._path.parent)
                yield Simulation(node, [*ours, *(c for c in cards if c.vendor != "nvidia")], state)
            except Invalid as error:
                raise file.error(("nodes", index), f"node {node.name}: {error}") from None


def _beside(folder: Path, name: str) -> Path:
    return folder / os.path.expanduser(name)  # noqa: PTH111  (Path's own fails on an unknown user.)


def _linked(cards: Sequence[Card], how: str | None, folder: Path) -> Sequence[Card]:
    if not (how and cards):
        return cards
    indices, capability = range(len(cards)), catalog.capability_of(cards[0].model) or ""
    if how.lower() == SWITCH:
        each = {"7.0": 6, "8.0": 12}.get(capability, 18)
        links = [Links(switched=True, up=tuple(range(each)))] * len(cards)
    elif how.lower() == "pairs":
        each = {"8.6": 4}.get(capability, 12)
        rows = [tuple(each * (other == one ^ 1) for other in indices) for one in indices]
        links = [Links(nvlinks=row, up=tuple(range(sum(row)))) for row in rows]
    elif not os.path.exists(path := _beside(folder, how)):  # noqa: PTH110
        raise Invalid(
            f"there is no {path!s:.300}: `links` is switch, pairs, or saved output of `nvidia-smi topo -m`"
        )
    elif len(links := read_matrix(path)) != len(cards):
        raise Invalid(f"{path} has {len(links)} cards, and the node has {len(cards)}: make them agree")
    return [card.but(links=its) for card, its in zip(cards, links, strict=True)]
