"""Kubernetes' numbered channels over one WebSocket: each message starts with its channel's number."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import WSMsgType, web

PROTOCOL = "v4.channel.k8s.io"


def is_wanted(request):
    return request.headers.get("Upgrade", "").lower() == "websocket"


class Channel:
    """It has the methods of a SPDY stream."""

    def __init__(self, socket, number):
        self._socket, self._number, self.incoming = socket, number, asyncio.StreamReader()

    async def write(self, data):
        await self._socket.send_bytes(bytes([self._number]) + data)

    async def close(self):
        """This version of the protocol cannot close one channel."""


@asynccontextmanager
async def upgrade(request, count):
    """Yield the response and its channels."""
    socket = web.WebSocketResponse(protocols=[PROTOCOL], compress=False, max_msg_size=0)
    if socket.can_prepare(request).protocol != PROTOCOL:
        raise web.HTTPForbidden(text=f"unable to upgrade: the stand-in node speaks only {PROTOCOL}")
    await socket.prepare(request)
    channels = [Channel(socket, number) for number in range(count)]

    async def receive():
        async for message in socket:
            data = message.data.encode() if message.type == WSMsgType.TEXT else message.data
            if message.type != WSMsgType.ERROR and data and data[0] < count:
                channels[data[0]].incoming.feed_data(data[1:])
        for channel in channels:
            channel.incoming.feed_eof()

    receiving = asyncio.create_task(receive())
    try:
        yield socket, channels
    finally:
        await socket.close()
        receiving.cancel()
