"""Turn a request into a demand: choose its type, size it, and refuse it if it could never fit."""

from collections import Counter

from runrig.model.base import shorten
from runrig.model.errors import Conflict, Invalid
from runrig.model.hardware import CPU_FLAVOR
from runrig.model.instance_types import InstanceType
from runrig.model.quantities import MIB, describe_size, format_size
from runrig.model.queueing import QueuePolicy
from runrig.model.workloads import SHARES_PER_CARD, Ask, Demand, Mode
from runrig.scheduling.books import CardBook, NodeBook, Pool
from runrig.scheduling.forecast import totals_of
from runrig.scheduling.jobs import WHOLE, size_of
from runrig.scheduling.reasons import amount
from runrig.scheduling.snapshot import Snapshot


def admit(
    snapshot: Snapshot, typed: str | None, ask: Ask | None, nodes: int = 1, project: str | None = None
) -> Demand:
    """`typed` is any unique part of a type's name. Without it, the request must suit one type alone."""

    def size(kind: InstanceType) -> Demand:
        demand = _size(snapshot, kind, ask, nodes)
        limit = snapshot.shares.limit(kind.flavor, project or "")
        if (needed := size_of(demand, nodes)) > limit:
            raise Invalid(
                f"this can never start: it needs {amount(needed, kind.flavor)} of {kind.flavor}, and project "
                f"{project}'s limit is {limit / WHOLE:g}. Ask for less, or ask an administrator to raise it"
            )
        return demand

    if typed is not None:
        return size(_find(snapshot, typed))

    on_cpu = ask is None or ask.mode is Mode.CPU
    kinds = [kind for kind in snapshot.types.values() if (kind.flavor == CPU_FLAVOR) == on_cpu]
    active = [kind for kind in kinds if kind.state == "Active"]
    kinds = [kind for kind in active if kind.derived] or active or kinds
    if not kinds:
        notes = [book.node.note for book in snapshot.nodes.values() if book.node.note and not on_cpu]
        cure = notes[0] if notes else "add one with `runrig types add`"
        raise Invalid(f"there is no instance type {'for CPU work' if on_cpu else 'with cards'}: {cure}")
    demands, refusals = [], []
    for kind in sorted(kinds, key=lambda kind: (not snapshot.nodes_in(Pool.of(kind)), kind.name)):
        try:
            demands.append(size(kind))
        except (Invalid, Conflict) as refusal:
            refusals.append(refusal)
    if not demands:
        raise refusals[0]
    if len(demands) > 1 and not on_cpu:
        raise Invalid(
            f"several types could run this: give --type with one of {_few([d.type for d in demands])}"
        )
    return demands[0]


def check_policy(snapshot: Snapshot, policy: QueuePolicy) -> None:
    """Guarantees may come to exceed the hardware when nodes go, and can then still be lowered."""
    before, totals = _guaranteed(snapshot.policy), totals_of(snapshot)
    for flavor, size in _guaranteed(policy).items():
        if size > max(totals[flavor] * WHOLE, before[flavor]):
            raise Invalid(
                f"the guarantees of {flavor} would add up to {amount(size, flavor)}, and the cluster "
                f"has {totals[flavor]}: give less, or lower another project's"
            )


def _guaranteed(policy: QueuePolicy) -> Counter[str]:
    sizes = Counter[str]()
    for quotas in policy.quotas.values():
        sizes.update({flavor: round(quota.guarantee * WHOLE) for flavor, quota in quotas.items()})
    return sizes


def _few(names: list[str]) -> str:
    return ", ".join(names[:8]) + (", ... (see `runrig types`)" if len(names) > 8 else "")


def _find(snapshot: Snapshot, typed: str) -> InstanceType:
    part = typed.strip().lower()
    if part in snapshot.types:
        return snapshot.types[part]
    matches = sorted(name for name in snapshot.types if part and part in name)
    matches = [name for name in matches if part in name.split("-")] or matches  # amd is in amd64 too.
    if len(matches) != 1:
        cause = "matches several instance types" if matches else "matches no instance type"
        raise Invalid(f"{shorten(typed)} {cause}: choose from {_few(matches or sorted(snapshot.types))}")
    return snapshot.types[matches[0]]


