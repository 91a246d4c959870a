"""Make a sweep's runs, a batch at a time. All that can be refused is refused before the first."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sqlalchemy import Connection, select

from runrig.clusters.accepting import MAX_WAITING_PER_USER
from runrig.model.errors import Conflict, RunrigError
from runrig.model.queueing import Sweep
from runrig.model.runs import Run
from runrig.model.sweeps import Array, NewSweep, parse_array
from runrig.model.workloads import Workload
from runrig.server.accounts.callers import Caller
from runrig.server.audit.records import audit
from runrig.server.clusters.following import Follower
from runrig.server.records import count
from runrig.server.runs import naming, submitting
from runrig.server.runs.provisioning import check_kept
from runrig.server.runs.records import runs
from runrig.server.services import Services

BATCH = 50


@dataclass(frozen=True)
class Draft:
    """`pattern` has the sweep's own name."""

    pattern: Workload
    array: Array

    def name_of(self, index: int) -> str:
        return f"{self.pattern.name}-{index}"

    def workload(self, place: int) -> Workload:
        """The queue goes by age, so each is a little younger than the one before."""
        pattern, (indexes, most) = self.pattern, self.array
        sweep = Sweep(name=pattern.name, index=indexes[place], count=len(indexes), most=most)
        return pattern.but(
            name=self.name_of(sweep.index),
            uid=uuid.uuid4().hex,
            created_at=pattern.created_at + timedelta(microseconds=place),
            spec=pattern.spec.but(sweep=sweep),
        )


async def rehearse(services: Services, caller: Caller, new: NewSweep) -> tuple[Draft, Run]:
    """With its first run, as that would be."""
    pattern, clusters = await submitting.drafted(services, caller, new, submitting.Background())
    draft = Draft(pattern, parse_array(new.array))
    first = await submitting.first_that_could(services, draft.workload(0), clusters)

    def check(connection: Connection) -> None:
        naming.check_free(connection, list(map(draft.name_of, draft.array.indexes)), naming.CLAIM_LASTS)
        theirs = select(runs.c.name).filter_by(owner=caller.name, cluster=first.cluster)
        waiting = count(connection, theirs.filter_by(ended=False, placed=False))
        if waiting + len(draft.array.indexes) > MAX_WAITING_PER_USER:
            raise Conflict(
                f"you have {waiting:,} runs waiting, and may have {MAX_WAITING_PER_USER:,}: make the sweep "
                "smaller, or let some of them start"
            )

    await services.database.read(check)
    return draft, first


async def begin(services: Services, caller: Caller, new: NewSweep) -> AsyncIterator[Run]:
    """Its runs are made as they are asked for, so no more follow once the caller has gone."""
    draft, first = await rehearse(services, caller, new)
    pattern = draft.pattern
    follower = await submitting.destination(services, new, pattern, [first.cluster])

    def claim(connection: Connection) -> None:
        naming.claim(connection, [pattern.name], follower.name, naming.CLAIM_LASTS)
        check_kept(connection, pattern.project, pattern.spec.provenance)
        count = len(draft.array.indexes)
        audit(connection, caller, "sweep.add", pattern.name, pattern.project, follower.name, runs=count)

    await services.database.write(claim)
    return _made(services, follower, draft)


async def _made(services: Services, follower: Follower, draft: Draft) -> AsyncIterator[Run]:
    places = range(len(draft.array.indexes))
    try:
        for first in places[::BATCH]:
            workloads = list(map(draft.workload, places[first : first + BATCH]))
            outcomes = await asyncio.shield(_batch(services, follower, draft.pattern.name, workloads))
            for outcome in sorted(outcomes, key=lambda each: isinstance(each, BaseException)):
                if isinstance(outcome, BaseException):
                    raise outcome
                yield outcome
    finally:
        await services.database.write(partial(naming.give_up, name=draft.pattern.name))


async def _batch(
    services: Services, follower: Follower, sweep: str, workloads: list[Workload]
) -> list[Run | BaseException]:
    def claim(connection: Connection) -> None:
        if not naming.renew(connection, sweep):
            raise Conflict(f"{sweep} was stopped")
        naming.claim(connection, [each.name for each in workloads], follower.name, naming.CLAIM_LASTS)

    try:
        async with services.replica.turn(f"sweep {sweep}"):
            ready = [await submitting.as_sent(services, each, follower.name) for each in workloads]
            await services.database.write(claim)
            sending = (submitting.send(services, follower, each) for each in ready)
            return await asyncio.gather(*sending, return_exceptions=True)
    except RunrigError as refusal:
        return [refusal]
