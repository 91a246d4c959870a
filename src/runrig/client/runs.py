"""The client's methods for runs and sweeps."""

import json
import os
import re
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from runrig.client.calling import path_of
from runrig.client.keeping import Keeping, own_umask
from runrig.client.locating import Unreachable
from runrig.model.base import Page, shorten
from runrig.model.errors import CodeWanted, Invalid, RunrigError, for_status
from runrig.model.runs import NewRun, PriorityChange, Rerun, Run, RunEvent
from runrig.model.sweeps import NewSweep, SweepState
from runrig.parcels.machines import commit_of, machine_id

RECONNECT_SECONDS = 60

T = TypeVar("T")
New = TypeVar("New", bound=NewRun)
Words = Sequence[str | os.PathLike[str]]


class Runs(Keeping):
    def run(
        self,
        command: Words,
        *,
        dry_run: bool = False,
        directory: str | os.PathLike[str] = ".",
        environment: Mapping[str, str] | None = None,
        send: bool | None = False,
        **options: Any,
    ) -> Run:
        """Queue a run and return at once. `options` are the flags of `runrig run`, such as `slice=30`.

        The run starts in `directory`, with this process's variables unless `environment` replaces them.
        With `send` it starts in a copy that the server keeps; with None, only where it cannot use the folder.
        """
        new = _request(NewRun, command, send, directory, environment, **options)
        if not send or dry_run:
            with suppress(CodeWanted):
                return self._call(Run, "POST", "/runs", new, dryRun=dry_run)
        project = new.project or self._call(Run, "POST", "/runs", new, dryRun=True).project
        return self._call(Run, "POST", "/runs", self._with_code(new, project))

    def sweep(self, command: Words, array: str, **options: Any) -> list[Run]:
        """Queue a run for each index of `array`, such as "0-99%10". `options` are those of `run`.

        A dry run gives the first alone.
        """
        return list(self.make_sweep(command, array, **options))

    def make_sweep(
        self, command: Words, array: str, *, dry_run: bool = False, send: bool | None = False, **options: Any
    ) -> Generator[Run]:
        """As `sweep`, with each run as it is made. Closing this leaves the rest unmade."""
        new = _request(NewSweep, command, send, array=array, **options)
        if not send or dry_run:
            with suppress(CodeWanted):
                yield from self._made(new, dry_run)
                return
        project = new.project or next(self._made(new, dry_run=True)).project
        yield from self._made(self._with_code(new, project), dry_run=False)

    def _made(self, new: NewSweep, dry_run: bool) -> Iterator[Run]:
        body, count, sweep = new.model_dump(mode="json", exclude_defaults=True), 0, None
        try:
            with self._transport.stream("POST", "/sweeps", body, dryRun=dry_run) as response:
                for line in response.iter_lines():
                    if line.startswith('{"detail"'):
                        refusal = json.loads(line)
                        raise for_status(refusal["status"], refusal["detail"])
                    run = self._read(Run, line)
                    count, sweep = count + 1, run.sweep
                    yield run
        except RunrigError as error:
            if not sweep:
                raise
            raise type(error)(
                f"only {count:,} of the {sweep.count:,} runs of {sweep.name} were made, and go on until "
                f"`runrig stop {sweep.name}`: {error}"
            ) from None

    def _with_code(self, new: New, project: str) -> New:
        assert new.directory
        code = self.send_code(new.directory, project=project)
        return new.but(project=project, code=code, commit=commit_of(Path(new.directory)))

    def get_sweep(self, name: str) -> SweepState:
        return self._call(SweepState, "GET", path_of("sweeps", name))

    def stop_sweep(self, name: str) -> SweepState:
        """Ask for all its runs to end. `watch_sweep` returns once they have."""
        return self._change_sweep(name, "stop")

    def set_sweep_priority(self, name: str, priority: int | str) -> SweepState:
        return self._change_sweep(name, "priority", PriorityChange.checked(priority=priority).model_dump())

    def _change_sweep(self, name: str, verb: str, body: object = None) -> SweepState:
        """A large one takes longer than a call may."""
        with self._transport.stream("POST", f"{path_of('sweeps', name)}/{verb}", body) as response:
            return self._read(SweepState, response.read())

    def watch_sweep(self, name: str) -> Iterator[Run]:
        """Each of its runs once, as it ends or if it has. It lasts through a restart of the server."""
        told = set[str]()

        def read() -> Iterator[Run | None]:
            with self._transport.stream("GET", path_of("sweeps", name) + "/watch") as response:
                yield None
                for run in map(Run.model_validate_json, response.iter_lines()):
                    if run.name not in told:
                        told.add(run.name)
                        yield run

        return _across_restarts(read)

    def rerun(self, name: str, *, new_name: str | None = None) -> Run:
        """Queue a run with the same code, image, size, variables and inputs."""
        again = Rerun.checked(name=new_name, environment=_variables(), machine=machine_id())
        return self._call(Run, "POST", path_of("runs", name) + "/rerun", again)

    def runs(
        self,
        *,
        all: bool = False,
        project: str | None = None,
        user: str | None = None,
        sweep: str | None = None,
    ) -> list[Run]:
        """Runs that wait or run, oldest first. `all` adds those that have ended."""
        return self._list(Page[Run], "/runs", all=all, project=project, user=user, sweep=sweep)

    def get_run(self, name: str) -> Run:
        return self._call(Run, "GET", path_of("runs", name))

    def events(self, name: str) -> list[RunEvent]:
        return self._list(Page[RunEvent], path_of("runs", name) + "/events")

    def stop(self, name: str) -> Run:
        """Ask for a run to end. `wait` returns once it has."""
        return self._call(Run, "POST", path_of("runs", name) + "/stop")

    def watch(self, name: str) -> Iterator[Run]:
        """The run now and at each change, until it has ended. It lasts through a restart of the server."""

        def read() -> Iterator[Run | None]:
            with self._transport.stream("GET", path_of("runs", name) + "/watch") as response:
                yield from (Run.model_validate_json(line) for line in response.iter_lines())

        return _across_restarts(read)

    def wait(self, name: str) -> Run:
        *_, ended = self.watch(name)
        return ended

    def logs(self, name: str, *, follow: bool = False) -> Iterator[bytes]:
        """A run's output. With `follow` it goes on until the run ends, through a restart of the server."""
        offset = 0

        def read() -> Iterator[bytes | None]:
            nonlocal offset
            path = path_of("runs", name) + "/logs"
            with self._transport.stream("GET", path, follow=follow, offset=offset) as response:
                yield None
                for chunk in response.iter_bytes():
                    offset += len(chunk)
                    yield chunk

        return _across_restarts(read)


