"""What the server may ask of a cluster. A cluster owns its types, its policy and its live workloads."""

from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from runrig.clusters.streams import Opening, Session, Stream
from runrig.model.base import Resource
from runrig.model.errors import Unavailable
from runrig.model.queueing import Forecast
from runrig.model.readings import NodeReading
from runrig.model.workloads import Handover, Workload
from runrig.model.workspaces import Consumption

R = TypeVar("R", bound=Resource)


class NotAttempted(Unavailable):
    """A change that is sure not to have been made."""


class Interrupted(Exception):
    """A stream whose source was closed. Its reader should ask again from where it was."""


@dataclass
class Changes:
    """What changed together, up to a revision. The first of a watch is `complete`: it lists all there is.

    `readings` are no resources: they come and go, and nothing stores them.
    """

    revision: int
    changed: list[Resource] = field(default_factory=list)
    deleted: list[Resource] = field(default_factory=list)
    complete: bool = False
    readings: list[NodeReading] = field(default_factory=list)

    @property
    def lasting(self) -> bool:
        return bool(self.changed or self.deleted or self.complete or not self.readings)


class Carrier(Protocol):
    """What the local cluster asks of its server. In a pod, a courier does the same."""

    async def bring(self, workload: Workload, files: Path) -> Handover:
        """Put its code and its inputs in its folder."""

    async def take(self, run: str, project: str | None, output: int) -> None:
        """Keep what is in an open folder. Doing it twice is harmless.

        A run can end before the server has it on record. With no `project`, the cluster has forgotten it.
        """


class Cluster(Protocol):
    async def apply(self, resource: R) -> R:
        """Create a resource whose revision is 0, or else change the fields of it that users may change.

        A Disk is made unless it exists, and no watch tells of it.
        """

    async def delete(self, resource: Resource) -> int:
        """Delete a type, a disk, or a workload that has ended. Returns the revision that says so."""

    def watch(self) -> AsyncGenerator[Changes]:
        """All resources, and then each change."""

    async def dry_run(self, workload: Workload) -> Workload:
        """The workload as it would be if it were applied now."""

    async def forecast(self) -> Forecast:
        """The outlook of each workload that waits, and the standing of each project."""

    def logs(self, workload: Workload, offset: int, follow: bool) -> AsyncGenerator[bytes]:
        """The log from a byte, counted from its end if negative. Following ends when the workload does."""

    def exec(self, workload: Workload, opening: Opening) -> AbstractAsyncContextManager[Session]:
        """Raises Conflict unless the workload is running, and Unavailable if it cannot be reached."""

    def connect(self, workload: Workload, port: int) -> AbstractAsyncContextManager[Stream]:
        """To a port of the workload's own loopback. Raises as `exec` does, or if nothing listens there."""

    async def consumption(self, workload: Workload) -> Consumption:
        """What a running instance takes of its node. It never raises: what cannot be read is absent."""
