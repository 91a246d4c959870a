"""Keep each node's labels and its Devices object.

The agent's pod goes where a label of ours says, so one write hands a node over: it calls the agent in and
sends the GPU Operator's device plugin away. Each label that we set is recorded with what it replaced.
"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Literal

from runrig.kube.api import DEVICES, NODE, Json
from runrig.model.custom_resources import DevicesStatus
from runrig.model.ledger import MODEL_LABEL_PREFIX
from runrig.operator.facts import Host
from runrig.operator.sites import DEPLOY_LABEL, Site
from runrig.operator.view import View
from runrig.operator.writing import Job, Writer, changed_status, condition

AGENT = "agent"
AGENT_LABEL = "runrig.dev/agent"
REPLACED_ANNOTATION = "runrig.dev/replaced-labels"
_THEIRS = ("nvidia.com/gpu.deploy.device-plugin", "nvidia.com/gpu.deploy.gpu-feature-discovery")


def wants_agent(view: View, host: Host) -> bool:
    agent = view.policy.agent
    choice = host.labels.get(AGENT_LABEL, str(agent.nodes == "all")).lower()
    return bool(view.stored_policy and agent.enabled and host.name in view.sites and choice == "true")


def _replaced(host: Host) -> dict[str, str | None]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(host.annotations.get(REPLACED_ANNOTATION, "{}")))
    return {}


def relabelling(host: Host, wanted: dict[str, str]) -> Json | None:
    """The patch that leaves the node with these labels of ours, and gives back all others as they were."""
    before = _replaced(host)
    after = {key: before.get(key, host.labels.get(key)) for key in wanted}
    labels = {key: value for key, value in (before | wanted).items() if host.labels.get(key) != value}
    if not labels and after == before:
        return None
    record = json.dumps(after, sort_keys=True, separators=(",", ":")) if after else None
    return {
        "metadata": {
            "resourceVersion": host.version,
            "labels": labels,
            "annotations": {REPLACED_ANNOTATION: record},
        }
    }


def _labels(view: View, host: Host, agent_present: bool) -> dict[str, str]:
    wanted = wants_agent(view, host)
    # NVIDIA's plugin comes back only after ours has gone.
    labels = {key: "false" for key in _THEIRS if key in host.labels and (wanted or agent_present)}
    if wanted:
        labels[DEPLOY_LABEL] = "true"
        report = view.sites[host.name].report
        for key, value in report.labels.items() if report else ():
            if key.startswith(("nvidia.com/", MODEL_LABEL_PREFIX)) and ".deploy." not in key:
                labels[key] = value
    return labels


def _status(site: Site) -> DevicesStatus:
    node = site.node
    models = Counter(card.flavor or "unknown" for card in node.cards)
    sick = [f"card {card.index} is unhealthy: {card.note}" for card in node.cards if not card.healthy]
    trouble = (site.report.problem if site.report else node.note if site.has_agent else None) or "; ".join(
        sick[:3]
    )
    served_by: Literal["agent", "other", "none"] = (
        "agent" if site.has_agent else "other" if node.cards else "none"
    )
    return DevicesStatus(
        node=node,
        cards=", ".join(f"{count} x {model}" for model, count in models.items()) or "none",
        served_by=served_by,
        conditions=(condition("Ready", trouble, "CardsNotOffered"),),
    )


def reconcile(view: View, writer: Writer) -> Iterator[Job]:
    ours = (pod for pod in view.pods.values() if pod.key[0] == view.settings.namespace)
    agents = {pod.node for pod in ours if pod.component == AGENT and not pod.ended}
    for key, host in view.caches.hosts.items.items():
        if patch := relabelling(host, _labels(view, host, host.name in agents)):
            yield partial(writer.patch, NODE, key, patch)
        site, stored = (
            view.sites.get(host.name) if view.stored_policy else None,
            view.caches.devices.named(host.name),
        )
        if site and not stored:
            owner = {"apiVersion": "v1", "kind": "Node", "name": host.name, "uid": host.uid}
            yield partial(
                writer.create, DEVICES, DEVICES.new({"name": host.name, "ownerReferences": [owner]})
            )
        elif stored and not site:
            yield partial(writer.delete, DEVICES, stored)
        elif site and stored and (status := changed_status(stored, _status(site))):
            yield partial(writer.set_health, DEVICES, stored, status)
