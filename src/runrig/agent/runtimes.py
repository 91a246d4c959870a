"""Whether a node's container runtime honours CDI. One that does not would start pods without their cards."""

import re
import tomllib
from pathlib import Path, PurePosixPath
from typing import Any

_PLUGINS = ("io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime", "cri")


def why_no_cdi(runtime: str, root: Path, config: str) -> str | None:
    """`runtime` is as the kubelet reports it. `config` is containerd's file, on the host seen at `root`."""
    name, _, version = runtime.partition("://")
    numbers = tuple(map(int, re.findall(r"[0-9]+", version)[:3]))
    if name == "cri-o":
        return None if numbers >= (1, 28) else f"CRI-O {version} would ignore CDI devices: upgrade it"
    if name != "containerd":
        return f"the runtime {runtime} is not known to honour CDI devices: use containerd 2.0 or CRI-O"
    cure = (
        f"set `enable_cdi = true` for the CRI plugin in {config} or its last import, and restart containerd"
    )
    if numbers < (1, 7, 2):
        return f"containerd {version} would ignore CDI devices: upgrade it to 2.0, or to 1.7.2 and {cure}"
    try:
        settings = _settings(root, PurePosixPath(config), set())
    except (OSError, ValueError, AttributeError) as error:
        return f"cannot read containerd's configuration ({error}): check the chart's paths.containerdConfig"
    # Before 2.0 it is off by default, and an imported table replaces the one before it whole.
    said = [False, *settings] if numbers < (2,) else [True, *(each for each in settings if each is not None)]
    if not said[-1]:
        return (
            f"containerd {version} would ignore CDI devices: {cure} (if it reads another file, "
            "name that in the chart's paths.containerdConfig)"
        )
    return None


def _settings(root: Path, path: PurePosixPath, seen: set[PurePosixPath]) -> list[bool | None]:
    """What each table of the CRI plugin says, in a file and then in those that it imports."""
    file = root / path.relative_to("/")
    if path in seen or not file.exists():
        return []
    seen.add(path)
    with file.open("rb") as opened:
        document: dict[str, Any] = tomllib.load(opened)
    plugins = document.get("plugins", {})
    settings = [plugins[name].get("enable_cdi") for name in _PLUGINS if name in plugins]
    for pattern in document.get("imports", []):
        for found in sorted(root.glob(str((path.parent / pattern).relative_to("/")))):
            settings += _settings(root, PurePosixPath("/", found.relative_to(root)), seen)
    return settings
