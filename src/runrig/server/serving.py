"""Start a server, serve until told to stop, and clear up. Runs go on without it."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack, closing
from functools import partial
from importlib.metadata import version

import uvicorn
from sqlalchemy import Connection as Transaction

from runrig.clusters.local.cluster import LocalCluster
from runrig.devices.fleet import load_fleet
from runrig.devices.machine import this_machine
from runrig.host.launch import Account
from runrig.metrics.counters import DEFAULT, read_counters
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.servers import Address, ServerStatus
from runrig.server import home
from runrig.server.accounts import credentials
from runrig.server.accounts.identifying import provide_server_user
from runrig.server.app import create_app
from runrig.server.clusters.connecting import Clusters
from runrig.server.clusters.connector import Connector
from runrig.server.clusters.following import Recorder
from runrig.server.clusters.store import LocalStore
from runrig.server.connections import Connection, listen_for_accounts, listen_on_port, url_of
from runrig.server.database import Database
from runrig.server.images.registry import registry_of
from runrig.server.instances.keeping import Keeper
from runrig.server.keeping.cleaning import sweep
from runrig.server.keeping.freight import LocalCarrier
from runrig.server.notices.delivering import Courier
from runrig.server.pipelines.advancing import keep_advancing
from runrig.server.pipelines.watching import keep_watching
from runrig.server.replicas import Replica, agreed, note
from runrig.server.repositories import upkeep as repositories
from runrig.server.retention import expiring
from runrig.server.runs.naming import forget_old_claims
from runrig.server.sealing import KEY_FACT, fingerprint, key_of
from runrig.server.services import Services
from runrig.server.settings import Settings
from runrig.server.ssh import address as ssh
from runrig.server.ssh.gateway import serving_ssh
from runrig.server.storage import places
from runrig.server.storage import upkeep as storage
from runrig.server.tasks import every, in_background
from runrig.server.web.gateway import WebGateway
from runrig.server.web.listeners import listen_for_web

MAX_MESSAGE_BYTES = 16 << 20

OnReady = Callable[[ServerStatus, Callable[[], None]], None]


def serve(settings: Settings, on_ready: OnReady) -> None:
    """Serve until a signal comes, or until the function that `on_ready` is given is called."""
    os.umask(0o077)  # Logs, records and the token are for the server's account alone.
    # That is how a stream is cut, and no fault.
    logging.getLogger("uvicorn.error").addFilter(lambda entry: "without completing" not in str(entry.msg))
    asyncio.run(serving(settings, on_ready))


async def serving(settings: Settings, on_ready: OnReady, connector: type[Connector] = Connector) -> None:
    async with AsyncExitStack() as stack:
        stack.enter_context(home.claimed(settings.home, settings.system))
        home.check_whole(settings.home)
        listeners = [stack.enter_context(listen_on_port(settings.host, settings.port))]
        if settings.socket:
            listeners.append(stack.enter_context(listen_for_accounts(settings.socket)))
        listeners += (for_web := listen_for_web(stack, settings))
        for_ssh = stack.enter_context(ssh.listen(settings))
        token = settings.token or home.secret_of(settings.home, "token")
        address = Address(url=url_of(listeners[0]), token=token, pid=os.getpid())
        services = await _start(stack, settings, address, connector)
        services.web_ports = tuple(each.getsockname()[1] for each in for_web)
        await stack.enter_async_context(serving_ssh(services, for_ssh))
        config = uvicorn.Config(
            WebGateway(create_app(services), services),
            http=Connection,
            ws="websockets-sansio",
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            lifespan="off",
            proxy_headers=bool(settings.proxies),
            forwarded_allow_ips=settings.proxies,
            access_log=False,
            log_config=None,
            timeout_keep_alive=75,  # Longer than a proxy's, so that none sends on a closing connection.
            timeout_graceful_shutdown=10,
        )

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup(sockets)
                home.announce(settings.home, address)
                on_ready(services.status, lambda: setattr(self, "should_exit", True))

            def handle_exit(self, *_: object, **__: object) -> None:
                # uvicorn's own would raise the signal again before we had cleared up.
                self.should_exit = True

        await Server(config).serve(listeners)


async def _start(
    stack: AsyncExitStack, settings: Settings, address: Address, connector: type[Connector]
) -> Services:
    folder, local, cluster = settings.home, None, None
    counters = read_counters(settings.counters) if settings.counters else DEFAULT
    if counters.complaint:
        logging.getLogger(__name__).warning(counters.complaint)
    status = ServerStatus(
        **address.model_dump(),
        home=str(folder),
        version=version("runrig"),
        local=settings.local,
        system=settings.system,
        simulated=settings.fleet is not None,
        user=Account.of(os.geteuid()).name if settings.local else "admin",
        administrator=True,
    )
    database = stack.enter_context(closing(Database(home.database_of(folder, settings.database))))
    if database.shared:
        (folder / home.POSTGRESQL_MARK).touch()
    replica = Replica(database, alone=settings.local)
    await stack.enter_async_context(replica.running())
    server = await database.write(
        partial(agreed, name="id", proposal=home.secret_of(folder, "server.id")[:16])
    )
    await database.write(partial(note, name=KEY_FACT, value=fingerprint(key_of(folder))))
    await database.write(partial(provide_server_user, name=status.user))
    if settings.local:
        machines = load_fleet(settings.fleet, folder / "fleet") if settings.fleet else [this_machine()]
        cluster = LocalCluster(machines, LocalStore(replica), folder, counters, settings.system)
        local = Recorder(LOCAL_CLUSTER, cluster, replica)
    clusters = Clusters(local, replica, connector(folder, server), folder)
    metrics = cluster.metrics if cluster else bytes
    services = Services(settings, status, server, database, replica, clusters, metrics)
    registry_of(services)  # Bad settings are refused now, and not at their first use.
    places.check_settings()
    if cluster and local:
        await stack.enter_async_context(cluster.running(LocalCarrier(services)))
        await stack.enter_async_context(local.running())
    await stack.enter_async_context(clusters.running())

    keeper = stack.enter_context(closing(Keeper(services)))
    chores = [
        every(0.5, "see to the instances", keeper.look),
        every(1, "deliver notices", Courier(replica, folder, services.url).deliver),
        every(60, "note which clusters answer", clusters.note_contact),
        every(3600, "tidy the records", partial(database.write, _tidy)),
        every(3600, "finish clean-ups", partial(sweep, services)),
        every(expiring.LOOK_SECONDS, "remove what has expired", partial(expiring.expire, services)),
        keep_advancing(services),
        keep_watching(services),
        storage.keep_up(services),
        repositories.keep_up(services),
    ]
    if database.shared:
        chores.append(every(0.5, "read the list of clusters", clusters.refresh))
    for chore in chores:
        await stack.enter_async_context(in_background(chore))
    return services


def _tidy(connection: Transaction) -> None:
    for forget in (credentials.forget_expired, forget_old_claims):
        forget(connection)
