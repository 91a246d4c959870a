"""Geometries, grids, reprojection and neighbourhoods, against pyproj, rasterio and numpy."""

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from rasterio.features import geometry_mask
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT

from runrig.archive import ee
from tests.archive.scenes import NORTH, UTM, WEST, cells, image, noise, read, same, write
from tests.shared_data import shared_data

GEOD = pyproj.Geod(ellps="WGS84")


def warped(path, grid, resampling=rasterio.enums.Resampling.nearest):
    height, width = grid["shape"]
    where = {"crs": grid["crs"], "transform": Affine(*grid["transform"]), "height": height, "width": width}
    with (
        rasterio.open(path) as source,
        WarpedVRT(source, tolerance=1e-9, resampling=resampling, **where) as view,
    ):
        return view.read(masked=True)


def test_constructors_take_earth_engines_spellings():
    ring = [[0, 0], [2, 0], [2, 1], [0, 1]]
    spellings = [
        ee.Geometry.Polygon(ring),
        ee.Geometry.Polygon([[*ring, ring[0]]]),
        ee.Geometry.Polygon(0, 0, 2, 0, 2, 1, 0, 1),
        ee.Geometry.Polygon([ee.Geometry.Point(corner) for corner in ring]),
        ee.Geometry.Rectangle(0, 0, 2, 1),
        ee.Geometry.Rectangle([[0, 0], [2, 1]]),
        ee.Geometry.Rectangle([2, 1, 0, 0]),
        ee.Geometry.MultiPolygon([[ring]]),
    ]
    expected = GEOD.polygon_area_perimeter(*zip(*ring, strict=True))
    for each in spellings:
        assert (each.area().getInfo(), each.perimeter().getInfo()) == pytest.approx(expected, 1e-6)
    assert ee.Geometry.Point(3, 4).getInfo() == ee.Geometry.Point(lon=3, lat=4).getInfo()
    assert ee.Geometry(shapely.Point(3, 4)).getInfo() == {"type": "Point", "coordinates": [3, 4]}


def test_edges_are_geodesics_unless_told():
    north_of_the_parallel = ee.Geometry.Point(20, 61)
    assert ee.Geometry.Rectangle([0, 50, 40, 60]).contains(north_of_the_parallel).getInfo()
    assert not ee.Geometry.Rectangle([0, 50, 40, 60], None, False).contains(north_of_the_parallel).getInfo()
    assert not ee.Geometry.BBox(0, 50, 40, 60).contains(north_of_the_parallel).getInfo()


@pytest.mark.parametrize("centre", [(10, 0), (15, 78), (179.999, 66)])
def test_measures_are_in_metres_everywhere(centre):
    point = ee.Geometry.Point(centre)
    assert point.buffer(1000).area().getInfo() == pytest.approx(np.pi * 1e6, 0.005)
    assert point.buffer(1000).centroid().distance(point).getInfo() < 1
    far = GEOD.fwd(*centre, 70, 30_000)[:2]
    assert point.distance(ee.Geometry.Point(far)).getInfo() == pytest.approx(30_000)
    assert ee.Geometry.LineString([centre, far]).length().getInfo() == pytest.approx(30_000)


def test_bounds_go_anticlockwise_from_the_south_west():
    line = ee.Geometry.LineString([[3, 2], [1, 4]], geodesic=False)
    assert line.bounds().coordinates().getInfo() == [[[1, 2], [3, 2], [3, 4], [1, 4], [1, 2]]]
    low, _, high, *_ = cells(0, 0, 1, 2).bounds(proj=UTM).coordinates().getInfo()[0]
    assert (high[0] - low[0], high[1] - low[1]) == (20, 10)


