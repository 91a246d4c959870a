"""Routes for how long the server keeps things. Everyone may read that, and an administrator change it."""

from fastapi import APIRouter
from sqlalchemy import Connection

from runrig.model.retention import Retention, RetentionChange
from runrig.server.accounts.callers import Administrator
from runrig.server.audit.records import audit
from runrig.server.retention import records
from runrig.server.services import Using

router = APIRouter(prefix="/retention", tags=["server"])


@router.get("")
async def get_retention(services: Using) -> Retention:
    return await services.database.read(records.get)


@router.patch("")
async def set_retention(services: Using, caller: Administrator, change: RetentionChange) -> Retention:
    """What is left out stays as it is. What is older than the new times is removed within ten minutes."""
    given = change.model_dump(exclude_none=True)

    def write(connection: Connection) -> Retention:
        records.store(connection, changed := records.get(connection).but(**given))
        audit(connection, caller, "retention.change", "server", **given)
        return changed

    return await services.database.write(write)
