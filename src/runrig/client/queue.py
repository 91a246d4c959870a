"""The client's methods for the queue and for quotas."""

from typing import Any

from runrig.client.calling import Calling, path_of
from runrig.model.base import Page
from runrig.model.places import Place
from runrig.model.quotas import ProjectQuota, QuotaChange
from runrig.model.runs import PriorityChange, Run


class Queue(Calling):
    def queue(self, *, cluster: str | None = None) -> list[Place]:
        """The runs that wait, in their order, and then those that hold a place."""
        return self._list(Page[Place], "/queue", cluster=cluster)

    def set_priority(self, name: str, priority: int | str) -> Run:
        change = PriorityChange.checked(priority=priority)
        return self._call(Run, "POST", path_of("runs", name) + "/priority", change)

    def quotas(self, *, project: str | None = None, cluster: str | None = None) -> list[ProjectQuota]:
        return self._list(Page[ProjectQuota], "/quotas", project=project, cluster=cluster)

    def set_project_quota(
        self, project: str, flavor: str, *, cluster: str | None = None, **change: Any
    ) -> ProjectQuota:
        """Give `guarantee`, `limit` or both; the other stays. A limit of None lifts it."""
        body = QuotaChange.checked(**change).model_dump(mode="json", exclude_unset=True)
        path = path_of("projects", project) + path_of("quotas", flavor)
        return self._read(ProjectQuota, self._transport.call("PATCH", path, body, cluster=cluster))

    def remove_project_quota(self, project: str, flavor: str, *, cluster: str | None = None) -> None:
        self._send("DELETE", path_of("projects", project) + path_of("quotas", flavor), cluster=cluster)
