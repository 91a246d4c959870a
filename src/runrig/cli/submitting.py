"""`runrig run` and `rerun`."""

import os
import signal
import sys
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from types import FrameType
from typing import Annotated, Any

from cyclopts import Parameter

from runrig.cli.queue import describe_outlook
from runrig.cli.runs import place_of, report_end, report_ends
from runrig.cli.terminal import Count, Json, Several, harmless, print_bytes, print_json, say
from runrig.client import Client
from runrig.model.base import shorten
from runrig.model.errors import Invalid, RunrigError
from runrig.model.quantities import describe_size
from runrig.model.runs import Run
from runrig.model.workloads import Mode, Phase

Percent = Annotated[str, Parameter(metavar="PCT")]


def run(
    *command: str,
    type: str | None = None,
    cluster: str | None = None,
    project: str | None = None,
    gpus: Count | None = None,
    shares: Count | None = None,
    slice: Percent | None = None,
    compute: Percent | None = None,
    partition: str | None = None,
    cpus: Count | None = None,
    image: str | None = None,
    time: str | None = None,
    nodes: Count = "1",
    priority: Count = "0",
    retries: Count = "0",
    array: Annotated[str | None, Parameter(metavar="INDEXES")] = None,
    name: str | None = None,
    env: Annotated[list[str] | None, Parameter(alias="-e", json_list=False)] = None,
    secret: Several = None,
    model: Several = None,
    input: Several = None,
    send: Annotated[bool | None, Parameter(negative="--no-send")] = None,
    dry_run: bool = False,
    detach: Annotated[bool, Parameter(alias="-d")] = False,
    json: Json = False,
) -> int:
    """Run a command, stream its output and exit with its status: `runrig run --gpus 1 -- python train.py`.

    On this machine it starts in this folder with this shell's variables. Elsewhere it starts in a copy of
    the folder, less what .gitignore names. What it writes to $RUNRIG_OUTPUT is kept for `runrig outputs`.
    Ctrl-C stops it. With no size it gets one card of its type, and with no type either, one CPU.

    Parameters
    ----------
    command
        The program and its arguments, after `--`.
    type
        Any unique part of an instance type's name.
    cluster
        Where to run. By default the first that could: the local cluster, then the rest by name.
    project
        By default RUNRIG_PROJECT, else `default`, else your only one.
    gpus
        This many whole cards, on each node.
    shares
        This many shares. A card has ten, with no limit on their memory or compute.
    slice
        This percent of one card's memory. `runrig types` says what holds a run to it.
    compute
        The slice's percent of compute, if that differs.
    partition
        One MIG partition of this profile, such as 1g.10gb.
    cpus
        This many cores, and no card.
    image
        Run in this image. On the local cluster that takes podman or docker, with this folder at /workspace.
    time
        End the run after this long, such as 90m or 2h.
    nodes
        Run it on this many nodes at once, each with the whole size, and with the variables of torchrun.
    priority
        From -1000 to 1000; a higher one goes first. Above 0 takes an owner of the project.
    retries
        Queue it again if it fails, up to this many times. It finds its earlier $RUNRIG_OUTPUT.
    array
        Make a sweep: a run for each index, which it finds in $RUNRIG_ARRAY_INDEX. Write `0-99`, `1,3,7` or
        `0-15:4`, and add `%10` for at most ten at once.
    name
        The run's name. One is made up otherwise.
    env
        NAME=VALUE to set a variable, or NAME to pass this shell's into a container.
    secret
        Give it this secret of the project, as a variable. Its value is masked in the log.
    model
        Give it the files of NAME@ALIAS, in the folder $RUNRIG_MODEL_NAME.
    input
        Give it the outputs of this earlier run, in $RUNRIG_INPUT/RUN.
    send
        Run in a copy of this folder that the server keeps, so that `rerun` is exact. By default, the folder
        is sent only where the run cannot use it in place.
    dry_run
        Say where it would start or why it would wait, and start nothing.
    detach
        Print the run's name and return.
    """
    if not command:
        raise Invalid("name a command after --, as in `runrig run --gpus 1 -- python train.py`")
    # Otherwise `run python train.py --gpus 2` would take the script's option for its own.
    if tuple(sys.argv[-len(command) :]) != command:
        raise Invalid("put runrig's options first, then --, then the command")
    if json and not (dry_run or detach):
        raise Invalid("--json would mix with the command's output: add --detach or --dry-run")
    options: dict[str, Any] = {
        "gpus": gpus,
        "shares": shares,
        "slice": slice and slice.removesuffix("%"),
        "compute": compute and compute.removesuffix("%"),
        "env": dict(map(variable, env or [])),
    }
    options |= {
        "type": type,
        "cluster": cluster,
        "project": project or os.environ.get("RUNRIG_PROJECT") or None,
        "partition": partition,
        "cpus": cpus,
        "image": image,
        "time": time,
        "nodes": nodes,
        "priority": priority,
        "retries": retries,
        "name": name,
        "secrets": secret or (),
        "models": model or (),
        "inputs": input or (),
        "send": False if send is None and _at_home() else send,
    }
    if array and array.isdecimal() and len(array) < 5 and int(array) > 1:
        say(f"--array {array} is one run, of that index. For {array} runs, write 0-{int(array) - 1}.")
    with Client() as client:
        if array is not None and not dry_run:
            return _sweep(client, client.make_sweep(command, array, **options), detach, json)
        if not (dry_run or detach):
            return _attached(client, lambda: client.run(command, **options))
        if array is None:
            made = client.run(command, dry_run=dry_run, **options)
        else:
            [made] = client.sweep(command, array, dry_run=True, **options)
    if dry_run and not json:
        it = f"The first of {made.sweep.count:,}" if made.sweep else "It"
        outcome = (
            f"{it} would start now on {place_of(made)}." if made.node else f"{it} would be {made.reason}."
        )
        outlook = f" {describe_outlook(made.outlook)}" if made.outlook else ""
        print(harmless(f"{_size_of(made)}. {outcome}{outlook}"))
    else:
        _tell_of(made, json)
    _caution(client, made)
    return 0


