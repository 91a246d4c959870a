"""`runrig ps`, `logs`, `wait` and `stop`."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

from cyclopts import Parameter

from runrig.cli.terminal import Json, Yes, confirm, print_bytes, print_json, print_table, say
from runrig.client import Client
from runrig.model.base import LOCAL_CLUSTER
from runrig.model.errors import Invalid, NotFound
from runrig.model.runs import Run
from runrig.model.workloads import Phase


def place_of(run: Run) -> str | None:
    if not run.node:
        return None
    cards = ",".join(str(grant.index) for grant in run.grants)
    cluster = f"{run.cluster}/" * (run.cluster != LOCAL_CLUSTER)
    return cluster + run.node + f" card {cards}" * bool(cards) + " (simulated)" * run.simulated


def _time_spent(run: Run) -> str:
    """How long it has run, or else waited."""
    seconds = int(((run.ended_at or datetime.now(UTC)) - (run.started_at or run.created_at)).total_seconds())
    minutes, seconds = divmod(max(seconds, 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def print_runs(runs: Sequence[Run], commands: bool = True) -> None:
    several_users = len({run.user for run in runs}) > 1
    rows: list[dict[str, object]] = []
    for run in runs:
        command = shlex.join(run.command)
        rows.append(
            {
                "NAME": run.name,
                "USER": run.user if several_users else None,
                "PHASE": run.phase,
                "SIZE": run.ask,
                "WHERE": place_of(run),
                "TIME": _time_spent(run),
                "COMMAND": (command if len(command) <= 30 else command[:27] + "...") if commands else None,
                "REASON": run.reason,
            }
        )
    print_table(rows)


def ps(*, all: Annotated[bool, Parameter(alias="-a")] = False, json: Json = False) -> None:
    """List your runs that wait or run. An administrator sees everyone's.

    Parameters
    ----------
    all
        Add the runs that have ended.
    """
    with Client() as client:
        runs = client.runs(all=all)
    if json:
        print_json(runs)
    elif runs:
        print_runs(runs)
    else:
        say("There are no runs yet." if all else "No runs wait or run. --all shows those that have ended.")


def logs(name: str, /, *, follow: Annotated[bool, Parameter(alias="-f")] = False) -> None:
    """Print a run's standard output and error.

    Parameters
    ----------
    follow
        Go on until the run ends. Ctrl-C leaves the run going.
    """
    with Client() as client:
        if (run := client.get_run(name)).phase is Phase.QUEUED:
            say(f"{name} has not started: {run.reason}")
        print_bytes(client.logs(name, follow=follow))


def report_end(run: Run) -> int:
    if run.reason:
        say(f"{run.name}: {run.reason}")
    return run.exit_status


def wait(name: str, /, *, json: Json = False) -> int:
    """Wait for a run to end, and exit with its status. Ctrl-C leaves the run going."""
    with Client() as client:
        run = client.wait(name)
    if json:
        print_json(run)
    return report_end(run)


def stop(*names: str, yes: Yes = False) -> None:
    """End runs: SIGTERM to each process, and SIGKILL ten seconds later. It asks only about others' runs."""
    if not names:
        raise Invalid("name the runs to stop: see `runrig ps`")
    with Client() as client:
        try:
            runs, user = [client.get_run(name) for name in names], client.status().user
        except NotFound as error:
            raise NotFound(f"{error}. Nothing was stopped") from None
        if others := [
            f"{run.name} of {run.user}" for run in runs if run.user != user and not run.phase.ended
        ]:
            confirm(f"Stop {', '.join(others)}?", yes)
        for run in sorted(
            runs, key=lambda run: run.phase is not Phase.QUEUED
        ):  # So that none of them starts.
            client.stop(run.name)
        for run in runs:
            ended = client.wait(run.name)
            say(f"{run.name} {'had already ended' if run.phase.ended else 'has ended'}: {ended.phase}")
