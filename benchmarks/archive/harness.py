"""What the benchmarks share: synthetic COGs, a server that delays each reply, and fresh processes."""

import argparse
import asyncio
import gc
import json
import multiprocessing
import os
import re
import socket
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import psutil

LATENCY, SIDE, FILES = 0.020, 4096, 7
CRS, WEST, NORTH = "EPSG:32633", 500_000, 5_000_000
GDAL = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "CPL_VSIL_CURL_ALLOWED_EXTENSIONS": ".tif",
    "GDAL_INGESTED_BYTES_AT_OPEN": "16384",
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
    "GDAL_HTTP_MULTIRANGE": "YES",
    "GDAL_CACHEMAX": "64",
    "GDAL_PAM_ENABLED": "NO",
}


@contextmanager
def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--work", type=Path, help="keep the generated data here, for the next run")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        given.work = given.work or Path(scratch)
        given.work.mkdir(parents=True, exist_ok=True)
        yield given


def make_cogs(folder):
    """Like Sentinel-2's: uint16, deflate with a predictor, two thirds of their raw size, some nodata."""
    import rasterio

    for number in (each for each in range(FILES) if not (folder / f"{each}.npy").exists()):
        chance = np.random.default_rng(number)
        ground = chance.uniform(800, 3000, (SIDE // 32, SIDE // 32)).repeat(32, 0).repeat(32, 1)
        values = (ground + chance.normal(0, 28, ground.shape)).astype("uint16")
        values[(chance.random((SIDE // 64, SIDE // 64)) < 0.1).repeat(64, 0).repeat(64, 1)] = 0
        profile = {"driver": "COG", "compress": "deflate", "predictor": 2, "blocksize": 512, "nodata": 0}
        profile |= {"crs": CRS, "transform": rasterio.Affine(10, 0, WEST, 0, -10, NORTH), "dtype": "uint16"}
        with rasterio.open(folder / f"{number}.tif", "w", width=SIDE, height=SIDE, count=1, **profile) as out:
            out.write(values, 1)
        np.save(folder / f"{number}.npy", values)


def truth(folder):
    return [np.load(folder / f"{number}.npy", mmap_mode="r") for number in range(FILES)]


def item(url, number, bands=("red",)):
    """Every asset has a URL of its own, so that no cache helps. The server maps them onto the few files."""
    grid = {"proj:shape": [SIDE, SIDE], "proj:transform": [10, 0, WEST, 0, -10, NORTH]}
    shared = {"type": "image/tiff; application=geotiff", "roles": ["data"], **grid}
    shared["raster:bands"] = [{"data_type": "uint16", "nodata": 0}]
    ring = [[15, 45.1535], [14.9999, 44.7847], [15.5177, 44.7835], [15.5211, 45.1523], [15, 45.1535]]
    when = np.datetime64("2024-01-01T00:00:00") + np.timedelta64(number, "D")
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": [
            f"https://stac-extensions.github.io/{name}/v1.1.0/schema.json"
            for name in ("projection", "raster")
        ],
        "id": str(number),
        "collection": "scenes",
        "geometry": {"type": "Polygon", "coordinates": [ring]},
        "bbox": [14.9999, 44.7835, 15.5211, 45.1535],
        "properties": {"datetime": f"{when}Z", "proj:epsg": int(CRS[5:])},
        "links": [],
        "assets": {
            band: {"href": f"{url}/{band}/{number + 3 * at}.tif", **shared} for at, band in enumerate(bands)
        },
    }


class _Replies(asyncio.Protocol):
    def __init__(self, files, counts):
        self.files, self.counts, self.received = files, counts, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        *requests, self.received = (self.received + data).split(b"\r\n\r\n")
        for request in requests:
            asyncio.get_running_loop().call_later(LATENCY, self.answer, request)

    def answer(self, request):
        status, extra = "200 OK", ""
        if named := re.match(rb"\w+ \S*/(\d+)\.tif ", request):
            body = self.files[int(named[1]) % FILES]
            if span := re.search(rb"(?i)range: bytes=(\d+)-(\d+)", request):
                first, size = int(span[1]), len(body)
                status, body = "206 Partial Content", body[first : int(span[2]) + 1]
                extra = f"Content-Range: bytes {first}-{first + len(body) - 1}/{size}\r\n"
            self.counts["requests"] += 1
            self.counts["bytes"] += len(body) * request.startswith(b"GET")
        else:
            body = json.dumps(self.counts).encode()
        head = f'HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nETag: "1"\r\nAccept-Ranges: bytes\r\n'
        self.transport.write(f"{head}{extra}\r\n".encode())
        if request.startswith(b"GET"):
            self.transport.write(body)


def _serve(folder, listener):
    files = [memoryview((folder / f"{number}.tif").read_bytes()) for number in range(FILES)]
    counts = {"requests": 0, "bytes": 0}
    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(lambda: _Replies(files, counts), sock=listener, backlog=1024))
    loop.run_forever()


@contextmanager
def server(folder):
    make_cogs(folder)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=(folder, listener))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.terminate()


def busy():
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.softirq


@contextmanager
def measured(url):
    """Seconds, CPU seconds with any children's, requests and bytes; the process's peak memory; and
    the cores that other processes kept busy, the server among them."""

    def now():
        with urlopen(f"{url}/counts") as reply:
            return json.load(reply) | {"cpu": sum(os.times()[:4]), "machine": busy()}

    gc.collect()  # What importing and setting up left behind is not the reader's cost.
    result, before, started = {}, now(), time.perf_counter()
    yield result
    result["seconds"] = time.perf_counter() - started
    result |= {key: value - before[key] for key, value in now().items()}
    result["others"] = (result["machine"] - result["cpu"]) / result["seconds"]
    status = Path("/proc/self/status").read_text()
    result["peak"] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def afresh(function, *args):
    """In a new interpreter, so that no reader inherits another's caches, threads or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def verdict(what, ratios, target, at_most=False):
    """Ratios are taken within a round, since the machine's speed drifts between rounds."""
    ratio = float(np.median(ratios))
    met = ratio <= target if at_most else ratio >= target
    bound = "at most" if at_most else "at least"
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"{what}: {ratio:.2f} ({spread}); target {bound} {target}: {'met' if met else 'MISSED'}")
    return met
