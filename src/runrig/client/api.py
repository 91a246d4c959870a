"""The client, with its methods for clusters, types, archives and runs."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from runrig.client.calling import path_of
from runrig.client.images import Images
from runrig.client.instances import Instances
from runrig.client.keeping import Keeping, own_umask
from runrig.client.locating import Unreachable
from runrig.client.people import People
from runrig.client.pipelines import Pipelines
from runrig.client.queue import Queue
from runrig.client.records import Records
from runrig.client.sessions import Sessions
from runrig.client.ssh import Ssh
from runrig.client.storage import Storage
from runrig.model.archives import Archive, Offer
from runrig.model.base import DEFAULT_PROJECT, LOCAL_CLUSTER, Page, shorten
from runrig.model.clusters import NewCluster, Policy, PolicyChange
from runrig.model.errors import CodeWanted, Invalid
from runrig.model.hardware import Drain, Node
from runrig.model.instance_types import Flavor, InstanceType, NewInstanceType
from runrig.model.quantities import format_size
from runrig.model.runs import NewRun, Rerun, Run, RunEvent
from runrig.model.servers import ServerStatus
from runrig.parcels.machines import commit_of, machine_id

RECONNECT_SECONDS = 60

T = TypeVar("T")


class Client(People, Records, Storage, Images, Keeping, Pipelines, Instances, Queue, Ssh, Sessions):
    """With no arguments it finds the server as the command line does. Every failure is a RunrigError."""

    def status(self) -> ServerStatus:
        return self._call(ServerStatus, "GET", "/status")

    def clusters(self) -> list[Policy]:
        return self._list(Page[Policy], "/clusters")

    def get_cluster(self, name: str) -> Policy:
        return self._call(Policy, "GET", path_of("clusters", name))

    def add_cluster(
        self, name: str, *, kubeconfig: str, projects: Sequence[str] = (DEFAULT_PROJECT,)
    ) -> Policy:
        """`kubeconfig` is the file's text. The cluster is granted to `projects`."""
        new = NewCluster.checked(name=name, kubeconfig=kubeconfig, projects=projects)
        return self._call(Policy, "POST", "/clusters", new)

    def set_cluster(
        self, name: str, *, derive: bool | None = None, kubeconfig: str | None = None, **queue: str | None
    ) -> Policy:
        """`queue` may have `placement`, and `grace`, `half_life` and `patience`, which are such as "90s"."""
        change = PolicyChange.checked(derive=derive, kubeconfig=kubeconfig, **queue)
        return self._call(Policy, "PATCH", path_of("clusters", name), change)

    def remove_cluster(self, name: str) -> None:
        self._transport.call("DELETE", path_of("clusters", name))

    def flavors(self, cluster: str = LOCAL_CLUSTER) -> list[Flavor]:
        return self._list(Page[Flavor], path_of("clusters", cluster) + "/flavors")

    def nodes(self, *, cluster: str | None = None) -> list[Node]:
        return self._list(Page[Node], "/nodes", cluster=cluster)

    def get_node(self, name: str, *, cluster: str | None = None) -> Node:
        return self._call(Node, "GET", path_of("nodes", name), cluster=cluster)

    def drain_node(self, name: str, *, reason: str | None = None, cluster: str | None = None) -> Node:
        """The node takes no new work until it is resumed. Running work goes on."""
        drain = Drain.checked(reason=reason) if reason else Drain()
        return self._call(Node, "POST", path_of("nodes", name) + "/drain", drain, cluster=cluster)

    def resume_node(self, name: str, *, cluster: str | None = None) -> Node:
        return self._call(Node, "POST", path_of("nodes", name) + "/resume", cluster=cluster)

    def types(
        self,
        *,
        cluster: str | None = None,
        search: str | None = None,
        sort: Literal["name", "-name"] = "name",
    ) -> list[InstanceType]:
        return self._list(Page[InstanceType], "/instance-types", cluster=cluster, search=search, sort=sort)

    def get_type(self, name: str, *, cluster: str | None = None) -> InstanceType:
        return self._call(InstanceType, "GET", path_of("instance-types", name), cluster=cluster)

    def add_type(
        self,
        name: str,
        *,
        flavor: str,
        cpu: int | str,
        memory: int | str,
        storage: int | str = "100Gi",
        display_name: str | None = None,
        os: str | None = None,
        arch: str | None = None,
        cluster: str = LOCAL_CLUSTER,
    ) -> InstanceType:
        sizes = {"memory": memory, "storage": storage}
        unit = {"cpu": cpu} | {k: format_size(v) if isinstance(v, int) else v for k, v in sizes.items()}
        new = NewInstanceType.checked(
            name=name, flavor=flavor, unit=unit, display_name=display_name, os=os, arch=arch, cluster=cluster
        )
        return self._call(InstanceType, "POST", "/instance-types", new)

    def activate_type(self, name: str, *, cluster: str | None = None) -> InstanceType:
        return self._call(
            InstanceType, "POST", path_of("instance-types", name) + "/activate", cluster=cluster
        )

    def deactivate_type(self, name: str, *, cluster: str | None = None) -> InstanceType:
        return self._call(
            InstanceType, "POST", path_of("instance-types", name) + "/deactivate", cluster=cluster
        )

    def delete_type(self, name: str, *, cluster: str | None = None) -> None:
        self._transport.call("DELETE", path_of("instance-types", name), cluster=cluster)

    def archives(self) -> list[Archive]:
        """Search and read them with `runrig.archive`, or with any STAC client."""
        return self._list(Page[Archive], "/archives")

    def add_archive(
        self,
        name: str,
        index: str,
        *,
        files: Sequence[str] = (),
        projects: Sequence[str] = (DEFAULT_PROJECT,),
    ) -> Archive:
        return self._call(
            Archive,
            "POST",
            "/archives",
            Offer.checked(name=name, index=index, files=files, projects=projects),
        )

    def remove_archive(self, name: str) -> None:
        self._send("DELETE", path_of("archives", name))

    def run(
        self,
        command: Sequence[str | os.PathLike[str]],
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
        new = NewRun.checked(command=command, directory=folder, **shell | options)
        if send is not False:
            new = new.but(machine=machine_id(), offers_code=True)
        if not send or dry_run:
            with suppress(CodeWanted):
                return self._call(Run, "POST", "/runs", new, dryRun=dry_run)
        project = new.project or self._call(Run, "POST", "/runs", new, dryRun=True).project
        new = new.but(
            project=project, code=self.send_code(folder, project=project), commit=commit_of(Path(folder))
        )
        return self._call(Run, "POST", "/runs", new)

    def rerun(self, name: str, *, new_name: str | None = None) -> Run:
        """Queue a run with the same code, image, size, variables and inputs."""
        again = Rerun.checked(name=new_name, environment=_variables(), machine=machine_id())
        return self._call(Run, "POST", path_of("runs", name) + "/rerun", again)

    def runs(self, *, all: bool = False, project: str | None = None, user: str | None = None) -> list[Run]:
        """Runs that wait or run, oldest first. `all` adds those that have ended."""
        return self._list(Page[Run], "/runs", all=all, project=project, user=user)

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