def _request(
    kind: type[New],
    command: Words,
    send: bool | None,
    directory: str | os.PathLike[str] = ".",
    environment: Mapping[str, str] | None = None,
    **options: Any,
) -> New:
    if isinstance(command, str):
        raise Invalid(f"give the command as a list, such as ['sh', '-c', {shorten(command)}]")
    command = [os.fspath(word) if isinstance(word, os.PathLike) else word for word in command]
    if type(options.get("time")) in (int, float):
        options["time"] = f"{options['time']:f}s"
    try:
        folder = str(Path(directory).absolute())
    except FileNotFoundError:
        raise Invalid("the current folder has been deleted: change to another") from None
    shell = {"environment": _variables() if environment is None else environment, "umask": own_umask()}
    new = kind.checked(command=command, directory=folder, **shell | options)
    return new if send is False else new.but(machine=machine_id(), offers_code=True)


def _variables() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k and not re.search("[\ud800-\udfff]", k + v)}


def _across_restarts(read: Callable[[], Iterator[T | None]]) -> Iterator[T]:
    """Read a stream, and open it again if it breaks. None only says that the server has answered."""
    deadline = 0.0
    while True:
        answered = False
        try:
            for item in read():
                answered = True
                if item is not None:
                    yield item
            return
        except Unreachable:
            if answered:
                deadline = time.monotonic() + RECONNECT_SECONDS
            if not deadline:
                raise
            if time.monotonic() > deadline:
                raise Unreachable(
                    "the server has gone; the run goes on, and `runrig up` finds it again"
                ) from None
            time.sleep(0.2)
