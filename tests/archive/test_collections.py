"""Filters, mapping and composites."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runrig.archive import ArchiveWarning, ee
from runrig.archive._engine import composites, reducers
from runrig.archive._raster.grid import Pixels
from tests.archive.scenes import NORTH, S2, WEST, cells, ids, item, noise, same, use, write


@pytest.fixture
def scenes(series):
    return ee.ImageCollection(S2)


def clear(image):
    return image.updateMask(image.select("SCL").lt(8))


def numbers(collection):
    return [int(name[-1]) for name in ids(collection)]


def test_the_readme_example(series):
    field = cells(100, 50, 450, 500)
    ndvi = (
        ee.ImageCollection(S2)
        .filterDate("2024-06-01", "2024-07-01")
        .filterBounds(field)
        .filter(ee.Filter.lt("CLOUDY_PIXEL_PERCENTAGE", 20))
        .map(lambda image: image.normalizedDifference(["B8", "B4"]))
        .median()
    )
    nir, red = (series.truth[band][[1, 3], 100:550, 50:550].astype(float) for band in ("B8", "B4"))
    result = ndvi.to_xarray(region=field, scale=10)
    same(np.ma.masked_invalid(result["nd"].values), np.ma.median((nir - red) / (nir + red), 0), 1e-6)


def test_dates_include_the_start_and_not_the_end(scenes):
    assert numbers(scenes.filterDate("2024-06-01", "2024-07-01")) == [1, 2, 3]
    assert numbers(scenes.filterDate("2024-06-11")) == [2]
    assert numbers(scenes.filterDate(ee.Date("2024-06-11").getRange("month"))) == [1, 2, 3]
    with pytest.raises(ee.EEException, match="Swap them"):
        numbers(scenes.filterDate("2024-07-01", "2024-06-01"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 1", "one of =="),
        ("a <", "too soon"),
        ("(a < 1", r"expected \)"),
        ("'a' < 1", "without quotes"),
        ("a < 'b", "found '"),
        ("(" * 999, "nests"),
    ],
)
def test_a_mistaken_filter_text_is_refused(text, message):
    with pytest.raises(ee.EEException, match=message):
        ee.FeatureCollection([]).filter(text).getInfo()


def test_filters(scenes):
    cloud, make = "CLOUDY_PIXEL_PERCENTAGE", ee.Filter
    cases = [
        (make.calendarRange(6, 6, "month"), [1, 2, 3]),
        (make.calendarRange(7, 5, "month"), [0, 4]),
        (make.calendarRange(152, 153), [0, 1]),
        (make.calendarRange(6, field="day_of_week"), [1]),
        (make.calendarRange(2024, 2024, "year"), [0, 1, 2, 3, 4]),
        (make.eq(cloud, 10), [1]),
        (make.neq(cloud, 10), [0, 2, 3, 4]),
        (make.gte(cloud, 15), [2, 3]),
        (make.equals(leftField=cloud, rightValue=50), [2]),
        (make.rangeContains(cloud, 5, 10), [0, 1]),
        (make.inList("system:index", ["scene4", "scene0"]), [0, 4]),
        (make.Or(make.lt(cloud, 2), make.gt(cloud, 20)), [2, 4]),
        (make.And(make.gt(cloud, 2), make.lte(cloud, 10)).Not(), [2, 3, 4]),
        (make.Or(make.date("2024-05", "2024-06"), make.date("2024-07", "2024-08")), [0, 4]),
        (make.notNull([cloud, "absent"]), []),
        (make.stringEndsWith("system:index", "3"), [3]),
        (make.bounds(ee.Geometry.Point(0, 0)), []),
        (f"{cloud} < 1e1", [0, 4]),
        (f"5 >= {cloud} || {cloud} > -1 && system:index == 'scene2'", [0, 2, 4]),
        (make.expression(f'!({cloud} < 10 or {cloud} == 50) AND MGRS_TILE != "x"'), [1, 3]),
    ]
    assert [numbers(scenes.filter(test)) for test, _ in cases] == [expected for _, expected in cases]
    assert numbers(scenes.filterMetadata(cloud, "not_less_than", 15)) == [2, 3]


def test_a_filter_on_a_property_that_no_scene_has_warns(scenes):
    with pytest.warns(ArchiveWarning, match="CLOUDY_PIXEL_PERCENT;.*CLOUDY_PIXEL_PERCENTAGE"):
        assert ids(scenes.filter(ee.Filter.lt("CLOUDY_PIXEL_PERCENT", 20))) == []
    with pytest.raises(ee.EEException, match="cannot compare"):
        ids(scenes.filter(ee.Filter.lt("CLOUDY_PIXEL_PERCENTAGE", "20")))


def test_order_and_size(scenes):
    assert numbers(scenes.sort("CLOUDY_PIXEL_PERCENTAGE")) == [4, 0, 1, 3, 2]
    assert numbers(scenes.limit(2, "system:time_start", False)) == [4, 3]
    assert numbers(scenes.limit(2).filterDate("2024-06", "2025")) == [1]
    assert ids(scenes.limit(1).merge(scenes.limit(2))) == ["1_scene0", "2_scene0", "2_scene1"]
    assert scenes.distinct("MGRS_TILE").size().getInfo() == 1
    assert ee.Image(scenes.toList(2, 3).get(0)).id().getInfo() == "scene3"
    assert scenes.aggregate_mean("CLOUDY_PIXEL_PERCENTAGE").getInfo() == pytest.approx(16.2)
    assert scenes.aggregate_histogram("MGRS_TILE").getInfo() == {"33TWK": 5}
    assert ee.Image(f"{S2}/scene2").get("CLOUDY_PIXEL_PERCENTAGE").getInfo() == 50


def test_an_empty_collection_says_so(scenes):
    nothing = scenes.filterDate("1999", "2000")
    assert nothing.first().getInfo() is None
    assert nothing.median().bandNames().getInfo() == []
    for attempt in (nothing.first().select("B4"), nothing.median(), nothing.median().select("B4"), nothing):
        with pytest.raises(ee.EEException, match="empty"):
            attempt.to_numpy()


def test_a_mapped_function_is_called_once_at_once(scenes):
    tagged = []
    for year in (2001, 2002):
        tagged.append(scenes.map(lambda image: image.set("year", year)))  # noqa: B023
    assert [each.first().get("year").getInfo() for each in tagged] == [2001, 2002]
    with pytest.raises(ee.EEException, match="mapped function cannot use getInfo"):
        scenes.map(lambda image: image.set("id", image.id().getInfo()))
    with pytest.raises(ee.EEException, match="must return a value"):
        scenes.map(lambda image: None)


def test_nested_maps_and_iterate(scenes, series):
    def monthly(month):
        chosen = scenes.filter(ee.Filter.calendarRange(month, month, "month"))
        return (
            chosen.map(lambda image: image.select("B4").multiply(ee.Number(month))).sum().set("month", month)
        )

    sums = ee.ImageCollection.fromImages(ee.List.sequence(5, 7).map(monthly))
    red = series.truth["B4"].astype(int)
    same(sums.to_numpy()[:, 0], np.ma.stack([red[0] * 5, red[1:4].sum(0) * 6, red[4] * 7]))
    assert sums.aggregate_array("month").getInfo() == [5, 6, 7]
    total = scenes.select("B4").iterate(lambda image, so_far: image.add(so_far), ee.Image(0))
    same(ee.Image(total).to_numpy()[0], sum(red))


@pytest.mark.parametrize("name", ["median", "mean", "min", "max", "sum", "count"])
def test_composites(scenes, series, name):
    stack = np.ma.masked_where(series.truth["SCL"] >= 8, series.truth["B4"].astype(float))
    expected = np.ma.masked_equal(stack.count(0), 0) if name == "count" else getattr(np.ma, name)(stack, 0)
    composite = getattr(scenes.map(clear), name)().select("B4")
    same(composite.to_numpy()[0], expected, 1e-6)


def test_a_composite_too_deep_for_memory_is_the_same(scenes, monkeypatch):
    composite = scenes.map(clear).select("B4", "B8").reduce(ee.Reducer.percentile([10, 90]))
    expected = composite.to_numpy()
    monkeypatch.setattr(composites, "MAX_STACK_BYTES", 1 << 20)
    same(composite.to_numpy(), expected)
    assert composite.bandNames().getInfo() == ["B4_p10", "B4_p90", "B8_p10", "B8_p90"]


@given(st.integers(1, 110), st.sampled_from(["uint8", "int16", "uint16", "float32"]), st.floats(0, 100))
def test_stack_statistics_match_numpy(depth, dtype, percent):
    data = noise((depth, 64, 64), depth, dtype, 0, 255.9)
    valid = noise(data.shape, depth + 1) > 4000
    outputs = [
        reducers.percentile("p", percent),
        *(reducers.NAMED[name].outputs[0] for name in ("median", "stdDev", "mode")),
    ]
    made = reducers.down(outputs, [[Pixels(*plane) for plane in zip(data, valid, strict=True)]])
    for row, col in [(0, 0), (5, 63), (63, 20)]:
        values = data[valid[:, row, col], row, col].astype(float)
        assert made[0].valid[row, col] == bool(len(values))
        if len(values):
            kinds, counts = np.unique(values, return_counts=True)
            expected = [
                np.percentile(values, percent),
                np.median(values),
                values.std(),
                kinds[counts.argmax()],
            ]
            assert [each.data[row, col] for each in made] == pytest.approx(expected, rel=1e-5, abs=1e-5)


def test_the_last_unmasked_image_tops_a_mosaic(scenes, series):
    expected = np.ma.masked_all(series.shape, int)
    for red, scl in zip(series.truth["B4"], series.truth["SCL"], strict=True):
        expected = np.ma.where((scl < 8).filled(False), red, expected)
    same(scenes.map(clear).select("B4").mosaic().to_numpy()[0], expected)


def test_quality_mosaic(scenes, series):
    best = 4 - series.truth["B8"][::-1].argmax(0, fill_value=0)
    expected = np.take_along_axis(series.truth["B4"], best[None], 0)
    same(scenes.qualityMosaic("B8").select("B4").to_numpy(), expected)


def test_a_trend_through_time(scenes, series):
    def timed(image):
        return ee.Image(image.date().difference("2024-05-31", "day")).float().addBands(image.select("B4"))

    trend = scenes.map(timed).reduce(ee.Reducer.linearFit()).to_numpy(cells(300, 300, 1, 1))
    assert trend.ravel().tolist() == pytest.approx(
        np.polyfit([0, 1, 11, 30, 31], series.truth["B4"][:, 300, 300], 1), 1e-5
    )


def test_to_bands_combine_link_and_join(scenes, series):
    red, nir = scenes.select("B4"), scenes.select("B8").filterDate("2024-06", "2024-07")
    assert red.limit(2).toBands().bandNames().getInfo() == ["scene0_B4", "scene1_B4"]
    same(red.combine(nir).to_numpy()[:, 1], series.truth["B8"][1:4])
    assert red.linkCollection(nir, ["B8"]).to_numpy()[:, 1].count(axis=(1, 2)).astype(bool).tolist() == [
        0,
        1,
        1,
        1,
        0,
    ]
    near = ee.Filter.maxDifference(86_400_000, "system:time_start", None, "system:time_start")
    joined = ee.Join.saveAll("near").apply(red, nir, near)
    sizes = joined.map(lambda each: each.set("size", ee.List(each.get("near")).size()))
    assert sizes.aggregate_array("size").getInfo() == [1, 1, 1, 1, 1]
    same_scene = ee.Filter.equals(leftField="system:index", rightField="system:index")
    assert numbers(ee.Join.inverted().apply(red, nir, same_scene)) == [0, 4]
    assert ee.Join.inner().apply(red, nir, same_scene).size().getInfo() == 3


def test_solar_days_count_one_pass_once(tmp_path):
    def tile(name, value, east, time):
        path = write(
            tmp_path / f"{name}.tif", np.full((10, 10), value, "uint8"), "EPSG:32660", (WEST + east, NORTH)
        )
        return item(name, {"red": path}, time)

    # At 177° east, one morning's pass spans midnight in UTC.
    use(
        tmp_path,
        [
            tile("a", 10, 0, "2024-06-01T23:59:58Z"),
            tile("b", 10, 50, "2024-06-02T00:00:02Z"),
            tile("c", 40, 0, "2024-06-06T23:59:58Z"),
        ],
    )
    scenes = ee.ImageCollection("scenes")
    assert scenes.mean().to_numpy()[0, 0, [0, 7, 14]].tolist() == [25, 20, 10]
    assert scenes.by_solar_day().mean().to_numpy()[0, 0, [0, 7, 14]].tolist() == [25, 25, 10]
    assert ids(scenes.by_solar_day()) == ["2024_06_02", "2024_06_07"]
