"""docs/vendor-reference.md, from the vendors' own modules."""

from runrig.devices.vendor import vendors
from runrig.scheduling.presets import UNLISTED


def table(heading, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in [heading, ["---"] * len(heading), *rows])


def code(*names):
    return ", ".join(f"`{name}`" for name in names)


def page():
    known = vendors().values()
    support = table(
        ["Vendor", "Capture with", "Slices", "Partitions", "Rests on"],
        [[v.title, code(v.capture), v.slices, v.partitions or "None", v.basis.capitalize()] for v in known],
    )
    names = table(
        ["Vendor", "PCI ID", "Resource", "Nodes in `/dev`", "Variables"],
        [[code(v.name), v.pci_vendor, code(v.resource), v.device_nodes, code(*v.variables)] for v in known],
    )
    presets = table(
        ["Vendor", "Cores", "GiB", "Products"],
        [
            *([v.title, *map(str, tier), products] for v in known for tier, products in v.presets.items()),
            ["Any", *map(str, UNLISTED), "All others"],
        ],
    )
    models = table(["Vendor", "Models"], [[v.title, ", ".join(v.models)] for v in known])
    return f"""# Vendor reference

`make references` generates this page from the code. [Vendors](vendors.md) explains it.

{support}

"Rests on" is about finding and reading the cards. Every vendor's slices, partitions and containers rest on
documentation and other projects' source alone.

## Names

{names}

## Presets

The cores and RAM that go with one card in a [derived type](instance-types.md). A product's first word must
lead the card's name, less its brand, and its other words may come anywhere after it. The product with the
most words wins.

{presets}

## Models that a fleet can simulate

{models}
"""
