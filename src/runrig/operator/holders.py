"""Holder pods: each takes one card whole, so that the card can be divided and plain pods cannot have it."""

from collections.abc import Iterator
from functools import partial

from runrig.kube.api import POD
from runrig.model.hardware import Card
from runrig.model.workloads import Mode, Workload
from runrig.operator.facts import Pod
from runrig.operator.manifests import holder_key, holder_pod
from runrig.operator.sites import Site
from runrig.operator.view import View
from runrig.operator.writing import Job, Writer

_DIVIDED = (Mode.SHARED, Mode.SLICED)


def _cards(site: Site, workload: Workload) -> list[Card]:
    assert workload.attempt
    here = (member for member in workload.attempt.members if member.node == site.host.name)
    return [site.cards[grant.card] for member in here for grant in member.grants if grant.card in site.cards]


def _holder(view: View, site: Site, card: Card) -> Pod | None:
    return view.pods.get(holder_key(view.settings.namespace, site.host.name, card))


def obstacle(view: View, site: Site, workload: Workload) -> str | None:
    """Why the holders that a workload needs have failed it."""
    for card in _cards(site, workload) if workload.state.demand.ask.mode in _DIVIDED else ():
        holder = _holder(view, site, card)
        if holder and not holder.deleting and (holder.ended or site.holds(card.id or "") is False):
            return (
                f"card {card.index} of {site.host.name} could not be held: {holder.message or 'it was taken'}"
            )
    return None


def launch_waits(view: View, site: Site, workload: Workload) -> str | None:
    """What must happen to its cards before a workload's pod is made."""
    mode = workload.state.demand.ask.mode
    for card in _cards(site, workload):
        holder = _holder(view, site, card)
        if mode is Mode.EXCLUSIVE and (holder or card.index in site.divided):
            return f"card {card.index} is still divided"
        if mode in _DIVIDED and not (holder and not holder.deleting and site.holds(card.id or "")):
            return (holder and holder.unschedulable) or f"card {card.index} has no holder pod yet"
    return None


def reconcile(view: View, writer: Writer) -> Iterator[Job]:
    """A holder comes with a card's first user, and goes with its last."""
    settings, wanted = view.settings, {}
    for workload in view.placed.values():
        assert workload.attempt
        site = view.sites.get(workload.attempt.members[0].node)
        if site and workload.state.demand.ask.mode in _DIVIDED:
            for card in _cards(site, workload):
                wanted[holder_key(settings.namespace, site.host.name, card)] = site, card
    for key, (site, card) in wanted.items():
        if key not in view.pods and card.healthy and not card.withheld:
            pod = holder_pod(
                key, site.host.name, card, view.policy, settings.image, f"{settings.name}-holder"
            )
            yield partial(writer.create, POD, pod)
    for key, holder in view.pods.items():
        if (
            holder.holds
            and key[0] == settings.namespace
            and not holder.deleting
            and not _needed(view, holder, key in wanted)
        ):
            yield partial(writer.delete_pod, holder)


def _needed(view: View, holder: Pod, wanted: bool) -> bool:
    site = view.sites.get(holder.node or "")
    if holder.ended or (site and site.holds(holder.holds or "") is False):
        return False
    if wanted:
        return True
    if not site:  # The Policy may have ceased to select its node, whose work goes on.
        return any(pod.node == holder.node and pod.parts and not pod.ended for pod in view.pods.values())
    card = site.cards.get(holder.holds or "")
    # Without its agent a node's cards have no names, and any part may be this one's.
    return card.index in site.divided if card else bool(site.divided)
