"""The REST API, put together from each feature's routes."""

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer

from runrig.model.servers import API, MAX_BODY_BYTES, ServerStatus
from runrig.server.accounts.callers import SCHEMA_PATH, AnyCaller, Authentication
from runrig.server.clusters import routes as clusters
from runrig.server.instance_types import routes as instance_types
from runrig.server.refusals import handle_refusals
from runrig.server.runs import routes as runs
from runrig.server.services import Services


def create_app(services: Services, status: ServerStatus, token: str) -> FastAPI:
    """`status` is the server's as its administrator sees it."""
    app = FastAPI(
        title="runrig",
        version=status.version,
        openapi_url=SCHEMA_PATH,
        docs_url=None,  # These pages would load scripts from another host.
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"auto_configure": False},
    )
    app.state.services = services
    app.add_middleware(Authentication, token=token)
    handle_refusals(app)
    # This only puts the token in the schema. The middleware checks it.
    api = APIRouter(prefix=API, dependencies=[Depends(HTTPBearer(auto_error=False))])

    @api.get("/status", tags=["server"])
    async def get_status(caller: AnyCaller) -> ServerStatus:
        if caller.administrator:
            return status
        return status.but(token=None, home=None, user=caller.name, administrator=False)

    for feature in (clusters, instance_types, runs):
        api.include_router(feature.router)
    app.include_router(api)
    return app
