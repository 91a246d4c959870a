"""Start a server, serve until told to stop, and clear up. Runs go on without it."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import uvicorn

from runrig.clusters.local.cluster import LocalCluster
from runrig.devices.fleet import load_fleet
from runrig.devices.machine import this_machine
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.errors import Forbidden
from runrig.model.servers import Address, ServerStatus
from runrig.server import home
from runrig.server.accounts.callers import Caller
from runrig.server.app import create_app
from runrig.server.clusters.connecting import Clusters
from runrig.server.clusters.following import Follower
from runrig.server.clusters.store import LocalStore
from runrig.server.connections import Connection, listen_for_accounts, listen_on_loopback
from runrig.server.database import Database
from runrig.server.services import Services


@dataclass(frozen=True)
class Settings:
    home: Path
    fleet: Path | None = None
    port: int | None = None
    socket: Path | None = None  # Where to serve every Unix account, for a shared workstation.


def serve(settings: Settings, on_ready: Callable[[ServerStatus, Callable[[], None]], None]) -> None:
    """Serve until a signal comes, or until the function that `on_ready` is given is called."""
    system = settings.socket is not None
    if system and os.geteuid():
        raise Forbidden("--system runs each person's work as them, which needs root: use sudo")
    os.umask(0o077)  # Logs, records and the token are for the server's account alone.
    with ExitStack() as stack:
        stack.enter_context(home.claimed(settings.home, system))
        machines = load_fleet(settings.fleet, settings.home / "fleet") if settings.fleet else [this_machine()]
        listeners = [stack.enter_context(listen_on_loopback(settings.port))]
        if settings.socket:
            listeners.append(stack.enter_context(listen_for_accounts(settings.socket)))
        database = stack.enter_context(closing(Database(settings.home / "runrig.db")))
        cluster = LocalCluster(machines, LocalStore(database), settings.home)
        follower = Follower(LOCAL_CLUSTER, cluster, database)
        clusters = Clusters(follower, database, settings.home)

        url = "http://{}:{}".format(*listeners[0].getsockname())
        address = Address(url=url, token=home.secret_of(settings.home, "token"), pid=os.getpid())
        status = ServerStatus(
            **address.model_dump(),
            home=str(settings.home),
            version=version("runrig"),
            system=system,
            simulated=settings.fleet is not None,
            user=Caller.of(os.geteuid()).name,
            administrator=True,
        )
        config = uvicorn.Config(
            create_app(Services(database, clusters), status, address.token),
            http=Connection,
            ws="none",
            lifespan="off",
            proxy_headers=False,
            access_log=False,
            log_config=None,
            timeout_keep_alive=30,  # Longer than a client's, so that none sends on a closing connection.
            timeout_graceful_shutdown=10,
        )

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup(sockets)
                home.announce(settings.home, address)
                on_ready(status, lambda: setattr(self, "should_exit", True))

            def handle_exit(self, *_: object, **__: object) -> None:
                self.should_exit = (
                    True  # uvicorn's own would raise the signal again before we had cleared up.
                )

        async def run() -> None:
            async with cluster.running(), follower.running(), clusters.running():
                await Server(config).serve(listeners)

        asyncio.run(run())
