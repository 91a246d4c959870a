"""Encrypt what must not be readable in the database or its backups."""

import base64
import hashlib
import hmac
from pathlib import Path

from runrig.model.errors import Invalid, Unavailable
from runrig.server.home import secret_of
from runrig.server.settings import SHORTEST_SECRET, variable

KEY_FILE = "secret.key"
KEY_FACT = "key"  # The fingerprint of the key that the server last started with.


def key_of(home: Path) -> str:
    return variable("RUNRIG_SECRET_KEY") or secret_of(home, KEY_FILE)


def fingerprint(key: str) -> str:
    return hmac.digest(key.encode(), b"fingerprint", "sha256").hex()[:32]


class Sealer:
    """The key is RUNRIG_SECRET_KEY, or else a file in the home that is made on first use."""

    def __init__(self, home: Path) -> None:
        from cryptography.fernet import Fernet  # Most servers never need it.

        secret = key_of(home)
        if len(secret) < SHORTEST_SECRET:
            raise Invalid("the server's secret key is too short: make one with `openssl rand -hex 32`")
        self._fernet = Fernet(base64.urlsafe_b64encode(hashlib.sha256(secret.encode()).digest()))

    def seal(self, text: str) -> str:
        return self._fernet.encrypt(text.encode()).decode()

    def unseal(self, sealed: str, cure: str) -> str:
        from cryptography.fernet import InvalidToken

        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken:
            raise Unavailable(
                f"its credentials were sealed with another key: restore {KEY_FILE} or RUNRIG_SECRET_KEY, "
                f"or {cure}"
            ) from None
