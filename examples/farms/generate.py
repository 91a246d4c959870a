"""Make up a district, with an archive of it in the form of Sentinel-2 and ESA WorldCover.

It writes fields.geojson, and in the folder `data`: `archive`, a scene to map, and the true NDVI.
"""

import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import rasterio
import shapely
from rasterio.features import rasterize
from rasterio.warp import transform_geom

from runrig.archive import index

SIDE, CRS, WEST, NORTH = 600, "EPSG:32633", 400_000, 5_800_000
GRID = rasterio.Affine(10, 0, WEST, 0, -10, NORTH)
DATA, FIELDS = Path("data"), Path("fields.geojson")
# Reflectance in blue, green, red and near infrared. Crops are a mixture of soil and leaves.
SOIL, LEAVES, CLOUD = np.array([[0.09, 0.13, 0.17, 0.24], [0.03, 0.06, 0.03, 0.5], [0.5, 0.5, 0.5, 0.55]])
COVERS = {10: [0.025, 0.045, 0.025, 0.28], 30: [0.045, 0.095, 0.06, 0.36], 40: SOIL}
COVERS |= {50: [0.13, 0.14, 0.15, 0.2], 80: [0.05, 0.05, 0.035, 0.02]}

if FIELDS.exists():
    raise SystemExit(f"{FIELDS} is there already. Remove it to make up a district in its place.")

chance = np.random.default_rng(0)
district = shapely.box(WEST, NORTH - 10 * SIDE, WEST + 10 * SIDE, NORTH)
seeds = shapely.multipoints(chance.uniform(district.bounds[:2], district.bounds[2:], (150, 2)))
parcels = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), district)
covers = chance.choice(list(COVERS), len(parcels), p=[0.2, 0.2, 0.4, 0.1, 0.1])
parcel_at = rasterize(zip(parcels, range(len(parcels)), strict=True), (SIDE, SIDE), transform=GRID)


def season():
    """The ground's reflectance, as (band, y, x). Each season has other crops."""
    growth = chance.uniform(0.1, 1, (len(parcels), 1)) * (covers == 40)[:, None]
    spectra = np.array([COVERS[cover] for cover in covers]) + growth * (LEAVES - SOIL)
    return (spectra * chance.normal(1, 0.03, spectra.shape))[parcel_at].transpose(2, 0, 1)


def scene(ground, cloudiness):
    """Its bands as they are stored, with noise, clouds and their shadows."""
    waves = np.fft.fftfreq(SIDE) ** 2
    blur = np.exp(-8e3 * (waves + waves[:, None]))
    smooth = np.fft.ifft2(np.fft.fft2(chance.normal(size=(SIDE, SIDE))) * blur).real
    cloud = smooth > np.quantile(smooth, 1 - cloudiness)
    shadow = np.roll(cloud, (-9, -6), (0, 1))
    light = np.where(cloud, CLOUD[:, None, None], ground * np.where(shadow, 0.3, 1))
    stored = (light * chance.normal(10_000, 600, light.shape)).astype("uint16")
    classes = np.select([cloud, shadow], [9, 3], 4).astype("uint8")
    return dict(zip(["B2", "B3", "B4", "B8"], stored, strict=True)) | {"SCL": classes}


def write(path, **bands):
    pixels = np.stack(list(bands.values()))
    layout = {"width": SIDE, "height": SIDE, "count": len(pixels), "dtype": pixels.dtype}
    layout |= {"tiled": True, "blockxsize": 304, "blockysize": 304}
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", crs=CRS, transform=GRID, **layout) as file:
        file.write(pixels)
        file.descriptions = tuple(bands)


archive, today = DATA / "archive", datetime.now(UTC).date()
then, now = season(), season()
for ground, last in (then, date(2021, 8, 15)), (now, today):
    for day in (last - timedelta(days) for days in range(0, 50, 5)):
        product = f"S2A_MSIL2A_{day:%Y%m%d}T100000_N0300_R122_T33UUT"
        for name, pixels in scene(ground, chance.uniform(0.2, 0.6)).items():
            band = name.replace("B", "B0")
            write(archive / "scenes" / product / f"{band}.tif", **{band: pixels})
write(archive / "cover" / "2021-01-01.tif", Map=covers[parcel_at].astype("uint8"))
index(archive / "scenes", archive, collection="COPERNICUS/S2_SR_HARMONIZED")
index(archive / "cover", archive, collection="ESA/WorldCover/v200")

write(DATA / "scene.tif", **scene(now, 0.08))
write(DATA / "true-ndvi.tif", ndvi=((now[3] - now[2]) / (now[3] + now[2])).astype("float32"))
outlines = [transform_geom(CRS, "EPSG:4326", parcel) for parcel in parcels[covers == 40]]
fields = [
    {"type": "Feature", "properties": {"name": f"field-{at}"}, "geometry": outline}
    for at, outline in enumerate(outlines, 1)
]
FIELDS.write_text(json.dumps({"type": "FeatureCollection", "features": fields}))
print(f"Wrote {len(fields)} fields to {FIELDS}, and their archive to {archive}.")
