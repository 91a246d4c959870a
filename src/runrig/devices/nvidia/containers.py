"""The device nodes and driver files that a container needs in order to use NVIDIA cards."""

import platform
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from runrig.devices.cdi import Edits
from runrig.model.errors import Unavailable
from runrig.model.hardware import Card, Partition

Devices = Sequence[tuple[Card, Partition | None]]

_COMMON_NODES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "nvidia-modeset")
# Keeps NVIDIA's own runtime, where it is the default, from adding the cards that an image asks for.
_ENV = {"NVIDIA_VISIBLE_DEVICES": "void"}


def simulated_edits(devices: Devices) -> Edits:
    return Edits(nodes={f"/dev/nvidia{card.minor}": "/dev/null" for card, _ in devices}, env=_ENV)


def edits(devices: Devices, root: Path) -> Edits:
    if not (root / "dev/nvidia-uvm").exists() and (modprobe := shutil.which("nvidia-modprobe")):
        # This node appears with the first CUDA program after a boot, which a container cannot be.
        subprocess.run([modprobe, "-u", "-c=0"], check=False, capture_output=True, timeout=30)
    nodes = [name for name in _COMMON_NODES if (root / "dev" / name).exists()]
    for card, partition in devices:
        nodes.append(f"nvidia{card.minor}")
        if partition:
            nodes += _capabilities(card, partition, root)
    files = _libraries(devices[0][0].driver or "", root)
    if smi := shutil.which("nvidia-smi"):
        files["/usr/bin/nvidia-smi"] = smi
    return Edits({f"/dev/{name}": str(root / "dev" / name) for name in nodes}, files, _ENV)


def _capabilities(card: Card, partition: Partition, root: Path) -> list[str]:
    table = (root / "proc/driver/nvidia-caps/mig-minors").read_text()
    minors = dict(line.split() for line in table.splitlines() if line)
    instance = f"gpu{card.minor}/gi{partition.instance}"
    paths = (f"{instance}/access", f"{instance}/ci{partition.compute_instance}/access")
    if modprobe := shutil.which("nvidia-modprobe"):
        for path in paths:  # It makes the nodes of a new partition.
            access = root / "proc/driver/nvidia/capabilities" / path.replace("/", "/mig/", 1)
            subprocess.run([modprobe, "-f", access], check=False, capture_output=True, timeout=30)
    return [f"nvidia-caps/nvidia-cap{minors[path]}" for path in paths]


def _libraries(version: str, root: Path) -> dict[str, str]:
    """Each driver library, under the names that programs load, in folders that every glibc searches.

    That needs no hook, and no change to the image's linker cache or LD_LIBRARY_PATH.
    """
    command = ["/sbin/ldconfig", "-p", "-C", str(root / "etc/ld.so.cache")]
    cache = subprocess.run(command, check=False, capture_output=True, text=True, timeout=30).stdout
    files = {}
    for name, path in re.findall(r"^\s+(\S+) \([^)]*64[^)]*\) => (.+)$", cache, re.MULTILINE):
        real = Path(path).resolve()
        if real.name.endswith(f".so.{version}"):
            for folder in ("/usr/lib64", f"/usr/lib/{platform.machine()}-linux-gnu"):
                files[f"{folder}/{name}"] = str(real)
    if not files:
        raise Unavailable(f"the linker knows no libraries of NVIDIA driver {version}: run `sudo ldconfig`")
    return files