def _size(snapshot: Snapshot, kind: InstanceType, ask: Ask | None, members: int) -> Demand:
    if kind.state != "Active":
        raise Conflict(
            f"type {kind.name} is inactive and takes no new work: choose another, "
            f"or have it activated with `runrig types activate {kind.name}`"
        )
    on_cpu = kind.flavor == CPU_FLAVOR
    ask = ask or (Ask(mode=Mode.CPU, amount=kind.unit.cpu) if on_cpu else Ask(mode=Mode.EXCLUSIVE))
    if on_cpu and ask.mode is not Mode.CPU:
        raise Invalid(f"type {kind.name} has no cards: size the run with --cpus, or choose a type with cards")
    if ask.mode is Mode.CPU and not on_cpu:
        raise Invalid(f"type {kind.name} gives CPU in step with its cards: leave out --cpus")

    pool = snapshot.nodes_in(Pool.of(kind))
    if not pool:
        raise Invalid(f"no node has {kind.flavor} on {kind.os}/{kind.arch} now: see `runrig nodes`")
    nodes = [book for book in pool if ask.amount <= _most(book, kind, ask)]
    if not nodes:
        raise Invalid(_never_fits(pool, kind, ask))

    part, whole = {
        Mode.EXCLUSIVE: (ask.amount, 1),
        Mode.SHARED: (ask.amount, SHARES_PER_CARD),
        Mode.SLICED: (ask.amount, 100),
        Mode.CPU: (ask.amount, kind.unit.cpu),
    }.get(ask.mode) or (_profile_percent(nodes, kind, ask), 100)
    exact = kind.unit.cpu * 1000 * part // whole
    milli_cpu = max(1, exact // 1000) * 1000 if ask.mode in (Mode.SLICED, Mode.PARTITIONED) else exact
    demand = Demand(
        type=kind.name,
        ask=ask,
        milli_cpu=milli_cpu,
        reserved_milli_cpu=min(exact, milli_cpu),
        memory=format_size(max(MIB, min(kind.unit.memory * part // whole, 1 << 50))),
        percent=part if ask.mode is Mode.PARTITIONED else None,
        **Pool.of(kind)._asdict(),
    )
    if not (large := sum(book.could_hold(demand) for book in nodes)):
        largest = max((book.node for book in nodes), key=lambda node: (node.cpu, node.memory))
        raise Invalid(
            f"this can never fit: {ask} of {kind.name} needs {milli_cpu / 1000:g} CPU and "
            f"{describe_size(demand.memory)} of RAM, and the largest node has {largest.cpu} and "
            f"{describe_size(largest.memory)}. Ask for less, or use a type with a smaller unit"
        )
    if large < members:
        raise Invalid(
            f"this can never fit: only {large} node{'s' * (large > 1)} could give {ask} of {kind.name}. "
            f"Ask for --nodes {large}" + " or fewer" * (large > 1)
        )
    return demand


def _cards(nodes: list[NodeBook], kind: InstanceType) -> list[CardBook]:
    return [card for book in nodes for card in book.cards_of(kind.flavor)]


def _most(book: NodeBook, kind: InstanceType, ask: Ask) -> int:
    """The most of this ask that the node could give when idle. Sick cards count, since they may recover."""
    cards = book.cards_of(kind.flavor)
    whole = sum(not card.card.mig for card in cards)
    divisible = [card.card for card in cards if not (card.card.mig or card.card.whole_only)]
    match ask.mode:
        case Mode.EXCLUSIVE:
            return whole
        case Mode.SHARED:
            return len(divisible) * SHARES_PER_CARD
        case Mode.SLICED:
            compute = ask.compute or ask.amount
            return 100 * any(
                card.memory_mib and (not card.slicing or card.slicing.least_compute <= compute)
                for card in divisible
            )
        case Mode.PARTITIONED:
            return int(any(ask.profile in card.partition_sizes() for card in cards))
        case Mode.CPU:
            return book.node.cpu


def _never_fits(nodes: list[NodeBook], kind: InstanceType, ask: Ask) -> str:
    cards = _cards(nodes, kind)
    sizes = {name: size for card in cards for name, size in card.partition_sizes().items()}
    profiles = ", ".join(sorted(sizes, key=lambda name: (sizes[name], name)))
    most = max(_most(book, kind, ask) for book in nodes)
    # A card that was lost before it was first read has no flavor, and may be one of these.
    if nameless := [(book.node.name, card) for book in nodes for card in book.node.cards if not card.model]:
        node, card = nameless[0]
        return (
            f"this does not fit the cards that answer, and card {card.index} of {node} is lost: {card.note}"
        )
    limited = next((card.card.note for card in cards if card.card.mig and card.card.note), None)
    if most:
        cause = f"one node has at most {ask.but(amount=most)} of {kind.name}. Ask for that or less"
    elif all(card.card.whole_only for card in cards):
        cause = (
            f"the GPU Operator serves the {kind.flavor} cards, whole. Use --gpus, or have a node handed "
            "over with the label runrig.dev/agent=true"
        )
    elif ask.mode is Mode.SLICED and (least := _least_compute(cards)) > (ask.compute or ask.amount):
        cause = f"a slice of {kind.flavor} has at least {least}% of its compute. Add --compute {least}"
    elif profiles:
        lack = f"has no profile {shorten(ask.profile)}" if ask.profile else "has only cards in MIG mode"
        cause = f"{kind.name} {lack}. Use --partition with one of {profiles}" + f"; {limited}" * bool(limited)
    elif limited:
        cause = f"{kind.name} has no partitions on offer: {limited}"
    elif ask.mode is Mode.SLICED:
        cause = f"{kind.flavor} reports no memory of its own to slice. Use --shares"
    else:
        cause = f"no {kind.flavor} card is in MIG mode. Use --slice or --shares for a part of a card"
    return f"this can never fit: {cause}"


def _least_compute(cards: list[CardBook]) -> int:
    return min((card.slicing.least_compute for card in cards if not card.card.mig), default=1)


def _profile_percent(nodes: list[NodeBook], kind: InstanceType, ask: Ask) -> int:
    card = next(card for card in _cards(nodes, kind) if ask.profile in card.partition_sizes())
    size = card.partition_sizes()[ask.profile or ""]
    return min(100, max(1, 100 * size // (card.card.memory_mib or size)))
