"""Dates, numbers, strings, lists, dictionaries and features."""

import datetime
import json
import pickle

import pytest

from runrig.archive import ee
from tests.archive.scenes import S2, UTM, cells, same

JUNE = 1_717_200_000_000


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-06-01",
        "2024-6-1",
        "2024/06/01",
        "20240601",
        " 2024-06 ",
        "2024-06-01T02:00:00+02:00",
        "2024-06-01 00:00",
        JUNE,
        datetime.date(2024, 6, 1),
    ],
)
def test_dates_as_people_write_them(spelling):
    assert ee.Date(spelling).getInfo() == {"type": "Date", "value": JUNE}


@pytest.mark.parametrize("spelling", ["01/06/2024", "June 2024", "2024-13-01", ""])
def test_an_ambiguous_date_is_refused(spelling):
    with pytest.raises(ee.EEException, match="year first"):
        ee.Date(spelling)


def test_date_arithmetic():
    end = ee.Date.fromYMD(2024, 1, 31)
    assert end.advance(1, "month").format().getInfo() == "2024-02-29T00:00:00"
    assert end.advance(-1.5, "days").format("d MMM yy, HH:mm 'h'").getInfo() == "29 Jan 24, 12:00 h"
    assert ee.Date(JUNE).difference(end, "day").getInfo() == 122
    assert ee.Date(JUNE).getRelative("day", "year").getInfo() == 152
    assert [ee.Date(JUNE).get(unit).getInfo() for unit in ("year", "month", "week", "day")] == [
        2024,
        6,
        22,
        1,
    ]
    assert ee.Date(JUNE).get("hour", "Asia/Tokyo").getInfo() == 9
    assert ee.Date("2024-06-01T09:00", "Asia/Tokyo").millis().getInfo() == JUNE
    assert ee.Date.parse("yyyyDDD", "2024153").millis().getInfo() == JUNE
    assert ee.Date(JUNE).update(day=16).getFraction("month").getInfo() == 0.5
    year = ee.DateRange("2024", "2025")
    assert [year.contains(each).getInfo() for each in ("2024", "2025")] == [True, False]


def test_numbers_and_strings():
    assert ee.Number(7).add(2).divide(2).floor().pow(2).subtract(ee.Number(1)).getInfo() == 15
    assert ee.Number(1).divide(0).getInfo() == 0
    assert ee.Number(3.7).int().gt(2).And(1).getInfo() == 1
    assert ee.Number.parse("007").format("%02d").cat("_x").toUpperCase().getInfo() == "07_X"
    assert ee.String("a_b_c").replace("_(.)", "$1", "g").split("b").getInfo() == ["a", "c"]
    assert ee.String("-a_b--").split("(_|-)").getInfo() == ["", "a", "b"]
    assert ee.String("T33TWK").match(r"T(\d+)").getInfo() == ["T33", "33"]
    with pytest.raises(ee.EEException, match=r"Expected an ee\.Number"):
        ee.Number("seven").getInfo()


def test_lists():
    values = ee.List.sequence(1, 4)
    assert values.map(lambda each: ee.Number(each).pow(2)).getInfo() == [1, 4, 9, 16]
    assert ee.List.sequence(0, 1, count=3).getInfo() == [0, 0.5, 1]
    assert values.iterate(lambda each, total: ee.Number(each).add(total), 0).getInfo() == 10
    assert values.reduce(ee.Reducer.median()).getInfo() == 2.5
    assert values.filter(ee.Filter.gt("item", 2)).getInfo() == [3, 4]
    assert values.zip(values.reverse()).flatten().distinct().sort().remove(2).add(9).slice(1).getInfo() == [
        3,
        4,
        9,
    ]
    assert ee.List(["a", "b"]).sort([2, 1]).join("-").getInfo() == "b-a"
    with pytest.raises(ee.EEException, match="10,000,000"):
        ee.List.sequence(0, 1e12).getInfo()


def test_dictionaries():
    made = ee.Dictionary.fromLists(["b", "a"], [2, 1]).set("c", 3).combine({"a": 9}, False)
    assert made.values().getInfo() == [1, 2, 3]
    assert made.map(lambda key, value: key.cat(ee.Number(value).format())).remove(["c"]).getInfo() == {
        "a": "a1",
        "b": "b2",
    }
    assert made.rename(["a"], ["z"]).keys().getInfo() == ["b", "c", "z"]
    assert made.get("absent", 0).getInfo() == 0
    with pytest.raises(ee.EEException, match="no key 'absent'"):
        made.get("absent").getInfo()


def test_if_evaluates_only_its_choice():
    assert ee.Algorithms.If(ee.List([]), ee.List([]).get(5), "empty").getInfo() == "empty"
    halved = ee.List([1, 2]).map(lambda each: ee.Algorithms.If(ee.Number(each).mod(2), None, each), True)
    assert halved.getInfo() == [2]


def test_features_from_a_file_in_any_system(tmp_path):
    ring = cells(0, 0, 10, 10).getInfo()
    document = {
        "type": "FeatureCollection",
        "crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32633"}},
    }
    document["features"] = [
        {
            "type": "Feature",
            "id": 7,
            "geometry": {"type": "Polygon", "coordinates": ring["coordinates"]},
            "properties": {"crop": "å", "n": 1},
        }
    ]
    (tmp_path / "fields.geojson").write_text(json.dumps(document), "utf-8-sig")
    field = ee.FeatureCollection(tmp_path / "fields.geojson").select(["crop"]).first()
    assert field.area(proj=UTM).getInfo() == 10_000
    assert (field.id().getInfo(), field.toDictionary().getInfo()) == ("7", {"crop": "å"})
    with pytest.raises(ee.EEException, match="geopandas"):
        ee.FeatureCollection("FAO/GAUL/2015/level0").size().getInfo()


def test_spellings_in_older_scripts(capsys):
    assert ee.Image().expression("a + 1", opt_map={"a": 2}).to_numpy([0, 0], 10).item() == 3
    assert ee.Feature(None).set("a", 1).get("a").aside(print, "!").getInfo() == 1
    assert capsys.readouterr().out.endswith("!\n")
    assert ee.ImageCollection([]).getInfo()["type"] == "ImageCollection"


def test_what_is_not_supported_says_so_by_name():
    attempts = {
        r"ee\.Image\.classify is not supported": lambda: ee.Image(1).classify,
        r"ee\.Classifier is not supported": lambda: ee.Classifier,
        r"ee\.Reducer\.sensSlope is not": lambda: ee.Reducer.sensSlope,
        r"ee\.Export\.image\.toAsset is not": lambda: ee.batch.Export.image.toAsset,
        r"ee\.Image\.clip: .*'region'.*takes: clip_geometry": lambda: ee.Image(1).clip(0, region=0),
        "Did you mean filterDate": lambda: ee.ImageCollection([]).filterdate,
        r"Wrap it, as in ee\.Number": lambda: ee.List([1]).get(0).add,
        r"resample\('bicubic'\) is not": lambda: ee.Image(1).resample("bicubic").getInfo(),
        r"ee\.Image\.unitScale cannot take": lambda: ee.Image(1).unitScale("a", 2).getInfo(),
    }
    for message, attempt in attempts.items():
        with pytest.raises(ee.EEException, match=message):
            attempt()
    assert not hasattr(ee.Image(1), "classify")


def test_a_computation_can_be_sent_to_another_process(series):
    composite = (
        ee.ImageCollection(S2)
        .filterDate("2024-06", "2025")
        .map(lambda image: image.select("B4").add(1))
        .max()
    )
    same(pickle.loads(pickle.dumps(composite)).to_numpy(), composite.to_numpy())
