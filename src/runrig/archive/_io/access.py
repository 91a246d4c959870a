"""Which credentials go with which address. Each is sent to its own host and to no other."""

import json
import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import quote, urlsplit

from runrig.archive._errors import ReadError
from runrig.archive._io import hrefs, http, s3
from runrig.archive._io.process import PerProcess

_tokens: dict[str, tuple[str, float]] = {}
_token_lock = PerProcess(threading.Lock)


@dataclass(frozen=True)
class BlobSigner:
    """Planetary Computer's short-lived tokens, one for each storage container, fetched at read time."""

    tokens: str
    hosts: str

    def _service(self, url: str) -> str | None:
        parts = urlsplit(url)
        host = parts.hostname or ""
        if not host.endswith(self.hosts) or "sig=" in parts.query:
            return None
        container = parts.path.lstrip("/").partition("/")[0]
        return f"{self.tokens.rstrip('/')}/{host.partition('.')[0]}/{quote(container)}"

    def sign(self, url: str) -> str:
        if not (service := self._service(url)):
            return url
        with _token_lock.value:
            token, expiry = _tokens.get(service, ("", 0.0))
            if expiry - time.time() < 60:
                token, expiry = _tokens[service] = self._fetch(service)
        return f"{url}{'&' if '?' in url else '?'}{token}"

    def _fetch(self, service: str) -> tuple[str, float]:
        key = os.environ.get("PC_SDK_SUBSCRIPTION_KEY")
        who = Access(hrefs.origin(service), {"Ocp-Apim-Subscription-Key": key} if key else {})
        try:
            reply = json.loads(http.fetch(service, who))
            return str(reply["token"]), datetime.fromisoformat(reply["msft:expiry"]).timestamp()
        except (ValueError, KeyError, TypeError):
            raise ReadError(f"{service} did not answer with a token. Try again later.") from None

    def forget(self, url: str) -> None:
        _tokens.pop(self._service(url) or "", None)


@dataclass(frozen=True, eq=False)
class Access:
    """An archive's credentials. `headers` go to the origin `home` alone."""

    home: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    signer: BlobSigner | None = None
    buckets: Mapping[str, s3.Service] = field(default_factory=dict)
    plug_in: Callable[[str], tuple[str, Mapping[str, str]]] | None = None

    def service(self, href: str) -> s3.Service:
        return self.buckets.get(hrefs.split_bucket(href)[0], s3.Service())

    def prepare(self, href: str) -> tuple[str, Mapping[str, str]]:
        if hrefs.is_bucket(href):
            return self.service(href).prepare(href)
        href = hrefs.absolute(href)
        if self.plug_in:
            return self.plug_in(href)
        url = self.signer.sign(href) if self.signer else href
        return url, self.headers if self.headers and hrefs.origin(url) == self.home else {}

    def refused(self, href: str, headers: Mapping[str, str]) -> None:
        if hrefs.is_bucket(href):
            self.service(href).refused(href, headers)
        elif self.signer:
            self.signer.forget(href)

    def cure(self, href: str) -> str:
        if hrefs.is_bucket(href):
            return self.service(href).cure()
        return "Give a token to ee.Initialize(token=...), or set RUNRIG_ARCHIVE and RUNRIG_ARCHIVE_TOKEN."
