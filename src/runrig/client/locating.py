"""Find the server: the environment's, else a login's or this account's own, else the machine's."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import platformdirs

from runrig.model.base import Model
from runrig.model.errors import Invalid, Unavailable
from runrig.model.servers import ADDRESS_FILE, LOCK_FILE, LOGIN_FILE, Address

SYSTEM_HOME = Path("/var/lib/runrig")


class Unreachable(Unavailable):
    """No server answered. One may be back soon."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    token: str | None = field(default=None, repr=False)
    socket: Path | None = None
    password: tuple[str, str] | None = field(default=None, repr=False)  # With its user's name first.


class Login(Model):
    """`id` is that of a token which was made for this login alone."""

    url: str
    token: str
    id: str | None = None


def home_folder(system: bool = False) -> Path:
    if chosen := os.environ.get("RUNRIG_HOME"):
        return Path(os.path.expanduser(chosen)).absolute()  # noqa: PTH111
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
        "no server is running: start one with `runrig up --detach`, or use another with `runrig login URL`"
    )


def saved_login() -> Login | None:
    path = home_folder() / LOGIN_FILE
    try:
        return Login.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    except (OSError, ValueError):
        raise Invalid(f"{path} is damaged: run `runrig login URL` again, or delete it") from None


def save_login(login: Login) -> None:
    try:
        home_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=home_folder(), delete=False) as draft:  # Its owner's alone.
            draft.write(login.model_dump_json())
        Path(draft.name).replace(home_folder() / LOGIN_FILE)
    except OSError as error:
        raise Unavailable(
            f"cannot write in {home_folder()} ({error.strerror}): set RUNRIG_HOME to a folder of yours"
        ) from None


def tidy_url(url: str) -> str:
    return url.strip().rstrip("/")


def locate(url: str | None, token: str | None) -> Endpoint:
    """Of a login and this account's own server, the later counts."""
    token = token or os.environ.get("RUNRIG_TOKEN")
    if url := url or os.environ.get("RUNRIG_URL"):
        login = None if token else saved_login()
        return Endpoint(tidy_url(url), login.token if login and login.url == tidy_url(url) else token)
    login = saved_login()
    if login and not (own_server() and _written(ADDRESS_FILE) > _written(LOGIN_FILE)):
        return Endpoint(login.url, token or login.token)
    found = on_this_machine()
    return replace(found, token=token or found.token)


def is_set_up() -> bool:
    """Whether there is a server to talk to, though it may not answer."""
    with suppress(Unreachable):
        return bool(locate(None, None))
    return False


def _written(name: str) -> int:
    with suppress(OSError):
        return (home_folder() / name).stat().st_mtime_ns
    return 0
