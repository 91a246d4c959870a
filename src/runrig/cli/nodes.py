"""`runrig nodes`."""

from cyclopts import App

from runrig.cli.hardware import card_row
from runrig.cli.terminal import Json, Yes, confirm, print_json, print_table, say, show
from runrig.client import Client
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.errors import Forbidden
from runrig.model.hardware import Card, Drain, Node
from runrig.model.quantities import describe_size
from runrig.model.runs import Run

_USERS = "USED OUTSIDE RUNRIG BY"

app = App(name="nodes", help="List nodes and their cards, and take them out of service for maintenance.")


def _print(nodes: list[Node]) -> None:
    remote, rows = any(node.cluster != LOCAL_CLUSTER for node in nodes), []
    blank = dict.fromkeys(card_row(Card(vendor="", index=0), _USERS))
    for node in nodes:
        host = {
            "CLUSTER": node.cluster if remote else None,
            "NODE": node.name + " (simulated)" * node.simulated,
            "CPU": node.cpu,
            "RAM": describe_size(node.memory),
        }
        bare = blank | {
            "STATE": node.withheld.removeprefix("is ") if node.withheld else f"no cards: {node.note}"
        }
        rows += [host | row for row in [card_row(card, _USERS) for card in node.cards] or [bare]]
    print_table(rows)
    for node in (node for node in nodes if node.cards and node.note):
        say(f"{node.name}: {node.note}.")


@app.default
@app.command(name="list")
def list_(*, cluster: str | None = None, json: Json = False) -> None:
    """List the server's nodes and their cards, and who uses those outside runrig."""
    with Client() as client:
        show(client.nodes(cluster=cluster), json, _print, "You can see no nodes: see `runrig clusters`.")


def _runs_on(client: Client, node: Node) -> list[Run]:
    return [run for run in client.runs() if run.cluster == node.cluster and run.member_on(node.name)]


def _listed(runs: list[Run]) -> str:
    return ", ".join(f"{run.name} of {run.user}" for run in runs[:10]) + f" and {len(runs) - 10} more" * (
        len(runs) > 10
    )


@app.command
def drain(
    name: str,
    /,
    *,
    reason: str = "maintenance",
    wait: bool = False,
    stop: bool = False,
    cluster: str | None = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Give a node no new work until it is resumed. Its runs go on.

    Parameters
    ----------
    reason
        What those who wait for it are told.
    wait
        Return once its runs have ended. Ctrl-C leaves it drained.
    stop
        Stop its runs, and wait for them.
    """
    Drain.checked(reason=reason)
    with Client() as client:
        node = client.get_node(name, cluster=cluster)
        if not client.status().administrator:
            raise Forbidden("only an administrator may drain a node: ask one")
        ended = _listed(_runs_on(client, node)) if stop else ""
        confirm(f"Drain {name}" + f", and stop {ended}" * bool(ended) + "?", yes)
        node = client.drain_node(name, reason=reason, cluster=node.cluster)
        if runs := _runs_on(client, node):
            say(f"{name} takes no new work. {'Stopping' if stop else 'Still on it:'} {_listed(runs)}.")
        for run in runs if stop else ():
            client.stop(run.name)
        for run in runs if stop or wait else ():
            client.wait(run.name)
        if stop or wait or not runs:
            plain = " Plain pods may still be there." * (node.cluster != LOCAL_CLUSTER)
            say(
                f"{name} is drained, and has no runs.{plain} Bring it back with `runrig nodes resume {name}`."
            )
        if json:
            print_json(node)


@app.command
def resume(name: str, /, *, cluster: str | None = None, json: Json = False) -> None:
    """Let a drained node take work again. Its sick cards return only if they pass a check."""
    with Client() as client:
        before = client.get_node(name, cluster=cluster)
        node = client.resume_node(name, cluster=cluster)
    say(f"{name} is resumed." if before.drained else f"{name} was not drained.")
    for card in node.cards:
        if not card.healthy:
            say(f"Card {card.index} is still out of service: {card.note}.")
    if json:
        print_json(node)
