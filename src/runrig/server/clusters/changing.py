"""Change a part of a cluster's policy. A cluster takes its policy whole, so changes take turns."""

from collections.abc import Callable
from functools import partial
from typing import Any

from runrig.model.clusters import Policy
from runrig.model.errors import Unavailable
from runrig.server.accounts.callers import Caller
from runrig.server.audit.records import audited
from runrig.server.clusters.records import policies
from runrig.server.services import Services


async def change_policy(
    services: Services,
    caller: Caller,
    cluster: str,
    change: Callable[[Policy], Policy],
    action: str,
    target: str,
    /,
    **details: Any,
) -> None:
    async with services.replica.turn(f"policy {cluster}"):
        follower = services.clusters.reachable(cluster)
        present = await services.database.read(partial(policies.get, cluster=cluster, name=cluster))
        if not present:
            raise Unavailable(f"cluster {cluster} has no Policy: install runrig's chart there")
        wanted = change(present).but(revision=present.revision or 1)
        async with audited(services.database, caller, action, target, cluster=cluster, **details):
            await follower.apply(wanted)
