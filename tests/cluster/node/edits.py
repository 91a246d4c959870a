"""What the runtime makes of the plugins' replies: CDI names are looked up in the node's specs."""

import json
import logging
import re

from ruamel.yaml import YAML, YAMLError

from tests.cluster.node.resources import Waiting

log = logging.getLogger(__name__)
SPEC_FOLDERS = ("/etc/cdi", "/var/run/cdi")  # The later one wins.


def honours_cdi(settings):
    """containerd 1.6 knows no CDI; 1.7 has it off by default, and 2.0 on."""
    version = re.match(r"containerd://v?(\d+)\.(\d+)", settings.runtime)
    if not version:
        return True
    release = tuple(map(int, version.groups()))
    config = settings.host_path("/etc/containerd/config.toml")
    choice = config.exists() and re.search(r"^\s*enable_cdi\s*=\s*(\w+)", config.read_text(), re.MULTILINE)
    return release >= (1, 7) and (choice[1] == "true" if choice else release >= (2, 0))


def _read(path):
    """A spec's devices by qualified name, each with the spec's own edits and then its own."""
    text = path.read_text()
    spec = json.loads(text) if path.suffix == ".json" else YAML(typ="safe").load(text)
    common = spec.get("containerEdits", {})
    devices = {f"{spec['kind']}={one['name']}": (common, one["containerEdits"]) for one in spec["devices"]}
    nodes = [node for pair in devices.values() for edits in pair for node in edits.get("deviceNodes", [])]
    needs_05 = any("hostPath" in node for node in nodes) or any(
        d["name"][0].isdigit() for d in spec["devices"]
    )
    if needs_05 and tuple(map(int, spec["cdiVersion"].split("."))) < (0, 5, 0):
        raise ValueError("it needs cdiVersion 0.5.0")
    return devices


def _known_devices(settings):
    known = {}
    for folder in SPEC_FOLDERS:
        found = {}
        for path in settings.host_path(folder).glob("*"):
            try:
                devices = _read(path) if path.suffix in (".json", ".yaml") else {}
            except (OSError, ValueError, LookupError, TypeError, AttributeError, YAMLError) as error:
                log.warning("the CDI spec %s is ignored: %r", path, error)
                continue
            # Two specs of one folder that define a name cancel each other.
            found |= {name: None if name in found else edits for name, edits in devices.items()}
        known |= found
    return known


def resolve(settings, replies):
    """A container's edits, in CDI's terms whichever way they came.

    `cdiDevices` are the names that were applied, `pluginEnv` and `env` the variables from the replies and
    from CDI; `deviceNodes`, `mounts`, `hooks` and `annotations` are only recorded.
    """
    edits = {"pluginEnv": {}, "env": {}, "annotations": {}, "deviceNodes": [], "mounts": [], "hooks": []}
    names = []
    for reply in replies:
        edits["pluginEnv"] = reply.get("env", {}) | edits["pluginEnv"]
        edits["annotations"] = reply.get("annotations", {}) | edits["annotations"]
        edits["deviceNodes"] += [{"path": n.get("containerPath"), **n} for n in reply.get("nodes", [])]
        edits["mounts"] += reply.get("mounts", [])
        names += [device["name"] for device in reply.get("cdi", [])]
    for key, value in edits["annotations"].items():
        names += value.split(",") if key.startswith("cdi.k8s.io/") else []
    edits["cdiDevices"] = names = list(dict.fromkeys(names)) if names and honours_cdi(settings) else []
    known = _known_devices(settings) if names else {}
    if unknown := ", ".join(name for name in names if not known.get(name)):
        raise Waiting(
            "CreateContainerError", f"CDI device injection failed: unresolvable CDI devices {unknown}"
        )
    # A spec's own edits apply once, before the first of its devices.
    for part in {id(part): part for name in names for part in known[name]}.values():
        edits["env"] |= dict(entry.partition("=")[::2] for entry in part.get("env", []))
        for kind in ("deviceNodes", "mounts", "hooks"):
            edits[kind] += part.get(kind, [])
    return edits
