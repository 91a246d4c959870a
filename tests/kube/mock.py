"""A mock of an API server on loopback, with TLS: a few documents, and one pod's exec and portforward.

The streams follow Kubernetes' source (wsstream, the API server's proxy and the kubelet's portforward). Its
commands are real processes, which it leaves running when their caller goes, as a runtime does.
"""

import asyncio
import base64
import json
import os
import re
import ssl
import termios
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import reduce
from subprocess import DEVNULL, PIPE

from aiohttp import web

from runrig.kube import api
from runrig.kube.channels import V4, V5
from runrig.kube.waking import within
from tests.operator.desk import merged

TOKEN = "let-me-in"


def refusal(status, message):
    return web.json_response({"kind": "Status", "message": message}, status=status)


class Mock:
    """`places` has the real folder for each of the pod's, and `ports` are those that the pod may have."""

    def __init__(self, documents, places, protocols=(V5,)):
        self.documents, self.places, self.protocols = documents, places, protocols
        self.ports, self.asked, self.sockets, self.processes = set(), [], [], []
        self.refusal, self.sent, self.env = None, 0, {"PATH": os.defpath}

    @asynccontextmanager
    async def serving(self, certificate, key):
        """Yields a kubeconfig."""
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        runner = web.ServerRunner(web.Server(self._answer), shutdown_timeout=0.01)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        cluster = {
            "server": f"https://localhost:{runner.addresses[0][1]}",
            "certificate-authority-data": base64.b64encode(certificate.read_bytes()).decode(),
        }
        try:
            yield {
                "current-context": "mock",
                "contexts": [{"name": "mock", "context": {"cluster": "mock", "user": "mock"}}],
                "clusters": [{"name": "mock", "cluster": cluster}],
                "users": [{"name": "mock", "user": {"token": TOKEN}}],
            }
        finally:
            for process in self.processes:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, 9)
                process._transport.close()
                await process.wait()
            await runner.cleanup()
            await asyncio.sleep(0.02)

    async def _answer(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return refusal(401, "Unauthorized")
        if "watch" in request.query:
            await web.StreamResponse().prepare(request)
            await asyncio.Event().wait()
        pod, _, part = request.path.rpartition("/")
        if self.refusal and "/namespaces/" in request.path:
            return refusal(*self.refusal)
        if part in ("exec", "portforward") and pod in self.documents:
            self.asked.append(request.query)
            return await (self._exec if part == "exec" else self._forward)(request)
        return await self._rest(request)

    async def _rest(self, request):
        path, documents = request.path, self.documents
        for kind in (api.POLICY, api.DEVICES, api.INSTANCE_TYPE, api.WORKLOAD):
            if path == kind.path():
                items = [each for each in documents.values() if each["kind"] == kind.name]
                return web.json_response({"metadata": {"resourceVersion": "1"}, "items": items})
        if request.method == "POST":
            made = await request.json()
            return web.json_response(documents.setdefault(f"{path}/{made['metadata']['name']}", made))
        if path not in documents:
            return refusal(404, "not found")
        if request.method == "PATCH":
            documents[path] = merged(documents[path], await request.json())
        return web.json_response(documents.pop(path) if request.method == "DELETE" else documents[path])

    async def _upgrade(self, request, protocols):
        socket = web.WebSocketResponse(protocols=protocols, compress=False, timeout=0.1)
        await socket.prepare(request)
        assert socket.ws_protocol
        self.sockets.append(request.transport)
        return socket

    async def _copy(self, reader, socket, channel):
        with suppress(OSError):  # A terminal ends with EIO.
            while data := await reader.read(32 << 10):
                await socket.send_bytes(bytes([channel]) + data)
                self.sent += len(data)

    async def _exec(self, request):
        socket, command = await self._upgrade(request, self.protocols), request.query.getall("command")
        await socket.send_bytes(b"\x01")
        for inside, real in self.places.items():
            command = [word.replace(inside, str(real)) for word in command]
        try:
            code = await self._run(socket, command, {k for k, v in request.query.items() if v == "true"})
            cause = {"reason": "ExitCode", "message": str(code if code > 0 else 128 - code)}
            failure = {"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": [cause]}}
            status = failure if code else {"status": "Success"}
        except FileNotFoundError:
            said = f'OCI runtime exec failed: exec: "{command[0]}": executable file not found in $PATH'
            status = {"status": "Failure", "reason": "InternalError", "message": said}
        with suppress(OSError):
            await socket.send_bytes(b"\x03" + json.dumps(status).encode())
        await socket.close()
        return socket

    async def _run(self, socket, command, wanted):
        options, master = {"cwd": self.places["/workspace"], "env": self.env}, None
        if "tty" in wanted:
            master, slave = os.openpty()
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
            process = await asyncio.create_subprocess_exec("setsid", "-c", *command, **options, **pipes)
            os.close(slave)
            output = asyncio.StreamReader()
            transport, _ = await asyncio.get_running_loop().connect_read_pipe(
                lambda: asyncio.StreamReaderProtocol(output), os.fdopen(master, "rb", 0)
            )
            readers = {1: output}
        else:
            pipes = {name: PIPE if name in wanted else DEVNULL for name in ("stdin", "stdout", "stderr")}
            process = await asyncio.create_subprocess_exec(
                *command, **options, **pipes, start_new_session=True
            )
            readers = {number: each for number, each in ((1, process.stdout), (2, process.stderr)) if each}
        self.processes.append(process)

        async def listen():
            async for message in socket:
                channel, data = message.data[0], message.data[1:]
                if channel == 4:
                    size = json.loads(data)
                    termios.tcsetwinsize(master, (size["Height"], size["Width"]))
                elif channel == 0 and master:
                    os.write(master, data)
                elif channel == 0:
                    process.stdin.write(data)
                    await process.stdin.drain()
                elif (channel, data, socket.ws_protocol) == (255, b"\x00", V5):
                    process.stdin.close()

        listening = asyncio.create_task(listen())
        try:
            await asyncio.gather(*(self._copy(reader, socket, n) for n, reader in readers.items()))
            return await process.wait()
        finally:
            listening.cancel()
            await asyncio.gather(listening, return_exceptions=True)
            if master:
                transport.close()

    async def _forward(self, request):
        socket, port = await self._upgrade(request, (V4,)), int(request.query["ports"])
        for channel in (b"\x00", b"\x01"):
            await socket.send_bytes(channel + port.to_bytes(2, "little"))
        if port not in self.ports:
            await socket.send_bytes(f"\x01error forwarding port {port}: connect: connection refused".encode())
            await socket.close()
            return socket
        reader, writer = await asyncio.open_connection("127.0.0.1", port)

        async def listen():
            async for message in socket:
                writer.write(message.data[1:])
                await writer.drain()

        both = [asyncio.create_task(each) for each in (listen(), self._copy(reader, socket, 0))]
        try:
            await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
        finally:
            writer.close()
            for task in both:
                task.cancel()
            await asyncio.gather(*both, return_exceptions=True)
        await socket.close()
        return socket


