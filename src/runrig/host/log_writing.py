"""Add a member's output to its run's one log, which other members write to too. A supervisor imports this."""

import os
import time

_FULL = b"\nrunrig: this log is full, and keeps no more; write long output to a file\n"
_HOLD_SECONDS, _HOLD_BYTES = 1.0, 1 << 16


class LogWriter:
    """With a `label`, only whole lines are written, each behind it. Each write is one append."""

    def __init__(self, path: str, limit: int, label: str) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self._limit, self._label = limit, label.encode()
        self._held, self._held_at = b"", 0.0

    def add(self, data: bytes) -> None:
        if not self._label:
            self._append(data)
            return
        lines, end, rest = (self._held + data).rpartition(b"\n")
        if end or not self._held:
            self._held_at = time.monotonic()
        self._held = rest
        if end:
            self._append(self._labelled(lines))

    def flush(self, everything: bool = False) -> None:
        """End a line that has been left open for long, as a progress bar's is."""
        overdue = time.monotonic() - self._held_at > _HOLD_SECONDS or len(self._held) > _HOLD_BYTES
        if self._held and (everything or overdue):
            self.add(b"\n")

    def close(self) -> None:
        os.close(self._file)

    def _labelled(self, lines: bytes) -> bytes:
        lines = (lines + b"\n").replace(b"\r\n", b"\n")[:-1]
        again = lines.replace(b"\n", b"\n" + self._label).replace(b"\r", b"\r" + self._label)
        return self._label + again + b"\n"

    def _append(self, data: bytes) -> None:
        try:
            if data and (room := self._limit - os.fstat(self._file).st_size) > 0:
                os.write(self._file, data if len(data) < room else data + _FULL)
        except OSError:
            return  # A full disk costs the log, not the work.
