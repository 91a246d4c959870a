"""A cloud-free composite of the latest weeks' NDVI, and a table with a row for each field."""

import argparse

from imagery import AREA, FIELDS, clear_scenes

from runrig.archive import ee

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", help="a path, or an s3:// URL")
parser.add_argument("--until", required=True, help="a date or a time")
parser.add_argument("--days", type=int, default=45)
options = parser.parse_args()

ee.Initialize()
end = ee.Date(options.until)
scenes = clear_scenes(end.advance(-options.days, "day"), end)
if not scenes.size().getInfo():
    raise SystemExit(f"The archive has no scene of the fields in the {options.days} days to {options.until}.")

ndvi = scenes.map(lambda scene: scene.normalizedDifference(["B8", "B4"]))
composite = ndvi.median().rename("ndvi").addBands(ndvi.count().rename("looks")).toFloat()

day = end.format("YYYY-MM-dd").getInfo()
written = composite.to_geotiff(f"{options.folder}/{day}.tif", AREA, 10, cog=True)
print(written)

# From the file, so that the scenes are not read again.
table = ee.Image(written).reduceRegions(FIELDS, ee.Reducer.mean())
# Here "Drive" is a folder or a bucket.
ee.Export.table.toDrive(table, day, options.folder, selectors=["name", "ndvi", "looks"]).start()
