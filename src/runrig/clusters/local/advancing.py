"""One step in the life of a local workload: look at its members, do what that calls for, and record it."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from runrig.clusters.local.freight import Freight
from runrig.clusters.local.launching import log_id, member_ids, withdraw_devices
from runrig.clusters.local.monitor import Monitor
from runrig.clusters.local.nodes import Nodes
from runrig.clusters.local.outages import Outages, is_full
from runrig.clusters.local.starting import NotLaunched, Starter
from runrig.clusters.local.state import State
from runrig.host.attempts import Attempts
from runrig.host.disks import Disks
from runrig.lifecycle import steps
from runrig.lifecycle.steps import Action, Observation
from runrig.model.errors import Unavailable
from runrig.model.workloads import Interruption, Phase, Workload

BLAME_SECONDS = 10  # A driver that hangs must not keep a run from ending.


def is_under_way(workload: Workload) -> bool:
    """Whether it has a place, or was stopped while it waited again and has outputs to be kept first."""
    phase = workload.state.phase
    return bool(workload.spec.stopped_by) if phase is Phase.QUEUED else not phase.ended


def _without_outputs(workload: Workload, problem: Exception) -> Workload:
    return steps.without_outputs(workload, f"{problem}. The server goes on trying")


class Advancer:
    def __init__(
        self, state: State, attempts: Attempts, nodes: Nodes, monitor: Monitor, freight: Freight, disks: Disks
    ) -> None:
        self._state, self._attempts, self._nodes = state, attempts, nodes
        self._monitor, self._freight, self._disks = monitor, freight, disks
        self._starter = Starter(attempts, nodes, freight, disks, self._record)
        self._outages = Outages()
        self._surveys: set[asyncio.Task[None]] = set()

    async def advance(self, workload: Workload) -> None:
        if not workload.attempt:
            await self._withdraw(workload)
            return
        self._nodes.hold(workload)
        seen = self._observe(workload)
        for member, each in zip(member_ids(workload), seen, strict=True):
            if each.state == "lost":  # Its time is counted until now.
                await asyncio.to_thread(self._attempts.end_orphans, member)
        if lost := self._lost_card(workload, seen):
            await self._record(steps.with_attempt(workload, interruption=lost))
            return
        action, after = await self._step(workload, seen)
        if action is Action.LAUNCH:
            if self._outages.resting(workload.name):
                return
            await self._state.confirm()
            try:
                await self._starter.launch(workload, begun=any(each.state != "absent" for each in seen))
                self._outages.forget(workload.name)
                return
            except NotLaunched as error:
                async with self._state.reading():
                    workload = self._state.get(Workload, workload.name) or workload
                if error.outage and self._outages.bears(workload.name):
                    await self._record(workload.with_status(reason=f"waiting to start: {error}"))
                    return
                seen = self._observe(workload)
                seen[error.rank] = Observation("exited", cause="start", message=str(error))
                action, after = await self._step(workload, seen)
        if action is Action.HALT:
            self._halt(after, seen)
        elif action is Action.RELEASE:
            after = await self._release(workload, after)
        after = self._monitor.measured(after)
        if after.status != workload.status:
            await self._record(after)

    def _observe(self, workload: Workload) -> list[Observation]:
        seen = [self._attempts.observe(member) for member in member_ids(workload)]
        workspace = workload.spec.workspace
        if workspace and not seen[0].message and self._disks.is_full(workspace.disk):
            seen[0] = replace(seen[0], message="its workspace's disk is full: delete some files")
        return seen

    def _lost_card(self, workload: Workload, seen: list[Observation]) -> Interruption | None:
        """A job may wait for ever on a card that has left the machine. An instance has more to lose."""
        attempt, spec = workload.state.attempts[-1], workload.spec
        if attempt.interruption or spec.workspace or spec.stopped_by:
            return None
        for member, each in zip(attempt.members, seen, strict=True):
            if each.alive and (fault := self._nodes.fault(member, only_lost=True)):
                return Interruption(cause="fault", message=fault, until=datetime.now(UTC))
        return None

    async def _step(self, workload: Workload, seen: list[Observation]) -> tuple[Action | None, Workload]:
        attempt = workload.state.attempts[-1]
        if slices := self._nodes.slices.get(attempt.members[0].node):
            workload = steps.held(workload, slices.limits(workload), self._monitor.overrun(workload))
        unexplained = [each.failed and not each.fault and each.cause not in ("stop", "time") for each in seen]
        if any(unexplained) and not attempt.interruption and (fault := await self._fault(workload)):
            seen = [
                replace(each, fault=fault) if its else each
                for each, its in zip(seen, unexplained, strict=True)
            ]
        return steps.step(workload, seen, datetime.now(UTC))

    async def _fault(self, workload: Workload) -> str | None:
        """Of any member, since the first to give up on a failed card is often on another node.

        The cards are read anew: a program crashes long before the next survey is due.
        """
        members = workload.state.attempts[-1].members
        if names := [each.node for each in members if each.grants and each.node in self._nodes.managed]:
            await asyncio.wait([self._survey(name) for name in names], timeout=BLAME_SECONDS)
        return next(filter(None, map(self._nodes.fault, members)), None)

    def _survey(self, node: str) -> asyncio.Task[None]:
        """A task, since one that is cancelled would give up the node's lock while its thread goes on."""

        async def survey() -> None:
            with suppress(Exception):  # The regular survey complains of it.
                await self._nodes.survey(node)

        self._surveys.add(task := asyncio.create_task(survey()))
        task.add_done_callback(self._surveys.discard)
        return task

    def _halt(self, workload: Workload, seen: list[Observation]) -> None:
        attempt, spec = workload.state.attempts[-1], workload.spec
        notice = attempt.interruption
        # An instance has had its notice by now, and whoever stops a run wants it gone.
        usual = spec.workspace or spec.stopped_by or attempt.overrun
        until = notice.until if notice and notice.cause == "preempted" and not usual else None
        for member, each in zip(member_ids(workload), seen, strict=True):
            if each.alive:
                self._attempts.halt(member, until)

    async def _release(self, before: Workload, workload: Workload) -> Workload:
        """One that has succeeded stays as it was `before` while its outputs wait out an outage."""
        for member in member_ids(workload):
            if image := await asyncio.to_thread(self._attempts.release, member):
                before, workload = (steps.with_attempt(each, image=image) for each in (before, workload))
        if workload.state.phase.ended:
            succeeded = workload.state.phase is Phase.SUCCEEDED
            if succeeded and self._outages.resting(workload.name):
                return before
            if problem := await self._freight.take(workload.name, workload.project):
                outage = isinstance(problem, Unavailable) or is_full(problem)
                if succeeded and outage and self._outages.bears(workload.name):
                    return before.with_status(
                        reason=f"it has finished, and waits to keep its outputs: {problem}"
                    )
                workload = _without_outputs(workload, problem)
        else:
            last = workload.state.attempts[-1]
            line = f"attempt {last.number} ended, and the run is queued again: {last.outcome}"
            self._attempts.remark(log_id(workload), line)
        self._outages.forget(workload.name)
        withdraw_devices(workload)
        self._starter.forget(workload)
        await self._nodes.release(workload)
        return workload

    async def _withdraw(self, workload: Workload) -> None:
        stopped = steps.withdrawn(workload, datetime.now(UTC))
        if problem := await self._freight.take(workload.name, workload.project):
            stopped = _without_outputs(stopped, problem)
        async with self._state.transaction():
            current = self._state.get(Workload, workload.name)
            if current and current.state.phase is Phase.QUEUED:
                self._state.put(current.but(status=stopped.status))

    async def _record(self, workload: Workload) -> None:
        """The spec may have changed meanwhile, and the scheduler may have preempted it. Both stand.

        An attempt that had ended before it was preempted ends as it was seen to.
        """
        async with self._state.transaction():
            current = self._state.get(Workload, workload.name)
            assert current
            notice = current.attempt and current.attempt.interruption
            if notice and workload.attempt and not workload.state.phase.ended:
                workload = steps.with_attempt(workload, interruption=notice)
            self._state.put(current.but(status=workload.status))