def test_set_operations():
    left, right = ee.Geometry.BBox(0, 0, 2, 1), ee.Geometry.BBox(1, 0, 3, 1)
    degree = ee.Geometry.BBox(0, 0, 1, 1).area().getInfo()
    shapes = [left.intersection(right), left.union(right), left.difference(right), left.union(right).bounds()]
    assert [each.area().getInfo() / degree for each in shapes] == pytest.approx([1, 3, 1, 3])
    assert ee.Geometry.BBox(-180, -90, 180, 90).area().getInfo() == pytest.approx(5.10066e14, 1e-4)
    assert cells(0, 0, 10, 10).area(proj=UTM).getInfo() == 10_000
    assert ee.Geometry.Point(15, 0).transform(UTM).coordinates().getInfo() == pytest.approx([500_000, 0])


def test_mistaken_geometries_are_refused_on_their_own_line():
    with pytest.raises(ee.EEException, match="longitude, then latitude"):
        ee.Geometry.Point(45, 120)
    with pytest.raises(ee.EEException, match="not a GeoJSON geometry"):
        ee.Geometry({"type": "Polygon"})
    with pytest.raises(ee.EEException, match="not a coordinate system"):
        ee.Geometry.Point([0, 0], "EPSG:1")


@pytest.mark.parametrize("crs", ["EPSG:32634", "EPSG:4326", "EPSG:3857", "EPSG:3413"])
def test_reprojection_matches_gdal(tmp_path, crs):
    path = write(tmp_path / "a.tif", noise((700, 650)), nodata=0)
    same(ee.Image(path).to_numpy(crs=crs), warped(path, ee.Image(path).output_grid(crs=crs)))


@pytest.mark.parametrize(
    "name",
    [
        "modis/MCD43A4.A2017006.h21v11.006.2017018074804_B01.TIF",
        "landsat8-ny-2018/LC08_L1TP_013032_20180131_B4.TIF",
    ],
)
def test_real_files_reproject_as_in_gdal(name):
    path = shared_data(f"satellite/pixels/{name}")
    where = {"crs": "EPSG:4326", "scale": ee.Image(path).projection().nominalScale().getInfo() / 2}
    ours, theirs = ee.Image(path).to_numpy(**where), warped(path, ee.Image(path).output_grid(**where))
    assert ours.count() > 1000
    np.testing.assert_array_equal(ours.filled(0), theirs.filled(0))


def test_a_coarser_scale_reads_an_overview(tmp_path):
    path = write(tmp_path / "a.tif", noise((512, 512)), overviews=[2, 4])
    same(ee.Image(path).to_numpy(scale=40), read(path, out_shape=(1, 128, 128)))


def test_bilinear_resampling_matches_gdal(tmp_path):
    path = write(tmp_path / "a.tif", noise((100, 100), dtype="float64"))
    smooth, region = ee.Image(path).resample(), cells(5, 5, 80, 80)
    expected = warped(path, smooth.output_grid(region, 4), rasterio.enums.Resampling.bilinear)
    same(smooth.to_numpy(region, 4), expected, 1e-6)


def test_reproject_fixes_the_scale_of_what_comes_before(tmp_path):
    values = noise((60, 60))
    coarse = image(tmp_path / "a.tif", values).reproject(UTM, scale=30)
    same(coarse.to_numpy()[0], values[1::3, 1::3])
    same(coarse.to_numpy(scale=10)[0], values[1::3, 1::3].repeat(3, 0).repeat(3, 1))
    assert ee.Image(1).setDefaultProjection(UTM, scale=50).projection().nominalScale().getInfo() == 50


def test_clip_and_paint_match_rasterio(tmp_path):
    values = noise((700, 700))
    triangle = shapely.Polygon(
        [(WEST + 103, NORTH - 51), (WEST + 6507, NORTH - 902), (WEST + 808, NORTH - 6603)]
    )
    outside = geometry_mask([triangle], values.shape, Affine(10, 0, WEST, 0, -10, NORTH))
    region, whole = ee.Geometry(triangle, UTM), cells(0, 0, 700, 700)
    clipped = image(tmp_path / "a.tif", values).clip(region)
    same(clipped.to_numpy(whole)[0], np.ma.array(values, mask=outside))
    same(clipped.to_numpy()[0], np.ma.array(values, mask=outside)[5:661, 10:651])
    painted = ee.Image(0).paint(ee.FeatureCollection([ee.Feature(region, {"kind": 7})]), "kind")
    same(painted.to_numpy(whole, 10, UTM)[0], np.where(outside, 0, 7))


