"""A function of the user's, over blocks of an image."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from runrig.archive import ee
from tests.archive.scenes import cells, image, noise, read, same


def sums(block):
    """Of each 5 by 5 window, as a padded convolution gives them."""
    return sliding_window_view(np.pad(block, [(0, 0), (2, 2), (2, 2)]), (5, 5), (1, 2)).sum((3, 4))


def test_blocks_with_a_margin_leave_no_seams(tmp_path):
    values, shapes = noise((2, 30, 4500), low=0, high=20), []
    source = image(tmp_path / "a.tif", values, nodata=0)

    def function(block):
        shapes.append(block.shape)
        return sums(block)[::-1]

    made = source.map_blocks(function, ["second", "first"], "int32", margin=2)
    assert (made.bandNames().getInfo(), shapes) == (["second", "first"], [])
    expected = np.ma.array(sums(values)[::-1], mask=[(values == 0).any(0)] * 2)
    same(read(made.to_geotiff(tmp_path / "b.tif")), expected)
    assert len(shapes) > 1
    same(made.select("first").to_numpy(cells(5, 7, 3, 4)), expected[1:, 5:8, 7:11])


def test_nan_is_masked_and_empty_blocks_are_not_asked_about(tmp_path):
    source = image(tmp_path / "a.tif", np.array([[1, 2, 3]], "uint8"))
    made = source.map_blocks(lambda block: np.where(block[0] == 2, np.nan, block[0]), "b", "uint8")
    assert made.to_numpy().tolist() == [[[1, None, 3]]]
    assert source.updateMask(source.gt(9)).map_blocks(pytest.fail, "b").to_numpy().count() == 0


def test_it_maps_over_a_collection(tmp_path):
    values = noise((2, 1, 4, 4))
    scenes = ee.ImageCollection([image(tmp_path / f"{at}.tif", each) for at, each in enumerate(values)])
    same(scenes.map(lambda scene: scene.map_blocks(np.negative, "b")).to_numpy(), -values.astype("float32"))


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"function": "network"}, "needs a function"),
        ({"bands": ["a", "a"]}, "a different name for each"),
        ({"bands": 2}, "a different name for each"),
        ({"dtype": "text"}, "not a band's type"),
        ({"margin": -1}, "0 to 512"),
        ({"function": lambda block: block[:, 1:]}, r"shape \(1, 1, 2\), and \(1, 2, 2\) is needed"),
        ({"function": lambda block: block * 300, "dtype": "uint8"}, "300.0, which uint8 cannot hold"),
        ({"function": lambda block: block / 2, "dtype": "uint8"}, "Round it"),
    ],
)
def test_mistakes_are_named(tmp_path, given, said):
    source = image(tmp_path / "a.tif", np.ones((2, 2), "uint8"))
    with pytest.raises(ee.EEException, match=said):
        source.map_blocks(**{"function": np.abs, "bands": "a"} | given).to_numpy()
