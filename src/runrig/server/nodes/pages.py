"""Pages for nodes: the list, and each one's cards, links and maintenance."""

from fastapi import APIRouter
from starlette.responses import Response

from runrig.model.hardware import Drain
from runrig.server.accounts.callers import Administrator, AnyCaller
from runrig.server.clusters.routes import Chosen, list_clusters, visible_cluster
from runrig.server.console.visits import FORM, Pages, Visiting
from runrig.server.monitoring.charts import charts
from runrig.server.nodes import routes
from runrig.server.nodes.drawing import figure
from runrig.server.records import Paging
from runrig.server.runs.records import placed

router = APIRouter(prefix="/nodes")


@router.get("")
async def list_nodes(visit: Visiting, caller: AnyCaller, chosen: Chosen, paging: Pages) -> Response:
    return await visit.page(
        "nodes/list.html",
        nodes=await routes.list_nodes(visit.services, caller, chosen, paging),
        clusters=(await list_clusters(visit.services, caller, Paging())).items,
        paging=paging,
    )


@router.get("/{cluster}/{name}")
async def show_node(visit: Visiting, caller: AnyCaller, node: routes.Named) -> Response:
    runs = await visit.services.database.read(lambda connection: placed(connection, [node.cluster]))
    memory = {card.index: card.memory_mib for card in node.cards}
    histories = visit.services.clusters.recent(node.cluster).of_node(node.name)
    return await visit.page(
        "nodes/node.html",
        charted=[
            (each.index, drawn) for each in histories if (drawn := charts(each, memory.get(each.index or 0)))
        ],
        node=node,
        cluster=await visible_cluster(visit.services, caller, node.cluster),
        figure=figure(node),
        running=sum(bool(run.member_on(node.name)) for run in runs),
    )


@router.api_route("/{cluster}/{name}/drain", methods=FORM)
async def drain(visit: Visiting, node: routes.Named, caller: Administrator) -> Response:
    back = f"/nodes/{node.cluster}/{node.name}"
    if visit.sent:
        with visit.attempt():
            await routes.drain_node(visit.services, node, caller, visit.parsed(Drain))
            return visit.go(back, visit.gettext("%(name)s takes no new work.", name=node.name))
    return await visit.page("nodes/drain.html", node=node, back=back)


@router.api_route("/{cluster}/{name}/resume", methods=FORM)
async def resume(visit: Visiting, node: routes.Named, caller: Administrator) -> Response:
    back = f"/nodes/{node.cluster}/{node.name}"
    if visit.sent:
        with visit.attempt():
            await routes.resume_node(visit.services, node, caller)
            return visit.go(back, visit.gettext("%(name)s is resumed.", name=node.name))
    return await visit.confirm(
        visit.gettext("Resume %(name)s?", name=node.name),
        visit.gettext("It takes work again. Its sick cards return only if they pass a check."),
        visit.gettext("Resume"),
        back,
        harmless=True,
    )
