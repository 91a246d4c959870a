"""`kubectl port-forward`. Pods share this machine's loopback, but only a pod's own ports can be reached."""

import asyncio
from contextlib import closing, suppress

import psutil
from aiohttp import web

from tests.cluster.credentials import LOOPBACK
from tests.cluster.node import channels, spdy

CHUNK = 32 << 10


def _listens(pod, port):
    attempts = [attempts[-1] for attempts in pod.attempts.values() if attempts]
    for process in (process for attempt in attempts for process in attempt.members()):
        with suppress(psutil.Error):
            sockets = process.net_connections("tcp")
            if any(each.status == psutil.CONN_LISTEN and each.laddr.port == port for each in sockets):
                return True
    return False


async def _relay(pod, port, data):
    if not _listens(pod, port):
        raise ConnectionRefusedError("connection refused")
    reader, writer = await asyncio.open_connection(LOOPBACK, port)

    async def inward():
        with suppress(OSError):
            while chunk := await data.incoming.read(CHUNK):
                writer.write(chunk)
                await writer.drain()
        # Like containerd, give the other direction a second once one has ended.
        await asyncio.sleep(1)
        writer.close()

    with closing(writer):
        sending = asyncio.create_task(inward())
        try:
            while chunk := await reader.read(CHUNK):
                await data.write(chunk)
        finally:
            sending.cancel()


async def _forward(pod, port, data, error):
    with suppress(ConnectionError):
        try:
            await _relay(pod, port, data)
        except OSError as cause:
            await error.write(f"error forwarding port {port} to pod {pod.name}: {cause}".encode())
        await data.close()
        await error.close()


async def serve(request, pod):
    if channels.is_wanted(request):
        ports = [int(port) for listed in request.query.getall("port", []) for port in listed.split(",")]
        if not ports:
            raise web.HTTPBadRequest(text='query parameter "port" is required')
        async with channels.upgrade(request, 2 * len(ports)) as (response, opened):
            # Each port has a channel for data and one for errors, and both begin with its number.
            for number, channel in enumerate(opened):
                await channel.write(ports[number // 2].to_bytes(2, "little"))
            pairs = zip(ports, opened[::2], opened[1::2], strict=True)
            await asyncio.gather(*(_forward(pod, *pair) for pair in pairs))
        return response
    upgrade = spdy.upgrade(request, "portforward.k8s.io", pod.node.settings.kubectl)
    async with upgrade as connection, asyncio.TaskGroup() as tasks:
        pairs = {}
        while stream := await connection.accept():
            pair = pairs.setdefault(stream.headers["requestid"], {})
            pair[stream.headers["streamtype"]] = stream
            if len(pair) == 2:
                tasks.create_task(_forward(pod, int(stream.headers["port"]), **pair))
                del pairs[stream.headers["requestid"]]
    return web.Response()
