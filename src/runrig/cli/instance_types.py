"""`runrig types`."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import App, Parameter

from runrig.cli.terminal import Count, Json, Yes, confirm, moment, print_json, print_table, say
from runrig.client import Client
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.errors import Forbidden, Invalid
from runrig.model.instance_types import InstanceType

LEGEND = (
    "EX whole cards, SH shares, SL percent in slices, PT partitions, CPU cores: "
    "the most for one run / all that is left."
)

Cluster = Annotated[str | None, Parameter(help="Needed where several clusters have a type of that name.")]

app = App(name="types", help="List and change instance types.")


def print_types(kinds: Sequence[InstanceType]) -> None:
    remote = any(kind.cluster != LOCAL_CLUSTER for kind in kinds)
    print_table(
        [
            {
                "NAME": kind.name,
                "CLUSTER": kind.cluster if remote else None,
                "DISPLAY NAME": kind.display_name,
                "CPU/RAM/DISK": "{cpu}/{memory}/{storage}".format(**kind.unit.model_dump()),
                "EX": kind.capacity.exclusive,
                "SH": kind.capacity.shared,
                "SL": kind.capacity.sliced,
                "PT": kind.capacity.partitioned,
                "CPU": kind.capacity.cpu,
                "STATE": kind.state + ", custom" * (not kind.derived) + ", simulated" * kind.simulated,
            }
            for kind in kinds
        ]
    )


@app.default
@app.command(name="list")
def list_types(*, cluster: str | None = None, search: str | None = None, json: Json = False) -> None:
    """List instance types, with what is free of each.

    Parameters
    ----------
    cluster
        Those of this cluster alone.
    search
        Those with this text in their name or display name.
    """
    with Client() as client:
        kinds = client.types(cluster=cluster, search=search)
    for name, as_of in {kind.cluster: kind.as_of for kind in kinds if kind.as_of}.items():
        say(f"The figures of {name} may be old: it was last reached at {moment(as_of)}.")
    if json:
        print_json(kinds)
        return
    print_types(kinds)
    say(LEGEND if kinds else "There are no such instance types in your clusters: see `runrig clusters`.")
    for kind in kinds:
        if fits := ", ".join(f"{count} x {profile}" for profile, count in kind.profiles.items() if count):
            say(f"{kind.name} has room for any one of: {fits}.")
    by_limits: dict[str, list[str]] = {}
    for kind in (kind for kind in kinds if kind.limits):
        by_limits.setdefault(str(kind.limits), []).append(kind.name)
    for limits, names in by_limits.items():
        say(f"Slices{f' of {_some(names)}' * (len(by_limits) > 1)} have {limits}.")


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)


@app.command
def add(
    name: str,
    /,
    *,
    flavor: str,
    cpu: Count,
    memory: str,
    storage: str = "100Gi",
    display_name: str | None = None,
    os: str | None = None,
    arch: str | None = None,
    cluster: str = LOCAL_CLUSTER,
    json: Json = False,
) -> None:
    """Add a custom type. It shares its cards with the other types of its flavor.

    Parameters
    ----------
    name
        Lowercase letters, digits and hyphens.
    flavor
        A card model, such as NVIDIA-L40S, or CPU-only. Any unique part will do.
    cpu
        Cores for each card.
    memory
        RAM for each card, such as 64Gi.
    storage
        Local storage.
    display_name
        A label to show beside the name.
    os
        Needed only where the flavor is on several platforms.
    arch
        Such as amd64 or arm64. Needed only where the flavor is on several platforms.
    cluster
        The cluster whose nodes it is for.
    """
    with Client() as client:
        kind = client.add_type(
            name,
            flavor=flavor,
            cpu=cpu,
            memory=memory,
            storage=storage,
            display_name=display_name,
            os=os,
            arch=arch,
            cluster=cluster,
        )
        try:
            client.run(["true"], type=kind.name, cluster=cluster, dry_run=True)
        except Invalid as refusal:
            say(f"One whole unit of it cannot run: {refusal}.")
        except Forbidden:
            pass  # The default project is not granted that cluster, so it cannot be tried.
    if json:
        print_json(kind)
    else:
        print_types([kind])


@app.command
def activate(name: str, /, *, cluster: Cluster = None, yes: Yes = False) -> None:
    """Let a type take work again. This withdraws nothing, so it never asks."""
    with Client() as client:
        client.activate_type(name, cluster=cluster)
    say(f"{name} is active.")


@app.command
def deactivate(name: str, /, *, cluster: Cluster = None, yes: Yes = False) -> None:
    """Stop a type from taking new work. Running work goes on."""
    with Client() as client:
        client.get_type(name, cluster=cluster)
        confirm(f"Deactivate {name}? It will take no new work; running work goes on.", yes)
        client.deactivate_type(name, cluster=cluster)
    say(f"{name} is inactive.")


@app.command(name=["delete", "remove"])
def delete(name: str, /, *, cluster: Cluster = None, yes: Yes = False) -> None:
    """Delete a type. Running work goes on."""
    with Client() as client:
        client.get_type(name, cluster=cluster)
        confirm(f"Delete {name}? Running work goes on.", yes)
        client.delete_type(name, cluster=cluster)
    say(f"{name} is deleted.")
