"""Carry out the life cycle on this machine: a task for each placed workload, and one for the cards."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from runrig.clusters.local.freight import Freight
from runrig.clusters.local.launching import attempt_id, plan_launch, withdraw_devices
from runrig.clusters.local.monitor import Monitor
from runrig.clusters.local.slices import RunSlices
from runrig.clusters.local.state import State
from runrig.devices.machine import Machine
from runrig.host.attempts import Attempts
from runrig.host.disks import Disks
from runrig.host.nodes import ManagedNode
from runrig.host.outsiders import Outsiders
from runrig.host.slices import Slices
from runrig.host.workplaces import Workplaces
from runrig.lifecycle import steps
from runrig.lifecycle.steps import Action, Observation
from runrig.metrics.collecting import COLLECT_SECONDS
from runrig.metrics.counters import Counters
from runrig.model.errors import RunrigError, Unavailable
from runrig.model.hardware import Node
from runrig.model.instance_types import InstanceType
from runrig.model.workloads import Grant, Workload

SURVEY_SECONDS = 2.0
# Supervisors ring when something happens. Looking anyway finds one that was killed.
LOOK_SECONDS = 1.0
STORE_PATIENCE = timedelta(minutes=5)

log = logging.getLogger(__name__)


class Runner:
    def __init__(
        self,
        state: State,
        machines: Sequence[Machine],
        home: Path,
        counters: Counters,
        workplaces: Workplaces,
    ) -> None:
        self.freight, self.disks = Freight(workplaces), Disks(workplaces)
        self.attempts = Attempts(home / "runs")
        self._state = state
        outsiders = Outsiders(self.attempts)
        self._nodes = {
            machine.host.name: ManagedNode(
                machine,
                outsiders,
                *(home / kind / f"{machine.host.name}.json" for kind in ("partitions", "health")),
            )
            for machine in machines
        }
        self._slices = {
            name: RunSlices(Slices(node.driver, home / "slices" / f"{name}.json", workplaces.slices))
            for name, node in self._nodes.items()
        }
        self.monitor = Monitor(state, self._nodes, counters)
        self._found: dict[str, Node] = {}
        self._alarms: dict[str, asyncio.Event] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._grants: dict[str, dict[str, tuple[Grant, ...]]] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Adopt what an earlier server left, and go on from there. Leaving stops no run."""
        bell, loop = self.attempts.open_bell(), asyncio.get_running_loop()
        loop.add_reader(bell, self._answer, bell)
        try:
            adopted = [w for w in self._state.all(Workload) if w.attempt and not w.state.phase.ended]
            for workload in adopted:
                self._hold(workload)
            # Every node goes in at once, so that a derived unit fits them all.
            nodes = [
                await asyncio.to_thread(node.survey, self._held(name)) for name, node in self._nodes.items()
            ]
            async with self.transaction():
                for node in nodes:
                    self._put(node)
                if self._state.policy.derive and not any(node.simulated for node in nodes):
                    # Their units were fitted to a fleet that was only being tried out.
                    for kind in self._state.all(InstanceType):
                        if kind.derived and kind.simulated:
                            self._state.drop(kind)
            for workload in adopted:
                self._spawn(self._drive(workload))
            self._spawn(self._keep_surveying())
            self._spawn(self._keep_collecting())
            self._spawn(self.freight.keep_clearing(lambda name: self._state.get(Workload, name)))
            yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            loop.remove_reader(bell)
            os.close(bell)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        """A transaction of the state, after which whatever it placed is started."""
        async with self._state.transaction() as placed:
            yield
        for name in placed:
            workload = self._state.get(Workload, name)
            assert workload
            self._hold(workload)
            self._spawn(self._drive(workload))

    async def drain(self, name: str, reason: str | None) -> None:
        """With no reason, resume. Only that waits for the driver, which may hang."""
        if not reason and name in self._state.policy.drained:
            node = self._nodes[name]
            async with node.lock:
                await asyncio.to_thread(node.health.start_over)
            await self._survey(name, even_at_rest=True)
        async with self.transaction():
            others = {other: why for other, why in self._state.policy.drained.items() if other != name}
            self._state.put(self._state.policy.but(drained=others | ({name: reason} if reason else {})))
            self._put(self._found[name])

    def _put(self, found: Node) -> None:
        self._found[found.name] = found
        self._state.put(found.withholding(None, self._state.policy.drained.get(found.name)))

    def wake(self, attempt: str) -> None:
        if alarm := self._alarms.get(attempt):
            alarm.set()

    def _answer(self, bell: int) -> None:
        for attempt in os.read(bell, 1 << 16).decode().split():
            self.wake(attempt)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _hold(self, workload: Workload) -> None:
        assert workload.attempt
        member = workload.attempt.members[0]
        self._grants.setdefault(member.node, {})[workload.name] = member.grants

    def _held(self, node: str) -> list[Grant]:
        return [grant for grants in self._grants.get(node, {}).values() for grant in grants]

    def _complain(self, what: str, error: Exception) -> None:
        self.monitor.passes.errors += 1
        log.error("%s; will try again: %s", what, error, exc_info=not isinstance(error, RunrigError))

    async def _keep_collecting(self) -> None:
        while True:
            began = time.monotonic()
            try:
                await self.monitor.collect()
            except Exception as error:
                self._complain("cannot take the cards' readings", error)
            await asyncio.sleep(max(COLLECT_SECONDS, 5 * (time.monotonic() - began)))

    async def _keep_surveying(self) -> None:
        pause = SURVEY_SECONDS
        while True:
            await asyncio.sleep(pause)
            began = time.monotonic()
            for name in self._nodes:
                try:
                    await self._survey(name)
                except Exception as error:
                    self._complain(f"cannot read node {name}", error)
            self.monitor.passed(began)
            pause = max(SURVEY_SECONDS, 10 * (time.monotonic() - began))  # For a large fleet.

    async def _survey(self, name: str, even_at_rest: bool = False) -> None:
        node = self._nodes[name]
        async with node.lock:
            if name in self._state.policy.drained and not (even_at_rest or self._held(name)):
                await asyncio.to_thread(node.driver.release)  # An open card cannot be reset.
                return
            found = await asyncio.to_thread(node.survey, self._held(name))
            async with self.transaction():
                self._put(found)
        await self._slices[name].keep_only(self._grants.get(name, {}))

    async def _drive(self, workload: Workload) -> None:
        name, attempt = workload.name, attempt_id(workload)
        alarm = self._alarms[attempt] = asyncio.Event()
        while True:
            alarm.clear()
            try:
                if await self._advance(name):
                    break
            except Exception as error:
                self._complain(f"cannot advance run {name}", error)
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    await alarm.wait()
        del self._alarms[attempt]

    async def _current(self, name: str) -> Workload:
        async with self._state.reading():
            workload = self._state.get(Workload, name)
        assert workload
        return workload

    async def _advance(self, name: str) -> bool:
        """Take one step. Returns whether the workload has ended."""
        workload = await self._current(name)
        attempt = attempt_id(workload)
        seen, known = self.attempts.observe(attempt), workload
        if workload.attempt and (slices := self._slices.get(workload.attempt.members[0].node)):
            known = steps.held(workload, slices.limits(workload), self.monitor.overruns.get(name))
        if (workspace := workload.spec.workspace) and not seen.message and self.disks.is_full(workspace.disk):
            seen = replace(seen, message="its workspace's disk is full: delete some files")
        action, after = steps.step(known, [seen], datetime.now(UTC))
        if action is Action.LAUNCH:
            try:
                await self._launch(workload)
                return False
            except (RunrigError, OSError) as error:
                failed = Observation("exited", cause="start", message=str(error))
                action, after = steps.step(await self._current(name), [failed], datetime.now(UTC))
        if action is Action.HALT:
            self.attempts.halt(attempt)
        elif action is Action.RELEASE:
            after = await self._release(after)
        after = self.monitor.measured(after)
        if after.status != workload.status:
            await self._set_status(after)
        return after.state.phase.ended

    async def _set_status(self, workload: Workload) -> None:
        # The spec may have changed meanwhile, and is not ours to write.
        async with self.transaction():
            current = self._state.get(Workload, workload.name)
            assert current
            self._state.put(current.but(status=workload.status))

    async def _launch(self, workload: Workload) -> None:
        assert workload.attempt
        member, profile = workload.attempt.members[0], workload.state.demand.ask.profile
        if not (node := self._nodes.get(member.node)):
            raise Unavailable(f"its node {member.node} is gone")
        devices = []
        # Whole cards for a bare process need nothing from the driver, which can be slow to answer.
        if member.grants and (profile or workload.spec.image):
            async with node.lock:
                devices = [await asyncio.to_thread(node.provide, grant, profile) for grant in member.grants]
        if profile and (partition := devices[0][1]):
            member = member.but(grants=(member.grants[0].but(partition=partition.id),))
            workload = steps.with_attempt(workload, members=(member,))
            self._hold(workload)
            await self._set_status(workload)
        try:
            files, handover = await self.freight.bring(workload)
        except Unavailable as error:  # A short outage of a store would otherwise fail the whole queue.
            if workload.attempt and datetime.now(UTC) - workload.attempt.placed_at > STORE_PATIENCE:
                raise
            await self._set_status(workload.with_status(reason=f"its files cannot be brought yet: {error}"))
            return

        slices = self._slices[member.node]
        of_slice, cgroup = await slices.open(workload, self._found[member.node], self._grants[member.node])

        def start() -> None:
            launch = replace(
                plan_launch(workload, node.driver, devices, files, handover, of_slice, self.disks),
                cgroup=cgroup,
            )
            self.freight.hand_over(workload, launch)
            self.attempts.start(attempt_id(workload), launch)

        await asyncio.to_thread(start)

    async def _release(self, workload: Workload) -> Workload:
        assert workload.attempt
        member = workload.attempt.members[0]
        if image := await asyncio.to_thread(self.attempts.release, attempt_id(workload)):
            workload = steps.with_attempt(workload, image=image)
        if problem := await self.freight.take(workload.name, workload.project):
            workload = steps.without_outputs(workload, f"{problem}. The server goes on trying")
        withdraw_devices(workload)
        self._grants[member.node].pop(workload.name, None)
        if slices := self._slices.get(member.node):
            await slices.keep_only(self._grants[member.node])
        if workload.state.demand.ask.profile and member.node in self._nodes:
            await self._survey(member.node, even_at_rest=True)
        return workload
