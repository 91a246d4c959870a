"""The common request, a byte range answered by a plain 206, sent straight down a kept socket.

A general client spends about as long on each request's headers as inflating half a tile takes. So this
handles the one common case, and gives up on any other: a proxy, a redirect, a refusal or a broken
connection. The caller then asks again through `http`, which has the retries and the messages.
"""

import os
import re
import socket
import ssl
import struct
import time
import weakref
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from runrig.archive._io import http
from runrig.archive._io.process import PerProcess

MAX_HEAD = 8 << 10
MAX_IDLE_SECONDS = 15
MAX_IDLE_SOCKETS = 128
_URL = re.compile(
    r"((https?)://(([a-zA-Z0-9.-]+)(?::(\d{1,5}))?))((?!.*/\.)/[\w.~%!$&'()*+,;=:@/?-]*)", re.ASCII
)
_FIELD = re.compile(
    rb"\r\n(content-range|content-length|etag|last-modified|transfer-encoding|connection): *([^\r]*)",
    re.IGNORECASE,
)
_RANGE = re.compile(rb"bytes (\d+)-(\d+)/(\d+)")


class Reply(NamedTuple):
    body: memoryview
    size: int  # Of the whole file.
    version: str


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


class Line:
    """One connection, with at most one request on it."""

    def __init__(self, origin: str, connected: socket.socket) -> None:
        self.origin, self.socket, self.used = origin, connected, 0.0
        self._wait = 0
        weakref.finalize(self, connected.close)
        if os.name == "posix" and not isinstance(connected, ssl.SSLSocket):
            # With the deadline left to the kernel, a body arrives in one call, and takes the GIL once.
            connected.settimeout(None)
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                connected.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", http.READ_SECONDS, 0))
            self._wait = socket.MSG_WAITALL
        else:
            connected.settimeout(http.READ_SECONDS)

    def _receive(self, into: memoryview, flags: int) -> int:
        if not (count := self.socket.recv_into(into, 0, flags)):
            raise ConnectionError
        return count

    def answer(self, start: int, length: int) -> Reply | None:
        """None if the reply is not the common one. It raises OSError if the connection breaks."""
        buffer = np.empty(MAX_HEAD + length, np.uint8).data
        have, head, found = 0, b"", b""
        while not found and have < MAX_HEAD:
            have += self._receive(buffer[have:], 0)
            head, found, _ = bytes(buffer[: min(have, MAX_HEAD)]).partition(b"\r\n\r\n")
        fields = {name.lower(): value.strip() for name, value in _FIELD.findall(head)}
        span = _RANGE.fullmatch(fields.get(b"content-range", b""))
        if not (found and span and head.startswith(b"HTTP/1.1 206")) or b"transfer-encoding" in fields:
            return None
        first, last, size = map(int, span.groups())
        length, begin = min(length, size - start), len(head) + len(found)
        if (first, last, fields.get(b"content-length")) != (start, start + length - 1, b"%d" % length):
            return None
        while have < begin + length:
            have += self._receive(buffer[have : begin + length], self._wait)
        idle = _idle.value.setdefault(self.origin, [])
        if (
            have == begin + length
            and fields.get(b"connection", b"").lower() != b"close"
            and len(idle) < MAX_IDLE_SOCKETS
        ):
            self.used = time.monotonic()
            idle.append(self)
        version = fields.get(b"etag") or fields.get(b"last-modified", b"")
        return Reply(buffer[begin : begin + length], size, version.decode("latin-1").strip('"'))


_idle: PerProcess[dict[str, list[Line]]] = PerProcess(dict)


def _line(origin: str, secure: bool, host: str, port: int) -> Line:
    try:
        if (line := _idle.value[origin].pop()).used > time.monotonic() - MAX_IDLE_SECONDS:
            return line
    except LookupError:
        pass
    for name, lines in list(_idle.value.items()):
        if all(line.used < time.monotonic() - MAX_IDLE_SECONDS for line in lines):
            _idle.value.pop(name, None)
    connected = socket.create_connection((host, port), http.CONNECT_SECONDS)
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Line(origin, _tls().wrap_socket(connected, server_hostname=host) if secure else connected)


def ask(url: str, headers: Mapping[str, str], start: int, length: int) -> Line | None:
    """Send a request, whose answer may wait while others are sent. None if it is not the common one."""
    parts, fields = _URL.fullmatch(url), [f"{name}: {value}" for name, value in headers.items()]
    if not parts or http.proxy(parts[1]) or not all(each.isascii() and each.isprintable() for each in fields):
        return None
    origin, scheme, authority, host, port, target = parts.groups()
    fields += [
        f"Range: bytes={start}-{start + length - 1}",
        f"User-Agent: {http.AGENT}",
        "Accept-Encoding: identity",
    ]
    authority = authority.removesuffix(":443" if scheme == "https" else ":80")
    request = "\r\n".join([f"GET {target} HTTP/1.1", f"Host: {authority}", *fields, "\r\n"])
    try:
        line = _line(origin, scheme == "https", host, int(port or (443 if scheme == "https" else 80)))
        line.socket.sendall(request.encode())
    except (OSError, OverflowError, UnicodeError):
        return None
    return line
