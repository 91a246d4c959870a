"""`runrig ps`, `logs`, `events`, `wait` and `stop`."""

import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from cyclopts import Parameter

from runrig.cli.terminal import Json, Yes, confirm, print_bytes, print_json, print_table, say, show
from runrig.client import Client
from runrig.model.base import DEFAULT_PROJECT, LOCAL_CLUSTER
from runrig.model.errors import Invalid, NotFound, RunrigError
from runrig.model.places import Place
from runrig.model.quantities import MIB, describe_size
from runrig.model.runs import Run, RunEvent
from runrig.model.sweeps import SweepState
from runrig.model.workloads import Member, Phase

_LISTED = 4


def where(members: Sequence[Member]) -> str:
    def on(member: Member) -> str:
        cards = ",".join(str(grant.index) for grant in member.grants)
        return member.node + f" card {cards}" * bool(cards)

    more = f" and {len(members) - _LISTED} more" * (len(members) > _LISTED)
    return " + ".join(map(on, members[:_LISTED])) + more + " (simulated)" * members[0].simulated


def place_of(run: Run) -> str | None:
    if not run.node:
        return None
    members = run.members or [Member(node=run.node, grants=run.grants, simulated=run.simulated)]
    return f"{run.cluster}/" * (run.cluster != LOCAL_CLUSTER) + where(members)


def size_of(run: Run | Place) -> str:
    return f"{run.nodes} x " * (run.nodes > 1) + str(run.ask)


def named(client: Client, name: str) -> Run | SweepState:
    try:
        return client.get_run(name)
    except NotFound:
        with suppress(NotFound):
            return client.get_sweep(name)
        raise


