"""The node's client of the API server."""

import asyncio
import base64
import json
import logging
import time
from datetime import UTC, datetime

import aiohttp

from tests.cluster import credentials

log = logging.getLogger(__name__)
FRESH_SECONDS = 0.5


def timestamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def holds(actual, patch):
    """Whether a patch would change nothing. Null and empty values stand for absent ones."""
    if isinstance(patch, dict):
        return all(holds((actual or {}).get(key), value) for key, value in patch.items())
    if isinstance(patch, list):
        return len(actual or []) == len(patch) and all(map(holds, actual or [], patch))
    return actual == patch or (not actual and not patch)


def changed_conditions(status, wanted):
    """Those of the wanted conditions that `status` lacks, with their times of transition."""
    present = {condition["type"]: condition for condition in status.get("conditions", [])}
    changed = []
    for condition in wanted:
        before = present.get(condition["type"], {})
        if not holds(before, condition):
            moved = before.get("status") != condition["status"]
            changed.append(condition | ({"lastTransitionTime": timestamp(time.time())} if moved else {}))
    return changed


class ApiError(Exception):
    """`status` is 0 when the server could not be reached."""

    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, settings, folder):
        connector = aiohttp.TCPConnector(ssl=credentials.tls(settings.authority, folder, "node"), limit=16)
        timeout = aiohttp.ClientTimeout(total=30)
        self._session = aiohttp.ClientSession(settings.server, connector=connector, timeout=timeout)
        self._data = {}

    async def call(self, method, path, body=None, **query):
        kind = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        options = {"params": query, "data": body and json.dumps(body), "headers": {"Content-Type": kind}}
        try:
            async with self._session.request(method, path, **options) as response:
                text = await response.text()
        except (aiohttp.ClientError, OSError) as error:
            raise ApiError(0, f"{method} {path}: {error!r}") from None
        if response.status >= 400:
            raise ApiError(response.status, json.loads(text)["message"] if text.startswith("{") else text)
        return json.loads(text)

    async def follow(self, path, **query):
        """Yield ("LISTED", items) and then each event, listing again whenever the watch breaks."""
        while True:
            try:
                listed = await self.call("GET", path, **query)
                yield "LISTED", listed["items"]
                watch = query | {"watch": "1", "resourceVersion": listed["metadata"]["resourceVersion"]}
                options = {"params": watch, "timeout": aiohttp.ClientTimeout(), "read_bufsize": 1 << 22}
                async with self._session.get(path, **options) as response:
                    response.raise_for_status()
                    async for line in response.content:
                        event = json.loads(line)
                        if event["type"] == "ERROR":
                            break
                        yield event["type"], event["object"]
            except (ApiError, aiohttp.ClientError, OSError, ValueError) as error:
                log.info("the watch of %s broke: %s", path, error)
            await asyncio.sleep(0.5)

    async def data(self, kind, namespace, name):
        """The bytes of a ConfigMap or Secret by key, or None if there is none.

        Pods share one recent reading, which also serves while the API server is away.
        """
        path = f"/api/v1/namespaces/{namespace}/{kind.lower()}s/{name}"
        entry = self._data.setdefault(path, {"lock": asyncio.Lock(), "stale": 0})
        async with entry["lock"]:
            if time.monotonic() > entry["stale"]:
                try:
                    entry["data"] = _decode(await self.call("GET", path))
                except ApiError as error:
                    if error.status == 404:
                        entry["data"] = None
                    elif error.status or "data" not in entry:
                        raise
                entry["stale"] = time.monotonic() + FRESH_SECONDS
        return entry["data"]


def _decode(source):
    plain, encoded = source.get("data", {}), source.get("binaryData", {})
    if source["kind"] == "Secret":
        plain, encoded = {}, plain
    return {key: text.encode() for key, text in plain.items()} | {
        key: base64.b64decode(text) for key, text in encoded.items()
    }
