"""What to start for one member of an attempt, and as whom."""

import os
import pwd
import shutil
from contextlib import suppress
from dataclasses import dataclass, field

from runrig.model.errors import Invalid
from runrig.model.quantities import GIB

GRACE_SECONDS = 10
LOG_LIMIT = GIB
DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin"


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int
    groups: list[int]
    home: str

    @classmethod
    def of(cls, uid: int) -> "Account":
        try:
            entry = pwd.getpwuid(uid)
        except KeyError:
            if uid == os.geteuid():  # A container may run the server under a bare number.
                return cls(f"uid-{uid}", uid, os.getegid(), os.getgroups(), "/")
            raise Invalid(
                f"uid {uid} has no account on this machine: ask its administrator for one"
            ) from None
        return cls(
            entry.pw_name, uid, entry.pw_gid, os.getgrouplist(entry.pw_name, entry.pw_gid), entry.pw_dir
        )

    @property
    def environment(self) -> dict[str, str]:
        return {"HOME": self.home, "USER": self.name, "LOGNAME": self.name, "PATH": DEFAULT_PATH}


def shell_of(uid: int) -> str:
    """A service's account often has none that works."""
    with suppress(KeyError):
        own = pwd.getpwuid(uid).pw_shell
        if not own.endswith(("/nologin", "/false")) and os.access(own, os.X_OK):
            return own
    return shutil.which("bash", path=DEFAULT_PATH) or "/bin/sh"


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    env: dict[str, str]
    directory: str
    umask: int = 0o022
    account: Account | None = None  # None keeps the server's own.
    time_limit: float | None = None
    remove: list[str] | None = None  # For a container: the command that ends and removes it.
    identify: list[str] | None = None  # And the one that prints its image's digest.
    cgroup: str | None = None  # The folder of one to start in.
    masked: list[str] = field(default_factory=list)
    grace: float = GRACE_SECONDS
    log_limit: int = LOG_LIMIT
    log_with: str | None = None  # The member whose log it adds to, if not its own.
    label: str = ""  # What each of its lines starts with there.