def _right(request):
    group, plural, name, part = re.fullmatch(
        r"/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/[^/]+(?=/))?/([^/]+)(/[^/]+)?(/[^/]+)?", request.path
    ).groups("")
    read = "watch" if "watch" in request.query else "get" if name else "list"
    verb = {"GET": read, "POST": "create", "PUT": "update"}.get(request.method, request.method.lower())
    return group, plural + part, verb


def _selected(document, request):
    """Selectors are of one term: that a label exists, or that a field has a value."""
    query, namespace = request.query, re.search("/namespaces/([^/]+)/", request.path)
    if namespace and namespace[1] != document["metadata"]["namespace"]:
        return False
    label, (field, _, value) = query.get("labelSelector"), query.get("fieldSelector", "").partition("=")
    if label and label not in document["metadata"].get("labels", {}):
        return False
    return not field or reduce(dict.get, field.split("."), document) == value


class Living(Mock):
    """It also tells watchers of each write, and serves `logs`: by pod, lines as the kubelet stamps them.

    It has no `absent` kind, and drops the `unknown` fields of a spec or status as an older CRD would.
    It checks only names and versions. `calls` counts requests as RBAC sees them: group, resource and verb.
    """

    def __init__(self, documents):
        super().__init__({}, {})
        self.logs, self.unknown, self.absent = {}, set(), set()
        self.calls = Counter()
        self._history, self._news = [], asyncio.Event()
        for path, document in documents.items():
            self.write(path, document)

    def write(self, path, document):
        """With no document, it is a deletion."""
        last = document or self.documents.pop(path)
        last = last | {"metadata": last["metadata"] | {"resourceVersion": str(len(self._history) + 1)}}
        if document:
            for part in {"spec"} | (last.keys() & {"status"}):
                last[part] = {
                    key: each for key, each in last.get(part, {}).items() if key not in self.unknown
                }
            self.documents[path] = last
        self._history.append(
            (path.split("/")[-2], {"type": "MODIFIED" if document else "DELETED", "object": last})
        )
        self._news.set()
        self._news = asyncio.Event()
        return last

    async def _answer(self, request):
        path, last = request.path.removesuffix("/status"), request.path.rpartition("/")[2]
        self.calls[_right(request)] += 1
        if last in self.absent:
            return refusal(404, "the server could not find the requested resource")
        if "watch" in request.query:
            return await self._watch(request, last)
        if "limit" in request.query:
            items = [each for at, each in self.documents.items() if at.split("/")[-2] == last]
            items = [each for each in items if _selected(each, request)]
            return web.json_response(
                {"metadata": {"resourceVersion": str(len(self._history))}, "items": items}
            )
        if request.method == "POST":
            made = await request.json()
            name = made["metadata"]["name"]
            if f"{path}/{name}" in self.documents:
                return refusal(409, "already exists")
            made["metadata"] |= {"uid": name, "creationTimestamp": datetime.now(UTC).isoformat()}
            return web.json_response(self.write(f"{path}/{name}", made))
        if last == "log":
            return self._log(path.split("/")[-2], request.query.get("sinceTime", ""))
        if path not in self.documents:
            return refusal(404, "not found")
        if request.method == "GET":
            return web.json_response(self.documents[path])
        body, version = await request.json(), self.documents[path]["metadata"]["resourceVersion"]
        if request.method == "PUT" and body["metadata"]["resourceVersion"] != version:
            return refusal(409, "the object has been modified")
        return web.json_response(self.write(path, self._changed(request, path, body)))

    def _changed(self, request, path, body):
        if request.method != "PATCH":
            return body if request.method == "PUT" else None
        if request.content_type == "application/merge-patch+json":
            return merged(self.documents[path], body)
        assert {each["op"] for each in body} == {"add"}
        added = {each["path"].removeprefix("/spec/"): each["value"] for each in body}
        return self.documents[path] | {"spec": self.documents[path]["spec"] | added}

    def _log(self, pod, since):
        if pod not in self.logs:
            return refusal(500, "dial tcp: i/o timeout")
        return web.Response(text="".join(line for line in self.logs[pod] if line[:19] >= since[:19]))

    async def _watch(self, request, plural):
        response, seen = web.StreamResponse(), int(request.query["resourceVersion"])
        await response.prepare(request)
        end = time.monotonic() + int(request.query["timeoutSeconds"])
        with suppress(OSError):
            while time.monotonic() < end:
                news, events, seen = self._news, self._history[seen:], len(self._history)
                ours = (event for of, event in events if of == plural)
                if lines := [json.dumps(e) + "\n" for e in ours if _selected(e["object"], request)]:
                    await response.write("".join(lines).encode())
                await within(end - time.monotonic(), news)
        return response
