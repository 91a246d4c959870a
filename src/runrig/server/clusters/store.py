"""Where the local cluster keeps its own truth. Only that cluster reads this table."""

from collections.abc import Sequence

from sqlalchemy import Connection

from runrig.model.base import Resource
from runrig.model.clusters import Policy
from runrig.model.instance_types import InstanceType
from runrig.model.queueing import Memory
from runrig.model.workloads import Workload
from runrig.server.records import document_table, upsert
from runrig.server.replicas import Replica

# These names are stored, so they stay even if a class is renamed.
_KINDS: dict[str, type[Resource]] = {
    "Policy": Policy,
    "InstanceType": InstanceType,
    "Workload": Workload,
    "Memory": Memory,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}
local_resources = document_table("local_resources", "kind")


class LocalStore:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica

    async def load(self) -> list[Resource]:
        rows = await self._replica.database.read(
            lambda connection: connection.execute(local_resources.select()).all()
        )
        return [_KINDS[row.kind].model_validate_json(row.document) for row in rows]

    async def save(self, changed: Sequence[Resource], deleted: Sequence[Resource]) -> None:
        def write(connection: Connection) -> None:
            for old in deleted:
                connection.execute(local_resources.delete().filter_by(kind=_NAMES[type(old)], name=old.name))
            rows = [
                {"kind": _NAMES[type(r)], "name": r.name, "document": r.model_dump_json()} for r in changed
            ]
            upsert(connection, local_resources, rows)

        await self._replica.write_as_leader(write)
