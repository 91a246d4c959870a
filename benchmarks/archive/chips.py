"""Random chips through a DataLoader, beside rasterio, odc-stac and async-geotiff.

Every reader reads the same chips, odc-stac the first quarter of them, and checks each against the array that
its file was made from. Each first tries several numbers of processes and threads, and keeps its best.
"""

import asyncio
import json
import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

import harness
import numpy as np
from harness import CRS, FILES, NORTH, WEST

SIZE, CHIPS, SCENES = 256, 2000, 6000
FIGURES = "seconds", "cpu", "requests", "bytes"
CORES = len(os.sched_getaffinity(0))
ALONE, FORKED = [(1, 16), (1, 32), (1, 64)], [(CORES, 16), (CORES, 32)]
SETTINGS = {"rasterio, threads": ALONE, "rasterio, processes and threads": FORKED}
TARGETS = {"rasterio, threads": 2, "rasterio, processes and threads": 2, "odc-stac": 4, "async-geotiff": 1}


def check(truth, chip, pixels):
    number, row, col = chip
    assert np.array_equal(pixels, truth[number % FILES][row : row + SIZE, col : col + SIZE]), chip


def runrig(archive, work, url, chips, workers, concurrency):
    import torch

    from runrig.archive import ee

    ee.Initialize(archive=work / archive)
    dataset = ee.ImageCollection("scenes").to_torch(SIZE, len(chips), concurrency=concurrency)
    loader = torch.utils.data.DataLoader(
        dataset,
        16,
        num_workers=0 if workers == 1 else workers,
        multiprocessing_context="fork" if workers > 1 else None,
    )
    torch.set_num_threads(1)
    truth, read = harness.truth(work), []
    with harness.measured(url) as result:
        for batch in loader:
            for name, (_, _, x, _, _, y), pixels in zip(
                batch["id"], batch["transform"].tolist(), batch["image"].numpy(), strict=True
            ):
                read.append((int(name), round((NORTH - y) / 10), round((x - WEST) / 10)))
                check(truth, read[-1], pixels[0])
    assert None in chips or sorted(read) == sorted(chips)
    return result | {"chips": read}


def in_threads(read, truth, concurrency, chips):
    with ThreadPoolExecutor(concurrency) as pool:
        list(pool.map(lambda chip: check(truth, chip, read(*chip)), chips))


def with_rasterio(url, chips):
    import rasterio

    def read(number, row, col):
        with rasterio.open(f"{url}/red/{number}.tif", driver="GTiff") as source:
            return source.read(1, window=((row, row + SIZE), (col, col + SIZE)))

    return partial(in_threads, read)


def with_odc_stac(url, chips):
    import odc.stac
    import pystac
    from affine import Affine
    from odc.geo.geobox import GeoBox

    items = {number: pystac.Item.from_dict(harness.item(url, number)) for number, _, _ in chips}

    def read(number, row, col):
        grid = GeoBox((SIZE, SIZE), Affine(10, 0, WEST + 10 * col, 0, -10, NORTH - 10 * row), CRS)
        return odc.stac.load([items[number]], ["red"], geobox=grid)["red"].values[0]

    return partial(in_threads, read)


def with_async_geotiff(url, chips):
    from async_geotiff import GeoTIFF, Window
    from obstore.store import HTTPStore

    async def read_all(truth, concurrency, chips):
        store, slots = (
            HTTPStore.from_url(url, client_options={"allow_http": True}),
            asyncio.Semaphore(concurrency),
        )

        async def read(number, row, col):
            async with slots:
                file = await GeoTIFF.open(f"red/{number}.tif", store=store, prefetch=16384)
                check(
                    truth, (number, row, col), (await file.read(window=Window(col, row, SIZE, SIZE))).data[0]
                )

        await asyncio.gather(*(read(*chip) for chip in chips))

    return lambda *args: asyncio.run(read_all(*args))


def peer(prepare, work, url, chips, workers, concurrency):
    os.environ |= harness.GDAL
    run, fork = prepare(url, chips), multiprocessing.get_context("fork")
    processes = [
        fork.Process(target=run, args=(harness.truth(work), concurrency, chips[at::workers]))
        for at in range(workers)
    ]
    with harness.measured(url) as result:
        for process in processes:
            process.start()
        for process in processes:
            process.join()
            assert process.exitcode == 0
    return result


READERS = {
    "runrig, cold": partial(runrig, "items.json"),
    "runrig, indexed": partial(runrig, "chips-index"),
    "rasterio, threads": partial(peer, with_rasterio),
    "rasterio, processes and threads": partial(peer, with_rasterio),
    "odc-stac": partial(peer, with_odc_stac),
    "async-geotiff": partial(peer, with_async_geotiff),
}


def prepare(work, url):
    from runrig.archive import index

    items = [harness.item(url, number) for number in range(SCENES)]
    (work / "items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    index(work / "items.json", work / "chips-index", headers=True)


def main(work, url, rounds):
    harness.afresh(prepare, work, url)
    chips, trial = (
        harness.afresh(READERS["runrig, cold"], work, url, [None] * count, 1, 32)["chips"]
        for count in (CHIPS, CHIPS // 3)
    )

    def per_chip(name, wanted, setting):
        some = wanted[: len(wanted) // 4] if name == "odc-stac" else wanted
        result = harness.afresh(READERS[name], work, url, some, *setting)
        return {key: result[key] / len(some) for key in FIGURES} | {"others": result["others"]}

    best = {
        name: min(
            SETTINGS.get(name, ALONE + FORKED), key=lambda setting: per_chip(name, trial, setting)["seconds"]
        )
        for name in READERS
    }
    runs = [{name: per_chip(name, chips, best[name]) for name in READERS} for _ in range(rounds)]
    harness.heading(
        "Reader", "Processes, threads", "Chips/s", "CPU ms/chip", "Requests/chip", "MB/chip", "Other load"
    )
    for name in READERS:
        seconds, cpu, requests, sent = (median(run[name][key] for run in runs) for key in FIGURES)
        figures = f"{1 / seconds:.0f}", f"{cpu * 1e3:.1f}", f"{requests:.1f}", f"{sent / 1e6:.2f}"
        harness.row(
            name,
            ", ".join(map(str, best[name])),
            *figures,
            f"{median(run[name]['others'] for run in runs):.2f}",
        )
    return [
        harness.verdict(
            f"{ours} over {other}", [run[other]["seconds"] / run[ours]["seconds"] for run in runs], target
        )
        for ours in ("runrig, cold", "runrig, indexed")
        for other, target in TARGETS.items()
    ]


if __name__ == "__main__":
    with harness.arguments(__doc__) as given, harness.server(given.work) as address:
        sys.exit(not all(main(given.work, address, given.rounds)))
