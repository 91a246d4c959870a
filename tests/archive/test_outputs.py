"""xarray, GeoTIFF, pictures and exports."""

import csv
import io
import json
import os
import pickle
import subprocess
import sys
import tracemalloc
from urllib.request import urlopen

import numpy as np
import pytest
import rasterio
import rasterio.features
import rasterio.warp

from runrig.archive import ArchiveWarning, ee
from tests.archive.scenes import NORTH, S2, UTM, WEST, cells, image, noise, read, same, write


def decoded(png):
    assert png.startswith(b"\x89PNG")
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning):
        return read(io.BytesIO(png)).data.transpose(1, 2, 0)


def test_numpy_takes_the_finest_bands_grid(series):
    first = ee.ImageCollection(S2).first()
    array = first.select("B11", "B4").to_numpy()
    same(array, np.ma.stack([series.truth["B11"][0], series.truth["B4"][0]]))
    assert array.dtype == np.uint16
    assert first.select("B11").to_numpy().shape == (1, 300, 280)


def test_a_region_that_misses_the_images_is_said(series):
    with pytest.warns(ArchiveWarning, match="longitude comes before"):
        assert not ee.ImageCollection(S2).select("B4").to_numpy([45.1, 15.0]).count()
    with pytest.raises(ee.EEException, match="positive number of metres"):
        ee.ImageCollection(S2).to_numpy(scale="30")


def test_reading_writes_nothing_to_disk(served_series, web, tmp_path):
    script = """if True:
        import resource, sys
        from runrig.archive import ee
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # Writing a byte to any file now fails.
        ee.Initialize(archive=sys.argv[1])
        for scenes in (ee.ImageCollection(sys.argv[2]).select("B4"), ee.ImageCollection([sys.argv[3]])):
            print(scenes.median().to_numpy().count())
            print(int(scenes.to_xarray().max("time").to_dataarray().count()))
    """
    write(tmp_path / "other.jp2", noise((64, 64)), driver="JP2OpenJPEG")
    command = [sys.executable, "-B", "-c", script, f"{served_series.url}/stac", S2, f"{web.url}/other.jp2"]
    places = dict.fromkeys(("HOME", "TMPDIR"), str(tmp_path))
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | places, text=True)
    assert printed.split() == ["332000"] * 2 + ["4096"] * 2
    assert [each.name for each in tmp_path.iterdir()] == ["other.jp2"]


def test_xarray_is_lazy_with_centres_for_coordinates(served_series, series_files):
    cube = ee.ImageCollection(S2).select("B4", "B8").to_xarray(cells(0, 0, 600, 560), chunks=256)
    served_series.log.clear()
    assert dict(cube.sizes) == {"time": 5, "y": 600, "x": 560}
    assert (cube.x[0], cube.y[0]) == (WEST + 5, NORTH - 5)
    assert cube.time.values.astype("datetime64[D]").astype(str).tolist() == list(series_files.days)
    assert rasterio.CRS.from_wkt(cube.spatial_ref.crs_wkt) == UTM
    part = pickle.loads(pickle.dumps(cube["B8"])).sel(time="2024-06-11")[100:300:3, 5]
    assert served_series.log == []
    same(np.ma.masked_invalid(part.values), series_files.truth["B8"][2, 100:300:3, 5])
    assert {request.path for request in served_series.log} == {"/scene2/B08.tif"}
    same(np.ma.masked_invalid(cube["B4"].values), series_files.truth["B4"])


@pytest.mark.parametrize(("convert", "nodata"), [("toUint16", None), ("toInt32", -1), ("toFloat", None)])
def test_geotiff_keeps_values_masks_and_names(series, tmp_path, convert, nodata):
    source = getattr(ee.ImageCollection(S2).first().select("B4", "B8"), convert)()
    path = source.to_geotiff(tmp_path / "out" / "a.tif", nodata=nodata)
    same(read(path), source.to_numpy())
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["a.tif"]
    again = ee.Image(path)
    same(again.to_numpy(), source.to_numpy())
    assert again.bandNames().getInfo() == ["B4", "B8"]
    assert again.date().getInfo() == source.date().getInfo()
    assert again.output_grid() == source.output_grid()


@pytest.mark.parametrize(
    ("dtype", "corner", "written"),
    [
        ("uint16", 7, "uint16"),
        ("int16", 7, "int16"),
        ("uint16", 65535, "int32"),
        ("int16", -32768, "int32"),
        ("uint8", 255, "int16"),
        ("int64", 7, "float64"),
    ],
)
def test_a_gap_in_one_band_hides_nothing_of_another(tmp_path, dtype, corner, written):
    values = noise((600, 530), dtype=dtype, high=100)
    values[-1, -1] = corner
    whole = image(tmp_path / "a.tif", values)
    found = read(whole.addBands(whole.updateMask(whole.gt(50))).to_geotiff(tmp_path / "b.tif"))
    same(found, np.ma.stack([values, np.ma.masked_less_equal(values, 50)]))
    assert found.dtype == written


def test_writing_several_bands_prints_nothing(tmp_path, capfd):
    values = noise((4, 600, 600), dtype="uint8", high=255)
    same(
        read(image(tmp_path / "a.tif", values, photometric="minisblack").to_geotiff(tmp_path / "b.tif")),
        values,
    )
    assert capfd.readouterr() == ("", "")


def test_a_large_export_takes_bounded_memory(tmp_path):
    """Earth Engine's direct downloads stop at 48 MiB. This one is 512 MiB before compression."""
    tracemalloc.start()
    try:
        path = ee.Image(1.5).to_geotiff(tmp_path / "a.tif", cells(0, 0, 8192, 8192), 10, UTM)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 128 << 20
    assert read(path, window=((8191, 8192), (8191, 8192))).tolist() == [[[1.5]]]


