"""The server's side of SPDY/3.1, as far as Kubernetes uses it: streams that the client opens, and no windows.

The API server speaks it to a kubelet for kubectl, even when kubectl itself speaks WebSocket.
"""

import asyncio
import mmap
import struct
import zlib
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path

from aiohttp import web

SYN_STREAM, SYN_REPLY, RST_STREAM, PING = 1, 2, 3, 6
CONTROL, FIN = 0x80030000, 1
DICTIONARY_START = b"\0\0\0\x07options\0\0\0\x04head"
DICTIONARY_LENGTH, DICTIONARY_CHECKSUM = 1423, 0xE3C6A7C2


@cache
def _dictionary(kubectl):
    """The protocol's fixed zlib dictionary for headers, which every SPDY client has within it."""
    with Path(kubectl).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as program:
        start = program.find(DICTIONARY_START)
        found = program[start : start + DICTIONARY_LENGTH]
    assert zlib.adler32(found) == DICTIONARY_CHECKSUM, f"{kubectl} has no SPDY dictionary"
    return found


def _headers(block):
    words, offset = [], 4
    while offset < len(block):
        end = offset + 4 + int.from_bytes(block[offset : offset + 4])
        words.append(block[offset + 4 : end].decode())
        offset = end
    return dict(zip(words[::2], words[1::2], strict=True))


class Stream:
    def __init__(self, connection, number, headers):
        self._connection, self._number, self.headers = connection, number, headers
        self.incoming = asyncio.StreamReader()

    async def write(self, data):
        await self._connection.send(self._number, 0, data)

    async def close(self):
        await self._connection.send(self._number, FIN, b"")


class Connection:
    def __init__(self, reader, writer, dictionary):
        self._reader, self._writer = reader, writer
        self._inflate, self._deflate = (
            zlib.decompressobj(zdict=dictionary),
            zlib.compressobj(zdict=dictionary),
        )
        self._streams, self._opened = {}, asyncio.Queue()
        self.receiving = asyncio.create_task(self._receive())

    async def send(self, head, flags, body):
        if self._writer.is_closing():
            raise ConnectionResetError
        self._writer.write(struct.pack(">II", head, flags << 24 | len(body)) + body)
        await self._writer.drain()

    async def accept(self):
        """The next stream that the client opens, or None once it has gone."""
        return await self._opened.get()

    async def _receive(self):
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                head, rest = struct.unpack(">II", await self._reader.readexactly(8))
                await self._take(head, rest >> 24, await self._reader.readexactly(rest & 0xFFFFFF))
        for stream in self._streams.values():
            stream.incoming.feed_eof()
        self._opened.put_nowait(None)

    async def _take(self, head, flags, body):
        number = int.from_bytes(body[:4]) if head >> 31 else head
        if head == CONTROL | PING:
            await self.send(head, 0, body)
        elif head == CONTROL | SYN_STREAM:
            self._streams[number] = Stream(self, number, _headers(self._inflate.decompress(body[10:])))
            no_headers = self._deflate.compress(bytes(4)) + self._deflate.flush(zlib.Z_SYNC_FLUSH)
            await self.send(CONTROL | SYN_REPLY, 0, body[:4] + no_headers)
            self._opened.put_nowait(self._streams[number])
        elif head in self._streams:
            self._streams[head].incoming.feed_data(body)
        finished = flags & FIN and head in (number, CONTROL | SYN_STREAM)
        if (finished or head == CONTROL | RST_STREAM) and number in self._streams:
            self._streams.pop(number).incoming.feed_eof()


@asynccontextmanager
async def upgrade(request, protocol, kubectl):
    """Take a request's connection over from aiohttp, which knows no upgrade but WebSocket."""
    offered = ",".join(request.headers.getall("X-Stream-Protocol-Version", [])).replace(" ", "").split(",")
    if protocol not in offered:
        raise web.HTTPForbidden(text=f"unable to upgrade: the stand-in node speaks only {protocol}")
    dictionary = await asyncio.to_thread(_dictionary, kubectl)
    transport, reader = request.transport, asyncio.StreamReader()
    receiver = asyncio.StreamReaderProtocol(reader)
    transport.set_protocol(receiver)
    receiver.connection_made(transport)
    writer = asyncio.StreamWriter(transport, receiver, reader, asyncio.get_running_loop())
    lines = ["HTTP/1.1 101 Switching Protocols", "Connection: Upgrade", "Upgrade: SPDY/3.1"]
    writer.write("\r\n".join([*lines, f"X-Stream-Protocol-Version: {protocol}", "", ""]).encode())
    connection = Connection(reader, writer, dictionary)
    try:
        yield connection
        # To close first could cut off what the client has yet to read.
        await asyncio.wait([connection.receiving], timeout=2)
    finally:
        connection.receiving.cancel()
        writer.close()
        request.protocol.connection_lost(None)
