"""Text files as people write and save them."""

import json

import pytest

from runrig.archive import ee, index
from tests.archive.scenes import cells, ids, item, save, use


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_feature_keeps_its_properties_without_its_type(tmp_path, encoding):
    feature = {"geometry": cells(0, 0, 2, 2).getInfo(), "properties": {"name": "Åker"}}
    text = json.dumps({"features": [feature, feature | {"type": "feature"}]}, ensure_ascii=False)
    (tmp_path / "Fields.GeoJSON").write_text(text, encoding)
    assert ee.FeatureCollection(tmp_path / "Fields.GeoJSON").aggregate_array("name").getInfo() == ["Åker"] * 2


def test_an_item_with_a_misspelt_type_is_not_passed_over(tmp_path):
    use(tmp_path, [item("a"), item("b") | {"type": "feature"}, item("c") | {"type": None}])
    assert ids(ee.ImageCollection("scenes")) == ["a", "b", "c"]


def test_a_broken_line_of_items_is_named(tmp_path):
    (tmp_path / "items.ndjson").write_text(f"{json.dumps(item('a'))}\r\n\r\n{{,\r\n")
    (cause,) = index(tmp_path / "items.ndjson", tmp_path / "index").skipped.values()
    assert cause.startswith("Line 3 is not JSON")


@pytest.mark.parametrize("label", ["3", float("nan")])
def test_a_label_that_is_no_number_is_refused(label):
    with pytest.raises(ee.EEException, match=r"Feature 0's 'crop' is .*not a number\. Filter it out"):
        ee.Image(0).paint(ee.Feature(cells(0, 0, 2, 2), {"crop": label}), "crop").getInfo()


def test_dates_in_a_names_file(tmp_path):
    names, archive = tmp_path / "names.toml", save(tmp_path / "items.json", [item("a")])
    for spelling in ("1970-01-01", '"1970/1/1"'):
        names.write_text(f'collections.OWN = {{ stac = ["scenes"], time = {spelling} }}')
        ee.Initialize(archive=archive, names=names)
        assert ids(ee.ImageCollection("OWN").filterDate("1970")) == ["a"]
    names.write_text('collections.OWN.time = "01/02/2020"')
    with pytest.raises(ee.EEException, match=r"names\.toml: collections\.OWN\.time: .*year first"):
        ee.Initialize(archive=archive, names=names)
