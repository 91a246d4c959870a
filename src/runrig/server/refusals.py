"""A refusal is `{"detail": "one line with the cause and the cure"}` from the API, or else a page."""

import json

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from runrig.model.base import Model, explain
from runrig.model.errors import Invalid, RunrigError
from runrig.model.servers import API, GIT, HOOKS, REGISTRY_TOKEN
from runrig.server.console.visits import Visit

_NO_ROUTE = "there is nothing at this address: check it"


class Refusal(Model):
    """`detail` is one line with the cause and the cure."""

    detail: str


def takes_basic(path: str) -> bool:
    """git and docker show a token as the password, under any name."""
    return path.startswith(f"{GIT}/") or path == REGISTRY_TOKEN


async def refusal(request: Request, error: RunrigError) -> Response:
    path = request.scope["path"]
    scheme = 'Basic realm="runrig"' if takes_basic(path) else "Bearer"
    headers = {401: {"WWW-Authenticate": scheme}, 429: {"Retry-After": "60"}}.get(error.status)
    if path.startswith(f"{GIT}/"):  # git shows plain text to its user.
        return Response(f"{error}\n".encode(errors="replace"), error.status, headers, "text/plain")
    if path != "/metrics" and not path.startswith((API, f"{HOOKS}/", "/healthz", "/static/")):
        visit = Visit(request)
        visit.refuse(error)
        return await visit.page("console/refusal.html", status=error.status)
    # A message may quote text that UTF-8 cannot hold, which JSON's escapes can.
    return Response(json.dumps({"detail": str(error)}), error.status, headers, "application/json")


def handle_refusals(app: FastAPI) -> None:
    app.exception_handler(RunrigError)(refusal)

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, exception: HTTPException) -> Response:
        error = RunrigError(_NO_ROUTE if exception.status_code == 404 else exception.detail)
        error.status = exception.status_code
        response = await refusal(request, error)
        response.headers.update(exception.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if first["type"] == "json_invalid" or isinstance(first.get("input"), bytes):
            return await refusal(
                request, Invalid("the body is not JSON: send a JSON object as application/json")
            )
        return await refusal(request, Invalid(explain([first | {"loc": first["loc"][1:] or first["loc"]}])))
