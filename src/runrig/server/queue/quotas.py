"""Change a project's quotas, which each cluster keeps in its policy."""

from collections.abc import Callable, Collection
from functools import partial

from sqlalchemy import Connection

from runrig.model.base import shorten
from runrig.model.clusters import Policy
from runrig.model.errors import Invalid, NotFound
from runrig.model.queueing import Quota
from runrig.model.quotas import ProjectQuota, QuotaChange
from runrig.scheduling.books import Pool
from runrig.server.accounts.callers import Caller
from runrig.server.clusters.changing import change_policy
from runrig.server.clusters.records import nodes, policies
from runrig.server.services import Services

Quotas = dict[str, Quota]


def with_quotas(
    connection: Connection, project: str, clusters: Collection[str] | None
) -> set[tuple[str, str]]:
    """Each cluster and flavor for which the project has one."""
    found = policies.all(connection, policies.within(clusters))
    return {(policy.name, flavor) for policy in found for flavor in policy.queue.quotas.get(project, ())}


def on_record(connection: Connection, clusters: Collection[str]) -> list[ProjectQuota]:
    return [
        ProjectQuota(project=project, cluster=policy.name, flavor=flavor, **dict(quota))
        for policy in policies.all(connection, policies.within(clusters))
        for project, quotas in policy.queue.quotas.items()
        for flavor, quota in quotas.items()
    ]


def on_offer(connection: Connection, clusters: Collection[str] | None) -> set[tuple[str, str]]:
    found = nodes.all(connection, nodes.within(clusters))
    return {(node.cluster, pool.flavor) for node in found for pool in Pool.all_on(node)}


def matching(typed: str, known: Collection[tuple[str, str]], what: str) -> tuple[str, str]:
    """The cluster and the flavor that has `typed` in its name."""
    part, names = typed.strip().lower(), {flavor for _, flavor in known}
    matches = {name for name in names if part and part in name.lower()}
    matches = {name for name in matches if part in name.lower().split("-")} or matches  # a10 is in a100 too.
    matches = {name for name in matches if part == name.lower()} or matches
    if not matches:
        cure = f"choose from {', '.join(sorted(names)[:8])}" if names else "see `runrig quota`"
        raise NotFound(f"{shorten(typed)} matches no {what}: {cure}")
    if len(matches) > 1:
        raise Invalid(
            f"{shorten(typed)} matches several flavors: choose from {', '.join(sorted(matches)[:8])}"
        )
    [flavor] = matches
    if len(clusters := sorted(cluster for cluster, name in known if name == flavor)) > 1:
        raise Invalid(f"{' and '.join(clusters[:5])} each have {flavor}: add --cluster")
    return clusters[0], flavor


def _edited(policy: Policy, project: str, edit: Callable[[Quotas], Quotas]) -> Policy:
    quotas = policy.queue.quotas | {project: edit(policy.queue.quotas.get(project, {}))}
    return policy.but(queue=policy.queue.but(quotas={name: each for name, each in quotas.items() if each}))


async def store(
    services: Services, caller: Caller, project: str, place: tuple[str, str], change: QuotaChange
) -> None:
    cluster, flavor = place

    def edit(quotas: Quotas) -> Quotas:
        return quotas | {flavor: change.applied_to(quotas.get(flavor, Quota()))}

    changed, details = partial(_edited, project=project, edit=edit), change.model_dump(exclude_unset=True)
    await change_policy(services, caller, cluster, changed, "quota.set", flavor, project=project, **details)


async def remove(services: Services, caller: Caller, project: str, place: tuple[str, str]) -> None:
    cluster, flavor = place

    def edit(quotas: Quotas) -> Quotas:
        return {name: quota for name, quota in quotas.items() if name != flavor}

    changed = partial(_edited, project=project, edit=edit)
    await change_policy(services, caller, cluster, changed, "quota.remove", flavor, project=project)
