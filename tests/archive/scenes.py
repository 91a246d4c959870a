"""Rasters and STAC items made for tests, with the arrays that went into them."""

import hashlib
import json

import numpy as np
import rasterio
import rasterio.warp
import shapely
from rasterio.transform import Affine

from runrig.archive import ee

S2 = "COPERNICUS/S2_SR_HARMONIZED"
UTM, WEST, NORTH = "EPSG:32633", 500_000, 5_000_000
COG = "image/tiff; application=geotiff; profile=cloud-optimized"


def write(path, data, crs=UTM, origin=(WEST, NORTH), size=10, overviews=(), **profile):
    data = data.reshape(-1, *data.shape[-2:])
    path.parent.mkdir(parents=True, exist_ok=True)
    defaults = {"driver": "GTiff", "crs": crs, "transform": Affine(size, 0, origin[0], 0, -size, origin[1])}
    if "driver" not in profile:
        defaults |= {"tiled": True, "blockxsize": 128, "blockysize": 128, "compress": "deflate"}
    shape = dict(zip(("count", "height", "width"), data.shape, strict=True))
    with rasterio.open(path, "w", dtype=data.dtype, **shape, **defaults | profile) as out:
        out.write(data)
        if overviews:
            out.build_overviews(overviews, rasterio.enums.Resampling.average)
    return path


def noise(shape, seed=0, dtype="uint16", low=1, high=10_000):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)


def read(path, **options):
    with rasterio.open(path) as source:
        return source.read(masked=True, **options)


def image(path, data, **options):
    return ee.Image(write(path, data, **options))


def footprint(path):
    with rasterio.open(path) as source:
        ring = shapely.box(*source.bounds).__geo_interface__
        return json.loads(json.dumps(rasterio.warp.transform_geom(source.crs, "EPSG:4326", ring)))


def item(name, assets=None, time="2024-06-01T10:00:00Z", collection="scenes", geometry=None, **properties):
    """Assets are paths, hrefs or whole assets. In a property's name, two underscores stand for a colon."""
    assets = assets or {}
    paths = [each for each in assets.values() if hasattr(each, "exists")]
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "collection": collection,
        "geometry": geometry
        or (footprint(paths[0]) if paths else shapely.box(15, 45, 16, 46).__geo_interface__),
        "properties": {
            "datetime": time,
            **{key.replace("__", ":"): value for key, value in properties.items()},
        },
        "links": [],
        "assets": {
            key: each if isinstance(each, dict) else {"href": str(each), "type": COG}
            for key, each in assets.items()
        },
    }


def save(path, items):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    return path


def use(folder, items, **options):
    ee.Initialize(archive=save(folder / "items.json", items), **options)


def ids(collection):
    return collection.aggregate_array("system:index").getInfo()


def cells(row, col, height, width):
    """The ground under some pixels of the usual grid."""
    west, north = WEST + 10 * col, NORTH - 10 * row
    return ee.Geometry.Rectangle([west, north - 10 * height, west + 10 * width, north], UTM)


def same(actual, expected, tolerance=0):
    expected = np.ma.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_array_equal(np.ma.getmaskarray(actual), np.ma.getmaskarray(expected))
    np.testing.assert_allclose(
        np.ma.compressed(actual), expected.compressed(), rtol=tolerance, atol=tolerance
    )


class Series:
    """Five scenes in Planetary Computer's style. `truth` holds Earth Engine's values, all at 10 m."""

    shape = 600, 560
    days = "2024-05-31", "2024-06-01", "2024-06-11", "2024-06-30", "2024-07-01"
    clouds = 5, 10, 50, 15, 1

    def __init__(self, folder):
        self.folder, self.truth = folder, {}
        for number in range(5):
            for seed, band in enumerate(("B2", "B3", "B4", "B8", "B11", "SCL")):
                step = 2 if band in ("B11", "SCL") else 1
                shape = self.shape[0] // step, self.shape[1] // step
                values = noise(shape, 10 * number + seed, *(("uint8", 3, 12) if band == "SCL" else ()))
                stored = values + (0 if band == "SCL" else 1000)
                stored[: 40 * (number + 1) // step, : 100 // step] = 0
                write(
                    folder / f"scene{number}/{self.key(band)}.tif",
                    stored,
                    size=10 * step,
                    nodata=0,
                    predictor=2,
                )
                known = np.ma.MaskedArray(values, stored == 0).repeat(step, 0).repeat(step, 1)
                self.truth.setdefault(band, []).append(known)
        self.truth = {band: np.ma.stack(planes) for band, planes in self.truth.items()}
        self.catalog = save(folder / "items.json", self.items("."))

    def key(self, band):
        return f"B0{band[1]}" if len(band) == 2 else band

    def asset(self, base, path):
        checks = {
            "file:size": path.stat().st_size,
            "file:checksum": "1220" + hashlib.sha256(path.read_bytes()).hexdigest(),
        }
        return {"href": f"{base}/{path.parent.name}/{path.name}", "type": COG, **checks}

    def items(self, base):
        return [
            item(
                f"scene{number}",
                {
                    path.stem: self.asset(base, path)
                    for path in sorted(self.folder.glob(f"scene{number}/*.tif"))
                },
                f"{day}T00:00:00Z",
                "sentinel-2-l2a",
                footprint(self.folder / "scene0/B04.tif"),
                eo__cloud_cover=cloud,
                s2__processing_baseline="05.10",
                s2__mgrs_tile="33TWK",
            )
            for number, (day, cloud) in enumerate(zip(self.days, self.clouds, strict=True))
        ]
