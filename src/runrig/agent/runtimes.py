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
    cure = f"set `enable_cdi = true` for the CRI plugin in {config}, and restart containerd"
    if numbers < (1, 7, 2):
        return f"containerd {version} would ignore CDI devices: upgrade it to 2.0, or to 1.7.2 and {cure}"
    try:
        enabled = _enabled(root, PurePosixPath(config), set())
    except (OSError, ValueError, AttributeError) as error:
        return f"cannot read containerd's configuration ({error}): check the chart's paths.containerdConfig"
    if enabled is False or (enabled is None and numbers < (2,)):
        return (
            f"containerd {version} would ignore CDI devices: {cure} (if it reads another file, "
            "name that in the chart's paths.containerdConfig)"
        )
    return None


def _enabled(root: Path, path: PurePosixPath, seen: set[PurePosixPath]) -> bool | None:
    """The last word of a file and those that it imports."""
    file = root / path.relative_to("/")
    if path in seen or not file.exists():
        return None
    seen.add(path)
    with file.open("rb") as opened:
        document: dict[str, Any] = tomllib.load(opened)
    answers = [document.get("plugins", {}).get(plugin, {}).get("enable_cdi") for plugin in _PLUGINS]
    for pattern in document.get("imports", []):
        for found in sorted(root.glob(str((path.parent / pattern).relative_to("/")))):
            answers.append(_enabled(root, PurePosixPath("/", found.relative_to(root)), seen))
    return next((bool(answer) for answer in reversed(answers) if answer is not None), None)
