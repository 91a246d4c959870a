"""How one member of an attempt stands, by its pod, its node and its cards. No I/O."""

from dataclasses import replace
from datetime import timedelta

from runrig.host.health import has_left
from runrig.lifecycle import steps
from runrig.lifecycle.steps import Observation
from runrig.model.workloads import Member, Mode, Workload
from runrig.operator import disks, holders
from runrig.operator.facts import Pod
from runrig.operator.observing import observe
from runrig.operator.view import View
from runrig.scheduling.snapshot import Snapshot

# The kubelet's counts trail the agent's by ten seconds or so, and kube-scheduler retries as slowly.
BIND_PATIENCE = timedelta(seconds=60)


def observed(view: View, workload: Workload, rank: int, pod: Pod | None) -> Observation | str:
    """Text says why it lost its place before it started. A `fault` of one that is alive dooms it."""
    assert workload.attempt
    member = workload.attempt.members[rank]
    seen = observe(workload, pod, view.is_ready(member.node), view.now, rank)
    if isinstance(seen, str):
        return seen
    delay = disks.delay(view, workload, pod) if pod and workload.spec.workspace else None
    if delay and seen.state == "starting":
        late = view.now - workload.attempt.placed_at > disks.DISK_PATIENCE
        return Observation("exited", cause="start", message=delay) if late else replace(seen, message=delay)
    if (
        not seen.fault
        and (seen.failed or seen.state == "running")
        and (fault := _card_fault(view, member, seen))
    ):
        return replace(seen, fault=fault)
    return seen


def _card_fault(view: View, member: Member, seen: Observation) -> str | None:
    """Work on a sick card goes on for as long as it can."""
    site = view.sites.get(member.node)
    for grant in member.grants if site else ():
        card = site and site.cards.get(grant.card)
        if card and not card.healthy and (seen.failed or has_left(card, card)):
            return f"card {card.index} of {member.node} failed: {card.note}"
    return None


def obstacle(view: View, snapshot: Snapshot, workload: Workload, rank: int, pod: Pod | None) -> str | None:
    """Why a place whose pod is not bound must be given up."""
    assert workload.attempt
    member = workload.attempt.members[rank]
    if not (site := view.sites.get(member.node)):
        return f"node {member.node} is gone"
    if why := site.obstacle(member.grants) or holders.obstacle(view, site, workload):
        return why
    if workload.spec.workspace:
        if why := disks.missing(view, workload):
            return why
        if member.node not in disks.reach(view, workload):
            return f"its disks cannot be reached from {member.node}"
    book = snapshot.nodes[member.node]
    if pod and pod.unschedulable and min(book.milli_cpu_left, book.memory_left) < 0:
        return f"another pod took its CPU or RAM on {member.node}"
    patient = pod and workload.spec.workspace and disks.delay(view, workload, pod)
    if not patient and view.now - workload.attempt.placed_at > BIND_PATIENCE:
        cause = pod.unschedulable if pod else holders.launch_waits(view, site, workload)
        return cause and f"Kubernetes did not place it on {member.node}: {cause[:300]}"
    return None


def as_granted(view: View, workload: Workload, rank: int, pod: Pod | None) -> Workload | str:
    """The workload with the devices that the kubelet really gave a member, or why they will not do."""
    assert workload.attempt
    members, demand = workload.attempt.members, workload.state.demand
    member, site = members[rank], view.sites.get(members[rank].node)
    if not (site and pod) or pod.ended or demand.ask.mode not in (Mode.EXCLUSIVE, Mode.PARTITIONED):
        return workload
    holdings = site.holdings.get(pod.key, [])
    cards = [site.cards[holding.card] for holding in holdings if holding.card in site.cards]
    if not cards or len(cards) != len(member.grants):
        return workload
    if other := [card for card in cards if card.flavor != demand.flavor]:
        return f"another pod took its card, and the kubelet offered a {other[0].flavor} instead"
    if demand.ask.mode is Mode.PARTITIONED:
        place = {"start": holdings[0].start, "partition": holdings[0].partition}
        grants = [member.grants[0].but(card=cards[0].id, index=cards[0].index, **place)]
    else:
        cards.sort(key=lambda card: card.index)
        grants = [member.grants[0].but(card=card.id, index=card.index) for card in cards]
    if tuple(grants) == member.grants:
        return workload
    granted = *members[:rank], member.but(grants=tuple(grants)), *members[rank + 1 :]
    return steps.with_attempt(workload, members=granted)
