"""Runs wait out a store or a database that is down, or a full disk, which would else fail the whole queue."""

import errno
import time

PATIENCE_SECONDS = 300


def is_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


class Outages:
    """Only this server's own tries count, since a store may well have come back while none ran."""

    def __init__(self) -> None:
        self._failed: dict[str, tuple[float, float]] = {}  # By run, when it first and last did.

    def resting(self, run: str) -> bool:
        """Tries grow rarer, since each may fill the disk anew."""
        first, last = self._failed.get(run, (0, 0))
        return time.monotonic() < last + (last - first) / 4

    def bears(self, run: str) -> bool:
        """Note a failed try, and say whether to make another."""
        now = time.monotonic()
        first, _ = self._failed.get(run, (now, now))
        self._failed[run] = first, now
        return now - first < PATIENCE_SECONDS

    def forget(self, run: str) -> None:
        self._failed.pop(run, None)
