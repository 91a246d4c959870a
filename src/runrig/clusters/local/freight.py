"""A local run's files: brought before it starts, and its outputs taken before it counts as ended.

Between attempts the outputs stay where they are. A folder is removed only once its outputs are kept, so a
crash or a store that is down loses none.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path

from runrig.clusters.interface import Carrier
from runrig.host.launch import Launch
from runrig.host.workplaces import Workplaces
from runrig.model.errors import RunrigError
from runrig.model.workloads import Handover, Workload

RETRY_SECONDS = 5


class Freight:
    def __init__(self, workplaces: Workplaces) -> None:
        self.carrier: Carrier | None = None
        self._workplaces = workplaces

    async def bring(self, workload: Workload) -> tuple[Path, Handover]:
        again = len(workload.state.attempts) > 1
        files = await asyncio.to_thread(self._workplaces.make, workload.name, again)
        return files, await self.carrier.bring(workload, files) if self.carrier else Handover()

    def hand_over(self, workload: Workload, launch: Launch) -> None:
        if launch.account:
            self._workplaces.hand_over(workload.name, launch.account)

    async def take(self, run: str, project: str | None = None) -> Exception | None:
        """Returns what went wrong, if anything did."""
        try:
            with self._workplaces.output(run) as output:
                if output is not None and self.carrier:
                    await self.carrier.take(run, project, output)
        except (RunrigError, OSError) as error:
            return error
        await asyncio.to_thread(self._workplaces.remove, run)
        return None

    async def keep_clearing(self, live: Callable[[str], Workload | None]) -> None:
        pause = RETRY_SECONDS
        while True:
            problems = [await self.take(name) for name in self._workplaces.names() if not live(name)]
            await asyncio.sleep(pause)
            pause = min(2 * pause, 3600) if any(problems) else RETRY_SECONDS