def rerun(name: str, /, *, detach: Annotated[bool, Parameter(alias="-d")] = False, json: Json = False) -> int:
    """Repeat a run with the same code, image, size, variables and inputs, and stream it as `run` does.

    Parameters
    ----------
    detach
        Print the new run's name and return.
    """
    if json and not detach:
        raise Invalid("--json would mix with the command's output: add --detach")
    with Client() as client:
        earlier = client.get_run(name)
        if earlier.directory:
            say(f"{name} ran in place, so this takes {earlier.directory} as it is now. See `run --send`.")
        if earlier.image and not earlier.image_digest:
            say(f"No digest of {earlier.image} is on record, so this takes the image that has that name now.")
        if not detach:
            return _attached(client, lambda: client.rerun(name))
        _tell_of(client.rerun(name), json)
    return 0


def _at_home() -> bool:
    """A home, or a folder above it, holds keys, and is nobody's code."""
    with suppress(OSError, RuntimeError):
        return Path.home().resolve().is_relative_to(Path.cwd())
    return False


def _tell_of(made: Run, json: bool) -> None:
    if json:
        print_json(made)
        return
    print(made.name, flush=True)
    if made.phase is Phase.QUEUED:
        say(f"{made.name}: {made.reason}")


def variable(typed: str) -> tuple[str, str]:
    name, assigned, value = typed.partition("=")
    if not assigned and name not in os.environ:
        raise Invalid(f"--env {shorten(name)} is not set in this shell: write NAME=VALUE")
    return name, value if assigned else os.environ[name]


def _size_of(run: Run) -> str:
    cpu = "" if run.ask.mode is Mode.CPU else f"{run.cpu:g} CPU and "
    return (
        f"{run.ask} of {run.type}, with {cpu}{describe_size(run.memory)} of RAM"
        + f", on each of {run.nodes} nodes" * (run.nodes > 1)
    )


def _caution(client: Client, run: Run) -> None:
    if run.ask.mode is Mode.SHARED:
        say("Shares set no limit on a card's memory or compute.")
    elif run.ask.mode is Mode.SLICED:
        kinds = client.types(cluster=run.cluster, search=run.type)
        if limits := next((kind.limits for kind in kinds if kind.name == run.type), None):
            stopped = "" if limits.memory == "accounted" else ": a run that stays over it is stopped"
            say(f"This type's slices have {limits}. Keep within RUNRIG_SLICE_MEMORY_MIB{stopped}.")


class _Interruption:
    """The first Ctrl-C or SIGTERM stops the run, whose last output still shows. The second leaves at once."""

    def __init__(self, stop: Callable[[Client, str], object] = Client.stop) -> None:
        self.status, self._ask = 0, stop
        self._run: str | None = None
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def aim_at(self, run: str) -> None:
        self._run = run
        if self.status:  # It came while the run was being made.
            self._stop(run)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if self.status:
            with suppress(RuntimeError):
                say("Leaving. What is left of the run is killed ten seconds after it was stopped.")
            sys.exit(self.status)
        self.status = 128 + number
        if self._run:
            self._stop(self._run)

    def _stop(self, run: str) -> None:
        try:
            with Client() as client:  # The other one is in the middle of a request.
                self._ask(client, run)
        except RunrigError as error:
            raise RunrigError(f"{run} goes on, until `runrig stop {run}`: {error}") from None
        with suppress(RuntimeError):  # The signal may have come in the middle of a message.
            say(f"Stopping {run}.")


def _sweep(client: Client, making: Generator[Run], detach: bool, json: bool) -> int:
    interruption, made = _Interruption(Client.stop_sweep), list[Run]()
    with closing(making):
        for run in making:
            made.append(run)
            if interruption.status:
                break
            if detach and not json:
                print(run.name, flush=True)
    assert made[0].sweep
    sweep = made[0].sweep.name
    interruption.aim_at(sweep)
    _caution(client, made[0])
    if json:
        print_json(made)
    if not interruption.status:
        say(f"Sweep {sweep} has {len(made):,} run{'s' * (len(made) > 1)}, each with its own log.")
    status = 0 if detach else report_ends(client, sweep)[1]
    return interruption.status or status


def _attached(client: Client, submit: Callable[[], Run]) -> int:
    interruption = _Interruption()
    made = submit()
    interruption.aim_at(made.name)
    _caution(client, made)
    told = None
    for run in client.watch(made.name):
        if run.phase is Phase.QUEUED and run.reason != told:
            say(f"{run.name}: {(told := run.reason)}")
        elif run.phase not in (Phase.QUEUED, Phase.STARTING):
            if run.started_at:
                say(f"{run.name} started on {place_of(run)}: {_size_of(run)}.")
            break
    try:
        print_bytes(client.logs(made.name, follow=True))
    except BrokenPipeError:
        say(f"{made.name} goes on unread: see `runrig logs` and `runrig stop`.")
        raise
    status = report_end(client, client.wait(made.name))
    return interruption.status or status
