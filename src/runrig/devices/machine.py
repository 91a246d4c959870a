"""A node with cards: this machine, or a simulated one."""

import os
import platform
from collections.abc import Callable
from dataclasses import dataclass

import psutil
import pynvml

from runrig.devices.driver import Driver
from runrig.devices.nvidia.host_files import HostFiles
from runrig.devices.nvidia.nvml import Nvidia
from runrig.model.hardware import Node
from runrig.model.quantities import MIB, format_size

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass
class Machine:
    host: Node  # Without its cards.
    driver: Driver
    refresh: Callable[[], None] = lambda: None

    def probe(self) -> Node:
        self.refresh()
        found = self.driver.inventory()
        return self.host.but(cards=found.cards, note=found.note)


def this_machine(files: HostFiles | None = None) -> Machine:
    host = Node(
        name=platform.node().lower() or "localhost",
        arch=_ARCHITECTURES.get(platform.machine(), platform.machine()),
        cpu=len(os.sched_getaffinity(0)),
        memory=format_size(psutil.virtual_memory().total // MIB * MIB),
    )
    return Machine(host, Nvidia(pynvml, files=files))
