"""Routes by which code comes in, and outputs go out."""

import asyncio
import hashlib
from collections.abc import Sequence
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from runrig.model.base import Page, shorten
from runrig.model.errors import Conflict, NotFound
from runrig.model.keeping import MAX_CODE_BYTES, Code, OutputFile
from runrig.model.quantities import MIB
from runrig.parcels.packing import Part, contents, merged, opened
from runrig.server.keeping import vault
from runrig.server.projects.routes import Worked
from runrig.server.records import Paged
from runrig.server.runs.finding import Found
from runrig.server.services import Using

router = APIRouter(tags=["runs"])


def zipped(parts: Sequence[Part], name: str) -> StreamingResponse:
    headers = {
        "Content-Disposition": f'attachment; filename="{name}.zip"',
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(merged(parts), media_type="application/zip", headers=headers)


def _checked_id(path: Path) -> str:
    from runrig.parcels.choosing import check_size

    with path.open("rb") as file:
        with opened(file) as parcel:
            sizes = ((name, entry.file_size) for name, entry in contents(parcel))
            check_size(sizes, "the code", "send less")
        file.seek(0)
        return f"sha256-{hashlib.file_digest(file, 'sha256').hexdigest()}"


@router.post("/projects/{name}/code", status_code=201, max_body_size=MAX_CODE_BYTES + 32 * MIB)
async def send_code(services: Using, project: Worked, request: Request) -> Code:
    """The body is a zip file of a folder. Give the answer's `id` as the `code` of a run."""
    with vault.draft(services) as path:
        await vault.receive(request.stream(), path)
        code = await asyncio.to_thread(_checked_id, path)
        if not await vault.renewed(services, project.name, code):
            await vault.keep(services, project.name, "code", code, path)
    return Code(id=code)


@router.get("/runs/{name}/outputs")
async def list_outputs(services: Using, found: Found, paging: Paged) -> Page[OutputFile]:
    """What the run wrote to $RUNRIG_OUTPUT. There is nothing until it has ended."""
    ended = found.workload.state.phase.ended
    return paging.cut(await vault.outputs(services, found.project, found.workload.name) if ended else [])


@router.get("/runs/{name}/outputs.zip", response_class=StreamingResponse)
async def fetch_outputs(services: Using, found: Found, only: str = "") -> StreamingResponse:
    """All of them, or the one file or folder at `only`."""
    name, only = found.workload.name, only.removeprefix("./").strip("/")
    if not found.workload.state.phase.ended:
        raise Conflict(f"{name} has no outputs until it ends: wait for it with `runrig wait {name}`")
    if only and not await vault.outputs(services, found.project, name, only):
        raise NotFound(f"{name} wrote no {shorten(only)}: see `runrig outputs {name} --list`")
    return zipped(await vault.parts(services, found.project, "outputs", name, only), name)
