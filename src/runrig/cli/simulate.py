"""`runrig simulate`."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from runrig.cli.terminal import Json, print_json, print_table, say
from runrig.client import Client
from runrig.model.base import LOCAL_CLUSTER, shorten
from runrig.model.clusters import PolicyChange
from runrig.model.errors import Invalid
from runrig.model.hardware import CPU_FLAVOR, Node
from runrig.model.quantities import parse_duration
from runrig.model.queueing import QueuePolicy
from runrig.scheduling.admission import check_policy
from runrig.scheduling.forecast import totals_of
from runrig.scheduling.snapshot import Snapshot
from runrig.simulation.changes import moved, moves_of, with_quotas
from runrig.simulation.filling import Filled, fill, snapshot_of
from runrig.simulation.history import at_its_best, history
from runrig.simulation.plot import plot as draw
from runrig.simulation.plot import roughly
from runrig.simulation.replay import padded, replay
from runrig.simulation.report import Party, Report, report
from runrig.simulation.traces import Task, read_nodes, read_trace

Quotas = Annotated[list[str] | None, Parameter(json_list=False, metavar="PROJECT[:FLAVOR]=N")]


@dataclass
class _Work:
    snapshot: Snapshot
    tasks: list[Task]
    timed: bool = True
    left_out: Counter[str] = field(default_factory=Counter)


def _hardware(nodes: Path | None, fleet: Path | None, cluster: str) -> list[Node]:
    if nodes and fleet:
        raise Invalid("--nodes and --fleet both describe the hardware: give one of them")
    if nodes:
        return read_nodes(nodes)
    if fleet:
        from runrig.devices.fleet import load_fleet

        return [machine.probe() for machine in load_fleet(fleet)]
    with Client() as client:
        return [at_its_best(node) for node in client.nodes(cluster=cluster)]


def _trace(hardware: list[Node], pods: Path, times: bool, since: str | None) -> _Work:
    first, trace = parse_duration(since) if since else 0, read_trace(pods, hardware, times)
    if trace.unknown:
        say(f"No node has a card that gpu_spec calls {', '.join(map(shorten, trace.unknown[:8]))}.")
    tasks = [task for task in trace.tasks if task.job.arrived >= first]
    return _Work(snapshot_of(trace.nodes), tasks, trace.timed)


def _history(hardware: list[Node], cluster: str, move: list[str], since: str | None) -> _Work:
    try:
        first = datetime.fromisoformat(since).timestamp() if since else 0
    except ValueError:
        raise Invalid(f"--since {shorten(since)} is not a date: write one such as 2026-03-01") from None
    with Client() as client:
        policy: QueuePolicy = client.get_cluster(cluster).queue
        types, runs = client.types(cluster=cluster), client.runs(all=True)
    runs = [run for run in runs if run.cluster == cluster and run.created_at.timestamp() >= first]
    if not runs:
        raise Invalid(
            f"cluster {cluster} has no runs to replay{' since then' * bool(since)}: give --pods CSV"
        )
    snapshot = snapshot_of(hardware)
    moves = moves_of(move, {run.flavor for run in runs}, totals_of(snapshot))
    snapshot.set_policy(moved(policy, moves))
    tasks, refused = history(snapshot, types, runs, moves, time.time())
    return _Work(snapshot, tasks, left_out=refused)


def _print_filled(filled: Filled) -> None:
    print_table(
        [
            {
                "PLACED": len(filled.placements),
                "DROPPED": len(filled.dropped),
                "CARDS": filled.cards,
                "ASKED": f"{filled.asked_cards:.2f}",
                "ALLOCATED": f"{filled.allocated_cards:.2f}",
                "ALLOCATION": None if filled.allocation is None else f"{filled.allocation:.2f}%",
            }
        ]
    )


def _print_parties(title: str, parties: list[Party]) -> None:
    print_table(
        [
            {
                title: each.name,
                "JOBS": each.jobs,
                "MEAN WAIT": roughly(each.mean_wait),
                "MEDIAN": roughly(each.median_wait),
                "P95": roughly(each.p95_wait),
                "LONGEST": roughly(each.longest_wait),
                "CARD-HOURS": f"{each.card_hours:.1f}",
                "SERVICE": f"{each.service:g}%",
                "PREEMPTED": each.preemptions or None,
            }
            for each in parties
        ]
    )
    print()


def _print_report(found: Report) -> None:
    if found.overall:
        _print_parties(f"OVER {roughly(found.seconds)}", [found.overall])
        print_table(
            [
                {
                    "FLAVOR": each.flavor,
                    "TOTAL": f"{each.total} {'core' if each.flavor == CPU_FLAVOR else 'card'}"
                    + "s" * (each.total != 1),
                    "JOBS": each.jobs,
                    "USE": f"{each.use:g}%",
                    "MEAN WAIT": None if each.mean_wait is None else roughly(each.mean_wait),
                }
                for each in found.flavors
            ]
        )
        print()
        _print_parties("PROJECT", found.projects)
        _print_parties("USER", found.users)
    for whose, index in found.fairness:
        if index is not None:
            print(f"Fairness among {whose}: {index:.2f}, where 1 is equal service.", flush=True)
    for why, count in found.left_out.items():
        say(f"Left out {count} job{'s' * (count > 1)}: {why}.")


def simulate(
    *,
    nodes: Annotated[Path | None, Parameter(metavar="CSV")] = None,
    fleet: Path | None = None,
    pods: Annotated[Path | None, Parameter(metavar="CSV")] = None,
    cluster: str = LOCAL_CLUSTER,
    timed: bool = False,
    since: str | None = None,
    pad: Annotated[float | None, Parameter(metavar="FACTOR")] = None,
    move: Annotated[list[str] | None, Parameter(json_list=False, metavar="OLD=NEW")] = None,
    guarantee: Quotas = None,
    limit: Quotas = None,
    placement: Annotated[str | None, Parameter(metavar="pack|spread")] = None,
    grace: str | None = None,
    half_life: str | None = None,
    patience: str | None = None,
    plot: Annotated[Path | None, Parameter(metavar="SVG")] = None,
    json: Json = False,
) -> None:
    """Replay work through the scheduler, to see what other cards or quotas would do. It changes nothing.

    With --nodes and --pods alone, the pods are placed in file order and none ends. Otherwise work arrives and
    ends over time. Hardware and work that you do not name are those of the server.

    Parameters
    ----------
    nodes
        The hardware, with the columns sn, cpu_milli, memory_mib, gpu and model.
    fleet
        The hardware, as a fleet file.
    pods
        The work, with the columns name, cpu_milli, memory_mib, num_gpu and gpu_milli, and for a timed replay
        creation_time and deletion_time.
    cluster
        Whose nodes, runs and quotas to take from the server.
    timed
        Replay --nodes and --pods over time. Any option that needs times does so too.
    since
        Leave out what arrived earlier: a date for the server's runs, or a time such as 116d for --pods.
    pad
        Give each job that has no time limit one of so many times its length.
    move
        Send the server's runs of one flavor to another, as in a100=h200.
    guarantee
        A project's guarantee, in cards.
    limit
        A project's limit, in cards, or none.
    placement
        This, --grace, --half-life and --patience are as for `runrig clusters set`.
    plot
        Draw the replay in this file.
    """
    settings = PolicyChange.checked(placement=placement, grace=grace, half_life=half_life, patience=patience)
    if pad is not None and not 1 <= pad < math.inf:
        raise Invalid(f"--pad {pad:g} would end jobs early or never: give 1 or more, such as 2")
    if pods and move:
        raise Invalid("--move is for the server's runs: for --pods, change the column gpu_spec")
    if plot and plot.suffix.lower() != ".svg":
        raise Invalid(f"the plot is an SVG picture: end the name {shorten(plot.name)} in .svg")
    timed = any((timed, since, pad, guarantee, limit, grace, half_life, patience, plot))
    hardware = _hardware(nodes, fleet, cluster)
    if pods:
        work = _trace(hardware, pods, timed or not nodes, since)
    else:
        work = _history(hardware, cluster, move or [], since)
    snapshot, tasks, totals = work.snapshot, work.tasks, totals_of(work.snapshot)
    if timed and not work.timed:
        raise Invalid(f"{pods} has no times to replay: add the columns creation_time and deletion_time")
    if not (tasks or work.left_out):
        raise Invalid(f"no pod arrived after {since}: give an earlier --since")
    projects = {task.job.project for task in tasks}
    policy = with_quotas(
        snapshot.policy.but(**settings.of_queue), guarantee or (), limit or (), projects, totals
    )
    check_policy(snapshot, policy)
    snapshot.set_policy(policy)
    if not work.timed:
        (print_json if json else _print_filled)(fill(snapshot, tasks))
        return
    work.left_out["it never ran, so its length is unknown"] = sum(task.seconds is None for task in tasks)
    outcomes = replay(snapshot, padded(tasks, pad) if pad else tasks)
    found = report(outcomes, totals, work.left_out)
    (print_json if json else _print_report)(found)
    if plot and not found.overall:
        raise Invalid("no job ran, so there is nothing to plot: see why they were left out")
    if plot:
        try:
            plot.write_text(draw(outcomes, found), encoding="utf-8")
        except OSError as error:
            raise Invalid(f"cannot write {plot}: {error.strerror}. Choose another place") from None
