"""Why a run waits, in words that its owner can act on. They never name someone else's run."""

from runrig.model.hardware import CPU_FLAVOR, CardProcess
from runrig.model.quantities import MIB, describe_size
from runrig.model.workloads import Demand, Mode
from runrig.scheduling.books import CardBook, NodeBook
from runrig.scheduling.jobs import WHOLE, Job
from runrig.scheduling.placement import offer

_LOOKED_AT = 64  # With more nodes, one card's trouble explains nothing, and finding it would slow each pass.


def _waiting_for(demand: Demand, nodes: int = 1) -> str:
    hardware = "" if demand.ask.mode is Mode.CPU else f" of {demand.flavor}"
    article = "a " if demand.ask.mode in (Mode.SLICED, Mode.PARTITIONED) else ""
    return f"waiting for {article}{demand.ask}{hardware}" + f" on each of {nodes} nodes" * (nodes > 1)


def behind_own(demand: Demand, nodes: int = 1) -> str:
    """For all but the leaders of a line. It holds no figures, so a long line needs no rewriting."""
    return f"{_waiting_for(demand, nodes)}: queued behind your earlier runs"


def inactive(demand: Demand) -> str:
    return f"type {demand.type} is inactive; the run starts after `runrig types activate {demand.type}`"


def amount(size: float, flavor: str) -> str:
    return f"{size / WHOLE:g} {'core' if flavor == CPU_FLAVOR else 'card'}{'s' * (size != WHOLE)}"


def reclaimed(job: Job) -> str:
    return (
        f"it is beyond project {job.project}'s guarantee of {job.demand.flavor}, "
        "and guaranteed work needs the room"
    )


def _because(job: Job, cause: str) -> str:
    return f"{_waiting_for(job.demand, job.nodes)}: {cause}"


def reclaiming(job: Job) -> str:
    return _because(job, "its project's guarantee is being freed for it")


def capped(job: Job, most: int) -> str:
    return _because(job, f"its array runs at most {most} at once")


def at_limit(job: Job, size: int, used: int, limit: float) -> str:
    cause = (
        f"it is larger than project {job.project}'s"
        if size > limit
        else f"project {job.project} holds {used / WHOLE:g} of its"
    )
    return _because(job, f"{cause} limit of {amount(limit, job.demand.flavor)}; see `runrig quota`")


def kept_back(job: Job) -> str:
    return _because(job, "the rest of its project's quota is kept for a run whose turn comes first")


def describe_process(process: CardProcess) -> str:
    # A name may be a whole command line, whose options can hold paths and secrets.
    name = (process.name or "").partition(" -")[0].rpartition("/")[2][:40] or "an unknown process"
    facts = [
        process.user and f"user {process.user}",
        process.pid and f"pid {process.pid}",
        process.memory_mib and describe_size(process.memory_mib * MIB),
    ]
    details = ", ".join(fact for fact in facts if fact)
    return f"{name} ({details})" if details else name


def why_waiting(books: list[NodeBook], job: Job, roomy: int) -> str:
    """`roomy` counts the nodes that have room for a member now."""
    nodes = job.nodes
    if roomy >= nodes:
        cure = f"a {'shorter' if job.time else 'short'} --time may let it pass"
        linked = nodes > 1 and any(card.fabric for book in books for card in book.node.cards)
        apart = "in several NVLink cliques, or " * linked
        why = f"what is free is {apart}kept for a run whose turn comes first; {cure}"
    elif roomy:
        why = f"only {roomy} {'node has' if roomy == 1 else 'nodes have'} room"
    elif len(books) > _LOOKED_AT:
        why = f"none of its {len(books):,} nodes has room"
    else:
        why = _obstacle(books, job.demand)
    return _because(job, why)


def _obstacle(nodes: list[NodeBook], demand: Demand) -> str:
    if not any(book.could_hold(demand) for book in nodes):
        return "no node can hold it any more; stop it, and see `runrig nodes`"
    large = [book for book in nodes if book.could_hold(demand)]
    if all(book.node.withheld for book in large):
        return f"node {large[0].node.name} {large[0].node.withheld}"
    if short := [book for book in large if not book.node.withheld and offer(book, demand)]:
        book = max(short, key=lambda book: (book.milli_cpu_left, book.memory_left))
        return (
            f"it needs {demand.reserved_milli_cpu / 1000:g} CPU and {describe_size(demand.memory)} of RAM, "
            f"and node {book.node.name} has {max(0, book.milli_cpu_left) / 1000:g} CPU "
            f"and {describe_size(max(0, book.memory_left))} free"
        )

    partitioned = demand.ask.mode is Mode.PARTITIONED
    by_node = {
        book.node.name: [card for card in book.cards_of(demand.flavor) if bool(card.card.mig) == partitioned]
        for book in nodes
    }
    troubles = [
        f"card {card.card.index} of {node} {trouble}"
        for node, cards in by_node.items()
        for card in cards
        if (trouble := _trouble(card, demand))
    ]
    troubles += [  # One that was lost before it was first read has no flavor.
        f"card {card.index} of {book.node.name} is unhealthy: {card.note}"
        for book in nodes
        for card in book.node.cards
        if not card.model
    ]
    return "; ".join([_shortage(list(by_node.values()), demand), *troubles[:2]])


def _shortage(by_node: list[list[CardBook]], demand: Demand) -> str:
    cards = [card for cards in by_node for card in cards]
    if cards and not any(card.card.healthy for card in cards):
        return "no card is in service"
    in_use = f"{sum(bool(card.holders) for card in cards)} of {len(cards)} in use by other runs"
    match demand.ask.mode:
        case Mode.EXCLUSIVE:
            most = max(sum(card.free for card in cards) for cards in by_node)
            return f"no node has more than {most} free ({in_use})" if most else f"no card is free ({in_use})"
        case Mode.SHARED:
            most = max(sum(card.shares_left for card in cards) for cards in by_node)
            return f"no node has more than {most} left" if most else f"no card has shares left ({in_use})"
        case Mode.SLICED:
            if roomy := [card for card in cards if card.percent_left >= demand.ask.amount]:
                compute = 100 - min(card.compute for card in roomy)
                return f"no card with the memory has more than {compute}% compute left"
            if full := [card for card in cards if card.mode is Mode.SLICED and card.full_of_slices]:
                return f"no card has room, and one holds at most {full[0].slicing.most} slices ({in_use})"
            most = max((card.percent_left for card in cards), default=0)
            return f"no card has more than {most}% left" if most else f"no card has memory left ({in_use})"
        case _:
            by_hand = sum(not partition.managed for card in cards for partition in card.card.partitions)
            made = f"; {by_hand} partition{'s' * (by_hand > 1)} made by hand" * bool(by_hand)
            lack = "can give it" if any(card.card.note for card in cards) else "has room for it"
            return f"no card {lack} ({in_use}{made})"


def _trouble(card: CardBook, demand: Demand) -> str | None:
    if not card.card.healthy:
        return f"is unhealthy: {card.card.note}"
    if card.card.withheld:
        return card.card.withheld
    if demand.ask.mode is Mode.PARTITIONED and card.card.note:
        return f"makes no partitions: {card.card.note}"
    sliced = demand.ask.mode is Mode.SLICED
    if outsiders := [process for process in card.card.processes if sliced or not process.display]:
        largest = max(outsiders, key=lambda process: process.memory_mib or 0)
        return f"is used outside runrig by {describe_process(largest)}"
    return None
