"""Instances' disks: which nodes can reach them, why one holds a pod up, and emptying those on NFS.

The scheduler knows nothing of disks. An instance stays out of its queue while no node that reaches them has
room, and is moved to such a node when its turn gives it another.
"""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from runrig.kube.api import POD, Json, Key
from runrig.kube.objects import BRING, dump, emptying_pod, nfs_key
from runrig.model.workloads import Member, Mode, Workload
from runrig.operator.facts import COMPONENT_LABEL, Claim, Host, Pod
from runrig.operator.view import View
from runrig.operator.workspaces import mounts_of, source_of
from runrig.operator.writing import Job, Writer
from runrig.scheduling import reasons
from runrig.scheduling.books import NodeBook, Pool
from runrig.scheduling.placement import place
from runrig.scheduling.snapshot import Snapshot

# Kubernetes takes six minutes to detach a disk from a node that is lost.
DISK_PATIENCE = timedelta(minutes=10)
QUEUE_PATIENCE = timedelta(minutes=1)  # A claim may be seen after its Workload.
_EMPTIER = "emptier"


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


def reach(view: View, workload: Workload, placed: Mapping[str, Member] | None = None) -> set[str]:
    """The nodes that can mount all of its disks. `placed` are this pass's placements, by uid."""
    names = set(view.sites)
    for _, claim in _disks(view, workload):
        if not claim:
            continue
        terms = view.caches.volumes.named(claim.volume or "") or []
        names = {name for name in names if _reaches(view.sites[name].host, terms)}
        if claim.node and not claim.bound:
            names &= {claim.node}
        if claim.one_node:
            names &= set(_users(view, claim.key, workload.uid, placed or {})) or names
    return names


def _users(view: View, claim: Key, besides: str, placed: Mapping[str, Member]) -> Iterator[str]:
    """The nodes on which other instances have a claim."""
    for uid in view.disk_users[claim] - {besides}:
        other = view.placed.get(uid)
        member = other.attempt.members[0] if other and other.attempt else placed.get(uid)
        if member:
            yield member.node


def _books(snapshot: Snapshot, workload: Workload, names: set[str]) -> list[NodeBook]:
    return [book for book in snapshot.nodes_in(Pool.of(workload.state.demand)) if book.node.name in names]


def hindrance(view: View, snapshot: Snapshot, workload: Workload) -> Hindrance | None:
    """Why a queued instance may not take its turn."""
    if why := missing(view, workload):
        return Hindrance(why, lasting=True)
    demand, names = workload.state.demand, reach(view, workload)
    books = _books(snapshot, workload, names)
    if len(books) == len(snapshot.nodes_in(Pool.of(demand))) or place(books, demand):
        return None
    if not names:
        return Hindrance("no node can reach all of its disks: ask an administrator where they are", True)
    where = f"its disks keep it on {', '.join(sorted(names)[:3])}" + " and others" * (len(names) > 3)
    if away := [name for name in sorted(names) if view.sites[name].node.withheld and not books]:
        # It may have withdrawn its cards meanwhile.
        return Hindrance(f"{where}, and node {away[0]} {view.sites[away[0]].node.withheld}")
    # Cards that are unwell or in others' hands may come back, so only too few of them is for good.
    cards = demand.ask.amount if demand.ask.mode is Mode.EXCLUSIVE else 0
    if not any(book.could_hold(demand) and len(book.cards_of(demand.flavor)) >= cards for book in books):
        return Hindrance(
            f"{where}, where {demand.type} has no {demand.ask}: choose another type or size", True
        )
    return Hindrance(f"{reasons.why_waiting(books, demand)}; {where}")


def follow(view: View, snapshot: Snapshot, workload: Workload, placed: dict[str, Member]) -> None:
    """Move this pass's placement of an instance to its disks, or else take it back."""
    names = reach(view, workload, placed)
    if placed[workload.uid].node not in names:
        del placed[workload.uid]
        snapshot.remove(workload.uid)
        if member := place(_books(snapshot, workload, names), workload.state.demand):
            placed[workload.uid] = member
            snapshot.book(workload.uid, workload.spec.user, workload.state.demand, member)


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


def _emptier(view: View, key: Key, disk: str) -> Json:
    """It sees the one folder, and no other of the export."""
    source, part = source_of(view.policy, key[0], disk)
    container = {
        "name": _EMPTIER,
        "image": view.settings.image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["find", "/disk", "-mindepth", "1", "-delete"],
        "volumeMounts": [{"name": "disk", "mountPath": "/disk", **part}],
        "resources": {"requests": {"cpu": "0", "memory": "0"}, "limits": {"memory": "512Mi"}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "runAsUser": 0,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"], "add": ["DAC_OVERRIDE", "FOWNER"]},
        },
    }
    return POD.new(
        {"namespace": key[0], "name": key[1], "labels": {COMPONENT_LABEL: _EMPTIER}},
        spec={
            "containers": [container],
            "volumes": [{"name": "disk", **source}],
            "restartPolicy": "Never",
            "activeDeadlineSeconds": 3600,
            "nodeSelector": {"kubernetes.io/os": "linux", **view.policy.node_selector},
            "tolerations": list(map(dump, view.policy.tolerations)),
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        },
    )


def reconcile(view: View, writer: Writer) -> Iterator[Job]:
    """A folder that is being deleted has a pod to empty it, whose fate the server reads."""
    folders = (key.partition(".") for key, each in view.policy.nfs_volumes.items() if each.deleting)
    wanted = {(namespace, emptying_pod(disk)): disk for namespace, _, disk in folders}
    for key in wanted.keys() - view.pods.keys():
        yield partial(writer.create, POD, _emptier(view, key, wanted[key]))
    for key, pod in view.pods.items() if view.has_policy else ():
        ours = pod.component == _EMPTIER and key[1].endswith(emptying_pod(""))
        if ours and key not in wanted and not pod.deleting:
            yield partial(writer.delete_pod, pod)
