"""`kubectl exec`: a command run with a container's variables, in its working folder."""

import asyncio
import json
import os
import secrets
import termios
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from aiohttp import web

from tests.cluster import processes
from tests.cluster.node import channels, spdy
from tests.cluster.node.containers import start_error
from tests.cluster.node.volumes import rewrite

# In the order of their WebSocket channels, each with the parameter that asks for it.
STREAMS = {"stdin": "input", "stdout": "output", "stderr": "error", "error": None, "resize": "tty"}
CHUNK = 32 << 10


async def _copy_out(reader, stream):
    with suppress(OSError):  # A terminal ends with EIO.
        while data := await reader.read(CHUNK):
            # A command goes on after its client has left, and must not block on its output.
            with suppress(ConnectionError):
                await stream.write(data)


async def _copy_in(stream, pipe, closes):
    while data := await stream.incoming.read(CHUNK):
        if not pipe.is_closing():
            pipe.write(data)
    if closes:
        pipe.close()


async def _resize(stream, terminal):
    text = ""
    while data := await stream.incoming.read(CHUNK):
        *sizes, text = (text + data.decode()).split("}")
        for size in sizes:
            wanted = {name.lower(): value for name, value in json.loads(size + "}").items()}
            termios.tcsetwinsize(terminal, (wanted["height"], wanted["width"]))


async def _spawn(attempt, command, **pipes):
    options = {"cwd": attempt.facts["directory"], "env": attempt.facts["env"], "start_new_session": True}
    process = await asyncio.create_subprocess_exec(*command, **options, **pipes)
    record = attempt.folder / f"exec-{secrets.token_hex(4)}"
    with suppress(OSError):  # It may have ended already.
        processes.write(record, Path(f"/proc/{process.pid}/stat").read_text())
    return process


async def _run_piped(attempt, command, streams, helpers):
    pipes = {name: PIPE if name in streams else DEVNULL for name in ("stdin", "stdout", "stderr")}
    process = await _spawn(attempt, command, **pipes)
    if process.stdin:
        helpers.append(asyncio.create_task(_copy_in(streams["stdin"], process.stdin.transport, closes=True)))
    outputs = [name for name in ("stdout", "stderr") if name in streams]
    await asyncio.gather(*(_copy_out(getattr(process, name), streams[name]) for name in outputs))
    return await process.wait()


async def _run_in_terminal(attempt, command, streams, helpers):
    loop, reader, (master, slave) = asyncio.get_running_loop(), asyncio.StreamReader(), os.openpty()
    screen, _ = await loop.connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(master, "rb")
    )
    keys, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(os.dup(master), "wb"))
    helpers.append(asyncio.create_task(_resize(streams["resize"], master)))
    if "stdin" in streams:
        helpers.append(asyncio.create_task(_copy_in(streams["stdin"], keys, closes=False)))
    shown = asyncio.create_task(_copy_out(reader, streams.get("stdout") or streams["resize"]))
    try:
        # A session's leader gains a controlling terminal by opening one.
        opener = ["/bin/sh", "-c", 'TERM=${TERM:-xterm} exec "$@" <>"$0" >&0 2>&0', os.ttyname(slave)]
        return await (await _spawn(attempt, [*opener, *command])).wait()
    finally:
        os.close(slave)
        await asyncio.wait([shown], timeout=2)
        screen.close()
        keys.abort()


async def _converse(attempt, command, streams):
    helpers, status = [], {"metadata": {}, "status": "Success"}
    if error := start_error(command[0], attempt.facts["env"], attempt.facts["directory"]):
        message = (
            f'Internal error occurred: error executing command in container: exec: "{command[0]}": {error}'
        )
        status |= {"status": "Failure", "reason": "InternalError", "message": message, "code": 500}
    elif code := await (_run_in_terminal if "resize" in streams else _run_piped)(
        attempt, command, streams, helpers
    ):
        code = code if code > 0 else 128 - code
        status |= {
            "status": "Failure",
            "reason": "NonZeroExitCode",
            "message": f"command terminated with non-zero exit code: {code}",
            "details": {"causes": [{"reason": "ExitCode", "message": str(code)}]},
        }
    for helper in helpers:
        helper.cancel()
    with suppress(ConnectionError):
        await streams["error"].write(json.dumps(status).encode())
        for stream in streams.values():
            await stream.close()


async def serve(request, pod, container):
    attempt = pod.latest(container["name"])
    if not attempt or attempt.end or not pod.volumes.ready:
        raise web.HTTPInternalServerError(text=f'container not found ("{container["name"]}")')
    mounts = pod.volumes.mounts(container)
    command = [rewrite(word, mounts) for word in request.query.getall("command", [])]
    wanted = [name for name, flag in STREAMS.items() if not flag or request.query.get(flag) == "1"]
    if "resize" in wanted and "stderr" in wanted:
        wanted.remove("stderr")  # A terminal has one output.
    if not command or not {"stdin", "stdout", "stderr"} & set(wanted):
        raise web.HTTPBadRequest(text="give a command, and at least one of stdin, stdout and stderr")
    if channels.is_wanted(request):
        async with channels.upgrade(request, len(STREAMS)) as (response, opened):
            streams = {name: channel for name, channel in zip(STREAMS, opened, strict=True) if name in wanted}
            # An empty message on the first channel that can be read says that all is ready.
            await next(streams[name] for name in ("stdout", "stderr", "error") if name in streams).write(b"")
            await _converse(attempt, command, streams)
        return response
    async with spdy.upgrade(request, channels.PROTOCOL, pod.node.settings.kubectl) as connection:
        streams = {}
        while len(streams) < len(wanted) and (stream := await connection.accept()):
            streams[stream.headers["streamtype"]] = stream
        if len(streams) == len(wanted):
            await _converse(attempt, command, streams)
    return web.Response()
