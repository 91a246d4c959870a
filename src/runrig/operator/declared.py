"""The controllers of what an administrator declares: instance types, projects and the Policy."""

from collections.abc import Iterator
from functools import partial

from runrig.kube.api import INSTANCE_TYPE, NAMESPACE, POLICY, PROJECT, ROLE_BINDING, Json
from runrig.kube.objects import type_document
from runrig.model import custom_resources as custom
from runrig.model.base import PROJECT_PREFIX
from runrig.model.instance_types import InstanceType
from runrig.operator import network
from runrig.operator.daemon_sets import DRIVER
from runrig.operator.drivers import Drivers
from runrig.operator.facts import AGENT, DCGM
from runrig.operator.monitoring import DCGM_LABEL
from runrig.operator.nodes import wants_agent
from runrig.operator.view import PROJECT_LABEL, View
from runrig.operator.writing import Job, Writer, changed_status, condition
from runrig.scheduling.books import Pool
from runrig.scheduling.capacity import measured
from runrig.scheduling.derivation import derive_types
from runrig.scheduling.snapshot import Snapshot


def _type_status(kind: InstanceType, on_offer: bool) -> custom.InstanceTypeStatus:
    views = kind.capacity
    absent = (
        None if on_offer else f"no node has {kind.flavor} on {kind.os}/{kind.arch}: see `kubectl get devices`"
    )
    return custom.InstanceTypeStatus(
        phase=kind.state,
        capacity=views,
        profiles=kind.profiles,
        limits=kind.limits,
        simulated=kind.simulated,
        unit="{cpu}/{memory}/{storage}".format(**kind.unit.model_dump()),
        accelerator=f"{views.exclusive} {views.shared} {views.sliced} {views.partitioned}",
        cpu=str(views.cpu),
        conditions=(condition("Ready", absent, "NoNodes"),),
    )


def instance_types(view: View, writer: Writer, snapshot: Snapshot) -> Iterator[Job]:
    if view.has_policy and view.policy.derive:
        # A unit is fitted once, so it waits for the agent's own pod to be counted.
        sites = [site for site in view.sites.values() if site.report or not wants_agent(view, site.host)]
        for kind in derive_types([site.node for site in sites if site.node.cpu], view.types):
            yield partial(writer.create, INSTANCE_TYPE, type_document(kind))
    for kind in view.types:
        stored = view.caches.types.items["", kind.name]
        wanted = _type_status(measured(snapshot, kind), bool(snapshot.nodes_in(Pool.of(kind))))
        if status := changed_status(stored, wanted):
            yield partial(writer.set_status, INSTANCE_TYPE, stored, status)


def _server_bindings(view: View, writer: Writer, namespace: str, labels: Json) -> Iterator[Job]:
    """They let runrig's server run work, read logs and serve instances in this namespace, and in no other."""
    name = view.settings.name
    server = {"kind": "ServiceAccount", "namespace": view.settings.namespace, "name": f"{name}-server"}
    for binding, role in ((f"{name}-server", f"{name}-project"), (f"{name}-instances", f"{name}-instances")):
        if (namespace, binding) not in view.caches.bindings.items:
            document = ROLE_BINDING.new(
                {"namespace": namespace, "name": binding, "labels": labels},
                roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
                subjects=[server],
            )
            yield partial(writer.create, ROLE_BINDING, document)


def projects(view: View, writer: Writer) -> Iterator[Job]:
    for stored in view.caches.projects.items.values():
        name, labels = PROJECT_PREFIX + stored.name, {PROJECT_LABEL: stored.name}
        namespace, trouble = view.caches.namespaces.named(name), None
        if not namespace:
            labels["pod-security.kubernetes.io/enforce"] = "baseline"
            if view.policy.network_policies.enabled:
                labels[network.CLOSED_LABEL] = "true"
            yield partial(writer.create, NAMESPACE, NAMESPACE.new({"name": name, "labels": labels}))
            continue
        if "deletionTimestamp" in namespace:
            trouble = f"the namespace {name} is being deleted, and will be made again"
        elif namespace.get("labels", {}).get(PROJECT_LABEL) != stored.name:
            trouble = f"the namespace {name} is not runrig's: choose another name for the project"
        else:
            if fence := network.reconcile(view, writer, namespace, labels):
                yield fence
            yield from (bindings := list(_server_bindings(view, writer, name, labels)))
            if bindings or fence:
                continue
        wanted = custom.ProjectStatus(
            phase="NotReady" if trouble else "Ready",
            namespace=name,
            conditions=(condition("Ready", trouble, "NoNamespace"),),
        )
        if status := changed_status(stored, wanted):
            yield partial(writer.set_health, PROJECT, stored, status)


def policy(view: View, writer: Writer, drivers: Drivers, memory: custom.StoredMemory | None) -> Iterator[Job]:
    if not (stored := view.stored_policy):
        return
    troubles, wanted = [], [site for site in view.sites.values() if wants_agent(view, site.host)]
    for site in wanted:
        if not (site.report and any(pod.ready for pod in site.own(AGENT))):
            troubles.append(
                f"{site.host.name}: the agent is not running; see its pod in {view.settings.namespace}"
            )
        elif site.report.problem:
            troubles.append(f"{site.host.name}: {site.report.problem}")
    agents = custom.Component(name=AGENT, wanted=len(wanted), ready=len(wanted) - len(troubles))
    components, standings = [agents], drivers.standings
    if standings:
        current = sum(not each.waits for each in standings.values())
        components.append(custom.Component(name=DRIVER, wanted=len(standings), ready=current))
    if called := [site for site in wanted if DCGM_LABEL in site.host.labels]:
        ready = sum(any(pod.ready for pod in site.own(DCGM)) for site in called)
        components.append(custom.Component(name=DCGM, wanted=len(called), ready=ready))
    troubles[:0] = [f"{name}: {each.waits}" for name, each in standings.items() if each.failed]
    trouble = stored.problem or "; ".join(troubles[:1]) + f" (and {len(troubles) - 1} more)" * (
        len(troubles) > 1
    )
    report = custom.PolicyStatus(
        phase="NotReady" if trouble else "Ready",
        agents=f"{agents.ready}/{agents.wanted}",
        components=tuple(components),
        memory=memory,
        conditions=(condition("Ready", trouble, "AgentsNotReady"),),
    )
    if status := changed_status(stored, report):
        yield partial(writer.set_health, POLICY, stored, status)