def test_neighbourhoods_cross_the_edges_of_blocks(tmp_path):
    values = noise((600, 600))
    source, windows = image(tmp_path / "a.tif", values), sliding_window_view(values, (3, 3))
    for name, function in (("Mean", np.mean), ("Median", np.median), ("Min", np.min), ("Max", np.max)):
        same(
            getattr(source, f"focal{name}")(1, "square").to_numpy()[0, 1:-1, 1:-1],
            function(windows, (2, 3)),
            1e-6,
        )
    same(
        source.convolve(ee.Kernel.square(10, "meters")).to_numpy()[0, 1:-1, 1:-1], windows.mean((2, 3)), 1e-9
    )
    spread = source.reduceNeighborhood(ee.Reducer.stdDev(), ee.Kernel.plus(1))
    same(spread.to_numpy()[0, 1:-1, 1:-1], windows.reshape(598, 598, 9)[..., [1, 3, 4, 5, 7]].std(2), 1e-9)
    assert spread.bandNames().getInfo() == ["b1_stdDev"]


def test_terrain_of_a_plane(tmp_path):
    rising_east = image(tmp_path / "a.tif", np.tile(np.arange(20, dtype="float32") * 10, (20, 1)))
    products = ee.Terrain.products(rising_east).select("slope", "aspect", "hillshade").to_numpy()
    assert products[:, 10, 10].tolist() == [45, 270, 255]
    assert products.mask[:, 0].all()


def test_slope_on_a_geographic_grid_allows_for_latitude(tmp_path):
    metres = GEOD.inv(10, 60, 10.001, 60)[2]
    dem = image(
        tmp_path / "a.tif",
        np.tile(np.arange(9) * metres, (9, 1)),
        crs="EPSG:4326",
        origin=(10, 60.0045),
        size=0.001,
    )
    assert ee.Terrain.slope(dem).to_numpy()[0, 4, 4] == pytest.approx(45, abs=0.01)


def test_pixel_area_and_position():
    box = ee.Geometry.BBox(10, 60, 11, 61)
    total = ee.Image.pixelArea().reduceRegion(ee.Reducer.sum(), box, 1000).get("area").getInfo()
    assert total == pytest.approx(box.area().getInfo(), 1e-4)
    expected = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(WEST + 5, NORTH - 5)
    assert ee.Image.pixelLonLat().to_numpy(cells(0, 0, 1, 1), 10, UTM).ravel().tolist() == pytest.approx(
        expected
    )


def test_point_samples_are_shifted_half_a_pixel_once():
    for name in (
        "cop-dem/Copernicus_DSM_COG_30_S90_00_W164_00_DEM.tif",
        "landsat-c2-l2/LC08_L2SP_008059_20191201_20200825_02_T1_SR_B4.TIF",
    ):
        path = shared_data(f"satellite/pixels/{name}")
        with rasterio.open(path) as source:
            assert ee.Image(path).output_grid()["transform"] == pytest.approx(
                tuple(source.transform)[:6], abs=1e-12
            )
        same(ee.Image(path).to_numpy(), read(path))


def test_an_image_with_no_grid_asks_for_one():
    with pytest.raises(ee.EEException, match="Give a scale"):
        ee.Image(1).to_numpy([0, 0, 1, 1])
    with pytest.raises(ee.EEException, match="Give a region"):
        ee.Image(1).to_numpy(scale=10)
    with pytest.raises(ee.EEException, match=r"GiB.*to_xarray"):
        ee.Image(1).to_numpy([0, 0, 50, 50], 10)
