"""The manual's examples, run as they are written, with a loopback server in each provider's place."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from runrig.archive import ee
from tests.archive.scenes import S2, cells, ids, item, noise, read, same, use, write
from tests.archive.test_command import run
from tests.shared_data import lacking

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture
def earth_search(served_series, tmp_path, monkeypatch):
    (tmp_path / "names.toml").write_text(f'archives.earth-search.url = "{served_series.url}/stac"')
    monkeypatch.setenv("RUNRIG_ARCHIVE_NAMES", str(tmp_path / "names.toml"))
    monkeypatch.chdir(tmp_path)


def test_reading_and_downloading(earth_search, tmp_path):
    first, reading, _, applying, downloading = blocks("archive.md", "python")
    names = {}
    exec(first + reading + applying + downloading, names)
    assert names["array"].count() > 5000
    same(read(tmp_path / "ndvi.tif"), names["array"])
    assert dict(names["cube"].sizes) == {"time": 2, "y": 101, "x": 101}
    assert ids(ee.ImageCollection(S2)) == ["scene1", "scene3"]


@pytest.mark.filterwarnings("ignore:This (DataLoader will create|process .* is multi-threaded)")
def test_training(earth_search):
    first, _, training, *_ = blocks("archive.md", "python")
    names = {}
    try:
        exec(first + training, names)
    except ModuleNotFoundError:
        lacking("PyTorch")
    assert tuple(names["images"].shape) == (8, 4, 64, 64)
    assert np.unique(names["labels"]).tolist() == [0, 3]


def test_the_commands(earth_search, tmp_path):
    (tmp_path / "field.geojson").write_text(str(cells(9, 9, 9, 9).getInfo()).replace("'", '"'))
    (script,) = blocks("archive.md", "sh")
    lines = [shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines()]
    listed, found, copied = (run(*words[2:]).stdout for words in lines)
    assert S2 in listed
    assert len(found.splitlines()) == 4
    assert "6 files copied" in copied


def test_the_names_file(tmp_path):
    values = noise((3, 4, 4))
    (tmp_path / "names.toml").write_text(*blocks("archive-sources.md", "toml"))
    flight = item("a", {"ortho": write(tmp_path / "a.tif", values)}, collection="drone-2024", crew="first")
    use(tmp_path, [flight], names=tmp_path / "names.toml")
    same(
        ee.ImageCollection("INSTITUTE/DRONE").filter(ee.Filter.eq("PILOT", "FIRST")).to_numpy(), [values[:1]]
    )
