"""`runrig queue` and `priority`."""

from datetime import UTC, datetime
from typing import Annotated

from cyclopts import Parameter

from runrig.cli.runs import named, size_of, where
from runrig.cli.terminal import Json, print_json, print_table, say, show
from runrig.client import Client
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.places import Place
from runrig.model.quantities import format_duration
from runrig.model.queueing import Outlook
from runrig.model.runs import Run
from runrig.model.workloads import Phase


def _when(at: datetime) -> str:
    if (seconds := round((at - datetime.now(UTC)).total_seconds())) < 1:
        return "now"
    rounded = seconds if seconds < 120 else round(seconds / 60) * 60
    return f"{at.astimezone():%Y-%m-%d %H:%M} (in {format_duration(rounded)})"


def describe_outlook(outlook: Outlook) -> str:
    start = outlook.estimated_start
    estimate = f"estimated start: {_when(start)}" if start else f"no estimate, as {outlook.no_estimate}"
    return f"Position {outlook.position}; {estimate}."


def _who(place: Place, clusters: bool) -> dict[str, object]:
    return {
        "NAME": place.name or "(another's)",
        "USER": place.user,
        "PROJECT": place.project,
        "CLUSTER": place.cluster if clusters else None,
        "FLAVOR": place.flavor,
        "SIZE": size_of(place),
    }


def _print(places: list[Place]) -> None:
    clusters = any(place.cluster != LOCAL_CLUSTER for place in places)
    waiting = [
        {"POSITION": place.position}
        | _who(place, clusters)
        | {
            "PRIORITY": place.priority,
            "START": (
                _when(place.estimated_start) if place.estimated_start else f"unknown: {place.no_estimate}"
            )
            + ", reserved" * bool(place.reserved and place.estimated_start),
            "REASON": place.reason,
        }
        for place in places
        if place.phase is Phase.QUEUED
    ]
    holding = [
        _who(place, clusters)
        | {"HOLDS": where(place.members), "UNTIL": _when(place.until) if place.until else "no time limit"}
        for place in places
        if place.phase is not Phase.QUEUED
    ]
    if not waiting:
        say("Nothing waits.")
    print_table(waiting)
    if waiting and holding:
        print()
    print_table(holding)


def queue(*, cluster: str | None = None, json: Json = False) -> None:
    """Show the runs that wait, in their order and with estimated starts, and who holds what until when.

    Each flavor has its own positions. An estimate supposes that all work takes its whole --time, and that
    nothing more arrives. Runs that you may not see have no names.
    """
    with Client() as client:
        show(client.queue(cluster=cluster), json, _print, "Nothing waits or runs.")


def priority(
    name: str, number: Annotated[str, Parameter(allow_leading_hyphen=True)], /, *, json: Json = False
) -> None:
    """Change the priority of a run, or of all the runs of a sweep. A higher one goes first.

    Parameters
    ----------
    number
        From -1000 to 1000. Above 0 takes an owner of the project, or an administrator.
    """
    with Client() as client:
        if isinstance(named(client, name), Run):
            run = client.set_priority(name, number)
            return print_json(run) if json else say(f"{name} has priority {run.priority}.")
        sweep = client.set_sweep_priority(name, number)
    return (
        print_json(sweep) if json else say(f"The runs of {name} that have not ended have priority {number}.")
    )
