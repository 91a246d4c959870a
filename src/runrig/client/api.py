"""The client, with its methods for clusters, types and archives."""

from collections.abc import Sequence
from typing import Literal

from runrig.client.calling import path_of
from runrig.client.images import Images
from runrig.client.instances import Instances
from runrig.client.people import People
from runrig.client.pipelines import Pipelines
from runrig.client.queue import Queue
from runrig.client.records import Records
from runrig.client.runs import Runs
from runrig.client.sessions import Sessions
from runrig.client.ssh import Ssh
from runrig.client.storage import Storage
from runrig.model.archives import Archive, Offer
from runrig.model.base import DEFAULT_PROJECT, LOCAL_CLUSTER, Page
from runrig.model.clusters import NewCluster, Policy, PolicyChange
from runrig.model.hardware import Drain, Node
from runrig.model.instance_types import Flavor, InstanceType, NewInstanceType
from runrig.model.quantities import format_size
from runrig.model.servers import ServerStatus


class Client(People, Records, Storage, Images, Runs, Pipelines, Instances, Queue, Ssh, Sessions):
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
