"""Whether a pod fits beside those that a node already has."""

import math
import re
from collections import Counter
from decimal import Decimal

SCALES = {unit: Decimal(1000) ** power for power, unit in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
SCALES |= {f"{unit}i": 1024**power for power, unit in enumerate("KMGTPE", 1)}


class Rejected(Exception):
    """The kubelet's reason and message for failing a pod at admission."""

    def __init__(self, reason, message):
        super().__init__(message)
        self.reason = reason


class Waiting(Exception):
    """The kubelet's reason and message for not starting a container yet."""

    def __init__(self, reason, message):
        super().__init__(message)
        self.reason = reason


def quantity(text):
    number, unit = re.fullmatch(r"([0-9.]+(?:[eE][-+]?[0-9]+)?)([A-Za-z]*)", str(text)).groups()
    return Decimal(number) * SCALES[unit]


def is_extended(name):
    domain, _, rest = name.partition("/")
    return (
        "kubernetes.io/" not in name
        and not name.startswith("requests.")
        and bool(re.fullmatch(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?", domain))
        and bool(re.fullmatch(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?", rest))
    )


def is_sidecar(container):
    return container.get("restartPolicy") == "Always"


def amounts(quantities):
    """Whole numbers: thousandths for the CPU, and units for the rest."""
    scaled = {name: quantity(text) * (1000 if name == "cpu" else 1) for name, text in quantities.items()}
    return Counter({name: math.ceil(amount) for name, amount in scaled.items()})


def requests(spec):
    lasting, peak = Counter(), Counter()
    for container in spec.get("initContainers", []):
        own = amounts(container.get("resources", {}).get("requests", {}))
        peak |= lasting + own
        if is_sidecar(container):
            lasting += own
    for container in spec["containers"]:
        lasting += amounts(container.get("resources", {}).get("requests", {}))
    return Counter(pods=1) + (lasting | peak) + amounts(spec.get("overhead", {}))


def check_fit(wanted, others, allocatable):
    for name, amount in wanted.items():
        # An extended resource that the node has never had is taken for one of the whole cluster.
        if name in allocatable or not is_extended(name):
            used = sum(other[name] for other in others)
            if amount + used > allocatable[name]:
                raise Rejected(
                    f"OutOf{name}",
                    f"Node didn't have enough resource: {name}, "
                    f"requested: {amount}, used: {used}, capacity: {allocatable[name]}",
                )
