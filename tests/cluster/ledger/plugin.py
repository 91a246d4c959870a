"""A device plugin with four fake cards, whole as nvidia.com/gpu or in hundredths as runrig.dev/card-N.

A pod named holder-* holds its card for slices. A container named after a card (gpu-2) is steered to it.
KUBELET_DIR is the node's kubelet folder. Touch bad-gpu-N in it to make that card unhealthy.
"""

import asyncio
import os
import sys
from pathlib import Path

import grpc

pb, rpc = grpc.protos_and_services("tests/cluster/ledger/deviceplugin.proto")
pods_pb, pods_rpc = grpc.protos_and_services("tests/cluster/ledger/podresources.proto")

KUBELET = Path(os.environ["KUBELET_DIR"])
SOCKETS = KUBELET / "device-plugins"
POD_RESOURCES = f"unix://{KUBELET}/pod-resources/kubelet.sock"
WHOLE = "nvidia.com/gpu"
CARDS = {f"gpu-{i}": f"runrig.dev/card-{i}" for i in range(4)}


async def containers():
    """Every container that the kubelet knows, with its pod's name. The one being admitted is there too."""
    async with grpc.aio.insecure_channel(POD_RESOURCES) as channel:
        reply = await pods_rpc.PodResourcesListerStub(channel).List(pods_pb.Nothing(), timeout=5)
    return [(pod.name, container) for pod in reply.pods for container in pod.containers]


async def ledger():
    """The cards that have a holder, and those that have slices."""
    grants = [(pod, grant) for pod, container in await containers() for grant in container.devices]
    held = {card for pod, grant in grants if pod.startswith("holder-") for card in grant.ids}
    in_use = {grant.resource for _, grant in grants}
    return held, {card for card, resource in CARDS.items() if resource in in_use}


def grant(reply, cards, **env):
    gets = reply.containers.add(env={"LAB_GPUS": ",".join(cards), **env})
    for card in cards:
        gets.nodes.add(container_path=f"/dev/{card}", host_path="/dev/zero", permissions="rw")


class WholeCards(rpc.DevicePluginServicer):
    async def GetDevicePluginOptions(self, request, context):
        return pb.Options(has_preferences=True)

    async def ListAndWatch(self, request, context):
        sent = None
        while True:
            held, sliced = await ledger()
            out = (sliced - held) | {card for card in CARDS if (KUBELET / f"bad-{card}").exists()}
            if out != sent:
                yield pb.Devices(
                    devices=[pb.Device(id=c, health="Unhealthy" if c in out else "Healthy") for c in CARDS]
                )
            sent = out
            await asyncio.sleep(0.5)

    async def GetPreferredAllocation(self, request, context):
        asked = [container.name for _, container in await containers() if not container.devices]
        _, sliced = await ledger()
        reply = pb.Wanted()
        for choice in request.containers:
            ranked = sorted(choice.available, key=lambda card: (card in sliced, card not in asked, card))
            reply.containers.add(ids=ranked[: choice.count])
        return reply

    async def Allocate(self, request, context):
        _, sliced = await ledger()
        reply = pb.Granted()
        for wants in request.containers:
            if sliced & set(wants.ids):
                await context.abort(grpc.StatusCode.FAILED_PRECONDITION, "the card still has slices")
            grant(reply, wants.ids)
        return reply


class Slices(rpc.DevicePluginServicer):
    def __init__(self, card):
        self.card = card

    async def GetDevicePluginOptions(self, request, context):
        return pb.Options()

    async def ListAndWatch(self, request, context):
        yield pb.Devices(devices=[pb.Device(id=f"{self.card}.{i}", health="Healthy") for i in range(100)])
        await asyncio.Event().wait()

    async def Allocate(self, request, context):
        held, _ = await ledger()
        if self.card not in held:
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, f"{self.card} is not held")
        reply = pb.Granted()
        for wants in request.containers:
            grant(reply, [self.card], LAB_PERCENT=str(len(wants.ids)))
        return reply


class Named(rpc.DevicePluginServicer):
    """One device that is granted by its CDI name. It is no part of the trial."""

    async def GetDevicePluginOptions(self, request, context):
        return pb.Options()

    async def ListAndWatch(self, request, context):
        yield pb.Devices(devices=[pb.Device(id="a", health="Healthy")])
        await asyncio.Event().wait()

    async def Allocate(self, request, context):
        return pb.Granted(containers=[{"cdi": [{"name": "runrig.dev/cdi=a"}]}])


async def serve(resource, plugin):
    """One server a resource, since no call names its resource. A restarting kubelet deletes the socket."""
    socket = SOCKETS / f"nvidia-{resource.split('/')[1]}.sock"
    while True:
        server = grpc.aio.server()
        rpc.add_DevicePluginServicer_to_server(plugin, server)
        server.add_insecure_port(f"unix://{socket}")
        await server.start()
        async with grpc.aio.insecure_channel(f"unix://{SOCKETS}/kubelet.sock") as channel:
            me = pb.Plugin(version="v1beta1", endpoint=socket.name, resource=resource)
            await rpc.RegistrationStub(channel).Register(me, timeout=60, wait_for_ready=True)
        print("registered", resource, flush=True)
        while socket.exists():
            await asyncio.sleep(1)
        await server.stop(0)


async def main():
    plugins = {name: Slices(card) for card, name in CARDS.items()}
    plugins |= {WHOLE: WholeCards(), "runrig.dev/cdi": Named()}
    if "--whole-only" in sys.argv:  # As NVIDIA's plugin is.
        plugins = {WHOLE: plugins[WHOLE]}
    await asyncio.gather(*(serve(name, plugin) for name, plugin in plugins.items()))


if __name__ == "__main__":
    asyncio.run(main())
