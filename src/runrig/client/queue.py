"""The client's methods for the queue and for quotas."""

from typing import Any

from runrig.client.calling import Calling, path_of
from runrig.model.quotas import ProjectQuota, QuotaChange


class Queue(Calling):
    def set_project_quota(
        self, project: str, flavor: str, *, cluster: str | None = None, **change: Any
    ) -> ProjectQuota:
        """Give `guarantee`, `limit` or both; the other stays. A limit of None lifts it."""
        body = QuotaChange.checked(**change).model_dump(mode="json", exclude_unset=True)
        path = path_of("projects", project) + path_of("quotas", flavor)
        return self._read(ProjectQuota, self._transport.call("PATCH", path, body, cluster=cluster))

    def remove_project_quota(self, project: str, flavor: str, *, cluster: str | None = None) -> None:
        self._send("DELETE", path_of("projects", project) + path_of("quotas", flavor), cluster=cluster)
