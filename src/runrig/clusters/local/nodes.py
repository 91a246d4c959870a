"""The local cluster's nodes: what was last found on each, what runs hold of it, and what has failed."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from runrig.clusters.local.slices import RunSlices
from runrig.clusters.local.state import State
from runrig.devices.machine import Machine
from runrig.host.nodes import ManagedNode
from runrig.host.outsiders import Outsiders
from runrig.host.slices import Slices
from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.workloads import Grant, Member, Workload


class Nodes:
    def __init__(
        self, state: State, machines: Sequence[Machine], home: Path, outsiders: Outsiders, slices: Path
    ) -> None:
        self._state = state
        self.managed = {
            machine.host.name: ManagedNode(
                machine,
                outsiders,
                *(home / kind / f"{machine.host.name}.json" for kind in ("partitions", "health")),
            )
            for machine in machines
        }
        self.slices = {
            name: RunSlices(Slices(node.driver, home / "slices" / f"{name}.json", slices))
            for name, node in self.managed.items()
        }
        self.found: dict[str, Node] = {}
        self.grants: dict[str, dict[str, tuple[Grant, ...]]] = {}  # By node, and then by run.

    async def discover(self) -> None:
        # Every node goes in at once, so that a derived unit fits them all.
        nodes = [
            await asyncio.to_thread(node.survey, self._held(name)) for name, node in self.managed.items()
        ]
        async with self._state.transaction():
            for node in nodes:
                self._put(node)
            if self._state.policy.derive and not any(node.simulated for node in nodes):
                # Their units were fitted to a fleet that was only being tried out.
                for kind in self._state.all(InstanceType):
                    if kind.derived and kind.simulated:
                        self._state.drop(kind)

    async def survey(self, name: str, even_at_rest: bool = False) -> None:
        node = self.managed[name]
        async with node.lock:
            if name in self._state.policy.drained and not (even_at_rest or self._held(name)):
                await asyncio.to_thread(node.driver.release)  # An open card cannot be reset.
                return
            found = await asyncio.to_thread(node.survey, self._held(name))
            async with self._state.transaction():
                self._put(found)
        await self.slices[name].keep_only(self.grants.get(name, {}))

    async def drain(self, name: str, reason: str | None) -> None:
        """With no reason, resume. Only that waits for the driver, which may hang."""
        if not reason and name in self._state.policy.drained:
            node = self.managed[name]
            async with node.lock:
                await asyncio.to_thread(node.health.start_over)
            await self.survey(name, even_at_rest=True)
        async with self._state.transaction():
            others = {other: why for other, why in self._state.policy.drained.items() if other != name}
            self._state.put(self._state.policy.but(drained=others | ({name: reason} if reason else {})))
            self._put(self.found[name])

    def hold(self, workload: Workload) -> None:
        for member in workload.state.attempts[-1].members:
            self.grants.setdefault(member.node, {})[workload.name] = member.grants

    async def release(self, workload: Workload) -> None:
        for member in workload.state.attempts[-1].members:
            self.grants[member.node].pop(workload.name, None)
            if member.node in self.managed:
                await self.slices[member.node].keep_only(self.grants[member.node])
                if workload.state.demand.ask.profile:
                    await self.survey(member.node, even_at_rest=True)

    def fault(self, member: Member, only_lost: bool = False) -> str | None:
        """How a member's node or one of its cards had failed at the last survey.

        With `only_lost`, that is only a card on which nothing can still be computing.
        """
        if not (node := self.found.get(member.node)):
            return None if only_lost else f"its node {member.node} is gone"
        for grant in member.grants:
            if only_lost and grant.card not in self.managed[member.node].lost:
                continue
            card = next((card for card in node.cards if card.id == grant.card), None)
            if not card:
                return f"card {grant.index} of {member.node} is gone"
            if not card.healthy:
                cause = (card.note or "it is unhealthy").partition(";")[0].partition(". ")[0]
                return f"card {grant.index} of {member.node} failed: {cause}"
        return None

    def _put(self, found: Node) -> None:
        self.found[found.name] = found
        self._state.put(found.withholding(None, self._state.policy.drained.get(found.name)))

    def _held(self, node: str) -> list[Grant]:
        return [grant for grants in self.grants.get(node, {}).values() for grant in grants]
