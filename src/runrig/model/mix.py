"""The mix of requests that a scheduler has learnt from past arrivals, as it is stored."""

from runrig.model.base import Model


class Seen(Model):
    """Requests of about one shape. `size` is in thousandths of a card, and `group` is a place in `groups`.

    Placement goes by `weight`. The `recent` arrivals join that at the end of a round.
    """

    flavor: str
    mode: str
    size: int
    milli_cpu: int
    memory_mib: int
    group: int | None = None
    weight: int = 0
    recent: int = 0


class Mix(Model):
    """`groups` are the sets of nodes that some requests were confined to."""

    arrivals: int = 0
    seen: tuple[Seen, ...] = ()
    groups: tuple[tuple[str, ...], ...] = ()
