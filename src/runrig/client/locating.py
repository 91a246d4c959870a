"""Find the server: the one named in the environment, else this account's own, else the machine's."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from runrig.model.errors import Unavailable
from runrig.model.servers import ADDRESS_FILE, LOCK_FILE, Address

SYSTEM_HOME = Path("/var/lib/runrig")


class Unreachable(Unavailable):
    """No server answered. One may be back soon."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    token: str | None = None
    socket: Path | None = None


def home_folder(system: bool = False) -> Path:
    if chosen := os.environ.get("RUNRIG_HOME"):
        return Path(chosen).expanduser().absolute()
    return SYSTEM_HOME if system else platformdirs.user_data_path("runrig")


def system_socket() -> Path:
    return Path(os.environ.get("RUNRIG_SOCKET") or "/run/runrig/runrig.sock").absolute()


def own_server() -> Address | None:
    """The server that runs on this account's home, if one does."""
    home = home_folder()
    with suppress(OSError), (home / LOCK_FILE).open() as lock:
        try:
            os.lockf(lock.fileno(), os.F_TEST, 0)
        except OSError:
            # Only now is the address sure to be the server's. After a crash, anyone may hold that port.
            return Address.model_validate_json((home / ADDRESS_FILE).read_bytes())
    return None


def on_this_machine() -> Endpoint:
    if address := own_server():
        return Endpoint(address.url, address.token)
    if system_socket().is_socket():
        return Endpoint("http://localhost", socket=system_socket())
    raise Unreachable(
        "no server is running: start one with `runrig up --detach`, or set RUNRIG_URL and RUNRIG_TOKEN"
    )


def locate(url: str | None, token: str | None) -> Endpoint:
    if url := url or os.environ.get("RUNRIG_URL"):
        return Endpoint(url.strip().rstrip("/"), token or os.environ.get("RUNRIG_TOKEN"))
    found = on_this_machine()
    return Endpoint(found.url, token or found.token, found.socket)