def _time_spent(run: Run) -> str:
    """How long it has run, or else waited."""
    seconds = int(((run.ended_at or datetime.now(UTC)) - (run.started_at or run.created_at)).total_seconds())
    minutes, seconds = divmod(max(seconds, 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def print_runs(runs: Sequence[Run], commands: bool = True) -> None:
    several_users = len({run.user for run in runs}) > 1
    projects = any(run.project != DEFAULT_PROJECT for run in runs)
    priorities = any(run.priority for run in runs)
    again = any(attempt.outcome for run in runs for attempt in run.attempts)
    rows: list[dict[str, object]] = []
    for run in runs:
        command = shlex.join(run.command)
        rows.append(
            {
                "NAME": run.name,
                "USER": run.user if several_users else None,
                "PROJECT": run.project if projects else None,
                "PHASE": run.phase,
                "ATTEMPT": len(run.attempts) + (run.phase is Phase.QUEUED) if again else None,
                "PRIORITY": run.priority if priorities else None,
                "SIZE": size_of(run),
                "WHERE": place_of(run),
                "TIME": _time_spent(run),
                "COMMAND": (command if len(command) <= 30 else command[:27] + "...") if commands else None,
                "REASON": run.reason,
            }
        )
    print_table(rows)


def ps(
    *,
    all: Annotated[bool, Parameter(alias="-a")] = False,
    project: str | None = None,
    user: str | None = None,
    sweep: str | None = None,
    json: Json = False,
) -> None:
    """List your projects' runs that wait or run. An administrator sees everyone's.

    Parameters
    ----------
    all
        Add the runs that have ended.
    project
        Those of this project alone.
    user
        Those of this user alone.
    sweep
        Those of this sweep alone.
    """
    none = "There are no runs yet." if all else "No runs wait or run. --all shows those that have ended."
    with Client() as client:
        show(client.runs(all=all, project=project, user=user, sweep=sweep), json, print_runs, none)
        if not json and (news := client.notices(unread=True, limit=1)):
            say(f"New: {news[0].message}. See `runrig notices`.")


def _print_events(events: Sequence[RunEvent]) -> None:
    print_table(
        [
            {"WHEN": f"{e.at.astimezone():%Y-%m-%d %H:%M:%S}", "PHASE": e.phase, "EVENT": e.message}
            for e in events
        ]
    )


def events(name: str, /, *, json: Json = False) -> None:
    """Show what has happened to a run, with each reason for which it waited."""
    with Client() as client:
        show(client.events(name), json, _print_events)


def logs(name: str, /, *, follow: Annotated[bool, Parameter(alias="-f")] = False) -> None:
    """Print a run's standard output and error.

    Parameters
    ----------
    follow
        Go on until the run ends. Ctrl-C leaves the run going.
    """
    with Client() as client:
        if (run := client.get_run(name)).phase is Phase.QUEUED:
            say(f"{name} {'waits to start again' if run.attempts else 'has not started'}: {run.reason}")
        print_bytes(client.logs(name, follow=follow))


def report_end(client: Client, run: Run) -> int:
    with suppress(RunrigError):  # Whoever waited has now been told.
        client.read_notices(subject=run.name)
    if run.reason:
        say(f"{run.name}: {run.reason}")
    if use := describe_use(run):
        say(use)
    return run.exit_status


def describe_use(run: Run) -> str | None:
    card = "simulated card" if run.simulated else "card"
    if run.peak_memory_mib:
        use = f", and a mean use of {run.mean_use:.0f}%" if run.mean_use is not None else ""
        advice = f" --slice {run.suggested_slice} would have done." if run.suggested_slice else ""
        return (
            f"{run.name} had a peak of {describe_size(run.peak_memory_mib * MIB)} on a {card}{use}.{advice}"
        )
    if run.left_cards_unused:
        return f"{run.name} was never seen to use a {card}. --cpus may have done."
    return None


def report_ends(client: Client, sweep: str) -> tuple[list[Run], int]:
    """A sweep's runs once all have ended, and its status: 0 if the latest run of each index succeeded."""
    latest: dict[int, Run] = {}
    for run in client.watch_sweep(sweep):
        assert run.sweep
        say(f"{run.name}: {run.phase}" + f": {run.reason}" * bool(run.reason))
        latest[run.sweep.index] = max(run, latest.get(run.sweep.index, run), key=lambda each: each.created_at)
    with suppress(RunrigError):
        client.read_notices(subject=sweep)
    runs = [latest[index] for index in sorted(latest)]
    counts = Counter(run.phase.lower() for run in runs)
    counts["never made"] = client.get_sweep(sweep).count - len(runs)
    say(
        f"{sweep} has ended: "
        + ", ".join(f"{count:,} {what}" for what, count in counts.most_common() if count)
    )
    return runs, max(int(counts["never made"] > 0), *(run.exit_status for run in runs))


def wait(name: str, /, *, json: Json = False) -> int:
    """Wait for a run to end, and exit with its status. Ctrl-C leaves the run going.

    For a sweep, wait for all its runs, and exit with the highest of their statuses.
    """
    with Client() as client:
        if isinstance(named(client, name), SweepState):
            runs, status = report_ends(client, name)
            if json:
                print_json(runs)
            return status
        run = client.wait(name)
        if json:
            print_json(run)
        return report_end(client, run)


def _is_live(found: Run | SweepState) -> bool:
    return not found.phase.ended if isinstance(found, Run) else bool(found.waiting or found.running)


def stop(*names: str, yes: Yes = False) -> None:
    """End runs or sweeps: SIGTERM to each process, and SIGKILL ten seconds later. It asks about others'."""
    if not names:
        raise Invalid("name the runs to stop: see `runrig ps`")
    with Client() as client:
        try:
            found, user = [named(client, name) for name in names], client.status().user
        except NotFound as error:
            raise NotFound(f"{error}. Nothing was stopped") from None
        if others := [
            f"{each.name} of {each.user}" for each in found if each.user != user and _is_live(each)
        ]:
            confirm(f"Stop {', '.join(others)}?", yes)
        # Those that wait go first, so that none of them starts.
        for each in sorted(
            found, key=lambda each: (each.phase is not Phase.QUEUED) * 2 if isinstance(each, Run) else 1
        ):
            (client.stop if isinstance(each, Run) else client.stop_sweep)(each.name)
        for each in found:
            if isinstance(each, Run):
                outcome = str(client.wait(each.name).phase)
            else:
                phases = Counter(run.phase for run in client.watch_sweep(each.name))
                outcome = ", ".join(f"{count:,} {phase}" for phase, count in phases.most_common())
            say(f"{each.name} {'has ended' if _is_live(each) else 'had already ended'}: {outcome}")
