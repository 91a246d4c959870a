"""Instances' disks: which nodes can reach them, and why one holds a pod up."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta
from typing import NamedTuple

from runrig.kube.api import Json, Key
from runrig.kube.objects import BRING, nfs_key
from runrig.model.workloads import Member, Mode, Workload
from runrig.operator.facts import Claim, Host, Pod
from runrig.operator.view import View
from runrig.operator.workspaces import mounts_of
from runrig.scheduling.books import Pool
from runrig.scheduling.snapshot import Snapshot

# Kubernetes takes six minutes to detach a disk from a node that is lost.
DISK_PATIENCE = timedelta(minutes=10)
QUEUE_PATIENCE = timedelta(minutes=1)  # A claim may be seen after its Workload.


class Hindrance(NamedTuple):
    why: str
    lasting: bool = False  # No other run's end would cure it.


def _disks(view: View, workload: Workload) -> Iterator[tuple[str, Claim | None]]:
    """Each that is not a folder on NFS, by what its user calls it."""
    namespace = view.stored[workload.uid].key[0]
    for mount in mounts_of(workload.spec.workspace) if workload.spec.workspace else ():
        folder = view.policy.nfs_volumes.get(nfs_key(namespace, mount.disk))
        if not folder or folder.deleting:
            claim = view.caches.claims.items.get((namespace, mount.disk))
            name = f"its volume {mount.volume[:63]}" if mount.volume else "its workspace"
            yield name, claim if claim and claim.usable and not folder else None


def missing(view: View, workload: Workload) -> str | None:
    lacking = (name for name, claim in _disks(view, workload) if not claim)
    return next((f"{name} is not among its project's disks, or is being deleted" for name in lacking), None)


def _meets(need: Json, facts: Mapping[str, str]) -> bool:
    value, values = facts.get(need["key"]), need.get("values", ())
    # What is not known here is left to kube-scheduler.
    known = {"In": value in values, "NotIn": value not in values}
    return (known | {"Exists": value is not None, "DoesNotExist": value is None}).get(need["operator"], True)


def _reaches(host: Host, terms: list[Json]) -> bool:
    return not terms or any(
        all(_meets(need, host.labels) for need in term.get("matchExpressions", ()))
        and all(_meets(need, {"metadata.name": host.name}) for need in term.get("matchFields", ()))
        for term in terms
    )


def reach(view: View, workload: Workload) -> set[str]:
    """The nodes that can mount all of its disks."""
    names = set(view.sites)
    for _, claim in _disks(view, workload):
        if not claim:
            continue
        terms = view.caches.volumes.named(claim.volume or "") or []
        names = {name for name in names if _reaches(view.sites[name].host, terms)}
        if claim.node and not claim.bound:
            names &= {claim.node}
        if claim.one_node:
            others = (view.placed.get(uid) for uid in view.disk_users[claim.key] - {workload.uid})
            names &= {each.attempt.members[0].node for each in others if each and each.attempt} or names
    return names


def confinement(view: View, snapshot: Snapshot, workload: Workload) -> frozenset[str] | None:
    """Those of its pool's nodes that will do, unless all will."""
    pool = frozenset(book.node.name for book in snapshot.nodes_in(Pool.of(workload.state.demand)))
    names = pool & reach(view, workload)
    return None if names == pool else names


def kept_on(names: Collection[str]) -> str:
    return f"its disks keep it on {', '.join(sorted(names)[:3])}" + " and others" * (len(names) > 3)


def hindrance(view: View, snapshot: Snapshot, workload: Workload) -> Hindrance | None:
    """Why no turn would be of use to a queued instance."""
    if why := missing(view, workload):
        return Hindrance(why, lasting=True)
    if (only := confinement(view, snapshot, workload)) is None:
        return None
    demand, names = workload.state.demand, reach(view, workload)
    if not names:
        return Hindrance("no node can reach all of its disks: ask an administrator where they are", True)
    if away := [name for name in sorted(names) if view.sites[name].node.withheld and not only]:
        # It may have withdrawn its cards meanwhile.
        return Hindrance(f"{kept_on(names)}, and node {away[0]} {view.sites[away[0]].node.withheld}")
    # Cards that are unwell or in others' hands may come back, so only too few of them is for good.
    cards = demand.ask.amount if demand.ask.mode is Mode.EXCLUSIVE else 0
    books = (snapshot.nodes[name] for name in only)
    if not any(book.could_hold(demand) and len(book.cards_of(demand.flavor)) >= cards for book in books):
        why = f"{kept_on(names)}, where {demand.type} has no {demand.ask}: choose another type or size"
        return Hindrance(why, lasting=True)
    return None


def keep_together(view: View, queued: Mapping[str, Workload], placed: dict[str, tuple[Member, ...]]) -> None:
    """Take back each placement that would need a disk on a second node. The next pass knows the first."""
    homes: dict[Key, str] = {}
    for uid in [uid for uid in placed if queued[uid].spec.workspace]:
        node = placed[uid][0].node
        claims = [claim.key for _, claim in _disks(view, queued[uid]) if claim and claim.one_node]
        if all(homes.get(key, node) == node for key in claims):
            homes |= dict.fromkeys(claims, node)
        else:
            del placed[uid]


def delay(view: View, workload: Workload, pod: Pod) -> str | None:
    """What Kubernetes says of a disk for which a pod waits."""
    if pod.ended or pod.deleting or pod.started_at:
        return None
    if pod.node:
        waiting = pod.couriers.get(BRING, {"waiting": {}}).get("waiting")
        mounting = waiting is not None and waiting.get("reason") in (None, "PodInitializing")
        said = view.warning_of(pod.uid) if mounting else None
        return said and f"a disk cannot be mounted on {pod.node}: {said}"
    if pod.unschedulable and not re.search("volume", pod.unschedulable, re.IGNORECASE):
        return None
    refusal = pod.unschedulable and pod.unschedulable[:300]
    for name, claim in _disks(view, workload):
        if claim and not claim.bound:
            classless = (
                None if claim.kind else "the cluster has no default storage class; ask an administrator"
            )
            said = view.warning_of(claim.uid) or classless or refusal
            return f"{name} has no storage yet" + f": {said}" * bool(said)
    return refusal and f"a disk cannot be attached: {refusal}"
