"""What makes pods a gang: a gate, a name by which they find the first, and NVIDIA's ComputeDomain.

Each member waits in an init container, which runs only once its kubelet has granted its cards and its files
are there. The gates open when all have got so far. Until then no command has run, and nothing is lost.
"""

from collections.abc import Iterator
from functools import partial

from runrig.kube.api import COMPUTE_DOMAIN, SERVICE, Json, Key
from runrig.kube.objects import BRING, GATE, gang_name
from runrig.lifecycle import variables
from runrig.model.workloads import Workload
from runrig.operator import containers
from runrig.operator.facts import GANG_LABEL, GO_ANNOTATION, Pod
from runrig.operator.view import View
from runrig.operator.writing import Job, Writer

PORT = 29500  # torchrun's own default.
_CHANNEL = "imex-channel"
# The kubelet renews the file as soon as a pod's annotations change.
_UNTIL_OPEN = """trap 'exit 1' TERM; until [ -s "$0" ]; do sleep 0.1; done"""


def key_of(view: View, workload: Workload) -> Key:
    """That of its Service, and of its ComputeDomain if it has one."""
    assert workload.attempt
    stored = view.stored[workload.uid]
    return stored.key[0], gang_name(stored.name, stored.uid, workload.attempt)


def _metadata(view: View, workload: Workload) -> Json:
    namespace, name = key_of(view, workload)
    owner = view.stored[workload.uid].reference | {"controller": True}
    return {"namespace": namespace, "name": name, "labels": {GANG_LABEL: name}, "ownerReferences": [owner]}


def service(view: View, workload: Workload) -> Json:
    """Members are published before they are ready, so that their names resolve once the gates open."""
    metadata = _metadata(view, workload)
    spec = {
        "clusterIP": "None",
        "selector": metadata["labels"],
        "publishNotReadyAddresses": True,
        "ports": [{"name": "rendezvous", "port": PORT}],
    }
    return SERVICE.new(metadata, spec=spec)


def domain(view: View, workload: Workload) -> Json:
    """NVIDIA's controller makes the template. Its older releases require `numNodes`."""
    metadata = _metadata(view, workload)
    channel = {"resourceClaimTemplate": {"name": metadata["name"]}}
    return COMPUTE_DOMAIN.new(metadata, spec={"numNodes": workload.spec.nodes, "channel": channel})


def _nodes(workload: Workload) -> set[str]:
    """Those that it has in one clique."""
    members = workload.attempt.members if workload.attempt else ()
    return {member.node for member in members if member.clique} if len(members) > 1 else set()


def wants_domain(view: View, workload: Workload) -> bool:
    return bool(view.policy.compute_domains and view.caches.domains.served and _nodes(workload))


def crowded_node(view: View, workload: Workload) -> str | None:
    """One of its nodes that another gang's domain has, or is about to. A node can be in only one."""
    nodes = _nodes(workload)
    for other in view.placed.values():
        if other.uid == workload.uid:
            break  # Among gangs with no pods yet the oldest chooses first.
        if (shared := nodes & _nodes(other)) and not any(view.pods_of(other)):
            return min(shared)
    others = (each for each in view.placed.values() if each.uid != workload.uid and nodes & _nodes(each))
    holders = (each for each in others if key_of(view, each) in view.caches.domains.items)
    return next((min(nodes & _nodes(each)) for each in holders), None)


def provide(pod: Json, view: View, workload: Workload, rank: int, in_domain: bool) -> None:
    (namespace, name), spec = key_of(view, workload), pod["spec"]
    [container] = spec["containers"]
    first = view.stored[workload.uid].pods[0][1]
    told = variables.of_gang(workload, rank, f"{first}.{name}.{namespace}.svc", PORT)
    container["env"] += [{"name": key, "value": value} for key, value in told.items()]
    pod["metadata"]["labels"] |= {GANG_LABEL: name, "runrig.dev/rank": str(rank)}
    spec |= {"hostname": pod["metadata"]["name"], "subdomain": name}
    if in_domain:
        spec["resourceClaims"] = [{"name": _CHANNEL, "resourceClaimTemplateName": name}]
        container["resources"]["claims"] = [{"name": _CHANNEL}]

    go = {"path": "go", "fieldRef": {"fieldPath": f"metadata.annotations['{GO_ANNOTATION}']"}}
    spec["volumes"].append({"name": "gate", "downwardAPI": {"items": [go]}})
    gate = containers.own(
        GATE,
        view.settings.image,
        ["sh", "-c", _UNTIL_OPEN, "/gate/go"],
        env=[containers.NO_CARDS],
        resources=containers.unreserved("64Mi"),
        volumeMounts=[{"name": "gate", "mountPath": "/gate", "readOnly": True}],
    )
    before = spec.setdefault("initContainers", [])
    before.insert(sum(each["name"] == BRING for each in before), gate)


def at_gate(pod: Pod) -> bool:
    return not (pod.deleting or pod.ended) and "running" in pod.couriers.get(GATE, {})


def reconcile(view: View, writer: Writer) -> Iterator[Job]:
    """A placement's Service and domain go once its pods have ended, as does its nodes' part in that."""
    for informer in (view.caches.services, view.caches.domains):
        for key, uid in informer.items.items():
            stored, workload = view.stored.get(uid), view.placed.get(uid)
            if stored and uid not in view.lingering and not (workload and key_of(view, workload) == key):
                yield partial(writer.remove, informer.kind, key, stored)
