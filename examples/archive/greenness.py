"""A season's greenness round a point. Only the import and `Initialize` differ from Earth Engine's version.

python examples/archive/greenness.py LON LAT
"""

import sys

from runrig.archive import ee


def clear(image):
    """Reflectance, without the pixels of cloud or its shadow."""
    classes = image.select("SCL")
    cloudless = classes.neq(3).And(classes.lt(8).Or(classes.gt(10)))
    reflectance = image.updateMask(cloudless).select("B.*").divide(10_000)
    return reflectance.copyProperties(image, ["system:time_start"])


def analyse(lon, lat):
    field = ee.Geometry.Point([lon, lat]).buffer(300)
    ndvi = (
        ee.ImageCollection("COPERNICUS/S2_SR_HARMONIZED")
        .filterDate("2024-05-01", "2024-08-01")
        .filterBounds(field)
        .filter(ee.Filter.lt("CLOUDY_PIXEL_PERCENTAGE", 20))
        .map(clear)
        .map(lambda image: image.addBands(image.normalizedDifference(["B8", "B4"]).rename("ndvi")))
        .select("ndvi")
    )

    def summary(image):
        mean = image.reduceRegion(reducer=ee.Reducer.mean(), geometry=field, scale=10)
        return ee.Feature(None, {"date": image.date().format("YYYY-MM-dd"), "ndvi": mean.get("ndvi")})

    series = ee.FeatureCollection(ndvi.map(summary)).filter(ee.Filter.notNull(["ndvi"]))
    return series, ndvi.median().clip(field), field


if __name__ == "__main__":
    ee.Initialize()
    series, composite, field = analyse(float(sys.argv[1]), float(sys.argv[2]))
    for row in series.getInfo()["features"]:
        print(row["properties"]["date"], f"{row['properties']['ndvi']:.3f}")
    ee.batch.Export.image.toDrive(composite, "greenness", region=field, scale=10).start()
