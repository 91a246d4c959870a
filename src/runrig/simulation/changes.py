"""What a replay does differently: quotas, and flavors that stand in for others."""

from collections.abc import Collection, Iterable

from runrig.model.base import shorten
from runrig.model.errors import Invalid
from runrig.model.hardware import CPU_FLAVOR, flavor_of
from runrig.model.queueing import QueuePolicy, Quota
from runrig.model.quotas import QuotaChange


def _flavor(typed: str, flavors: Collection[str]) -> str:
    part = flavor_of(typed).lower()
    matches = [name for name in flavors if name.lower() == part]
    matches = matches or [name for name in flavors if part in name.lower() and (part or name != CPU_FLAVOR)]
    if len(matches) != 1:
        cause = f"{shorten(typed)} matches {'several flavors' if matches else 'no flavor'}"
        raise Invalid(
            f"{cause if part else 'name a flavor'}: choose from {', '.join(sorted(matches or flavors))}"
        )
    return matches[0]


def with_quotas(
    policy: QueuePolicy,
    guarantees: Iterable[str],
    limits: Iterable[str],
    projects: Collection[str],
    flavors: Collection[str],
) -> QueuePolicy:
    """Each is PROJECT[:FLAVOR]=N. The flavor may be left out where there is one of cards."""
    changes: dict[tuple[str, str], dict[str, str]] = {}
    for field, all_typed in (("guarantee", guarantees), ("limit", limits)):
        for typed in all_typed:
            whose, equals, amount = typed.rpartition("=")
            project, _, flavor = whose.partition(":")
            if not (equals and project):
                raise Invalid(f"--{field} {shorten(typed)} lacks a part: write one such as vision:h100=8")
            if project not in projects:
                known = ", ".join(sorted(projects)[:8])
                raise Invalid(f"no job is of project {shorten(project)}: choose from {known}")
            changes.setdefault((project, _flavor(flavor, flavors)), {})[field] = amount
    quotas = {project: dict(its) for project, its in policy.quotas.items()}
    for (project, flavor), change in changes.items():
        its = quotas.setdefault(project, {})
        its[flavor] = QuotaChange.checked(**change).applied_to(its.get(flavor, Quota()))
    return policy.but(quotas=quotas)


def moves_of(all_typed: Iterable[str], old: Collection[str], new: Collection[str]) -> dict[str, str]:
    """Each is OLD=NEW."""
    moves = {}
    for typed in all_typed:
        before, _, after = typed.partition("=")
        if not (before and after):
            raise Invalid(f"--move {shorten(typed)} lacks a part: write one such as a100=h200")
        moves[_flavor(before, old)] = _flavor(after, new)
    return moves


def moved(policy: QueuePolicy, moves: dict[str, str]) -> QueuePolicy:
    """A quota goes with its flavor's runs, unless the project has one for the new flavor too."""
    quotas = {
        project: {moves[flavor]: its[flavor] for flavor in moves if flavor in its} | its
        for project, its in policy.quotas.items()
    }
    return policy.but(quotas=quotas)
