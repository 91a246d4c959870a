"""A file server with ranges, and a STAC API, on loopback. Tests give both the faults of real ones."""

import json
import operator
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

import shapely

QUERY = "https://api.stacspec.org/v1.0.0/item-search#query"
SORT = "https://api.stacspec.org/v1.0.0/item-search#sort"
CQL2 = [
    "https://api.stacspec.org/v1.0.0/item-search#filter",
    "http://www.opengis.net/spec/cql2/1.0/conf/cql2-json",
]
OPERATORS = {"lte": operator.le, "gte": operator.ge, "in": lambda a, b: a in b}


class Request(NamedTuple):
    path: str
    query: str
    headers: dict
    body: dict | None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        url, content = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(
            unquote(url.path), url.query, dict(self.headers), json.loads(content) if content else None
        )
        self.server.log.append(request)
        status, headers, body = self.server.tamper(request, self.server.answer(request))
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Length": len(body), **headers}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        self.server.sent += len(body)
        self.close_connection = headers["Content-Length"] != len(body)

    do_POST = do_GET


class Web(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.url = root, f"http://127.0.0.1:{self.server_port}"
        self.log, self.sent, self.items = [], 0, []
        self.classes, self.method, self.page, self.repeats, self.obeys = [QUERY, SORT], "POST", 100, 0, True
        self.tamper = lambda request, reply: reply

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on replies that they do not want."""

    def asked(self, part):
        return [request for request in self.log if part in request.path]

    def searches(self):
        return [request.body for request in self.asked("/stac/search") if request.body["limit"] > 1]

    def answer(self, request):
        names = sorted({item["collection"] for item in self.items})
        if request.path == "/stac":
            link = {"rel": "search", "href": f"{self.url}/stac/search", "method": self.method}
            return 200, {}, {"type": "Catalog", "id": "test", "conformsTo": self.classes, "links": [link]}
        if request.path == "/stac/collections":
            return 200, {}, {"collections": [{"id": name} for name in names]}
        if request.path.removeprefix("/stac/collections/") in names:
            return 200, {}, {"type": "Collection"}
        if request.path == "/stac/search":
            flat = {key: values[0] for key, values in parse_qs(request.query).items()}
            lists = {key: flat[key].split(",") for key in ("collections", "bbox") if key in flat}
            return 200, {}, self.search(request.body or flat | lists)
        return self.file(self.root / request.path.lstrip("/"), request.headers.get("Range"))

    def file(self, path, span):
        if not path.is_file():
            return 404, {}, b"not found"
        content, tag = path.read_bytes(), {"ETag": f'"{path.stat().st_mtime_ns}"'}
        if not span:
            return 200, tag, content
        first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", span).groups()
        if not (part := content[int(first) : int(last or len(content)) + 1]):
            return 416, {}, b""
        return (
            206,
            {**tag, "Content-Range": f"bytes {first}-{int(first) + len(part) - 1}/{len(content)}"},
            part,
        )

    def matches(self, item, asked):
        """As a server does that takes longitude and latitude for a plane, and includes an interval's end."""
        if "bbox" in asked:
            west, south, east, north = map(float, asked["bbox"])
            if not shapely.box(west, south, east, north).intersects(
                shapely.geometry.shape(item["geometry"]).envelope
            ):
                return False
        start, end = asked.get("datetime", "../..").split("/")
        time = (item["properties"]["datetime"] or item["properties"]["start_datetime"])[:19]
        tests = [(name, *test) for name, tests in asked.get("query", {}).items() for test in tests.items()]
        return (
            start[:19] <= time <= end.replace("..", "9")[:19]
            and item["id"] in asked.get("ids", [item["id"]])
            and all(
                name in item["properties"]
                and (OPERATORS.get(op) or getattr(operator, op))(item["properties"][name], value)
                for name, op, value in tests
            )
        )

    def search(self, asked):
        found = [item for item in self.items if item["collection"] in asked["collections"]]
        found = [item for item in found if not self.obeys or self.matches(item, asked)]
        found.sort(key=lambda item: item["properties"]["datetime"] or "", reverse="sortby" not in asked)
        start = int(asked.get("token", 0))
        end = start + min(self.page, int(asked["limit"]))
        link = {"rel": "next", "href": f"{self.url}/stac/search", "method": "POST", "merge": True}
        following = [link | {"body": {"token": end - self.repeats}}] if end < len(found) else []
        return {"type": "FeatureCollection", "features": found[start:end], "links": following}
