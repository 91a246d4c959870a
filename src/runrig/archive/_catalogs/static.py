"""Archives with no search of their own: a static STAC catalogue, and a plug-in's."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from runrig.archive._catalogs import items
from runrig.archive._catalogs.api import links
from runrig.archive._catalogs.interface import MAX_SCENES, Catalog, Finder, Item, Query
from runrig.archive._errors import InvalidError
from runrig.archive._io import hrefs
from runrig.archive._io.access import Access
from runrig.archive._io.files import read_json
from runrig.archive._io.process import Once, together


def crawl(href: str, root: Any, access: Access) -> list[Item]:
    """Every item at or below a document. Each document is read once, so loops do no harm."""
    found: list[Item] = []
    seen = {href}
    level: list[tuple[str, Any, str | None]] = [(href, root, None)]
    while level:
        following: dict[str, str | None] = {}
        for place, document, collection in level:
            if isinstance(document, dict) and document.get("type") == "Collection":
                collection = str(document.get("id"))  # noqa: PLW2901
            found += [items.checked(item, place, collection) for item in items.in_document(document)]
            following |= {
                hrefs.resolve(place, link["href"]): collection for link in links(document, "child", "item")
            }
        places = [place for place in following if place not in seen]
        seen.update(places)
        if len(seen) > MAX_SCENES:
            raise InvalidError(
                f"{hrefs.shown(href)} links to over {MAX_SCENES:,} files. Index its folder instead."
            )
        documents = together(lambda place: read_json(place, access), places)
        level = [
            (place, document, following[place]) for place, document in zip(places, documents, strict=True)
        ]
    return found


class StaticCatalog(Finder):
    def __init__(self, href: str, root: Any, access: Access) -> None:
        self.href, self.root, self.access = href, root, access

    @Once
    def _items(self) -> list[Item]:
        return crawl(self.href, self.root, self.access)

    def collections(self) -> list[str]:
        return sorted({item["collection"] for item in self._items})

    def search(self, query: Query, few: bool) -> tuple[Iterable[Item], bool]:
        return [item for item in self._items if item["collection"] == query.collection], False


class PlugIn(Finder):
    def __init__(self, name: str, catalog: Catalog) -> None:
        self.catalog = catalog
        self._base = str(Path(name).absolute())

    def collections(self) -> list[str]:
        return list(self.catalog.collections())

    def search(self, query: Query, few: bool) -> tuple[Iterable[Item], bool]:
        return (
            items.checked(item, self._base, query.collection) for item in self.catalog.search(query)
        ), False
