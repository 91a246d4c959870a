"""The chart's last task, before Helm deletes its objects."""

import asyncio
from contextlib import suppress

from runrig.kube.api import NODE, POLICY, Api, key_of, own_config
from runrig.model.custom_resources import POLICY_NAME
from runrig.model.errors import Conflict, NotFound, Unavailable
from runrig.operator import nodes
from runrig.operator.facts import parse_host

_UNINSTALL_SECONDS = 120


async def uninstall() -> None:
    """Take our labels off every node. With no Policy, an operator that still runs does the same."""
    async with Api(own_config()) as api:
        with suppress(NotFound):
            await api.delete(POLICY, ("", POLICY_NAME))
        # The operator gives a node back only after its agent has left, so it gets the first go.
        for second in range(_UNINSTALL_SECONDS):
            listed = (await api.get(NODE))["items"]
            patches = {
                key_of(node): patch for node in listed if (patch := nodes.relabelling(parse_host(node), {}))
            }
            if not patches:
                return
            for key, patch in patches.items() if second >= _UNINSTALL_SECONDS // 4 else ():
                with suppress(Conflict, NotFound):
                    await api.patch(NODE, key, patch)
            await asyncio.sleep(1)
        raise Unavailable("some nodes keep runrig's labels: uninstall again")
