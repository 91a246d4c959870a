"""From a caller's request to a workload with a name that no run has ever had, and on to a cluster."""

import secrets
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath

from runrig.model.base import slug
from runrig.model.errors import Conflict, Invalid, RunrigError, Unavailable
from runrig.model.runs import NewRun, Run
from runrig.model.workloads import Origin, Workload, WorkloadSpec
from runrig.server.accounts.callers import Caller
from runrig.server.runs import records
from runrig.server.services import Services

_LETTERS = "bcdfghjkmnpqrstvwxz23456789"  # They spell no words, and none looks like another.


def _made_up_name(command: tuple[str, ...]) -> str:
    """`python train.py` gives `train-x7k2q`."""
    program, *arguments = (PurePosixPath(word) for word in command[:2])
    script = [
        path for path in arguments if path.suffix in (".py", ".sh", ".R", ".jl") and " " not in str(path)
    ]
    stem = slug((script[0] if script else program).stem, 24) or "run"
    return f"{stem}-{''.join(secrets.choice(_LETTERS) for _ in range(5))}"


@asynccontextmanager
async def new_workload(services: Services, caller: Caller, new: NewRun) -> AsyncIterator[Workload]:
    """No other request can take the workload's name until the block ends."""
    taking = services.names_being_taken
    while True:
        name = new.name or _made_up_name(new.command)
        if name not in taking:
            taking.add(name)
            try:
                if not await services.database.read(partial(records.find, name=name)):
                    yield _workload(name, caller, new)
                    return
            finally:
                taking.remove(name)
        if new.name:
            raise Conflict(
                f"a run named {name} exists already, and a server's users share one set of names: "
                "choose another, or leave out --name"
            )


async def submit(services: Services, workload: Workload, cluster: str | None, dry_run: bool) -> Run:
    """With no cluster named, the first that could ever run it gets it."""
    names = [cluster] if cluster else services.clusters.names
    refusals: list[RunrigError] = []
    for name in names:
        try:
            follower = services.clusters.follower(name)
            # Only a dry run is sure to have made nothing if it fails, and so may be tried elsewhere.
            preview = await follower.cluster.dry_run(workload) if dry_run or len(names) > 1 else workload
        except (Invalid, Conflict, Unavailable) as refusal:
            refusals.append(refusal)
        else:
            return Run.of(preview if dry_run else await follower.apply(workload), name)
    if len(refusals) == 1:
        raise refusals[0]
    causes = "; ".join(
        f"on {name}, {refusal}" for name, refusal in list(zip(names, refusals, strict=True))[:3]
    )
    raise type(max(refusals, key=lambda refusal: refusal.status))(f"no cluster can run this: {causes}")


def _workload(name: str, caller: Caller, new: NewRun) -> Workload:
    spec = WorkloadSpec(
        user=caller.name,
        account=caller.account,
        type=new.type,
        ask=new.ask,
        command=new.command,
        image=new.image,
        env=new.env,
        origin=Origin(directory=new.directory, environment=new.environment, umask=new.umask),
    )
    return Workload(
        name=name, uid=uuid.uuid4().hex, created_at=datetime.now(UTC), spec=spec.but(time=new.time)
    )
