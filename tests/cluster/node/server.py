"""The kubelet's HTTPS routes, which only the API server may call."""

import ssl

from aiohttp import web

from tests.cluster import credentials
from tests.cluster.node import execute, forward, logs


async def serve(node):
    """Start serving on loopback, and return the port."""

    def route(handler):
        async def handle(request):
            if (("commonName", "kube-apiserver"),) not in request.get_extra_info("peercert")["subject"]:
                raise web.HTTPForbidden
            namespace, name = request.match_info["namespace"], request.match_info["pod"]
            pod = next((p for p in node.pods.values() if (p.namespace, p.name) == (namespace, name)), None)
            if not pod:
                raise web.HTTPNotFound(text=f'pod "{name}" does not exist')
            if "container" not in request.match_info:
                return await handler(request, pod)
            for container in pod.containers:
                if container["name"] == request.match_info["container"]:
                    return await handler(request, pod, container)
            raise web.HTTPNotFound(text=f'container not found in pod "{name}"')

        return handle

    application = web.Application()
    application.router.add_get("/containerLogs/{namespace}/{pod}/{container}", route(logs.send))
    application.router.add_route("*", "/exec/{namespace}/{pod}/{container}", route(execute.serve))
    application.router.add_route("*", "/portForward/{namespace}/{pod}", route(forward.serve))
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    context = credentials.tls(node.settings.authority, node.folder, "node", ssl.Purpose.CLIENT_AUTH)
    await web.TCPSite(runner, credentials.LOOPBACK, 0, ssl_context=context).start()
    return runner.addresses[0][1]
