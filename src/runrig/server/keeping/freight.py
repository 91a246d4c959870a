"""Bring a run its files, and take its outputs: directly on the local cluster, and through a pod's courier."""

import asyncio
import io
import json
from functools import partial
from pathlib import Path
from typing import Annotated
from zipfile import ZipFile

from fastapi import APIRouter, Depends, Request
from fastapi.responses import StreamingResponse

from runrig.lifecycle.variables import CODE, EVENT, OUTPUT
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.errors import Forbidden, NotFound
from runrig.model.quantities import GIB
from runrig.model.workloads import Handover, Workload
from runrig.parcels.packing import Part, everything_in, pack, unpack
from runrig.server.accounts.callers import AnyCaller
from runrig.server.keeping import vault
from runrig.server.keeping.outputs import zipped
from runrig.server.pipelines.records import event_of
from runrig.server.runs import records as runs
from runrig.server.runs.finding import Found
from runrig.server.runs.handing import handover_for
from runrig.server.services import Services, Using

MAX_OUTPUT_BYTES = 1024 * GIB  # From a pod.

router = APIRouter(prefix="/runs/{name}/freight", include_in_schema=False)


async def _parts_for(services: Services, workload: Workload) -> list[Part]:
    """All are looked up in the run's own project, since kubectl can write a workload's provenance."""
    project, provenance, parts = workload.project, workload.spec.provenance, []
    if provenance.code:
        parts += await vault.parts(services, project, "code", provenance.code, under=CODE)
    for source in provenance.inputs:
        parts += await vault.parts(services, project, "outputs", source.run, source.path, source.folder)
    if provenance.pipeline:
        event = await services.database.read(partial(event_of, project=project, name=provenance.pipeline))
        with ZipFile(buffer := io.BytesIO(), "w") as parcel:
            parcel.writestr(EVENT, json.dumps(event, indent=2))
        parts.append(Part(lambda: buffer))
    return parts


async def _earlier_outputs(services: Services, workload: Workload) -> list[Part]:
    return await vault.parts(services, workload.project, "outputs", workload.name, under=OUTPUT)


class LocalCarrier:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def bring(self, workload: Workload, files: Path) -> Handover:
        umask = 0 if workload.spec.image else workload.spec.origin.umask  # An image may run as anyone.
        parts = await _parts_for(self._services, workload)
        # They stay on disk between attempts, unless a server died after it had kept them as final.
        if len(workload.state.attempts) > 1 and not any((files / OUTPUT).iterdir()):
            parts += await _earlier_outputs(self._services, workload)
        for part in parts:
            await asyncio.to_thread(unpack, part, files, umask)
        return await handover_for(self._services, workload, LOCAL_CLUSTER)

    async def take(self, run: str, project: str | None, output: int) -> None:
        if not project:
            if not (found := await self._services.database.read(partial(runs.find, name=run))):
                raise NotFound(f"{run} is not on record")
            if await vault.has(self._services, project := found.project, "outputs", run):
                return  # It has ended, so they no longer change.
        with vault.draft(self._services) as path:
            with path.open("wb") as file:
                await asyncio.to_thread(pack, everything_in(output), file)
            await vault.revise(self._services, project, run, path)


async def _own(caller: AnyCaller, found: Found) -> runs.Recorded:
    if caller.run != found.workload.name:
        raise Forbidden("this is for the run's own pod: use `runrig outputs`")
    return found


Own = Annotated[runs.Recorded, Depends(_own)]


@router.get("")
async def bring(services: Using, found: Own) -> StreamingResponse:
    parts = await _parts_for(services, found.workload) + await _earlier_outputs(services, found.workload)
    return zipped(parts, "freight")


@router.put("", status_code=204, max_body_size=MAX_OUTPUT_BYTES)
async def take(services: Using, found: Own, request: Request) -> None:
    with vault.draft(services) as path:
        await vault.receive(request.stream(), path)
        await asyncio.to_thread(vault.files_in, Part(lambda: path.open("rb")))
        await vault.revise(services, found.project, found.workload.name, path)
