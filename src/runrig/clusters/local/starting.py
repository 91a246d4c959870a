"""Start an attempt's members. All are made ready before any is started, so most failures start none."""

import asyncio
import random
import socket
from collections.abc import Awaitable, Callable, Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from runrig.clusters.local.freight import Freight
from runrig.clusters.local.launching import member_ids, plan_launch
from runrig.clusters.local.nodes import Nodes
from runrig.clusters.local.outages import is_full
from runrig.host.attempts import Attempts
from runrig.host.disks import Disks
from runrig.lifecycle import steps
from runrig.model.errors import RunrigError, Unavailable
from runrig.model.hardware import Card, Partition
from runrig.model.workloads import Workload

# Below those that the kernel hands out, one of which might be taken before the first member listens.
_PORTS = range(20000, 29000)


class NotLaunched(Exception):
    """An `outage` is no fault of the run's, and may soon be over."""

    def __init__(self, rank: int, why: str, outage: bool = False) -> None:
        super().__init__(why)
        self.rank, self.outage = rank, outage


@contextmanager
def _blaming(rank: int) -> Iterator[None]:
    try:
        yield
    except (RunrigError, OSError) as error:
        if is_full(error):
            raise NotLaunched(
                rank, "the server's disk is full: tell an administrator", outage=True
            ) from error
        raise NotLaunched(rank, str(error)) from error


def _free_port(promised: Container[int]) -> int:
    for port in random.sample(_PORTS, 200):
        with suppress(OSError), socket.socket() as trial:
            trial.bind(("", port))
            if port not in promised:
                return port
    raise Unavailable(f"no port from {_PORTS.start} to {_PORTS[-1]} is free for its members to meet on")


class Starter:
    """`record` stores a workload's new status."""

    def __init__(
        self,
        attempts: Attempts,
        nodes: Nodes,
        freight: Freight,
        disks: Disks,
        record: Callable[[Workload], Awaitable[None]],
    ) -> None:
        self._attempts, self._nodes, self._freight, self._disks = attempts, nodes, freight, disks
        self._record = record
        self._ports: dict[str, int] = {}  # By run.

    async def launch(self, workload: Workload, begun: bool) -> None:
        """Raises NotLaunched. Once any member has `begun`, the others were staged and need only a start."""
        if not begun:
            await self._stage(workload)
        await asyncio.to_thread(self._start, workload)

    def forget(self, workload: Workload) -> None:
        self._ports.pop(workload.name, None)

    def _start(self, workload: Workload) -> None:
        for rank, member in enumerate(member_ids(workload)):
            with _blaming(rank):
                self._attempts.start(member)

    async def _stage(self, workload: Workload) -> None:
        attempt, devices = workload.state.attempts[-1], []
        for rank in range(len(attempt.members)):
            with _blaming(rank):
                devices.append(await self._provide(workload, rank))
        if workload.state.demand.ask.profile and (partition := devices[0][0][1]):
            [member] = attempt.members
            member = member.but(grants=(member.grants[0].but(partition=partition.id),))
            workload = steps.with_attempt(workload, members=(member,))
            self._nodes.hold(workload)
            await self._record(workload)
        with _blaming(0):
            try:
                files, handover = await self._freight.bring(workload)
            except Unavailable as error:
                raise NotLaunched(0, f"its files cannot be brought: {error}", outage=True) from error
            first, port = attempt.members[0].node, 0
            of_slice, cgroup = await self._nodes.slices[first].open(
                workload, self._nodes.found[first], self._nodes.grants[first]
            )
            if len(attempt.members) > 1:
                port = self._ports[workload.name] = _free_port(self._ports.values())

        def stage() -> None:
            for rank, name in enumerate(member_ids(workload)):
                driver = self._nodes.managed[attempt.members[rank].node].driver
                with _blaming(rank):
                    launch = plan_launch(
                        workload, driver, devices[rank], files, handover, of_slice, self._disks, rank, port
                    )
                    self._attempts.stage(name, replace(launch, cgroup=cgroup))
            with _blaming(0):
                self._freight.hand_over(workload, launch)

        await asyncio.to_thread(stage)

    async def _provide(self, workload: Workload, rank: int) -> list[tuple[Card, Partition | None]]:
        member, profile = workload.state.attempts[-1].members[rank], workload.state.demand.ask.profile
        if not (node := self._nodes.managed.get(member.node)):
            raise Unavailable(f"its node {member.node} is gone")
        # Whole cards for a bare process need nothing from the driver, which can be slow to answer.
        if not (member.grants and (profile or workload.spec.image)):
            return []
        async with node.lock:
            return [await asyncio.to_thread(node.provide, grant, profile) for grant in member.grants]
