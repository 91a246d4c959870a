"""`runrig clusters`."""

from typing import Annotated

from cyclopts import App, Parameter

from runrig.cli.terminal import Json, print_json, print_table, say
from runrig.client import Client
from runrig.model.clusters import PolicyChange

app = App(name="clusters", help="List clusters and change their settings.")


@app.default
@app.command(name="list")
def list_clusters(*, json: Json = False) -> None:
    """List clusters."""
    with Client() as client:
        clusters = client.clusters()
    if json:
        print_json(clusters)
    else:
        print_table(
            [{"NAME": cluster.name, "DERIVE": "on" if cluster.derive else "off"} for cluster in clusters]
        )


@app.command(name="set")
def set_cluster(name: str, /, *, derive: Annotated[str, Parameter(metavar="on|off")]) -> None:
    """Change a cluster's settings.

    Parameters
    ----------
    name
        The cluster. That of `runrig up` is `local`.
    derive
        Whether an instance type is made for each card model. While it is on, derived types cannot be deleted.
    """
    with Client() as client:
        cluster = client.set_cluster(name, derive=PolicyChange.checked(derive=derive).derive)
    say(f"Deriving instance types is {'on' if cluster.derive else 'off'} in cluster {name}.")
