"""What every job reads: the fields, and Sentinel-2 over them from the archive in RUNRIG_ARCHIVE."""

from runrig.archive import ee

FIELDS = ee.FeatureCollection("fields.geojson")
AREA = FIELDS.geometry().bounds()
SHADOW_AND_CLOUD = [3, 8, 9, 10]  # Classes of the band SCL.


def clear(scene):
    """Blue, green, red and near infrared as reflectance, masked under cloud and its shadow."""
    cloudless = scene.select("SCL").remap(SHADOW_AND_CLOUD, [0, 0, 0, 0], 1)
    return scene.select("B2", "B3", "B4", "B8").updateMask(cloudless).divide(10_000)


def clear_scenes(start, end):
    scenes = ee.ImageCollection("COPERNICUS/S2_SR_HARMONIZED")
    return scenes.filterDate(start, end).filterBounds(AREA).map(clear)
