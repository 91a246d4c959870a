"""A live copy of one kind of object: list, then watch, and list again whenever the watch cannot go on."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar

from runrig.kube.api import Api, Json, Key, Kind, key_of
from runrig.model.errors import NotFound, RunrigError, Unavailable

T = TypeVar("T")

WATCH_SECONDS = 60  # Each watch has a deadline, so that a dead connection is noticed.
CATCH_UP_SECONDS = 15
_PAGE = 500
_ABSENCE_SECONDS = 30

log = logging.getLogger(__name__)


class Informer(Generic[T]):
    """`items` holds what `parse` makes of each object. It may be stale while there is a `problem`."""

    def __init__(
        self,
        api: Api,
        kind: Kind,
        parse: Callable[[Json], T],
        changed: Callable[[], None],
        namespace: str = "",
        **selectors: str,
    ) -> None:
        self.kind = kind
        self.items: dict[Key, T] = {}
        self.problem: str | None = f"{api.label} has not answered yet"
        self._api, self._parse, self._changed = api, parse, changed
        self._namespace, self._selectors = namespace, selectors
        self._version = 0
        self._advanced = asyncio.Event()

    def named(self, name: str) -> T | None:
        return self.items.get((self._namespace, name))

    async def until(self, holds: Callable[[], object], seconds: float = CATCH_UP_SECONDS) -> None:
        try:
            async with asyncio.timeout(seconds):
                while not holds():
                    await self._advanced.wait()
        except TimeoutError:
            raise Unavailable(
                f"{self._api.label} is slow to show a change: see whether it was made"
            ) from None

    async def shows(self, written: Json) -> None:
        """Wait for the copy to include a write, so that nothing is decided on what came before it."""
        await self.until(lambda: self._version >= _version_of(written))

    async def run(self) -> None:
        pause = 0.2
        while True:
            try:
                await self._list()
                pause = 0.2
                while await self._watch():
                    await asyncio.sleep(0.05)
            except RunrigError as error:
                if str(error) != self.problem:
                    log.warning("cannot follow %s; will try again: %s", self.kind.plural, error)
                    self.problem = str(error)
                    self._announce()
                pause = min(3, pause * 2)
            await asyncio.sleep(pause)

    async def _list(self) -> None:
        items: dict[Key, T] = {}
        query: dict[str, Any] = {**self._selectors, "limit": _PAGE}
        while True:
            page = await self._api.get(self.kind, (self._namespace, ""), **query)
            items |= {key_of(document): self._parse(document) for document in page["items"] or ()}
            if not (token := page["metadata"].get("continue")):
                break
            query["continue"] = token
        self.items, self._version, self.problem = items, _version_of(page), None
        self._announce()

    async def _watch(self) -> bool:
        """Returns whether another watch can go on from where this one ended."""
        async with self._api.stream(
            self.kind.path(self._namespace),
            WATCH_SECONDS + 15,
            watch=True,
            resourceVersion=self._version,
            allowWatchBookmarks=True,
            timeoutSeconds=WATCH_SECONDS,
            **self._selectors,
        ) as chunks:
            rest = b""
            async for chunk in chunks:
                *lines, rest = (rest + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    if event["type"] == "ERROR":  # Usually 410: this version is too old to go on from.
                        log.info("the watch of %s has expired; listing again", self.kind.plural)
                        return False
                    self._take(event["type"], event["object"])
        return True

    def _take(self, change: str, document: Json) -> None:
        self._version = _version_of(document)
        if change == "DELETED":
            self.items.pop(key_of(document), None)
        elif change != "BOOKMARK":
            self.items[key_of(document)] = self._parse(document)
        self._announce(change != "BOOKMARK")

    def _announce(self, news: bool = True) -> None:
        self._advanced.set()
        self._advanced = asyncio.Event()
        if news:
            self._changed()


class OptionalInformer(Informer[T]):
    """Of a kind that is `served` only while somebody else's CRD is installed."""

    served = False

    async def _list(self) -> None:
        while True:
            try:
                await super()._list()
                self.served = True
                return
            except NotFound:
                news = self.served or bool(self.problem)
                self.items, self.served, self.problem = {}, False, None
                self._announce(news)
            await asyncio.sleep(_ABSENCE_SECONDS)


def _version_of(document: Json) -> int:
    return int(document["metadata"]["resourceVersion"])


@asynccontextmanager
async def following(*informers: Informer[Any]) -> AsyncIterator[None]:
    """Keep the informers running. If one breaks, so does the block: a copy must never go stale unnoticed."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(informer.run()) for informer in informers]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
