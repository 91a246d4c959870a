"""`runrig up`, `down` and `status`."""

import gc
import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from runrig.cli.terminal import Json, harmless, print_json, say
from runrig.client import Client
from runrig.client.locating import Unreachable, home_folder, on_this_machine, own_server, system_socket
from runrig.client.transport import Transport
from runrig.model.errors import Forbidden, RunrigError, Unavailable
from runrig.model.servers import LOG_FILE, ServerStatus

if TYPE_CHECKING:
    from runrig.server.settings import Settings

_HOW_IN = "`runrig console` gives a link to its pages."


def up(
    *,
    fleet: Path | None = None,
    port: int | None = None,
    detach: bool = False,
    system: bool = False,
    host: str = "127.0.0.1",
    url: str | None = None,
    no_local: bool = False,
    counters: Path | None = None,
    web_ports: str | None = None,
    ssh_port: int | None = None,
    ssh_host: str | None = None,
) -> None:
    """Start the server. It adopts the runs that an earlier one left.

    Its records are in SQLite, or in PostgreSQL if RUNRIG_DATABASE_URL is set.

    Parameters
    ----------
    fleet
        Serve the simulated nodes of this fleet file, in place of this machine's cards.
    port
        0 picks a free one. By default 7460, or a free one if that is in use.
    detach
        Return once it serves, and leave it running.
    system
        Serve every Unix account on this machine, and run their work as them. It needs root.
    host
        The address to listen on. It speaks plain HTTP, so put a proxy with TLS before any but loopback.
    url
        Where people reach it through that proxy, such as https://gpu.example.org.
    no_local
        Run nothing on this machine, and serve Kubernetes clusters alone. Such servers can share a database.
    counters
        A CSV file of dcgm-exporter, which chooses the fields of /metrics.
    web_ports
        The ports that lead to instances' web ports, or off. By default 7470-7499, or other free ones.
    ssh_port
        The SSH gateway's. 0 picks a free one. By default the one that it last had, else 7462 or a free one.
    ssh_host
        The address that the SSH gateway listens on, if not that of --host.
    """
    gc.disable()  # What is imported stays, and looking through it for garbage would slow the start.
    from runrig.server.serving import serve
    from runrig.server.settings import Provider, Settings, variable

    gc.freeze()
    gc.enable()
    settings = Settings(
        home_folder(system),
        fleet=fleet and fleet.absolute(),
        counters=counters and counters.absolute(),
        port=port,
        socket=system_socket() if system else None,
        host=host,
        url=url,
        local=not no_local,
        database=variable("RUNRIG_DATABASE_URL"),
        token=variable("RUNRIG_ADMIN_TOKEN"),
        proxies=variable("RUNRIG_TRUSTED_PROXIES"),
        provider=Provider.from_environment(),
        web_ports=web_ports,
        ssh_port=ssh_port,
        ssh_host=ssh_host,
        web_url=variable("RUNRIG_WEB_URL"),
    )
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    if detach:
        _detach(settings)
    else:
        serve(settings, lambda status, _: say(f"{_serving(status)}. {_HOW_IN} Ctrl-C ends it; runs go on."))


def _serving(status: ServerStatus) -> str:
    what = "a simulated fleet" if status.simulated else "this machine" if status.local else "its clusters"
    return f"runrig is serving {what}{' to all its accounts' * status.system} at {status.url}"


def _detach(settings: "Settings") -> None:
    """Fork. The child tells its parent through a pipe that it serves, or why it cannot."""
    from runrig.server.serving import serve

    reading, writing = os.pipe()
    if os.fork():
        os.close(writing)
        with os.fdopen(reading, errors="replace") as pipe:
            verdict, _, message = pipe.read().partition(" ")
        if verdict != "serving":
            raise Unavailable(
                message or "the server failed to start: run `runrig up` without --detach to see why"
            )
        say(f"{message}. {_HOW_IN} End it with `{'sudo ' * settings.system}runrig down`.")
        return

    os.close(reading)
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with os.fdopen(writing, "w", errors="backslashreplace") as pipe:

        def on_ready(status: ServerStatus, _: Callable[[], None]) -> None:
            with (settings.home / LOG_FILE).open("a") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            os.chdir("/")
            pipe.write(f"serving {_serving(status)}")
            pipe.close()

        try:
            serve(settings, on_ready)
        except RunrigError as error:
            if pipe.closed:
                raise
            pipe.write(f"refused {error}")
            sys.exit(1)


class OnThisMachine(Client):
    def __init__(self) -> None:
        self._transport = Transport(on_this_machine)


def down(*, stop_runs: bool = False) -> None:
    """End the server on this machine. Runs go on, and the next `runrig up` adopts them.

    Parameters
    ----------
    stop_runs
        Stop every run first.
    """
    # The pid must be of this machine, whatever server other commands are pointed at.
    with OnThisMachine() as client:
        try:
            server = own_server() or client.status()
        except Unreachable:
            say("No server of yours is running on this machine.")
            return
        if not server.token:
            raise Forbidden("this server serves the whole machine, and only root may end it: use sudo")
        runs = client.runs()
        if stop_runs:
            for run in reversed(runs):  # Waiting runs first, so that none starts as another ends.
                client.stop(run.name)
            for run in runs:
                client.wait(run.name)
    _end(server.pid)
    left = (
        ""
        if stop_runs or not runs
        else f" Its {len(runs)} unfinished run(s) are kept for the next `runrig up`."
    )
    say(f"The server has ended.{left}")


def _end(pid: int) -> None:
    import psutil

    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        server = psutil.Process(pid)
        server.terminate()
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                raise Unavailable(f"the server does not end: `kill -9 {pid}` ends it, and loses nothing")
            time.sleep(0.02)


def status(*, json: Json = False) -> None:
    """Show the server that commands talk to. The JSON includes its token, for the account that runs it."""
    with Client() as client:
        found = client.status()
    if json:
        print_json(found)
        return
    print(f"{_serving(found)} (version {found.version}, pid {found.pid}).")
    print(
        harmless(
            f"You are {found.user}{', an administrator' * found.administrator}."
            + f" Its home is {found.home}." * bool(found.home)
        )
    )
