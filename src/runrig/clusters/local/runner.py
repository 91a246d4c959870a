"""Carry out the life cycle on this machine: a task for each workload under way, and one for the cards."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path

from runrig.clusters.local.advancing import Advancer, is_under_way
from runrig.clusters.local.freight import Freight
from runrig.clusters.local.launching import member_ids
from runrig.clusters.local.monitor import Monitor
from runrig.clusters.local.nodes import Nodes
from runrig.clusters.local.outages import is_full
from runrig.clusters.local.state import State
from runrig.devices.machine import Machine
from runrig.host.attempts import Attempts
from runrig.host.disks import Disks
from runrig.host.outsiders import Outsiders
from runrig.host.workplaces import Workplaces
from runrig.metrics.collecting import COLLECT_SECONDS
from runrig.metrics.counters import Counters
from runrig.model.errors import RunrigError
from runrig.model.workloads import Workload

SURVEY_SECONDS = 2.0
# Supervisors ring when something happens. Looking anyway finds one that was killed.
LOOK_SECONDS = 1.0

log = logging.getLogger(__name__)


class Runner:
    """It follows the state, so whatever a transaction places, preempts or stops is acted on."""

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
        self._nodes = Nodes(state, machines, home, Outsiders(self.attempts), workplaces.slices)
        self.monitor = Monitor(state, self._nodes.managed, counters)
        self._advancer = Advancer(state, self.attempts, self._nodes, self.monitor, self.freight, self.disks)
        self._alarms: dict[str, asyncio.Event] = {}  # By run.
        self._bells: dict[str, asyncio.Event] = {}  # The same, by member.
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Adopt what an earlier server left, and go on from there. Leaving stops no run."""
        bell, loop = self.attempts.open_bell(), asyncio.get_running_loop()
        loop.add_reader(bell, self._answer, bell)
        try:
            for workload in self._state.all(Workload):
                if workload.attempt and not workload.state.phase.ended:
                    self._nodes.hold(workload)
            await self._nodes.discover()
            self._spawn(self._keep_following())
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

    async def drain(self, name: str, reason: str | None) -> None:
        await self._nodes.drain(name, reason)

    def _answer(self, bell: int) -> None:
        for member in os.read(bell, 1 << 16).decode().split():
            if alarm := self._bells.get(member):
                alarm.set()

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _complain(self, what: str, error: Exception) -> None:
        self.monitor.passes.errors += 1
        known = isinstance(error, RunrigError) or is_full(error)
        log.error("%s; will try again: %s", what, error, exc_info=not known)

    async def _keep_following(self) -> None:
        async with aclosing(self._state.watch()) as watch:
            async for changes in watch:
                for each in changes.changed:
                    if isinstance(each, Workload) and (each.name in self._alarms or is_under_way(each)):
                        if each.name not in self._alarms:
                            self._alarms[each.name] = asyncio.Event()
                            self._spawn(self._drive(each.name))
                        self._alarms[each.name].set()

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
            for name in self._nodes.managed:
                try:
                    await self._nodes.survey(name)
                except Exception as error:
                    self._complain(f"cannot read node {name}", error)
            try:
                await self._state.confirm()  # Or a restart, days later, would start a run that was refused.
            except Exception as error:
                self._complain("cannot store the cluster's state", error)
            self.monitor.passed(began)
            pause = max(SURVEY_SECONDS, 10 * (time.monotonic() - began))  # For a large fleet.

    async def _drive(self, name: str) -> None:
        """One task serves attempts that follow each other at once, so each is released before the next."""
        alarm, members = self._alarms[name], set[str]()
        while True:
            alarm.clear()
            async with self._state.reading():
                workload = self._state.get(Workload, name)
            if not (workload and is_under_way(workload)):
                break
            members.update(member_ids(workload) if workload.attempt else ())
            self._bells |= dict.fromkeys(members, alarm)
            try:
                await self._advancer.advance(workload)
            except Exception as error:
                self._complain(f"cannot advance run {name}", error)
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    await alarm.wait()
        del self._alarms[name]
        for member in members:
            self._bells.pop(member, None)
