"""The instance types that a set of nodes implies, and the checks on custom ones."""

import hashlib
from collections.abc import Iterable

from runrig.model.base import NAME_LENGTH, shorten, slug
from runrig.model.errors import Invalid
from runrig.model.hardware import CPU_FLAVOR, Node, flavor_of
from runrig.model.instance_types import InstanceType, NewInstanceType, Unit
from runrig.model.quantities import GIB, MIB, format_size
from runrig.scheduling.books import Pool
from runrig.scheduling.presets import preset


def _name(vendor: str, pool: Pool) -> str:
    hardware = pool.flavor if pool.flavor.lower().startswith(vendor) else f"{vendor}-{pool.flavor}"
    platform = f"-{pool.os}-{pool.arch}"
    room = NAME_LENGTH - len(platform)
    if len(hardware) > room:
        digest = hashlib.sha256(hardware.encode()).hexdigest()[:6]
        hardware = f"{slug(hardware, room - 7)}-{digest}"
    return slug(hardware) + platform


def derive_types(nodes: Iterable[Node], existing: Iterable[InstanceType]) -> list[InstanceType]:
    """The derived types that are missing. Those that exist, and custom ones, are never touched.

    A unit is cut down to each node's CPU and RAM for one card, so that all of its cards can work at once.
    """
    units: dict[Pool, tuple[str, int, int]] = {}
    for node in nodes:
        wanted = [(CPU_FLAVOR, "", (1, 2 * GIB), 1)]
        wanted += [
            (flavor_of(card.model), card.vendor, preset(card), len(node.cards))
            for card in node.cards
            if card.model
        ]
        for flavor, vendor, usual, count in wanted:
            pool = Pool(flavor, node.os, node.arch)
            _, cpu, memory = units.get(pool, (vendor, *usual))
            units[pool] = vendor, min(cpu, node.cpu // count), min(memory, node.memory // count)

    names, derived = set(), set()
    for kind in existing:
        names.add(kind.name)
        if kind.derived:
            derived.add(Pool.of(kind))
    missing = []
    for pool, (vendor, cpu, memory) in units.items():
        name = _name(vendor, pool)
        if pool not in derived and name not in names:
            names.add(name)
            whole = memory // GIB * GIB or max(memory, MIB)
            unit = Unit(cpu=max(cpu, 1), memory=format_size(whole))
            missing.append(InstanceType(name=name, derived=True, unit=unit, **pool._asdict()))
    return missing


def custom_type(new: NewInstanceType, nodes: Iterable[Node]) -> InstanceType:
    """Resolve a custom type's flavor and platform against the hardware that there is."""
    known = {pool for node in nodes for pool in Pool.all_on(node)}
    typed = flavor_of(new.flavor).lower()
    flavors = sorted({pool.flavor for pool in known})
    matches = [name for name in flavors if name.lower() == typed]
    matches = matches or [name for name in flavors if typed and typed in name.lower()]
    if len(matches) != 1:
        cause = "matches several flavors" if matches else f"is not a flavor of cluster {new.cluster}"
        raise Invalid(f"{shorten(new.flavor)} {cause}: choose from {', '.join(matches or flavors)}")

    offered = sorted(pool for pool in known if pool.flavor == matches[0])
    pools = [pool for pool in offered if new.os in (None, pool.os) and new.arch in (None, pool.arch)]
    if len(pools) != 1:
        platforms = " and ".join(f"{pool.os}/{pool.arch}" for pool in offered)
        raise Invalid(f"{matches[0]} is on {platforms}: choose from that with --os and --arch")
    return InstanceType(
        name=new.name,
        display_name=new.display_name or None,
        cluster=new.cluster,
        unit=new.unit,
        **pools[0]._asdict(),
    )