def test_a_failed_export_leaves_the_old_file(served_series, tmp_path):
    (tmp_path / "a.tif").write_text("old")
    source = ee.ImageCollection(S2).select("B4").mean()
    served_series.tamper = lambda request, reply: (500, {}, b"") if "scene3" in request.path else reply
    task = ee.batch.Export.image.toDrive(source, "a", tmp_path, region=cells(0, 0, 600, 560))
    with pytest.raises(ee.EEException, match="HTTP 500"):
        task.start()
    assert task.status()["state"] == "FAILED"
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("a.tif", "old")]


def test_export_to_a_bucket(series, bucket):
    source = ee.ImageCollection(S2).first().select("B4")
    task = ee.batch.Export.image.toCloudStorage(
        image=source, bucket=bucket.name, fileNamePrefix="out/red", scale=20
    )
    task.start()
    assert task.status()["destination_uris"] == [f"{bucket.url}/out/red.tif"]
    same(ee.Image(f"{bucket.url}/out/red.tif").to_numpy(), source.to_numpy(scale=20))


@pytest.mark.parametrize(("dtype", "bands"), [("uint8", 1), ("uint8", 3), ("uint16", 2), ("float32", 2)])
def test_a_cog_has_the_same_pixels_and_overviews_that_invent_no_class(tmp_path, dtype, bands):
    values = noise((bands, 40, 1100), high=3, low=0, dtype="uint8").astype(dtype) * 50
    source = image(tmp_path / "a.tif", values, nodata=0).rename(list("xyz"[:bands]))
    source = source.updateMask(source.mask().reduce("min"))
    ee.Export.image.toDrive(source, "cog", tmp_path / "out", formatOptions={"cloudOptimized": True}).start()
    [path] = (tmp_path / "out").iterdir()
    same(read(path), source.to_numpy())
    with rasterio.open(path) as file:
        assert (file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"], file.overviews(1)[0]) == ("COG", 2)
        assert (file.crs, file.descriptions) == (UTM, tuple("xyz"[:bands]))
    assert (set(read(path, out_shape=(bands, 20, 550)).compressed()) == {50, 100}) == (dtype != "float32")


def test_tables_keep_text_as_text(tmp_path):
    rows = ee.FeatureCollection(
        [ee.Feature(ee.Geometry.Point(1, 2), {"name": "=SUM(A1)", "value": -3, "note": 'a,"b"\n'})]
    )
    for kind in ("CSV", "GeoJSON"):
        ee.batch.Export.table.toDrive(rows, "rows", tmp_path, fileFormat=kind).start()
    with (tmp_path / "rows.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert json.loads(row.pop(".geo"))["coordinates"] == [1, 2]
    assert row == {"system:index": "0", "name": "'=SUM(A1)", "value": "-3", "note": 'a,"b"\n'}
    assert ee.FeatureCollection(tmp_path / "rows.geojson").getInfo() == rows.getInfo()
    with pytest.raises(ee.EEException, match="leads out of its folder"):
        ee.batch.Export.table.toDrive(rows, "../rows", tmp_path).start()


def test_a_notebook_shows_natural_colour(tmp_path):
    values = noise((3, 64, 128), high=100) + np.array([0, 0, 5000], "uint16")[:, None, None]
    values[:, :8] = 0
    shown = image(tmp_path / "a.tif", values, nodata=0).rename("B2", "B3", "B4")._repr_mimebundle_()
    picture = decoded(shown["image/png"])
    assert picture.shape == (256, 512, 4)
    assert picture[0, 0, 3] == 0
    assert picture[100, 100, 0] > 240 > 10 > picture[100, 100, 2]
    assert "Give a scale" in ee.Image(1)._repr_mimebundle_()["text/plain"]


def test_thumbnails_and_palettes(tmp_path):
    ramp = image(tmp_path / "a.tif", np.array([[0, 5, 10, 99]], "uint8"))
    with urlopen(
        ramp.getThumbURL({"min": 0, "max": 10, "palette": ["red", "0000ff"], "dimensions": 4})
    ) as file:
        assert decoded(file.read())[0, :, :3].tolist() == [
            [255, 0, 0],
            [128, 0, 128],
            [0, 0, 255],
            [0, 0, 255],
        ]
    assert ramp.visualize(min=0, max=20, gamma=2).to_numpy().tolist() == [[[0, 128, 180, 255]]]
    with pytest.raises(ee.EEException, match="not a colour"):
        ramp.getThumbURL({"palette": ["reddish"]})


def test_projected_features_are_exported_in_degrees(tmp_path):
    plots = ee.FeatureCollection([ee.Feature(cells(0, 0, 10, 10), {"crop": 3})])
    ee.Export.table.toDrive(plots, "plots", tmp_path, fileFormat="GeoJSON").start()
    (feature,) = json.loads((tmp_path / "plots.geojson").read_text())["features"]
    expected = rasterio.warp.transform_bounds(UTM, "EPSG:4326", WEST, NORTH - 100, WEST + 100, NORTH)
    assert "crs" not in feature["geometry"]
    assert rasterio.features.bounds(feature) == pytest.approx(expected, abs=1e-7)
    assert plots.to_pandas()[".geo"][0] == feature["geometry"]


def test_a_region_that_misses_a_composites_scenes_warns(series):
    ndvi = ee.ImageCollection(S2).median().normalizedDifference(["B8", "B4"])
    with pytest.warns(ArchiveWarning, match="longitude comes before latitude"):
        assert ndvi.to_numpy([45.1, 15.0, 45.11, 15.01], 100).count() == 0
