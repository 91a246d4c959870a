"""HTTP requests, with retries. Credentials are worked out again for every address, redirects included."""

import json
import random
import time
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Protocol, TypeVar
from urllib.parse import urljoin
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import BaseHTTPResponse

from runrig.archive._errors import ChangedError, MissingError, ReadError, RejectedError, UnreachableError
from runrig.archive._io import hrefs
from runrig.archive._io.process import PerProcess

T = TypeVar("T")

ATTEMPTS = 5
FIRST_PAUSE = 0.2
MAX_DOCUMENT = 256 << 20
CONNECT_SECONDS, READ_SECONDS = 15, 60
AGENT = "runrig-archive"
_TIMEOUT = urllib3.Timeout(connect=CONNECT_SECONDS, read=READ_SECONDS)
_managers: PerProcess[dict[str | None, urllib3.PoolManager]] = PerProcess(dict)


class Authority(Protocol):
    def prepare(self, href: str) -> tuple[str, Mapping[str, str]]:
        """The URL to ask for, and the headers that may go with it."""

    def refused(self, href: str, headers: Mapping[str, str]) -> None:
        """Forget whatever signature the server turned down."""

    def cure(self, href: str) -> str: ...


class TransientError(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, cause: str, pause: float = 0) -> None:
        super().__init__(cause)
        self.pause = pause


def persist(href: str, attempt: Callable[[], T]) -> T:
    """Run an attempt until it succeeds, fails for good, or has failed ATTEMPTS times."""
    for number in range(ATTEMPTS):
        try:
            return attempt()
        except TransientError as error:
            cause, pause = str(error), error.pause
        except urllib3.exceptions.SSLError as error:
            cause, pause = str(error), 0
        except urllib3.exceptions.HTTPError as error:
            # The error's own text may hold a signed URL.
            cause, pause = f"{type(error).__name__}: {error.__cause__ or 'the connection broke'}", 0
        if number < ATTEMPTS - 1:
            time.sleep(max(pause, FIRST_PAUSE * 2**number * random.uniform(0.5, 1)))
    raise UnreachableError(
        f"Could not read {hrefs.shown(href)} in {ATTEMPTS} attempts ({cause}). "
        "Check the address and the network, then try again."
    )


@lru_cache(256)
def proxy(origin: str) -> str | None:
    scheme, _, host = origin.partition("://")
    return None if proxy_bypass(host) else getproxies().get(scheme)


def _manager(url: str) -> urllib3.PoolManager:
    via = proxy(hrefs.origin(url))
    if via not in _managers.value:
        options: dict[str, Any] = {"num_pools": 32, "maxsize": 128, "retries": False, "timeout": _TIMEOUT}
        made = urllib3.ProxyManager(via, **options) if via else urllib3.PoolManager(**options)
        _managers.value.setdefault(via, made)
    return _managers.value[via]


def abandon(response: BaseHTTPResponse) -> None:
    """Give up a reply whose body may be large."""
    response.close()
    response.release_conn()


def send(
    href: str, who: Authority, headers: Mapping[str, str], body: bytes | None = None
) -> BaseHTTPResponse:
    """One attempt at a GET, or a POST of `body`. The reply is a success whose body is still unread."""
    renewed = False
    for _ in range(10):
        url, secret = who.prepare(href)
        sent = {"User-Agent": AGENT, **headers, **secret}
        response = _manager(url).urlopen(
            "GET" if body is None else "POST", url, False, headers=sent, body=body, preload_content=False
        )
        status, reply = response.status, response.headers
        if status in (200, 206):
            return response
        detail = " ".join(response.read(300).decode(errors="replace").split())
        abandon(response)
        if status in (301, 302, 303, 307, 308) and "Location" in reply:
            href = urljoin(url, reply["Location"])
            body = None if status == 303 else body
            if not href.startswith(("http://", "https://")):
                raise ReadError(f"{hrefs.shown(url)} redirects to {hrefs.shown(href)}, which is not HTTP.")
        elif not renewed and (status in (401, 403) or "x-amz-bucket-region" in reply):
            who.refused(href, reply)
            renewed = True
        else:
            raise _failure(href, who, status, detail, reply.get("Retry-After", ""))
    raise ReadError(f"{hrefs.shown(href)} redirects more than 10 times. Check the address.")


def _failure(href: str, who: Authority, status: int, detail: str, retry_after: str) -> Exception:
    name = hrefs.shown(href)
    if status in (408, 429) or status >= 500:
        return TransientError(f"HTTP {status}", min(int(retry_after), 30) if retry_after.isdigit() else 0)
    if status in (401, 403):
        return ReadError(f"Access to {name} was refused (HTTP {status}). {who.cure(href)}")
    if status in (404, 410):
        return MissingError(f"{name} does not exist (HTTP {status}). Check the address, or index again.")
    if status == 416:
        return ChangedError(f"{name} is shorter than it should be. Fetch or index it again.")
    return RejectedError(f"{name} turned the request down (HTTP {status}): {detail}")


def fetch(href: str, who: Authority, post: Any = None, headers: Mapping[str, str] | None = None) -> bytes:
    """A whole document, by GET or by a POST of JSON."""
    body = None if post is None else json.dumps(post).encode()
    sent = {"Accept-Encoding": "gzip", **(headers or {})}
    if body is not None:
        sent["Content-Type"] = "application/json"

    def attempt() -> bytes:
        response = send(href, who, sent, body)
        content = bytearray()
        for chunk in response.stream(1 << 20):
            content += chunk
            if len(content) > MAX_DOCUMENT:
                abandon(response)
                raise ReadError(f"{hrefs.shown(href)} is over {MAX_DOCUMENT >> 20} MiB: split it up.")
        return bytes(content)

    return persist(href, attempt)
