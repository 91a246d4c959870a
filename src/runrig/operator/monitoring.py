"""Whose each node's pods are, where NVIDIA's exporter runs, and what was measured of a workload. No I/O.

The agent and that exporter never publish the same series: the agent is asked to leave them, the exporter is
called in once it has, and the agent takes them up again once the exporter's pod has gone.
"""

from collections import defaultdict
from collections.abc import Sequence

from runrig.lifecycle import steps
from runrig.model.hardware import of_nvidia
from runrig.model.operands import UPGRADE_ANNOTATION
from runrig.model.readings import HolderReading, Owner
from runrig.model.workloads import Phase, Use, Workload
from runrig.operator.facts import DCGM, Pod
from runrig.operator.layouts import Layout
from runrig.operator.sites import Site
from runrig.operator.view import View

DCGM_LABEL = "runrig.dev/deploy.dcgm"
_NO_READING = HolderReading()


def owners(view: View) -> dict[str, list[Owner]]:
    """By node."""
    found = defaultdict(list)
    for each in view.placed.values():
        members = each.attempt.members if each.attempt else ()
        for member, (namespace, pod) in zip(members, view.stored[each.uid].pods, strict=True):
            if member.grants:
                found[member.node].append(
                    Owner(
                        namespace=namespace, pod=pod, run=each.name, project=each.project, user=each.spec.user
                    )
                )
    return found


def _reading(site: Site | None, pod: Pod) -> HolderReading:
    holders = site.report.reading.holders if site and site.report and site.report.reading else ()
    return next((each for each in holders if (each.namespace, each.pod) == pod.key), _NO_READING)


def reading_of(view: View, pods: Sequence[Pod | None]) -> HolderReading:
    """Of an attempt's members, side by side. It has no use while one of them has none."""
    readings = [_reading(view.sites.get(pod.node or ""), pod) if pod else _NO_READING for pod in pods]
    uses = [each.so_far for each in readings if each.so_far]
    if len(readings) == 1:
        return readings[0]
    if len(uses) < len(readings):
        return _NO_READING
    means = [use.mean_cards for use in uses if use.mean_cards is not None]
    together = max(uses, key=lambda use: use.peak_memory_mib or 0).but(
        seconds=max(use.seconds for use in uses),
        mean_cards=round(sum(means), 4) if len(means) == len(uses) else None,
    )
    return HolderReading(so_far=together)


def measured(workload: Workload, use: Use | None) -> Workload:
    """With the use of its last attempt, which may just have ended."""
    attempt, phase = workload.state.attempts[-1], workload.state.phase
    use = use and use.after(attempt.use, final=phase.ended or phase is Phase.QUEUED)
    return steps.with_attempt(workload, use=use) if use and use != attempt.use else workload


def _wants_dcgm(view: View, site: Site, layout: Layout) -> bool:
    """DCGM keeps the cards open, and reads a MIG layout only when it starts."""
    host, report = site.host, site.report
    return bool(
        view.policy.dcgm.enabled
        and report
        and of_nvidia(report.cards)
        and not (report.simulated or host.cordoned or UPGRADE_ANNOTATION in host.annotations)
        and layout.state in (None, "success")
        and all(pod in site.own(DCGM) for pod in site.pods.values() if pod.exports)
    )


def leaves_dcgm(view: View, site: Site, layout: Layout) -> bool:
    here = DCGM_LABEL in site.host.labels or any(pod.exports for pod in site.pods.values())
    return here or _wants_dcgm(view, site, layout)


def calls_dcgm(view: View, site: Site, layout: Layout) -> bool:
    left = DCGM_LABEL in site.host.labels or bool(site.report and site.report.leaves_dcgm)
    return left and _wants_dcgm(view, site, layout)
