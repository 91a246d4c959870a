"""The REST API and the console, put together from each feature's routes and pages."""

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer

from runrig.model.servers import API, MAX_BODY_BYTES, ServerStatus
from runrig.server.accounts import pages as account_pages
from runrig.server.accounts import signing_in, tokens, users
from runrig.server.accounts.authentication import SCHEMA_PATH, Authentication
from runrig.server.accounts.callers import AnyCaller
from runrig.server.archives import files, stac
from runrig.server.archives import routes as archives
from runrig.server.audit import pages as audit_pages
from runrig.server.audit import routes as audit
from runrig.server.clusters import pages as cluster_pages
from runrig.server.clusters import routes as clusters
from runrig.server.console import shell
from runrig.server.images import pages as image_pages
from runrig.server.images import routes as images
from runrig.server.instance_types import pages as type_pages
from runrig.server.instance_types import routes as instance_types
from runrig.server.instances import logins, sessions, shaping, templates, volume_pages, volumes
from runrig.server.instances import pages as instance_pages
from runrig.server.instances import project_pages as template_pages
from runrig.server.instances import routes as instances
from runrig.server.keeping import cleaning, freight, model_pages, models, outputs, secret_pages, secrets
from runrig.server.monitoring import pages as usage_pages
from runrig.server.monitoring import routes as monitoring
from runrig.server.nodes import pages as node_pages
from runrig.server.nodes import routes as nodes
from runrig.server.notices import pages as notice_pages
from runrig.server.notices import routes as notices
from runrig.server.overview import pages as overview
from runrig.server.pipelines import pages as pipeline_pages
from runrig.server.pipelines import routes as pipelines
from runrig.server.pipelines import steering, trigger_pages
from runrig.server.projects import pages as project_pages
from runrig.server.projects import routes as projects
from runrig.server.queue import pages as queue_pages
from runrig.server.queue import routes as queue
from runrig.server.refusals import Refusal, handle_refusals
from runrig.server.repositories import pages as repository_pages
from runrig.server.repositories import routes as repositories
from runrig.server.retention import routes as retention
from runrig.server.runs import pages as run_pages
from runrig.server.runs import routes as runs
from runrig.server.runs import starting
from runrig.server.services import Services
from runrig.server.ssh import keys as ssh_keys
from runrig.server.ssh import pages as key_pages
from runrig.server.storage import pages as storage_pages
from runrig.server.storage import routes as storage
from runrig.server.storage.gateway import Gateway
from runrig.server.sweeps import pages as sweep_pages
from runrig.server.sweeps import routes as sweeps
from runrig.server.web import routes as web
from runrig.server.web import terminal

PAGES = [
    *(
        feature.router
        for feature in (shell, overview, type_pages, cluster_pages, node_pages, starting, run_pages)
    ),
    *(feature.router for feature in (signing_in, account_pages, project_pages, notice_pages, audit_pages)),
    *(feature.router for feature in (usage_pages, repository_pages, pipeline_pages, trigger_pages)),
    *(feature.router for feature in (image_pages, model_pages, secret_pages, storage_pages)),
    *(feature.router for feature in (shaping, instance_pages, template_pages, volume_pages, key_pages)),
    queue_pages.router,
    sweep_pages.router,
    web.pages,
    terminal.router,
]


def create_app(services: Services) -> FastAPI:
    status = services.status
    app = FastAPI(
        title="runrig",
        version=status.version,
        openapi_url=SCHEMA_PATH,
        docs_url=None,  # These pages would load scripts from another host.
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"auto_configure": False},
    )
    app.state.services = services
    app.add_middleware(Authentication, services=services)
    app.add_middleware(Gateway, services=services)
    handle_refusals(app)
    api = APIRouter(
        prefix=API,
        # This only puts the token in the schema. The middleware checks it.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": Refusal}, "5XX": {"model": Refusal}},
    )

    @api.get("/status", tags=["server"])
    async def get_status(caller: AnyCaller) -> ServerStatus:
        if caller.is_server:
            return status
        return status.but(
            url=services.url, token=None, home=None, user=caller.name, administrator=caller.administrator
        )

    @app.get("/healthz", include_in_schema=False)
    async def get_health() -> str:
        """It answers 503 while the database does not."""
        await services.database.read(lambda connection: connection.exec_driver_sql("SELECT 1").all())
        return "ok"

    for feature in (
        clusters,
        nodes,
        instance_types,
        runs,
        sweeps,
        queue,
        monitoring,
        users,
        tokens,
        projects,
        notices,
        audit,
        retention,
        archives,
        stac,
        files,
        storage,
        repositories,
        images,
        outputs,
        freight,
        secrets,
        models,
        cleaning,
        pipelines,
        steering,
        instances,
        templates,
        volumes,
        logins,
        ssh_keys,
        web,
    ):
        api.include_router(feature.router)
    app.include_router(api)
    for beside in (monitoring.scraped, storage.outside, repositories.outside, pipelines.outside):
        app.include_router(beside)
    app.include_router(sessions.outside)
    app.include_router(terminal.outside)
    shell.add_console(app, PAGES)
    return app
