"""`runrig clusters`."""

import base64
import json as jsonlib
import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from runrig.cli.terminal import Json, Several, Switch, Yes, confirm, print_table, say, show
from runrig.client import Client
from runrig.devices.files import read_limited
from runrig.model.base import DEFAULT_PROJECT, LOCAL_CLUSTER
from runrig.model.clusters import MAX_KUBECONFIG_BYTES, Policy, PolicyChange
from runrig.model.errors import Invalid, Unavailable
from runrig.model.quantities import format_duration

app = App(name="clusters", help="Add clusters, list them and change their settings.")


def _state(cluster: Policy) -> str:
    if not cluster.reachable:
        return "unreachable"
    return "not ready" if cluster.problem else "ready"


def _print(clusters: list[Policy]) -> None:
    print_table(
        [
            {
                "NAME": cluster.name,
                "SERVER": cluster.server,
                "DERIVE": "on" if cluster.derive else "off",
                "PLACEMENT": cluster.queue.placement,
                "STATE": _state(cluster),
                "WHY": cluster.problem,
            }
            for cluster in clusters
        ]
    )


def _text_of(kubeconfig: Path) -> str:
    return read_limited(kubeconfig, MAX_KUBECONFIG_BYTES, "kubeconfig").decode("utf-8-sig", errors="replace")


@app.default
@app.command(name="list")
def list_clusters(*, json: Json = False) -> None:
    """List clusters."""
    with Client() as client:
        show(client.clusters(), json, _print, "You have no cluster: an administrator adds and grants them.")


@app.command
def add(
    name: str,
    /,
    *,
    kubeconfig: Path,
    project: Several = None,
    json: Json = False,
) -> None:
    """Add a Kubernetes cluster that has runrig's chart.

    Parameters
    ----------
    name
        Lowercase letters, digits and hyphens.
    kubeconfig
        A file with its credentials inside, such as `runrig clusters kubeconfig` prints.
    project
        Grant it to this project, instead of to `default`. It may be given more than once.
    """
    with Client() as client:
        cluster = client.add_cluster(
            name, kubeconfig=_text_of(kubeconfig), projects=project or [DEFAULT_PROJECT]
        )
    show(cluster, json, _print)


@app.command(name="set")
def set_cluster(
    name: str,
    /,
    *,
    derive: Switch = None,
    kubeconfig: Path | None = None,
    placement: Annotated[str | None, Parameter(metavar="pack|spread")] = None,
    grace: str | None = None,
    half_life: str | None = None,
    patience: str | None = None,
) -> None:
    """Change a cluster's settings.

    Parameters
    ----------
    name
        The cluster. That of `runrig up` is `local`.
    derive
        Whether an instance type is made for each card model. While it is on, derived types cannot be deleted.
    kubeconfig
        New credentials for it.
    placement
        `pack` keeps whole cards and nodes free for large runs, and `spread` balances the nodes.
    grace
        How long preempted work has to save its state, such as 90s.
    half_life
        Past use counts half after this long, such as 7d.
    patience
        A run that has been the oldest in its queue for this long goes before any priority.
    """
    queue = {"placement": placement, "grace": grace, "half_life": half_life, "patience": patience}
    queue = {key: value for key, value in queue.items() if value is not None}
    if derive is None and kubeconfig is None and not queue:
        raise Invalid(
            "say what to change: --derive on|off, --kubeconfig FILE, --placement pack|spread, --grace, "
            "--half-life or --patience"
        )
    with Client() as client:
        cluster = client.set_cluster(
            name,
            derive=PolicyChange.checked(derive=derive).derive,
            kubeconfig=_text_of(kubeconfig) if kubeconfig else None,
            **queue,
        )
    if kubeconfig:
        say(f"Cluster {name} has its new credentials.")
    if derive:
        say(f"Deriving instance types is {'on' if cluster.derive else 'off'} in cluster {name}.")
    if queue:
        now = cluster.queue
        grace, half_life, patience = map(format_duration, (now.grace, now.half_life, now.patience))
        say(
            f"Cluster {name}: placement {now.placement}, grace {grace}, half-life {half_life}, "
            f"patience {patience}."
        )


@app.command
def remove(name: str, /, *, yes: Yes = False) -> None:
    """Forget a cluster and its credentials. Nothing in it changes, and its runs' history stays."""
    with Client() as client:
        if name in {cluster.name for cluster in client.clusters() if cluster.name != LOCAL_CLUSTER}:
            confirm(f"Remove cluster {name}? Its credentials are forgotten; nothing in it changes.", yes)
        client.remove_cluster(name)
    say(f"Cluster {name} is removed.")


def _kubectl(*arguments: str) -> Any:
    command = [*shlex.split(os.environ.get("KUBECTL", "kubectl")), *arguments, "--output=json"]
    try:
        done = subprocess.run(command, check=False, capture_output=True, text=True)
    except OSError as error:
        raise Unavailable(
            f"cannot run {command[0]} ({error.strerror}): install it, or name it in KUBECTL"
        ) from None
    if done.returncode:
        raise Unavailable(
            f"kubectl failed: {(done.stderr.strip().splitlines() or ['with no message'])[-1][:300]}"
        )
    return jsonlib.loads(done.stdout)


@app.command(name="kubeconfig")
def print_kubeconfig() -> None:
    """Print a kubeconfig for `clusters add`, with only the rights that the server needs.

    It is for the cluster that kubectl points at, and holds the token that runrig's chart made there.
    """
    selector = "--selector=app.kubernetes.io/name=runrig,app.kubernetes.io/component=server"
    secrets = _kubectl("get", "secrets", "--all-namespaces", selector)["items"]
    if len(secrets) != 1 or "token" not in secrets[0].get("data", {}):
        raise Invalid(
            f"this cluster has {len(secrets)} tokens of runrig's chart ready, not 1: see `helm list -A`"
        )
    [cluster] = _kubectl("config", "view", "--minify", "--flatten")["clusters"]
    data = secrets[0]["data"]
    # A cluster behind a public certificate names no authority, unless it is one that is not being checked.
    own = data["ca.crt"] if cluster["cluster"].get("insecure-skip-tls-verify") else None
    authority = cluster["cluster"].get("certificate-authority-data", own)
    address = {"server": cluster["cluster"]["server"]} | (
        {"certificate-authority-data": authority} if authority else {}
    )
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "runrig",
        "contexts": [{"name": "runrig", "context": {"cluster": "runrig", "user": "runrig"}}],
        "clusters": [{"name": "runrig", "cluster": address}],
        "users": [{"name": "runrig", "user": {"token": base64.b64decode(data["token"]).decode()}}],
    }
    print(jsonlib.dumps(config, indent=2))
