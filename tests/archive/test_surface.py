"""The public names: against the real earthengine-api, the docs and the examples."""

import inspect
import json
import re
import runpy
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from runrig import archive
from runrig.archive import ee
from tests.archive.scenes import cells, ids, noise, read, same, write

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/archive/greenness.py"
OURS = {
    "by_solar_day",
    "download",
    "map_blocks",
    "output_grid",
    "to_geotiff",
    "to_numpy",
    "to_pandas",
    "to_torch",
    "to_xarray",
}


def members():
    classes = {name: getattr(ee, name) for name in ee.__all__ if inspect.isclass(getattr(ee, name))}
    classes |= {"Export.image": ee.Export.image, "Export.table": ee.Export.table}
    del classes["EEException"], classes["Export"]
    return {
        f"{owner}.{name}": getattr(kind, name)
        for owner, kind in classes.items()
        for name in dir(kind)
        if not name.startswith("_")
    }


@pytest.fixture(scope="module")
def oracle():
    asked = json.dumps({"names": list(members()), "script": str(EXAMPLE)})
    command = [sys.executable, "-P", str(Path(__file__).with_name("oracle.py"))]
    return json.loads(
        subprocess.run(command, input=asked, stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def test_names_arguments_and_defaults_are_earth_engines(oracle):
    wrong = []
    for path, method in members().items():
        if (theirs := oracle["signatures"][path]) is None:
            wrong += [] if path.rpartition(".")[2] in OURS else [(path, "not in Earth Engine")]
            continue
        parameters = inspect.signature(method).parameters.values()
        ours = [
            each for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD and each.name != "self"
        ]
        if [each.name.rstrip("_") for each in ours] != [name.rstrip("_") for name, _ in theirs[: len(ours)]]:
            wrong.append((path, [each.name for each in ours], theirs))
        for each, (_, default) in zip(ours, theirs, strict=False):
            if default is not None and each.default not in (None, default):
                wrong.append((path, each.name, each.default, default))
    assert wrong == []
    assert len(oracle["signatures"]) > 500


def test_one_script_builds_in_earth_engine_and_runs_here(oracle, series, tmp_path, monkeypatch, capsys):
    assert "Image.normalizedDifference" in oracle["graphs"][0]
    centre = cells(300, 300, 1, 1).centroid().coordinates().getInfo()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RUNRIG_ARCHIVE", str(series.catalog))
    monkeypatch.setattr(sys, "argv", ["greenness", *map(str, centre)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    nir, red, scl = (
        series.truth[band][[0, 1, 3, 4], 270:331, 270:331].astype(float) for band in ("B8", "B4", "SCL")
    )
    ndvi = np.ma.masked_where(np.isin(scl, [3, 8, 9, 10]), (nir - red) / (nir + red))
    field = np.hypot(*np.mgrid[-30:31, -30:31]) < 30
    dates, means = zip(*map(str.split, capsys.readouterr().out.splitlines()), strict=True)
    assert dates == ("2024-05-31", "2024-06-01", "2024-06-30", "2024-07-01")
    assert list(map(float, means)) == pytest.approx(ndvi[:, field].mean(1).tolist(), abs=0.01)
    same(read(tmp_path / "greenness.tif")[0, 20:40, 20:40], np.ma.median(ndvi, 0)[20:40, 20:40], 1e-6)


def test_the_docs_list_every_name():
    words = set(re.findall(r"\w+", (ROOT / "docs/archive-language.md").read_text()))
    assert {path.rpartition(".")[2] for path in members()} - words == set()


def test_the_public_surface_is_deliberate():
    assert set(archive.__all__) == {
        "ArchiveError",
        "ArchiveWarning",
        "Catalog",
        "Comparison",
        "DownloadReport",
        "IndexReport",
        "Query",
        "ee",
        "index",
    }
    assert {name for name in vars(ee) if not name.startswith("_")} - {"TYPE_CHECKING"} == set(ee.__all__)


def test_the_example_plug_in(tmp_path, monkeypatch):
    folder = ROOT / "examples/archive-plugin"
    ((group, entries),) = tomllib.loads((folder / "pyproject.toml").read_text())["project"][
        "entry-points"
    ].items()
    installed = tmp_path / "flight_log-1.0.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: flight-log\nVersion: 1.0.0\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nflights = {entries['flights']}\n")
    for path in (folder, tmp_path):
        monkeypatch.syspath_prepend(path)
    values = noise((3, 8, 8))
    write(tmp_path / "a.tif", values)
    with closing(sqlite3.connect(tmp_path / "flights.db")) as database, database:
        database.execute(
            "CREATE TABLE flights (survey, name, flown, west, south, east, north, altitude, file)"
        )
        rows = [("low", "2024-06-01 09:30", 50), ("high", "2024-06-02", 120), ("late", "2024-07-01", 50)]
        database.executemany(
            "INSERT INTO flights VALUES ('moor', ?, ?, 15, 45.15, 15.01, 45.16, ?, 'a.tif')", rows
        )
    ee.Initialize(archive=f"flights:{tmp_path / 'flights.db'}")
    june = ee.ImageCollection("moor").filterDate("2024-06", "2024-07").filter(ee.Filter.lt("altitude", 100))
    assert ids(june) == ["low"]
    same(june.first().to_numpy(), values)
    june.download(tmp_path / "copy")
    ee.Initialize(archive=tmp_path / "copy")
    same(ee.Image("moor/low").to_numpy(), values)
