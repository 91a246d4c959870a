"""The two readers give GDAL's pixels, and a failed read is never taken for nodata."""

import threading

import h5py
import numpy as np
import pytest
import rasterio
import xarray
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runrig.archive import ee, index
from runrig.archive._io.access import Access
from runrig.archive._raster import opening, reader
from runrig.archive._raster.cog import CogReader
from runrig.archive._raster.grid import Window
from runrig.archive._raster.opening import RasterFile
from tests.archive.scenes import S2, cells, item, noise, read, same, use, write
from tests.archive.web import Web
from tests.shared_data import shared_data


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("remote", [False, True])
def test_every_encoding_gives_gdals_pixels(remote):
    root = shared_data("satellite")
    paths = [
        path
        for path in root.glob("[ep]*/*/*")
        if path.suffix.lower() in (".tif", ".tiff") and "-ny-" not in str(path)
    ]
    assert len(paths) > 45
    fast = 0
    with Web(root) as web:
        for path in paths:
            href = f"{web.url}/{path.relative_to(root)}" if remote else str(path)
            expected = read(path)
            actual = ee.Image(href).to_numpy()
            assert actual.dtype == expected.dtype, path
            np.testing.assert_array_equal(
                actual.mask, np.ma.getmaskarray(expected) | np.isnan(expected.data), str(path)
            )
            np.testing.assert_array_equal(actual.data[~actual.mask], expected.data[~actual.mask], str(path))
            fast += isinstance(RasterFile(href, Access()).reader(), CogReader)
    assert 5 < fast < len(paths)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    dtype=st.sampled_from(["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]),
    count=st.integers(1, 4),
    layout=st.fixed_dictionaries(
        {
            "compress": st.sampled_from(["deflate", "lzw", "zstd"]),
            "predictor": st.integers(1, 3),
            "interleave": st.sampled_from(["band", "pixel"]),
            "bigtiff": st.sampled_from(["yes", "no"]),
            "blockxsize": st.sampled_from([16, 48]),
            "sparse_ok": st.booleans(),
            "nodata": st.sampled_from([None, 0, 7]),
        }
    ),
    corner=st.tuples(st.integers(0, 149), st.integers(0, 69)),
)
def test_the_fast_path_reads_what_gdal_does(tmp_path, dtype, count, layout, corner):
    layout["predictor"] = min(layout["predictor"], 3 if dtype.startswith("float") else 2)
    data = noise((count, 150, 70), count, dtype, 0, 120)
    data[:, :128, :48] = layout["nodata"] or 0
    path = write(tmp_path / "a.tif", data, overviews=[2], photometric="minisblack", **layout)
    opening.forget()
    fast = RasterFile(str(path), Access()).reader()
    assert isinstance(fast, CogReader)
    row, col = corner
    bands = fast.read(0, Window(row, col, 150 - row, 70 - col), range(count))
    same(np.ma.stack([np.ma.array(band.data, mask=~band.mask) for band in bands]), read(path)[:, row:, col:])
    np.testing.assert_array_equal(
        fast.read(1, Window(0, 0, 75, 35), [0])[0].data, read(path, out_shape=(count, 75, 35)).data[0]
    )


@pytest.mark.parametrize(("bits", "count"), [(9, 3), (12, 1), (15, 1), (15, 3)])
def test_values_of_odd_widths(tmp_path, bits, count):
    values = noise((count, 150, 140), low=0, high=2**bits)
    path = write(tmp_path / "a.tif", values, nbits=bits)
    assert isinstance(RasterFile(str(path), Access()).reader(), CogReader)
    same(ee.Image(path).to_numpy(), values)
    same(ee.Image(path).to_numpy(cells(9, 5, 30, 20)), values[:, 9:39, 5:25])


@pytest.mark.parametrize("compress", ["deflate", "lzw", "zstd"])
def test_a_wiped_tile_raises(tmp_path, compress):
    path = write(tmp_path / "a.tif", noise((128, 128)), compress=compress)
    path.write_bytes(path.read_bytes()[:-20_000] + bytes(20_000))
    with pytest.raises(ee.EEException, match="damaged"):
        ee.Image(path).to_numpy()


@pytest.mark.parametrize("remote", [False, True])
def test_jpeg_2000(tmp_path, web, remote):
    values = noise((700, 600))
    write(
        tmp_path / "a.jp2",
        values,
        driver="JP2OpenJPEG",
        reversible=True,
        quality=100,
        blockxsize=256,
        blockysize=256,
    )
    source = ee.Image(f"{web.url}/a.jp2" if remote else tmp_path / "a.jp2")
    same(source.to_numpy()[0], values)
    same(source.to_numpy(cells(300, 250, 20, 20))[0], values[300:320, 250:270])


def netcdf(path, values):
    axes = {
        "time": np.array(["2024-01-01", "2024-01-02T12"], "datetime64[s]"),
        "lat": ("lat", 40.25 + np.arange(4) / 2, {"units": "degrees_north"}),
        "lon": ("lon", 178.25 + np.arange(8) / 2, {"units": "degrees_east"}),
    }
    cube = xarray.Dataset({"rain": (list(axes), values), "wind": (list(axes), values * 2)}, axes)
    cube.to_netcdf(
        path, engine="h5netcdf", encoding={"time": {"units": "hours since 2024-01-01", "dtype": "int32"}}
    )


@pytest.mark.parametrize("remote", [False, True])
def test_netcdf_gives_a_scene_for_each_time(tmp_path, web, remote):
    values = noise((2, 4, 8), dtype="float32")
    values[0, 0, 0] = np.nan
    netcdf(tmp_path / "weather.nc", values)
    place = f"{web.url}/weather.nc" if remote else tmp_path / "weather.nc"
    north_up = np.ma.masked_invalid(values[:, ::-1])
    same(ee.Image(f"{place}#wind").to_numpy(), north_up * 2)
    assert index(place, tmp_path / "index", collection="weather").added == 2
    ee.Initialize(archive=tmp_path / "index")
    scenes = ee.ImageCollection("weather").filterBounds([-179, 41])
    same(scenes.to_numpy(), np.ma.stack([north_up, north_up * 2], 1))
    assert scenes.first().bandNames().getInfo() == ["rain", "wind"]
    assert (
        scenes.filterDate("2024-01-02T12:00").select("rain").getRegion([-178.2, 40.1]).getInfo()[1][-1]
        == values[1, 0, 7]
    )
    with pytest.raises(ee.EEException, match="no variable snow; there are: rain, wind"):
        ee.Image(f"{place}#snow").to_numpy()


def test_a_files_only_variable_answers_to_no_other_name(tmp_path):
    values = noise((2, 3), dtype="float32")
    xarray.Dataset({"rain": (("y", "x"), values)}).to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    same(ee.Image(f"{tmp_path}/a.nc#rain").to_numpy(), [values])
    with pytest.raises(ee.EEException, match="no variable snow; there are: rain"):
        ee.Image(f"{tmp_path}/a.nc#snow").to_numpy()


def test_packed_netcdf_is_unpacked_file_by_file(tmp_path):
    values = np.array([[1.5, 2.5], [np.nan, 280.25]])
    axes = {
        "lat": ("lat", [11.0, 10.0], {"units": "degrees_north"}),
        "lon": ("lon", [20.0, 21.0], {"units": "degrees_east"}),
    }
    for at, scale in enumerate((0.25, 0.125)):
        packing = {"dtype": "int16", "scale_factor": scale, "add_offset": 100.0 * at, "_FillValue": -9999}
        cube = xarray.Dataset({"heat": (list(axes), values)}, axes)
        cube.to_netcdf(tmp_path / f"{at}.nc", engine="h5netcdf", encoding={"heat": packing})
    index(tmp_path, tmp_path / "index", collection="weather")
    ee.Initialize(archive=tmp_path / "index")
    same(ee.ImageCollection("weather").to_numpy(), np.ma.masked_invalid([[values]] * 2))


def test_a_path_may_hold_what_ends_a_url(tmp_path):
    values = noise((1, 4, 4))
    same(ee.Image(str(write(tmp_path / "Feld #1 ü?/50% a.TIF", values))).to_numpy(), values)


def test_plain_hdf5(tmp_path):
    values = noise((20, 30))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["grid/one"], file["grid/two"] = values, values + 1
    same(ee.Image(tmp_path / "a.h5").to_numpy(), np.stack([values, values + 1]))


def test_other_formats_are_refused_with_the_cure(tmp_path):
    (tmp_path / "a.hdf").write_bytes(b"\x0e\x03\x13\x01" + bytes(100))
    with pytest.raises(ee.EEException, match=r"HDF4.*gdal_translate"):
        ee.Image(tmp_path / "a.hdf").to_numpy()
    (tmp_path / "a.tif").write_text('<VRTDataset rasterXSize="1" rasterYSize="1"></VRTDataset>')
    with pytest.raises(ee.EEException, match="not a GeoTIFF"):
        ee.Image(tmp_path / "a.tif").to_numpy()


FAULTS = {
    "busy": lambda status, headers, body: (503, {}, b""),
    "cut short": lambda status, headers, body: (status, {**headers, "Content-Length": len(body)}, body[:-9]),
    "damaged": lambda status, headers, body: (status, headers, body[:999] + bytes(50) + body[1049:]),
}


@pytest.fixture(params=["deflate", "lzw"])
def remote(request, tmp_path, web):
    values = noise((512, 512))
    use(tmp_path, [item("a", {"red": {"href": f"{web.url}/a.tif", "data_type": "uint16"}})])
    write(tmp_path / "a.tif", values, compress=request.param, nodata=0)
    return ee.Image("scenes/a"), values, request.param


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("lasting", [False, True])
def test_a_failed_read_is_retried_and_then_raises(web, remote, fault, lasting):
    source, values, compression = remote
    source.output_grid()
    failed = threading.Event()

    def tamper(request, reply):
        # LZW has no checksum by which to notice damage.
        if (failed.is_set() and not lasting) or (fault, compression) == ("damaged", "lzw"):
            return reply
        failed.set()
        return FAULTS[fault](*reply)

    web.tamper = tamper
    if lasting and (fault, compression) != ("damaged", "lzw"):
        with pytest.raises(ee.EEException, match=r"a\.tif.*(5 attempts|damaged)"):
            source.to_numpy()
        web.tamper = lambda request, reply: reply
    same(source.to_numpy()[0], values)


def test_a_missing_file_fails_the_composite(served_series):
    served_series.tamper = lambda request, reply: (404, {}, b"") if "scene3/B04" in request.path else reply
    with pytest.raises(ee.EEException, match=r"scene3/B04\.tif does not exist"):
        ee.ImageCollection(S2).select("B4").median().to_numpy()


def test_a_server_that_ignores_ranges_or_misplaces_them(web, remote):
    source, values, _ = remote
    web.tamper = lambda request, reply: web.file(web.root / "a.tif", "bytes=5-99")
    with pytest.raises(ee.EEException, match="range requests"):
        source.to_numpy()
    web.tamper = lambda request, reply: web.file(web.root / "a.tif", None)
    same(source.to_numpy()[0], values)


def test_a_replaced_file_is_read_afresh(tmp_path, remote):
    source, values, _ = remote
    same(source.to_numpy(cells(0, 0, 9, 9))[0], values[:9, :9])
    write(tmp_path / "a.tif", values // 100)
    same(source.to_numpy(cells(400, 400, 9, 9))[0], values[400:409, 400:409] // 100)


def test_only_the_bands_and_tiles_needed_are_read(served_series, series_files):
    scenes = (
        ee.ImageCollection(S2).filterDate("2024-06-01", "2024-06-12").map(lambda image: image.divide(10_000))
    )
    lazy = scenes.median().select("B4").clip(cells(300, 300, 20, 20))
    assert served_series.log == []
    assert lazy.to_numpy(cells(0, 0, 600, 560)).count() == 400
    assert (
        sorted(request.path for request in served_series.asked(".tif"))
        == ["/scene1/B04.tif"] * 2 + ["/scene2/B04.tif"] * 2
    )
    assert served_series.sent < (series_files.folder / "scene1/B04.tif").stat().st_size / 4


def test_a_mosaic_reads_no_deeper_than_it_must(served_series):
    ee.ImageCollection(S2).select("B4").mosaic().to_numpy(cells(300, 300, 20, 20), crs="EPSG:32633")
    assert {request.path for request in served_series.asked(".tif")} <= {"/scene4/B04.tif", "/scene0/B04.tif"}


def test_the_tile_cache_is_bounded_in_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNRIG_ARCHIVE_CACHE_MB", "1")
    opening.forget()
    source = ee.Image(write(tmp_path / "a.tif", noise((1500, 1500))))
    for row in range(0, 1500, 128):
        source.to_numpy(cells(row, 0, 1, 1500))
    assert 1 << 19 < reader.tiles.value.used <= 1 << 20


def test_declared_nodata_fills_in_for_the_files(tmp_path):
    path = write(tmp_path / "a.tif", np.array([[1, 2]], "uint16"))
    use(tmp_path, [item("a", {"qa": {"href": str(path), "raster:bands": [{"nodata": 1}]}})])
    assert ee.Image("scenes/a").to_numpy().tolist() == [[[None, 2]]]
    with rasterio.open(path, "r+") as file:
        file.nodata = 2
    assert ee.Image("scenes/a").to_numpy().tolist() == [[[1, None]]]
