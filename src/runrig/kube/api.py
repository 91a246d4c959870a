"""Requests to an API server, as plain JSON, with every failure turned into a RunrigError."""

import json
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, Self

import httpx2
from lightkube.config.client_adapter import ConnectionParams
from lightkube.config.kubeconfig import KubeConfig
from lightkube.core.exceptions import ConfigError
from websockets import ClientConnection, InvalidStatus, Subprotocol, WebSocketException, connect

from runrig.model.errors import Conflict, Forbidden, Invalid, NotFound, RunrigError, Unavailable

Json = dict[str, Any]
Key = tuple[str, str]  # A namespace, which may be empty, and a name.

GROUP, VERSION = "runrig.dev", "v1alpha1"
_TIMEOUT = httpx2.Timeout(15, connect=5)
_REFUSALS: dict[int, type[RunrigError]] = {
    400: Invalid,
    401: Forbidden,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: Invalid,
    422: Invalid,
}


class Kind(NamedTuple):
    version: str
    name: str
    plural: str

    def path(self, namespace: str = "", name: str = "") -> str:
        root = "/api/v1" if self.version == "v1" else f"/apis/{self.version}"
        return (
            root + f"/namespaces/{namespace}" * bool(namespace) + f"/{self.plural}" + f"/{name}" * bool(name)
        )

    def new(self, metadata: Json, **fields: Any) -> Json:
        return {"apiVersion": self.version, "kind": self.name, "metadata": metadata, **fields}


POD = Kind("v1", "Pod", "pods")
NODE = Kind("v1", "Node", "nodes")
NAMESPACE = Kind("v1", "Namespace", "namespaces")
EVENT = Kind("v1", "Event", "events")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
SECRET = Kind("v1", "Secret", "secrets")
SERVICE = Kind("v1", "Service", "services")
CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
VOLUME = Kind("v1", "PersistentVolume", "persistentvolumes")
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
DAEMON_SET = Kind("apps/v1", "DaemonSet", "daemonsets")
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
ROLE_BINDING = Kind("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings")
COMPUTE_DOMAIN = Kind("resource.nvidia.com/v1beta1", "ComputeDomain", "computedomains")
POLICY = Kind(f"{GROUP}/{VERSION}", "Policy", "policies")
DEVICES = Kind(f"{GROUP}/{VERSION}", "Devices", "devices")
INSTANCE_TYPE = Kind(f"{GROUP}/{VERSION}", "InstanceType", "instancetypes")
PROJECT = Kind(f"{GROUP}/{VERSION}", "Project", "projects")
WORKLOAD = Kind(f"{GROUP}/{VERSION}", "Workload", "workloads")


def key_of(document: Json) -> Key:
    return document["metadata"].get("namespace", ""), document["metadata"]["name"]


def own_config() -> KubeConfig:
    """KUBECONFIG if it is set, else the pod's service account."""
    try:
        if path := os.environ.get("KUBECONFIG"):
            return KubeConfig.from_file(path)
        return KubeConfig.from_service_account()
    except ConfigError as error:
        raise Invalid(f"this runs in a pod of runrig's chart, or with KUBECONFIG set ({error})") from None


class Api:
    """`label` names the cluster in messages."""

    def __init__(self, config: KubeConfig, label: str = "the cluster") -> None:
        single = config.get()
        assert single
        self.label, self.server = label, single.cluster.server
        # Each watch and each followed log holds a connection, so their number has no limit.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=60)
        options = ConnectionParams(timeout=_TIMEOUT, trust_env=False).httpx_params(single)
        # Streams have a pool of their own, since each request looks at every connection of its pool.
        self._http, self._streams = (
            httpx2.AsyncClient(**options, limits=limits, headers={"User-Agent": "runrig"}) for _ in range(2)
        )
        self._tls = options["verify"]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()
        await self._streams.aclose()

    async def get(self, kind: Kind, key: Key = ("", ""), **query: Any) -> Json:
        return await self._call("GET", kind.path(*key), params=query)

    async def create(self, kind: Kind, document: Json) -> Json:
        return await self._call("POST", kind.path(document["metadata"].get("namespace", "")), json=document)

    async def replace(self, kind: Kind, document: Json, part: str = "") -> Json:
        """It is a Conflict if the object has changed since `document` was read."""
        return await self._call("PUT", kind.path(*key_of(document)) + f"/{part}" * bool(part), json=document)

    async def patch(self, kind: Kind, key: Key, change: Json | list[Json]) -> Json:
        """A dict is merged in, and a list is a JSON patch."""
        style = "merge" if isinstance(change, dict) else "json"
        headers = {"Content-Type": f"application/{style}-patch+json"}
        return await self._call("PATCH", kind.path(*key), json=change, headers=headers)

    async def delete(self, kind: Kind, key: Key, **preconditions: str) -> None:
        """The preconditions are `uid` and `resourceVersion`."""
        await self._call("DELETE", kind.path(*key), json={"preconditions": preconditions})

    @asynccontextmanager
    async def stream(self, path: str, silence: float, **query: Any) -> AsyncIterator[AsyncIterator[bytes]]:
        """The body as it comes. It fails after `silence` seconds with none."""
        timeout = httpx2.Timeout(15, connect=5, read=silence)
        async with self._open(self._streams, "GET", path, params=query, timeout=timeout) as response:
            yield response.aiter_bytes()

    async def socket(self, path: str, protocols: Sequence[str], **query: Any) -> ClientConnection:
        """A WebSocket, which the caller must close."""
        request = self._http.build_request("GET", path, params=query)
        if self._http.auth:
            request = next(self._http.auth.sync_auth_flow(request))
        secure = request.url.scheme == "https"
        try:
            return await connect(
                str(request.url.copy_with(scheme="wss" if secure else "ws")),
                subprotocols=list(map(Subprotocol, protocols)),
                additional_headers=[each for each in request.headers.items() if each[0] == "authorization"],
                user_agent_header="runrig",
                ssl=self._tls if secure else None,
                proxy=None,
                compression=None,
                open_timeout=15,
                # Pings keep load balancers from cutting it. Their answers wait behind a slow reader's data.
                ping_timeout=None,
            )
        except InvalidStatus as error:
            raise self._refusal(error.response.status_code, bytes(error.response.body)) from None
        except (OSError, WebSocketException) as error:
            raise self._silence(error) from None

    async def _call(self, method: str, path: str, **options: Any) -> Json:
        async with self._open(self._http, method, path, **options) as response:
            await response.aread()
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            raise Unavailable(
                f"{self.server} does not answer as Kubernetes does: check the address"
            ) from None

    @asynccontextmanager
    async def _open(
        self, client: httpx2.AsyncClient, method: str, path: str, **options: Any
    ) -> AsyncIterator[httpx2.Response]:
        try:
            async with client.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response.status_code, await response.aread())
                yield response
        except httpx2.RequestError as error:
            raise self._silence(error) from None

    def _silence(self, error: Exception) -> Unavailable:
        cause = str(error) or type(error).__name__
        return Unavailable(f"{self.label} does not answer at {self.server} ({cause})")

    def _refusal(self, status: int, body: bytes) -> RunrigError:
        try:
            message = " ".join(json.loads(body)["message"].split())[:500]
        except (ValueError, LookupError, TypeError, AttributeError):
            message = f"status {status}"
        return _REFUSALS.get(status, Unavailable)(f"{self.label} says: {message}")
