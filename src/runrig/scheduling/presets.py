"""The CPU and RAM that usually go with one card of each product."""

import re

from runrig.model.quantities import GIB

# Cores and GiB, then products. A product's first word must lead the card's name; its other words may
# come anywhere after it. The product with the most words wins.
_TIERS = {
    "nvidia": {
        (12, 192): "H100, H200, H800, GH200, B200, B300, GB200, GB300",
        (12, 128): "A100 80GB, A800 80GB, L40S",
        (8, 64): "A100, A800, A10, A10G, L40, V100 32GB, 4090, 4090D, 5090",
        (8, 32): "GB10, A30, L4, T4, V100, V100S, 3090, 4000, 6000, A4000, A5000, A6000, PRO 4500",
    },
}
_BRANDS = {"nvidia", "tesla", "geforce", "quadro", "grid", "rtx"}
_UNLISTED = (4, 16)


def preset(vendor: str, model: str) -> tuple[int, int]:
    """Cores and bytes of RAM for one card."""
    words = [word for word in re.split(r"[-_.\s]+", model.lower()) if word not in _BRANDS]
    matches = [(0, _UNLISTED)]
    for tier, products in _TIERS.get(vendor, {}).items():
        for product in products.lower().split(", "):
            first, *rest = product.split()
            if words[:1] == [first] and set(rest) <= set(words):
                matches.append((1 + len(rest), tier))
    cores, gibibytes = max(matches)[1]
    return cores, gibibytes * GIB
