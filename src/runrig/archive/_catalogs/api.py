"""A STAC API. It is sent only the filters that it advertises, and none of them is trusted."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any
from urllib.parse import quote, urlencode, urljoin

import shapely

from runrig.archive._catalogs import items
from runrig.archive._catalogs.interface import MAX_SCENES, Comparison, Finder, Item, Query, too_many
from runrig.archive._errors import MissingError, ReadError, RejectedError
from runrig.archive._io import hrefs, http
from runrig.archive._io.access import Access
from runrig.archive._io.files import parse_json
from runrig.archive._raster.grid import Bounds

PAGE = 100
MAX_IDLE_PAGES = 20
_CQL = {"eq": "=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}


def links(document: Any, *relations: str) -> list[dict[str, Any]]:
    found = document.get("links") if isinstance(document, dict) else None
    return [
        link
        for link in (found if isinstance(found, list) else ())
        if isinstance(link, dict) and link.get("rel") in relations and isinstance(link.get("href"), str)
    ]


def _both_sides(boxes: tuple[Bounds, ...]) -> list[Bounds]:
    """Near 180°, servers file footprints on the wrong side or beyond it, so both sides are searched."""
    far: list[Bounds] = []
    for west, south, east, north in boxes:
        reach = 2.5 / math.cos(math.radians(min(max(-south, north), 85)))
        if max(-west, east) > 180 - reach and east - west < 360:
            low, high = max(south - 2, -90), min(north + 2, 90)
            far += [(180 - reach, low, 180, high), (-180, low, reach - 180, high)]
    return [*boxes, *far]


def _places(boxes: tuple[Bounds, ...]) -> list[dict[str, Any]]:
    # Some servers refuse a box with no area.
    grown = [
        (max(w - 1e-6, -180), max(s - 1e-6, -90), min(e + 1e-6, 180), min(n + 1e-6, 90))
        for w, s, e, n in _both_sides(boxes)
    ]
    parts = shapely.get_parts(shapely.union_all([shapely.box(*box) for box in grown]))
    if len(parts) > 4:
        return [{"intersects": shapely.MultiPolygon(parts).__geo_interface__}]
    return [{"bbox": list(part.bounds)} for part in parts] or [{}]


def _cql(comparison: Comparison) -> dict[str, Any]:
    name, operator, value = comparison
    if operator == "in":
        options = [_cql(Comparison(name, "eq", each)) for each in value]
        return {"op": "or", "args": options} if len(options) > 1 else options[0]
    return {"op": _CQL[operator], "args": [{"property": name}, value]}


class StacApi(Finder):
    def __init__(self, url: str, landing: Mapping[str, Any], access: Access) -> None:
        self.access = access
        searches = links(landing, "search")
        self._post = any(link.get("method", "POST").upper() == "POST" for link in searches)
        self._search = urljoin(url, searches[0]["href"])
        data = links(landing, "data")
        self._collections = urljoin(url, data[0]["href"]) if data else url.rstrip("/") + "/collections"
        self._classes = " ".join(map(str, landing.get("conformsTo") or ()))
        self._known: dict[str, bool] = {}
        self._fields: dict[str, set[str]] = {}

    def _pages(self, url: str, body: Any, listing: str) -> Iterator[tuple[str, dict[str, Any]]]:
        headers: Mapping[str, str] = {}
        seen: set[str] = set()
        idle = 0
        while True:
            page = parse_json(http.fetch(url, self.access, body, headers), url)
            if not (isinstance(page, dict) and isinstance(page.get(listing), list)):
                raise ReadError(
                    f"{hrefs.shown(url)} did not answer with {listing}. Check that it is a STAC API."
                )
            yield url, page
            before = len(seen)
            seen.update(str(each.get("id")) for each in page[listing] if isinstance(each, dict))
            idle = idle + 1 if len(seen) == before else 0
            if not (following := links(page, "next")) or (idle > 1 and not page[listing]):
                return
            if idle > MAX_IDLE_PAGES:
                raise ReadError(f"{hrefs.shown(url)} sends the same page again and again. Narrow the search.")
            link = following[0]
            url, headers = urljoin(url, link["href"]), link.get("headers") or {}
            posted = str(link.get("method", "GET")).upper() == "POST"
            body = (
                {**((body or {}) if link.get("merge") else {}), **link.get("body", body or {})}
                if posted
                else None
            )

    def collections(self) -> list[str]:
        pages = self._pages(self._collections, None, "collections")
        return [str(each.get("id")) for _, page in pages for each in page["collections"]]

    def has(self, collection: str) -> bool:
        if collection not in self._known:
            try:
                http.fetch(f"{self._collections.rstrip('/')}/{quote(collection, safe='')}", self.access)
                self._known[collection] = True
            except (MissingError, RejectedError):
                self._known[collection] = False
        return self._known[collection]

    def fields(self, collection: str) -> set[str]:
        if collection not in self._fields and self._filters((Comparison("", "eq", 0),)):
            sample = next(self._ask({"collections": [collection], "limit": 1}, True), None)
            self._fields[collection] = set(sample["properties"] if sample else ())
        return self._fields.get(collection, set())

    def _filters(self, comparisons: tuple[Comparison, ...]) -> dict[str, Any]:
        if comparisons and self._post and "item-search#query" in self._classes:
            query: dict[str, dict[str, Any]] = {}
            for name, operator, value in comparisons:
                query.setdefault(name, {})[operator] = value
            return {"query": query}
        if (
            comparisons
            and self._post
            and "item-search#filter" in self._classes
            and "cql2-json" in self._classes
        ):
            terms = [_cql(each) for each in comparisons]
            return {
                "filter-lang": "cql2-json",
                "filter": {"op": "and", "args": terms} if terms[1:] else terms[0],
            }
        return {}

    def _ask(self, body: dict[str, Any], few: bool) -> Iterator[Item]:
        url = self._search
        if not self._post:
            flat = {
                k: ",".join(map(str, v))
                if isinstance(v, list)
                else json.dumps(v)
                if isinstance(v, dict)
                else v
                for k, v in body.items()
            }
            url += ("&" if "?" in url else "?") + urlencode(flat)
        for base, page in self._pages(url, body if self._post else None, "features"):
            matched = page.get("numberMatched") or (page.get("context") or {}).get("matched")
            if not few and isinstance(matched, int) and matched > MAX_SCENES:
                raise too_many(matched)
            for item in page["features"]:
                own = [urljoin(base, link["href"]) for link in links(item, "self")]
                home = own[0] if own and own[0].startswith(("http://", "https://")) else base
                yield items.checked(item, home, body["collections"][0])

    def search(self, query: Query, few: bool) -> tuple[Iterator[Item], bool]:
        places = _places(query.boxes)
        ordered = few and self._post and len(places) == 1 and "item-search#sort" in self._classes
        body: dict[str, Any] = {
            "collections": [query.collection],
            "limit": PAGE,
            **self._filters(query.comparisons),
        }
        if query.start or query.end:
            ends = (
                end.isoformat().replace("+00:00", "Z") if end else ".." for end in (query.start, query.end)
            )
            body["datetime"] = "/".join(ends)
        if query.ids:
            body["ids"] = list(query.ids)
        if ordered:
            body["sortby"] = [{"field": "properties.datetime", "direction": "asc"}]
        found = chain.from_iterable(self._ask(body | place, ordered) for place in places)
        try:
            first = next(found, None)
        except RejectedError:
            if not (query.comparisons or ordered):
                raise
            return self.search(replace(query, comparisons=()), False)
        return chain([first] if first else [], found), ordered
