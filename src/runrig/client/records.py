"""The client's methods for what the server tells of: readings, usage, notices and the audit log."""

from runrig.client.calling import Calling, path_of
from runrig.model.audit import AuditEntry
from runrig.model.base import Page
from runrig.model.notices import AddedNoticeTarget, NewNoticeTarget, Notice, NoticesRead, NoticeTarget
from runrig.model.readings import History, NodeReading
from runrig.model.retention import Retention, RetentionChange
from runrig.model.usage import Usage


class Records(Calling):
    def readings(self, *, cluster: str | None = None) -> list[NodeReading]:
        """Each node's latest: its cards, who holds them, and how hard they are used."""
        return self._list(Page[NodeReading], "/readings", cluster=cluster)

    def node_history(self, name: str, *, cluster: str | None = None) -> list[History]:
        return self._list(Page[History], path_of("nodes", name) + "/history", cluster=cluster)

    def run_history(self, name: str) -> History:
        return self._call(History, "GET", path_of("runs", name) + "/history")

    def usage(
        self,
        *,
        project: str | None = None,
        user: str | None = None,
        month: str | None = None,
        since: str | None = None,
        until: str | None = None,
        by: str | None = None,
    ) -> list[Usage]:
        """Months are written as 2026-03. `by` is some of `month,project,user`."""
        return self._list(
            Page[Usage], "/usage", project=project, user=user, month=month, since=since, until=until, by=by
        )

    def audit(
        self, *, user: str | None = None, project: str | None = None, limit: int | None = 100
    ) -> list[AuditEntry]:
        """Newest first."""
        return self._list(Page[AuditEntry], "/audit", limit, user=user, project=project)

    def notices(self, *, unread: bool = False, limit: int | None = 100) -> list[Notice]:
        """Newest first."""
        return self._list(Page[Notice], "/notices", limit, unread=unread)

    def read_notices(self, *, up_to: int | None = None, subject: str | None = None) -> None:
        """Mark them as read: those up to an id, those about one run, or all."""
        self._send("POST", "/notices/read", NoticesRead.checked(up_to=up_to, subject=subject))

    def notice_targets(self) -> list[NoticeTarget]:
        return self._list(Page[NoticeTarget], "/notice-targets")

    def add_notice_target(self, name: str, url: str, *, sender: str | None = None) -> AddedNoticeTarget:
        new = NewNoticeTarget.checked(name=name, url=url, sender=sender)
        return self._call(AddedNoticeTarget, "POST", "/notice-targets", new)

    def test_notice_target(self, name: str) -> None:
        self._send("POST", path_of("notice-targets", name) + "/test")

    def remove_notice_target(self, name: str) -> None:
        self._send("DELETE", path_of("notice-targets", name))

    def retention(self) -> Retention:
        return self._call(Retention, "GET", "/retention")

    def set_retention(self, **change: str) -> Retention:
        """Give any of `logs`, `runs`, `audit` and `notices`, each such as "90d" or "forever"."""
        return self._call(Retention, "PATCH", "/retention", RetentionChange.checked(**change))
