"""The run that a request names, if its caller may see it."""

from typing import Annotated

from fastapi import Depends
from sqlalchemy import Connection

from runrig.model.base import shorten
from runrig.model.errors import NotFound
from runrig.server.accounts.callers import AnyCaller, Caller
from runrig.server.instances import records as instances
from runrig.server.instances.finding import sees
from runrig.server.runs import records
from runrig.server.services import Using
from runrig.server.sweeps import records as sweeps


def look_up(connection: Connection, caller: Caller, name: str) -> records.Recorded:
    if (found := records.find(connection, name)) and caller.sees_run(found.project, found.owner):
        return found
    if (kept := instances.find(connection, name)) and sees(caller, kept):
        raise NotFound(f"{name} is an instance, not a run: see `runrig instances -h`, or `runrig ssh {name}`")
    if sweeps.find(connection, caller, name):
        raise NotFound(f"{name} is a sweep: name one of its runs, from `runrig ps --all --sweep {name}`")
    raise NotFound(f"you have no run named {shorten(name)}: see `runrig ps --all`")


async def find_run(services: Using, caller: AnyCaller, name: str) -> records.Recorded:
    return await services.database.read(lambda connection: look_up(connection, caller, name))


Found = Annotated[records.Recorded, Depends(find_run)]
