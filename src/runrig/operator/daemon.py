"""The operator's loop: whenever anything changes, work out every write that is due, and make them."""

import asyncio
import logging
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from runrig.kube.api import Api, own_config
from runrig.kube.informer import following
from runrig.kube.leadership import Leadership, NotLeader
from runrig.kube.waking import within
from runrig.metrics import cluster, endpoint
from runrig.model.errors import Conflict, NotFound, RunrigError, Unavailable
from runrig.model.workloads import Phase, Workload
from runrig.operator import declared, emptying, gangs, holders, nodes
from runrig.operator.drivers import Drivers
from runrig.operator.view import Caches, Settings, View
from runrig.operator.workloads import Workloads
from runrig.operator.writing import Job, Writer

_BUSY_SECONDS, _IDLE_SECONDS = 1, 30
_AT_ONCE = 16

log = logging.getLogger(__name__)


def _is_steady(workload: Workload) -> bool:
    return workload.state.phase is Phase.RUNNING and not (workload.attempt and workload.attempt.interruption)


def writes_due(view: View, writer: Writer, workloads: Workloads) -> list[Job]:
    snapshot, jobs = workloads.schedule(view)
    drivers = Drivers(view)
    return [
        *jobs,
        *gangs.reconcile(view, writer),
        *holders.reconcile(view, writer),
        *emptying.reconcile(view, writer),
        *drivers.reconcile(writer),
        *nodes.reconcile(view, writer, drivers),
        *declared.instance_types(view, writer, snapshot),
        *declared.projects(view, writer),
        *declared.policy(view, writer, drivers, workloads.recollection.to_store(view)),
    ]


class Operator:
    def __init__(self, settings: Settings, api: Api) -> None:
        self._settings = settings
        self._changed = asyncio.Event()
        self._caches = Caches(api, settings.namespace, self._changed.set)
        self._leadership = Leadership(
            api, settings.namespace, f"{settings.name}-operator", settings.identity, self._changed.set
        )
        self._writer = Writer(api, self._caches, self._leadership)
        self._workloads = Workloads(self._writer)
        self._complaints: dict[str, float] = {}
        self._passes = cluster.Passes()
        self._view: View | None = None

    def exposition(self) -> bytes:
        """It is called on another thread, and reads only what a pass has finished with."""
        return exposition(self._view, self._passes)

    async def run(self) -> None:
        informers = [*self._caches.all, self._leadership.leases]
        async with following(*informers):
            try:
                while True:
                    self._changed.clear()
                    busy = not any(informer.problem for informer in informers) and await self._pass()
                    await within(_BUSY_SECONDS if busy else _IDLE_SECONDS, self._changed)
            finally:
                self._writer.close()
                await self._leadership.release()

    async def _pass(self) -> bool:
        """Returns whether time alone may bring more to do."""
        began = time.monotonic()
        view = View(self._caches, self._settings)
        jobs = writes_due(view, self._writer, self._workloads)
        thought = time.monotonic() - began
        await self._carry_out(jobs)
        self._view, self._passes.ended_at, self._passes.seconds = view, time.time(), time.monotonic() - began
        # Let changes gather, so that thinking takes at most half of the time.
        await asyncio.sleep(2 * thought - self._passes.seconds)
        unsaved = view.stored_policy and self._workloads.recollection.unsaved
        return bool(jobs or unsaved) or not all(map(_is_steady, view.workloads.values()))

    async def _carry_out(self, jobs: Sequence[Job]) -> None:
        waiting = iter(jobs)

        async def work() -> None:
            for job in waiting:
                try:
                    await job()
                except NotLeader:
                    return
                except (Conflict, NotFound):
                    pass  # Something has changed, and the next pass will see what.
                except RunrigError as error:
                    self._passes.errors += 1
                    self._complain(str(error))
                    if isinstance(error, Unavailable):
                        return

        await asyncio.gather(*(work() for _ in range(min(_AT_ONCE, len(jobs)))))

    def _complain(self, message: str) -> None:
        now = time.monotonic()
        self._complaints = {said: when for said, when in self._complaints.items() if now - when < 60}
        if self._complaints.setdefault(message, now) == now:
            log.warning("a write failed; will try again: %s", message)


def exposition(view: View | None, passes: cluster.Passes) -> bytes:
    if not view:
        return cluster.render([], [], {}, passes, datetime.now(UTC))
    agents = {name: site.agent_up for name, site in view.sites.items() if nodes.wants_agent(view, site.host)}
    return cluster.render(view.types, view.workloads.values(), agents, passes, datetime.now(UTC))


async def run_operator(settings: Settings, metrics: str | None = None) -> None:
    async with Api(own_config()) as api:
        operator = Operator(settings, api)
        with endpoint.serving(metrics, operator.exposition):
            await operator.run()
