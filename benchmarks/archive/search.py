"""Searching an index of a million scenes, beside hand-written DuckDB queries of the same files.

DuckDB fetches each match's item as text. runrig also parses it, tests its exact footprint and makes an image.
A first search starts in a new process; a later one has the files' footers cached, in both.
"""

import json
import sys
import time
from statistics import median

import harness
import numpy as np

SCENES, TILES = 1_000_000, 10_000
# West, south, east and north; the first day and the day after the last; the most cloud.
SEARCHES = {
    "A field, all years": ((11.2, 46.2, 11.21, 46.21), "2015-01-01", "2030-01-01", 20),
    "A country, one summer": ((5.5, 42.5, 17.5, 52.5), "2020-06-01", "2020-09-01", 20),
    "The globe, one day": ((-180, -90, 180, 90), "2021-03-04", "2021-03-05", 100),
}


def write_items(folder):
    """Tiles of 1.1 degrees, each seen about monthly for eight years, in a file for each visit."""
    folder.mkdir(exist_ok=True)
    chance = np.random.default_rng(0)
    for visit in range(SCENES // TILES):
        moments = np.datetime64("2017-01-01T00:00:00") + (
            86_400 * 30 * (visit + chance.random(TILES))
        ).astype(int)
        with (folder / f"{visit:03}.ndjson").open("w") as out:
            for tile, (when, cloud) in enumerate(
                zip(moments, chance.uniform(0, 100, TILES).tolist(), strict=True)
            ):
                name, x, y = f"T{tile:05}_{visit:03}", tile % 125 - 40, tile // 125 - 10
                ring = [[x, y], [x + 1.1, y], [x + 1.1, y + 1.1], [x, y + 1.1], [x, y]]
                assets = {
                    band: {"href": f"s3://imagery/{name}/{band}.tif", "type": "image/tiff", "roles": ["data"]}
                    for band in ("blue", "green", "red", "nir", "scl")
                }
                properties = {
                    "datetime": f"{when}Z",
                    "eo:cloud_cover": cloud,
                    "grid:code": f"T{tile:05}",
                    "platform": "a",
                }
                item = {
                    "type": "Feature",
                    "stac_version": "1.0.0",
                    "id": name,
                    "collection": "scenes",
                    "links": [],
                }
                item |= {"geometry": {"type": "Polygon", "coordinates": [ring]}, "bbox": [*ring[0], *ring[2]]}
                print(json.dumps(item | {"properties": properties, "assets": assets}), file=out)


def prepare(work):
    from runrig.archive import index

    if not (work / "items").exists():
        write_items(work / "items")
    started = time.perf_counter()
    report = index(work / "items", work / "million")
    assert report.collections == {"scenes": SCENES}
    print(f"Indexing: {report.added:,} scenes added in {time.perf_counter() - started:.0f} s")


def runrig(folder):
    # Neither side's imports are timed, and PyArrow would make this one during the first search.
    import pandas  # noqa: F401

    from runrig.archive import ee

    ee.Initialize(archive=folder)

    def search(box, start, end, cloud):
        scenes = ee.ImageCollection("scenes").filterBounds(ee.Geometry.BBox(*box)).filterDate(start, end)
        return scenes.filter(ee.Filter.lt("eo:cloud_cover", cloud)).aggregate_array("system:index").getInfo()

    return search


def by_hand(folder):
    import duckdb

    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config=settings)
    database.execute("SET TimeZone = 'UTC'; SET parquet_metadata_cache = true")

    def search(box, start, end, cloud):
        query = f"""
            SELECT id, "runrig:item" FROM read_parquet('{folder}/*.parquet')
            WHERE bbox.xmax >= {box[0]} AND bbox.ymax >= {box[1]}
            AND bbox.xmin <= {box[2]} AND bbox.ymin <= {box[3]}
            AND datetime >= '{start}' AND datetime < '{end}' AND "eo:cloud_cover" < {cloud}
            ORDER BY datetime, id
        """
        return [name for name, _ in database.execute(query).fetchall()]

    return search


def timed(connect, folder, terms):
    search, seconds = connect(folder), []
    for _ in range(6):
        started = time.perf_counter()
        found = search(*terms)
        seconds.append(time.perf_counter() - started)
    return {"found": found, "first": seconds[0], "later": median(seconds[1:])}


def main(work, rounds):
    harness.afresh(prepare, work)
    results = {
        name: [
            [harness.afresh(timed, each, work / "million", terms) for each in (runrig, by_hand)]
            for _ in range(rounds)
        ]
        for name, terms in SEARCHES.items()
    }
    harness.heading("Search", "Scenes", "runrig, first", "DuckDB, first", "runrig, later", "DuckDB, later")
    for name, runs in results.items():
        assert all(ours["found"] == theirs["found"] != [] for ours, theirs in runs)
        cells = [
            f"{median(run[at][key] for run in runs) * 1e3:.0f} ms"
            for key in ("first", "later")
            for at in (0, 1)
        ]
        harness.row(name, len(runs[0][0]["found"]), *cells)
    return [
        harness.verdict(
            f"{name}, {key}, time over DuckDB's", [ours[key] / theirs[key] for ours, theirs in runs], 2, True
        )
        for name, runs in results.items()
        for key in ("first", "later")
    ]


if __name__ == "__main__":
    with harness.arguments(__doc__) as given:
        sys.exit(not all(main(given.work, given.rounds)))
