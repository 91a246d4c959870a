"""What the operator follows, and the consistent picture of it that one pass works from."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from runrig.kube import api, objects
from runrig.kube.api import Api, Key
from runrig.kube.informer import Informer, OptionalInformer
from runrig.model.custom_resources import POLICY_NAME, PolicySpec
from runrig.model.workloads import Grant, Phase, Workload
from runrig.operator.facts import (
    GANG_LABEL,
    Pod,
    parse_belonging,
    parse_claim,
    parse_host,
    parse_layouts,
    parse_pod,
    parse_volume,
    parse_warning,
)
from runrig.operator.sites import Site
from runrig.operator.workspaces import mounts_of

PROJECT_LABEL = "runrig.dev/project"
BUILD_LABEL = "runrig.dev/build"
APART = "runrig-projects-apart"  # The NetworkPolicy of each project.


@dataclass(frozen=True)
class Settings:
    """`name` is the chart's release, which names its accounts and roles.

    NVIDIA's images are named here and not in the Policy, which a server may change: they run privileged.
    """

    name: str
    namespace: str
    identity: str
    image: str
    driver_image: str
    toolkit_image: str


class Caches:
    def __init__(self, client: Api, namespace: str, changed: Callable[[], None]) -> None:
        self.policies = Informer(client, api.POLICY, objects.parse_policy, changed)
        self.devices = Informer(client, api.DEVICES, objects.parse_devices, changed)
        self.types = Informer(client, api.INSTANCE_TYPE, objects.parse_type, changed)
        self.projects = Informer(client, api.PROJECT, objects.parse_project, changed)
        self.workloads = Informer(client, api.WORKLOAD, objects.parse_workload, changed)
        self.hosts = Informer(client, api.NODE, parse_host, changed)
        self.pods = Informer(client, api.POD, parse_pod, changed)
        self.namespaces = Informer(client, api.NAMESPACE, lambda found: found["metadata"], changed)
        self.bindings = Informer(client, api.ROLE_BINDING, api.key_of, changed, labelSelector=PROJECT_LABEL)
        self.layouts = Informer(client, api.CONFIG_MAP, parse_layouts, changed, namespace)
        self.daemon_sets = Informer(
            client, api.DAEMON_SET, api.key_of, changed, namespace, labelSelector=BUILD_LABEL
        )
        self.claims = Informer(client, api.CLAIM, parse_claim, changed, labelSelector=objects.DISK_LABEL)
        self.volumes = Informer(client, api.VOLUME, parse_volume, changed)
        self.fences = Informer(
            client,
            api.NETWORK_POLICY,
            lambda found: found["spec"],
            changed,
            fieldSelector=f"metadata.name={APART}",
        )
        self.services = Informer(client, api.SERVICE, parse_belonging, changed, labelSelector=GANG_LABEL)
        self.domains = OptionalInformer(
            client, api.COMPUTE_DOMAIN, parse_belonging, changed, labelSelector=GANG_LABEL
        )
        self.all: list[Informer[Any]] = list(vars(self).values())
        # Only events say why a disk holds a pod up. The most telling come first.
        self.warnings = [
            Informer(client, api.EVENT, parse_warning, changed, fieldSelector=f"reason={reason}")
            for reason in ("ProvisioningFailed", "FailedAttachVolume", "FailedMount")
        ]
        self.all += self.warnings
        # Each with what it was made from: most nodes are as they were in the last pass.
        self.sites: dict[str, tuple[object, Site]] = {}


class View:
    """`workloads` are those that are admitted and have not ended, by uid and oldest first."""

    def __init__(self, caches: Caches, settings: Settings) -> None:
        self.caches, self.settings, self.now = caches, settings, datetime.now(UTC)
        self.stored_policy = caches.policies.named(POLICY_NAME)
        self.policy = (self.stored_policy and self.stored_policy.spec) or PolicySpec()
        # Without it, `policy` has only the defaults, which must take no driver or layout away.
        self.has_policy = bool(self.stored_policy and self.stored_policy.spec)
        self.pods = caches.pods.items
        present = (each for each in caches.workloads.items.values() if not each.deleting)
        self.stored = {each.uid: each for each in sorted(present, key=lambda each: each.age_order)}
        self.workloads: dict[str, Workload] = {
            uid: each.workload
            for uid, each in self.stored.items()
            if each.workload and not each.workload.state.phase.ended
        }
        self.placed = {
            uid: each for uid, each in self.workloads.items() if each.state.phase is not Phase.QUEUED
        }
        self.disk_users: dict[Key, set[str]] = defaultdict(set)
        for uid, each in self.workloads.items():
            for mount in mounts_of(each.spec.workspace) if each.spec.workspace else ():
                self.disk_users[self.stored[uid].key[0], mount.disk].add(uid)
        self.types = [
            kind for each in caches.types.items.values() if (kind := objects.instance_type_of(each))
        ]
        self.sites = self._sites()
        # By workload, a pod of a place that it no longer has, and that a kubelet may yet run.
        self.lingering = {
            pod.workload: pod
            for pod in self.pods.values()
            if pod.workload and not (pod.ended or self.is_present(pod))
            if not pod.node or self.is_ready(pod.node)
        }

    def pods_of(self, workload: Workload) -> list[Pod | None]:
        """By rank, for one whose place is on record."""
        return [self.pods.get(key) for key in self.stored[workload.uid].pods]

    def is_present(self, pod: Pod) -> bool:
        """Whether it is of an attempt that is going on."""
        return pod.workload in self.placed and pod.key in self.stored[pod.workload].pods

    def is_ready(self, node: str | None) -> bool:
        host = self.caches.hosts.named(node or "")
        return bool(host and host.ready)

    def warning_of(self, uid: str) -> str | None:
        for informer in self.caches.warnings:
            if found := [each for each in informer.items.values() if each[0] == uid]:
                return max(found)[2]
        return None

    def _sites(self) -> dict[str, Site]:
        bound: dict[str | None, list[Pod]] = defaultdict(list)
        for pod in self.pods.values():
            if not pod.ended:
                bound[pod.node].append(pod)
        booked: dict[str, dict[Key, tuple[Grant, ...]]] = defaultdict(dict)
        for uid, workload in self.placed.items():
            members = workload.attempt.members if workload.attempt else ()
            for member, key in zip(members, self.stored[uid].pods, strict=True):
                booked[member.node][key] = member.grants
        selector = {"kubernetes.io/os": "linux", **self.policy.node_selector}
        sites: dict[str, tuple[object, Site]] = {}
        for host in self.caches.hosts.items.values():
            if selector.items() <= host.labels.items():
                devices = self.caches.devices.named(host.name)
                facts = (
                    host,
                    devices.spec if devices else None,
                    bound[host.name],
                    booked[host.name],
                    self.policy,
                )
                known = self.caches.sites.get(host.name)
                same = known if known and known[0] == facts else None
                sites[host.name] = same or (facts, Site(*facts, self.settings.namespace))
        self.caches.sites = sites
        return {name: site for name, (_, site) in sites.items()}
