"""Name the caller of each request before its body is read: by the token, or by their Unix account."""

import os
import secrets
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from runrig.host.launch import Account
from runrig.model.errors import Forbidden, RunrigError, Unauthorized
from runrig.model.servers import API
from runrig.server.refusals import refusal

# Set by `connections.py` from what the kernel says of a Unix socket's other end. No header reaches it.
PEER_UID = "peer_uid"
SCHEMA_PATH = f"{API}/openapi.json"


@dataclass(frozen=True)
class Caller:
    name: str
    administrator: bool
    account: int | None = None  # None for the server's own.

    @classmethod
    def of(cls, uid: int) -> "Caller":
        own = uid == os.geteuid()
        return cls(Account.of(uid).name, administrator=own, account=None if own else uid)


class Authentication:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()
        self._administrator = Caller.of(os.geteuid())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and scope["path"] != SCHEMA_PATH:
            try:
                scope["state"]["caller"] = self._identify(scope)
            except RunrigError as error:
                return await refusal(error.status, str(error))(scope, receive, send)
        return await self._app(scope, receive, send)

    def _identify(self, scope: Scope) -> Caller:
        if (uid := scope["state"].get(PEER_UID)) is not None:
            return Caller.of(uid)
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(token.strip().encode(), self._token):
            return self._administrator
        cause = "that is not this server's token" if token else "this server wants a token"
        raise Unauthorized(
            f"{cause}: set RUNRIG_TOKEN to the one that `runrig status --json` shows its owner"
        )


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


AnyCaller = Annotated[Caller, Depends(_caller)]


async def _administrator(caller: AnyCaller) -> None:
    if not caller.administrator:
        raise Forbidden("only an administrator may change this: use sudo, or ask one")


ADMINISTRATORS_ONLY = [Depends(_administrator)]
