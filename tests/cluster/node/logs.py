"""A container's log, as the kubelet serves it."""

import asyncio
import bisect
import io
import time
from contextlib import suppress
from datetime import datetime

from aiohttp import web

from tests.cluster.node.api import timestamp

LONGEST_LINE = 16 << 10


def _choose(pod, container, previous):
    name, subject = container["name"], f'container "{container["name"]}" in pod "{pod.name}"'
    attempts = pod.attempts[name]
    if previous:
        # While a container waits to start again, its last run is the previous one too.
        attempts = attempts if not pod.finished and pod.is_due(container) else attempts[:-1]
        problem = f"previous terminated {subject} not found"
    elif pod.finished:
        problem = f"{subject} is {'not available' if pod.rejected else 'terminated'}"
    else:
        reason = pod.waiting[name].reason if name in pod.waiting else "ContainerCreating"
        problem = f"{subject} is waiting to start: {reason}"
    if not attempts:
        raise web.HTTPBadRequest(text=problem)
    return attempts[-1]


async def _batches(attempt, file, follow, request):
    """Yield the lines so far, and then new ones, each with its time in nanoseconds.

    Like containerd, this holds back a line that has no end yet, unless it is long.
    """
    offset = 0
    while request.transport and not request.transport.is_closing():
        ended = attempt.end
        if not ended:
            attempt.mark()
        file.seek(offset)
        lines = io.BytesIO(file.read((attempt.marks[-1][0] if attempt.marks else 0) - offset)).readlines()
        if lines and not ended and not lines[-1].endswith(b"\n") and len(lines[-1]) < LONGEST_LINE:
            lines.pop()
        batch = []
        for line in lines:
            offset += len(line)
            size, moment = attempt.marks[bisect.bisect_left(attempt.marks, (offset, 0))]
            batch.append((moment - (size - offset), line))
        yield batch
        if ended or not follow:
            return
        await asyncio.sleep(0.05)


async def send(request, pod, container):
    query = request.query
    follow, stamped, previous = (query.get(key) == "true" for key in ("follow", "timestamps", "previous"))
    tail, room = (int(query[key]) if key in query else None for key in ("tailLines", "limitBytes"))
    since = datetime.fromisoformat(query["sinceTime"]).timestamp() if "sinceTime" in query else 0
    if "sinceSeconds" in query:
        since = time.time() - int(query["sinceSeconds"])
    attempt = _choose(pod, container, previous)
    if pod.removed:
        # The kubelet has sent its 200 by the time it finds out, so this arrives as if it were the log.
        return web.Response(text=f"unable to retrieve container logs for {attempt.facts['id']}")
    response, at_start = web.StreamResponse(headers={"Content-Type": "text/plain"}), True
    with attempt.log.open("rb") as file, suppress(ConnectionError):
        await response.prepare(request)
        async for batch in _batches(attempt, file, follow, request):
            chunk = bytearray()
            for moment, line in batch if tail is None else batch[max(0, len(batch) - tail) :]:
                if moment >= since * 1e9:
                    if stamped and at_start:
                        chunk += f"{timestamp(moment // 10**9)[:-1]}.{moment % 10**9:09}Z ".encode()
                    chunk += line
                    at_start = line.endswith(b"\n")
            tail = None
            if chunk:
                await response.write(chunk[:room])
            if room is not None and (room := room - len(chunk)) <= 0:
                break
    return response
