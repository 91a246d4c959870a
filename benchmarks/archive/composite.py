"""A median composite of 20 scenes, two bands and 4096 x 4096 pixels, beside odc-stac with dask.

odc-stac runs twice: with xarray's median, as its documentation has it, and with a sort written by hand,
which is much faster. Each first tries several chunk sizes and thread counts, and keeps its fastest.
"""

import hashlib
import json
import os
import sys
from functools import partial
from statistics import median

import harness
import numpy as np
from harness import FILES, SIDE

SCENES, BANDS = 20, ("red", "nir")


def checked(work, bands):
    """A digest of the whole, after some windows are compared with numpy's median."""
    truth, digest = harness.truth(work), hashlib.sha256()
    for at, band in enumerate(bands):
        for start in range(0, SIDE, 1000):
            window = np.s_[start : start + 96, SIDE - start - 96 : SIDE - start]
            stack = np.ma.masked_equal(
                [truth[(number + 3 * at) % FILES][window] for number in range(SCENES)], 0
            )
            assert np.array_equal(np.nan_to_num(band[window]), np.ma.median(stack, 0).filled(0))
        digest.update(np.nan_to_num(band).astype("float32").tobytes())
    return digest.hexdigest()


def runrig(work, url):
    from runrig.archive import ee

    ee.Initialize(archive=work / "composite.json")
    with harness.measured(url) as result:
        composite = ee.ImageCollection("scenes").median().to_numpy()
    return result | {"digest": checked(work, composite.filled(0))}


def sorted_median(stack):
    """Nodata is 0, so taking 1 away wraps it round to the end of the order."""
    count = np.count_nonzero(stack, axis=-1, keepdims=True)
    ordered = np.subtract(stack, 1, order="C")
    ordered.sort()
    low, high = (np.take_along_axis(ordered, at, -1) for at in (np.maximum(count - 1, 0) // 2, count // 2))
    return np.where(count, (low.astype("float32") + high) / 2 + 1, np.float32("nan"))[..., 0]


def odc_stac(by_hand, work, url, chunk, threads):
    os.environ |= harness.GDAL
    import odc.stac
    import pystac
    import xarray

    items = pystac.ItemCollection.from_file(work / "composite.json")
    with harness.measured(url) as result:
        cube = odc.stac.load(items, BANDS, chunks={"time": -1 if by_hand else 1, "x": chunk, "y": chunk})
        if by_hand:
            lazy = xarray.apply_ufunc(
                sorted_median,
                cube,
                input_core_dims=[["time"]],
                dask="parallelized",
                output_dtypes=["float32"],
            )
        else:
            lazy = cube.where(cube != 0).median("time")
        composite = lazy.compute(scheduler="threads", num_workers=threads)
    return result | {"digest": checked(work, [composite[band].values for band in BANDS])}


def main(work, url, rounds):
    items = [harness.item(url, number, BANDS) for number in range(SCENES)]
    (work / "composite.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    readers = {"runrig": partial(runrig, work, url)}
    for name, by_hand, settings in (
        ("xarray's median", False, [(1024, 8)]),
        ("a sort by hand", True, [(512, 16), (1024, 8), (1024, 16), (2048, 8)]),
    ):
        tried = {setting: partial(odc_stac, by_hand, work, url, *setting) for setting in settings}
        chunk, threads = (
            min(tried, key=lambda setting: harness.afresh(tried[setting])["seconds"])
            if len(tried) > 1
            else settings[0]
        )
        readers[f"odc-stac, {name} (chunks of {chunk}, {threads} threads)"] = tried[chunk, threads]
    runs = [{name: harness.afresh(reader) for name, reader in readers.items()} for _ in range(rounds)]
    assert len({result["digest"] for run in runs for result in run.values()}) == 1
    harness.heading("Reader", "Seconds", "CPU seconds", "Peak MiB", "Requests", "MB", "Other load")
    for name in readers:
        seconds, cpu, peak, requests, sent, others = (
            median(run[name][key] for run in runs)
            for key in ("seconds", "cpu", "peak", "requests", "bytes", "others")
        )
        figures = f"{seconds:.1f}", f"{cpu:.1f}", f"{peak:.0f}", f"{requests:.0f}", f"{sent / 1e6:.0f}"
        harness.row(name, *figures, f"{others:.2f}")
    verdicts = []
    for other in list(readers)[1:]:
        verdicts.append(
            harness.verdict(
                f"Speed over {other}", [run[other]["seconds"] / run["runrig"]["seconds"] for run in runs], 2
            )
        )
        verdicts.append(
            harness.verdict(
                f"Memory over {other}",
                [run["runrig"]["peak"] / run[other]["peak"] for run in runs],
                0.5,
                True,
            )
        )
    return verdicts


if __name__ == "__main__":
    with harness.arguments(__doc__) as given, harness.server(given.work) as address:
        sys.exit(not all(main(given.work, address, given.rounds)))
