"""What the client's methods share: a connection, typed answers, and lists read page by page."""

import os
from itertools import count
from typing import Any, Self, TypeVar
from urllib.parse import quote

from pydantic import ValidationError

from runrig.client.locating import locate
from runrig.client.transport import Transport
from runrig.model.base import DEFAULT_PROJECT, Input, Model, Page, shorten
from runrig.model.errors import Forbidden, Invalid, NotFound, Unavailable
from runrig.model.projects import Project
from runrig.model.servers import MAX_PER_PAGE, ServerStatus

M = TypeVar("M", bound=Model)
T = TypeVar("T")


class Calling:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self._transport = Transport(lambda: locate(url, token))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def chosen_project(self, project: str | None = None) -> str:
        """As for a run: this one, else RUNRIG_PROJECT, else `default`, else the caller's only one."""
        if project := project or os.environ.get("RUNRIG_PROJECT"):
            return project
        seen = self._list(Page[Project], "/projects")
        working = [each.name for each in seen if each.role in ("owner", "member")]
        if DEFAULT_PROJECT in working or self._call(ServerStatus, "GET", "/status").administrator:
            return DEFAULT_PROJECT
        if not (names := working or [each.name for each in seen]):
            raise Forbidden("you are in no project yet: ask an administrator or an owner to add you")
        if len(names) > 1:
            raise Invalid(f"you are in several projects: give --project with one of {', '.join(names[:8])}")
        return names[0]

    def _project_path(self, project: str | None) -> str:
        return path_of("projects", self.chosen_project(project))

    def _call(self, kind: type[M], method: str, path: str, body: Input | None = None, **query: Any) -> M:
        return self._read(kind, self._send(method, path, body, **query))

    def _read(self, kind: type[M], answer: bytes | str) -> M:
        try:
            return kind.model_validate_json(answer)
        except ValidationError:
            raise Unavailable("the answer is not a runrig server's: check RUNRIG_URL") from None

    def _send(self, method: str, path: str, body: Input | None = None, **query: Any) -> bytes:
        # Fields that were left alone stay out, so that an older server can take the request.
        return self._transport.call(
            method, path, body and body.model_dump(mode="json", exclude_defaults=True), **query
        )

    def _list(self, kind: type[Page[T]], path: str, limit: int | None = None, **query: Any) -> list[T]:
        if limit is not None and limit < 1:
            raise Invalid("a limit is the most to list: give 1 or more")
        items: list[T] = []
        for number in count(1):
            page = self._call(
                kind, "GET", path, page=number, perPage=limit and min(limit, MAX_PER_PAGE), **query
            )
            items += page.items
            if len(items) >= min(page.total, limit or page.total) or not page.items:
                break
        return items[:limit]


def path_of(noun: str, name: str) -> str:
    if not isinstance(name, str):
        raise Invalid(f"give a name, such as `run.name`, not a {type(name).__name__}")
    # These would lead to another route, and no name has them.
    if not name.strip(".") or "/" in name or not name.isprintable() or len(name) > 253:
        raise NotFound(f"{shorten(name)} is not the name of any of the {noun.replace('-', ' ')}: check it")
    return f"/{noun}/{quote(name)}"
