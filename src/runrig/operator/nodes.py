"""Keep each node's labels, its cordon and its Devices object.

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
from runrig.model.custom_resources import FAILED_VALIDATION, DevicesStatus
from runrig.model.ledger import MODEL_LABEL_PREFIX
from runrig.model.operands import DRIVER_LABEL, UPGRADE_ANNOTATION
from runrig.operator import monitoring
from runrig.operator.drivers import Drivers, upgrade_of
from runrig.operator.facts import AGENT, Host
from runrig.operator.layouts import STATE_LABEL, Layout, Layouts
from runrig.operator.sites import DEPLOY_LABEL, Site
from runrig.operator.upgrades import Standing
from runrig.operator.view import View
from runrig.operator.writing import Job, Writer, changed_status, condition

AGENT_LABEL = "runrig.dev/agent"
REPLACED_ANNOTATION = "runrig.dev/replaced-labels"
CORDON_ANNOTATION = "runrig.dev/cordoned"
_THEIR_MIG_MANAGER = "nvidia.com/gpu.deploy.mig-manager"
_THEIRS = ("nvidia.com/gpu.deploy.device-plugin", "nvidia.com/gpu.deploy.gpu-feature-discovery")


def wants_agent(view: View, host: Host) -> bool:
    if view.stored_policy and not view.has_policy:  # The defaults would take nodes from the GPU Operator.
        return host.name in view.sites and host.labels.get(DEPLOY_LABEL) == "true"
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


def _labels(view: View, host: Host, agent_present: bool, layout: Layout) -> dict[str, str]:
    wanted = wants_agent(view, host)
    # NVIDIA's plugin comes back only after ours has gone.
    labels = {key: "false" for key in _THEIRS if key in host.labels and (wanted or agent_present)}
    if wanted:
        labels[DEPLOY_LABEL] = "true"
        report = view.sites[host.name].report
        for key, value in report.labels.items() if report else ():
            if key.startswith(("nvidia.com/", MODEL_LABEL_PREFIX)) and ".deploy." not in key:
                labels[key] = value
        if layout.state:
            labels[STATE_LABEL] = layout.state
        if monitoring.calls_dcgm(view, view.sites[host.name], layout):
            labels[monitoring.DCGM_LABEL] = "true"
        if layout.order and _THEIR_MIG_MANAGER in host.labels:
            labels[_THEIR_MIG_MANAGER] = "false"
    return labels


def _maintenance(view: View, host: Host, standing: Standing | None) -> Json | None:
    """The patch of a node's driver and its cordon. A cordon that is somebody else's is never lifted.

    Neither is among the labels that an uninstall takes back, since that would pull the driver from its users.
    """
    if not view.has_policy:
        return None
    upgrade = standing.upgrade if standing else upgrade_of(host)
    wanted = host.name in view.policy.drained or bool(upgrade and upgrade.cordons)
    ours = wanted and (CORDON_ANNOTATION in host.annotations or not host.cordoned)
    labels, notes = {}, {CORDON_ANNOTATION: "true" if ours else None}
    if standing:
        labels[DRIVER_LABEL] = standing.build
        notes[UPGRADE_ANNOTATION] = upgrade.model_dump_json() if upgrade else None
    cordoned = wanted or (host.cordoned and CORDON_ANNOTATION not in host.annotations)
    labels = {key: value for key, value in labels.items() if host.labels.get(key) != value}
    notes = {key: value for key, value in notes.items() if host.annotations.get(key) != value}
    if not (labels or notes or cordoned != host.cordoned):
        return None
    return {
        "metadata": {"resourceVersion": host.version, "labels": labels, "annotations": notes},
        "spec": {"unschedulable": cordoned or None},
    }


def _card_troubles(site: Site) -> tuple[list[str], list[str]]:
    """Those that the node's cards show by themselves, and those that only its agent knows."""
    shown, hidden = [], []
    for card in site.report.cards if site.report else ():
        if not card.healthy:
            shown.append(f"card {card.index} is unhealthy: {card.note}")
        elif trouble := (card.fabric and card.fabric.trouble) or card.link_trouble:
            shown.append(f"card {card.index} {trouble}")
        elif card.withheld and card.withheld.startswith(FAILED_VALIDATION):
            hidden.append(f"card {card.index} {card.withheld}")
    return shown, hidden


def _status(site: Site, layout: Layout, standing: Standing | None) -> DevicesStatus:
    node, report = site.node, site.report
    models = Counter(card.flavor or "unknown" for card in node.cards)
    problem = report.problem if report else node.note if site.has_agent else None
    if report and report.driver.cards_on_bus and not (report.cards or (standing and standing.upgrade)):
        problem = problem or report.note
    shown, hidden = _card_troubles(site)
    conditions = [condition("Ready", problem or "; ".join([*shown, *hidden][:3]), "CardsNotOffered")]
    if layout.state:
        conditions.append(condition("LaidOut", layout.message, layout.state.title().replace("-", "")))
    if standing:
        step = (
            "Failed" if standing.failed else standing.upgrade.step.title() if standing.upgrade else "Waiting"
        )
        conditions.append(condition("DriverCurrent", standing.waits, step))
    troubles = filter(None, [problem, *hidden, *(each.message for each in conditions[1:])])
    served_by: Literal["agent", "other", "none"] = (
        "agent" if site.has_agent else "other" if node.cards else "none"
    )
    return DevicesStatus(
        node=node.but(troubles=tuple(troubles)),
        cards=", ".join(f"{count} x {model}" for model, count in models.items()) or "none",
        served_by=served_by,
        layout=layout.order,
        conditions=tuple(conditions),
    )


def reconcile(view: View, writer: Writer, drivers: Drivers) -> Iterator[Job]:
    ours = (pod for pod in view.pods.values() if pod.key[0] == view.settings.namespace)
    agents = {pod.node for pod in ours if pod.component == AGENT and not pod.ended}
    layouts, owners = Layouts(view), monitoring.owners(view)
    yield from layouts.publish(writer)
    for key, host in view.caches.hosts.items.items():
        site, stored = (
            view.sites.get(host.name) if view.stored_policy else None,
            view.caches.devices.named(host.name),
        )
        layout, standing = layouts.of(site) if site else Layout(), drivers.standings.get(host.name)
        # Each patch names the node's version, so a pass can make only one.
        if patch := _maintenance(view, host, standing) or relabelling(
            host, _labels(view, host, host.name in agents, layout)
        ):
            yield partial(writer.patch, NODE, key, patch)
        if site and not stored:
            owner = {"apiVersion": "v1", "kind": "Node", "name": host.name, "uid": host.uid}
            yield partial(
                writer.create, DEVICES, DEVICES.new({"name": host.name, "ownerReferences": [owner]})
            )
        elif stored and not site:
            yield partial(writer.delete, DEVICES, stored)
        elif site and stored:
            wanted = _status(site, layout, standing).but(
                owners=tuple(owners.get(host.name, ())) if site.has_agent else (),
                dcgm=monitoring.leaves_dcgm(view, site, layout),
            )
            if status := changed_status(stored, wanted):
                yield partial(writer.set_health, DEVICES, stored, status)
