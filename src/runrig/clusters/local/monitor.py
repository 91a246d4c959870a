"""Read the local cluster's cards for its metrics, its charts and its runs' records."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import psutil

from runrig.clusters.local.launching import attempt_id, member_ids
from runrig.clusters.local.state import State
from runrig.host.attempts import attempt_of
from runrig.host.nodes import ManagedNode
from runrig.lifecycle import steps
from runrig.metrics import cards, cluster
from runrig.metrics.collecting import Collected, Collector, Tenancy, total
from runrig.metrics.counters import Counters
from runrig.model.base import PROJECT_PREFIX
from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.readings import Owner
from runrig.model.workloads import Mode, Phase, Use, Workload


def _pod(workload: Workload, rank: int) -> str:
    """Each member of each attempt is measured by itself. The very first has the run's name."""
    number = len(workload.state.attempts)
    return workload.name if (number, rank) == (1, 0) else f"{workload.name}/{number}/{rank}"


def _tenancies(workload: Workload, rank: int) -> list[Tenancy]:
    assert workload.attempt
    pod, project, ask = _pod(workload, rank), workload.project, workload.state.demand.ask
    owner = Owner(
        namespace=PROJECT_PREFIX + project,
        pod=pod,
        run=workload.name,
        project=project,
        user=workload.spec.user,
    )
    grants = workload.attempt.members[rank].grants
    budget = grants[0].memory_mib if ask.mode is Mode.SLICED else None
    return [Tenancy(owner, "main", ask.mode, g.card, g.cards(ask), g.partition, budget) for g in grants]


def joined(earlier: Use | None, since: Use) -> Use:
    """What an earlier server measured, with what this one has."""
    if not earlier:
        return since
    means = [(each.mean_cards, each.seconds) for each in (earlier, since) if each.mean_cards is not None]
    over = sum(seconds for _, seconds in means)
    return max(earlier, since, key=_peak).but(
        seconds=round(earlier.seconds + since.seconds, 1),
        mean_cards=round(sum(mean * seconds for mean, seconds in means) / over, 4) if over else None,
    )


def _together(uses: Sequence[Use]) -> Use:
    """What a gang's members used side by side."""
    mean = total([use.mean_cards for use in uses])
    return max(uses, key=_peak).but(
        seconds=max(use.seconds for use in uses), mean_cards=mean and round(mean, 4)
    )


def _peak(use: Use) -> int:
    return -1 if use.peak_memory_mib is None else use.peak_memory_mib


class Monitor:
    """`exposition` is what a scrape gets."""

    def __init__(self, state: State, nodes: Mapping[str, ManagedNode], counters: Counters) -> None:
        self.exposition, self.passes = b"", cluster.Passes()
        self._uses: dict[str | None, Use] = {}  # By pod.
        self._overruns: dict[str | None, str | None] = {}  # By pod.
        self._earlier: dict[str, Use | None] = {}  # What was on record when an attempt was first seen.
        self._state, self._nodes, self._counters = state, nodes, counters
        self._pods: dict[str | None, str] = {}  # By member.
        self._collectors = {name: Collector(node.driver, self._pod_of) for name, node in nodes.items()}

    async def collect(self) -> None:
        async with self._state.reading():
            nodes, types, workloads = (
                self._state.all(Node),
                self._state.all(InstanceType),
                self._state.all(Workload),
            )
        tenancies: dict[str, list[Tenancy]] = {}
        placed = [each for each in workloads if each.attempt and not each.state.phase.ended]
        for workload in placed:
            assert workload.attempt
            for rank, member in enumerate(workload.attempt.members):
                tenancies.setdefault(member.node, []).extend(_tenancies(workload, rank))
        self._pods = {one: _pod(each, rank) for each in placed for rank, one in enumerate(member_ids(each))}
        stored = {attempt_id(each): each.state.attempts[-1].use for each in placed}
        self._earlier = {attempt: self._earlier.get(attempt, use) for attempt, use in stored.items()}

        def work() -> list[Collected]:
            found = [
                self._collectors[node.name].collect(node, tenancies.get(node.name, []))
                for node in nodes
                if node.cards
            ]
            for each in found:
                each.incidents = self._nodes[each.node.name].health.incidents
            self.exposition = cards.render(found, self._counters) + cluster.render(
                types, workloads, {}, self.passes, datetime.now(UTC)
            )
            return found

        readings = [each.reading for each in await asyncio.to_thread(work)]
        holders = [each for reading in readings for each in reading.holders]
        self._uses = {each.pod: each.so_far for each in holders if each.so_far}
        self._overruns = {each.pod: each.overrun for each in holders}
        self._state.announce(readings)

    def overrun(self, workload: Workload) -> str | None:
        return self._overruns.get(_pod(workload, 0))

    def measured(self, workload: Workload) -> Workload:
        """With its last attempt's use, if that is due.

        A peak that has grown by a tenth is, or a restart would lose it.
        """
        attempt, phase = workload.state.attempts[-1], workload.state.phase
        pods = [_pod(workload, rank) for rank in range(len(attempt.members))]
        if not (uses := [self._uses[pod] for pod in pods if pod in self._uses]):
            return workload
        use, stored = joined(self._earlier.get(attempt_id(workload)), _together(uses)), attempt.use
        if not (stored and _peak(use) > max(0, 1.1 * _peak(stored))):
            use = use.after(stored, final=phase.ended or phase is Phase.QUEUED)
        return steps.with_attempt(workload, use=use)

    def passed(self, began: float) -> None:
        self.passes.ended_at, self.passes.seconds = time.time(), time.monotonic() - began

    def _pod_of(self, pid: int) -> str | None:
        try:
            return self._pods.get(attempt_of(psutil.Process(pid)))
        except psutil.Error:
            return None
