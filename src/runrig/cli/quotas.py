"""`runrig quota`."""

from typing import Annotated

from cyclopts import App, Parameter

from runrig.cli.terminal import Count, Json, Yes, confirm, print_table, say, show
from runrig.client import Client
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.hardware import CPU_FLAVOR
from runrig.model.quotas import ProjectQuota

app = App(name="quota", help="Show each project's guarantee, limit and use, and change them.")


def _amount(value: float | None) -> str | None:
    return None if value is None else f"{value:.2f}".rstrip("0").rstrip(".")


def _print(quotas: list[ProjectQuota]) -> None:
    clusters = any(quota.cluster != LOCAL_CLUSTER for quota in quotas)
    print_table(
        [
            {
                "PROJECT": quota.project,
                "CLUSTER": quota.cluster if clusters else None,
                "FLAVOR": quota.flavor,
                "UNIT": "cores" if quota.flavor == CPU_FLAVOR else "cards",
                "TOTAL": _amount(quota.total),
                "GUARANTEE": _amount(quota.guarantee),
                "LIMIT": _amount(quota.limit) or "none",
                "USED": _amount(quota.used),
                "BORROWED": _amount(quota.borrowed),
                "WAITING": _amount(quota.waiting),
                "RECENT HOURS": _amount(quota.recent_hours),
            }
            for quota in quotas
        ]
    )


@app.default
@app.command(name="list")
def list_quotas(*, project: str | None = None, cluster: str | None = None, json: Json = False) -> None:
    """Show your projects' guarantees and limits, and what they use, borrow and wait for.

    RECENT HOURS is past use, which counts half after each half-life. Of two projects, the one with less goes
    first. An administrator sees every project.
    """
    none = "There is no quota, and nothing has run: all that is free may be borrowed."
    with Client() as client:
        show(client.quotas(project=project, cluster=cluster), json, _print, none)


@app.command(name="set")
def set_quota(
    project: str,
    flavor: str,
    /,
    *,
    guarantee: Count | None = None,
    limit: Annotated[str | None, Parameter(metavar="N|none")] = None,
    cluster: str | None = None,
    json: Json = False,
) -> None:
    """Change a project's quota, in cards, or in cores for CPU-only. What is left out stays as it is.

    Parameters
    ----------
    flavor
        Any unique part of one, such as h100.
    guarantee
        So much it may take back at any time from those who borrow it.
    limit
        It never holds more. Running work goes on.
    cluster
        Needed where several of the project's clusters have the flavor.
    """
    change = {
        key: value for key, value in {"guarantee": guarantee, "limit": limit}.items() if value is not None
    }
    with Client() as client:
        show(client.set_project_quota(project, flavor, cluster=cluster, **change), json, _print)


@app.command
def remove(project: str, flavor: str, /, *, cluster: str | None = None, yes: Yes = False) -> None:
    """Leave a project with no guarantee and no limit for a flavor."""
    with Client() as client:
        client.get_project(project)
        confirm(f"Remove {project}'s quota of {flavor}? All that it holds of that is then borrowed.", yes)
        client.remove_project_quota(project, flavor, cluster=cluster)
    say(f"{project} has no guarantee and no limit for {flavor}.")
