"""The parts of the kubelet's device plugin (v1beta1) and pod-resources (v1) protocols that the agent uses.

The messages are built here from their field numbers, so there is no generated code to keep in step with
protobuf. Their names are ours: only numbers and types travel.
"""

from pathlib import Path
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

PLUGIN_SERVICE = "v1beta1.DevicePlugin"
REGISTER = "/v1beta1.Registration/Register"
LIST_PODS = "/v1.PodResourcesLister/List"
# Channels to one socket would share a connection, and with it a back-off that outlasts a kubelet's restart.
# The kubelet's gRPC refuses a socket's path as the authority.
_CHANNEL = [("grpc.use_local_subchannel_pool", 1), ("grpc.default_authority", "localhost")]

# For each field its number and type, with * for a list. A map travels as a list of pairs.
_MESSAGES = {
    "Nothing": {},
    "Options": {"has_preferences": (2, "bool")},
    "Plugin": {
        "version": (1, "string"),
        "endpoint": (2, "string"),
        "resource": (3, "string"),
        "options": (4, "Options"),
    },
    "Device": {"id": (1, "string"), "health": (2, "string")},
    "Devices": {"devices": (1, "*Device")},
    "Choice": {"available": (1, "*string"), "required": (2, "*string"), "count": (3, "int32")},
    "Choices": {"containers": (1, "*Choice")},
    "Pick": {"ids": (1, "*string")},
    "Picks": {"containers": (1, "*Pick")},
    "Pair": {"key": (1, "string"), "value": (2, "string")},
    "CdiDevice": {"name": (1, "string")},
    "Grant": {"env": (1, "*Pair"), "cdi": (5, "*CdiDevice")},
    "Grants": {"containers": (1, "*Grant")},
    "Held": {"resource": (1, "string"), "ids": (2, "*string")},
    "Container": {"name": (1, "string"), "devices": (2, "*Held")},
    "Pod": {"name": (1, "string"), "namespace": (2, "string"), "containers": (3, "*Container")},
    "Pods": {"pods": (1, "*Pod")},
}


def _build() -> dict[str, Any]:
    field = descriptor_pb2.FieldDescriptorProto
    scalars = {"string": field.TYPE_STRING, "bool": field.TYPE_BOOL, "int32": field.TYPE_INT32}
    file = descriptor_pb2.FileDescriptorProto(name="kubelet.proto", package="kubelet", syntax="proto3")
    for name, fields in _MESSAGES.items():
        made = file.message_type.add(name=name)
        for field_name, (number, written) in fields.items():
            kind = written.lstrip("*")
            made.field.add(
                name=field_name,
                number=number,
                label=field.LABEL_OPTIONAL if kind == written else field.LABEL_REPEATED,
                type=scalars.get(kind, field.TYPE_MESSAGE),
                type_name=None if kind in scalars else f".kubelet.{kind}",
            )
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


_CLASSES = _build()


async def call(socket: Path, method: str, request: bytes, seconds: float) -> bytes:
    """One call to the kubelet, on a connection of its own. Raises AioRpcError."""
    async with grpc.aio.insecure_channel(f"unix://{socket}", _CHANNEL) as channel:
        send: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(method)
        return await send(request, timeout=seconds)


def encode(message: str, **fields: Any) -> bytes:
    return bytes(_CLASSES[f"kubelet.{message}"](**fields).SerializeToString())


def decode(message: str, data: bytes) -> Any:
    return _CLASSES[f"kubelet.{message}"].FromString(data)
