"""The examples' scripts on five real Sentinel-2 scenes of Slovenia, with their land use and their NDVI."""

import csv
import json
import shutil

import numpy as np
import pytest
import rasterio
import shapely
from rasterio.warp import transform_geom

from runrig.archive import index
from tests.archive.scenes import S2, UTM, write
from tests.examples.story import ROOT, read, shell, surroundings
from tests.shared_data import shared_data

pytestmark = pytest.mark.timeout(600)
BANDS = {"B02": 1, "B03": 2, "B04": 3, "B08": 7}
# eo-learn's classes as WorldCover's: none, crops, forest, grass, shrubs, water, wetland, tundra, built.
COVERS = np.array([0, 40, 10, 30, 20, 80, 90, 100, 50], "uint8")
WEST, NORTH = CORNER = 465_180, 5_080_250
FIELDS = {"north-west": np.s_[2:40, 2:40], "south-east": np.s_[50:99, 50:98]}


class Slovenia:
    def __init__(self, folder):
        source, self.folder = shared_data("satellite/pixels/s2-slovenia"), folder
        shutil.copytree(ROOT / "examples/farms", folder, dirs_exist_ok=True)
        times = json.loads((source / "timestamps.json").read_text())
        ndvi, cloud, use = (np.load(source / f"{name}.npy")[..., 0] for name in ("NDVI", "CLM", "LULC"))
        self.cover, self.looks = np.ma.masked_equal(COVERS[use], 0), []
        for scene in np.load(source / "REFERENCE_SCENES.npy").transpose(0, 3, 1, 2):
            # The scenes come with no dates, but the series of NDVI has them.
            at = np.abs(ndvi - (scene[7] - scene[3]) / (scene[7] + scene[3])).mean((1, 2)).argmin()
            self.looks.append(np.ma.array(ndvi[at], mask=cloud[at]))
            bands = {name: np.rint(scene[number] * 10_000).astype("uint16") for name, number in BANDS.items()}
            bands["SCL"] = np.where(cloud[at], 9, 4).astype("uint8")
            product = f"S2A_MSIL2A_{times[at].replace('-', '').replace(':', '')}_N0204_R122_T33TVL"
            for name, pixels in bands.items():
                write(folder / "archive/scenes" / product / f"{name}.tif", pixels, origin=CORNER)
        self.write(folder / "scene.tif", {name.replace("B0", "B"): each for name, each in bands.items()})
        self.write(folder / "archive/cover/2021-01-01.tif", {"Map": self.cover.data}, nodata=0)
        index(folder / "archive/scenes", folder / "archive", collection=S2)
        index(folder / "archive/cover", folder / "archive", collection="ESA/WorldCover/v200")
        fields = []
        for name, (rows, columns) in FIELDS.items():
            across, down = 10 * np.array([[columns.start, columns.stop], [rows.stop, rows.start]])
            box = shapely.box(WEST + across[0], NORTH - down[0], WEST + across[1], NORTH - down[1])
            outline = transform_geom(UTM, "EPSG:4326", box)
            fields.append({"type": "Feature", "properties": {"name": name}, "geometry": outline})
        (folder / "fields.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": fields}))

    def write(self, path, bands, **options):
        write(path, np.stack(list(bands.values())), origin=CORNER, **options)
        with rasterio.open(path, "r+") as file:
            file.descriptions = tuple(bands)

    def run(self, script):
        shell(script, self.folder, surroundings(self.folder) | {"RUNRIG_ARCHIVE": "archive"})


@pytest.fixture(scope="module")
def slovenia(tmp_path_factory):
    return Slovenia(tmp_path_factory.mktemp("slovenia"))


def test_the_network_beats_guessing_the_commonest_class(slovenia):
    slovenia.run("python train.py model --year 2015; python map.py model scene.tif map.tif")
    truth, mapped = slovenia.cover[:, 67:], read(slovenia.folder / "map.tif")[0, :, 67:]
    guessing = np.bincount(truth.compressed()).max() / truth.count()
    scores = json.loads((slovenia.folder / "model/scores.json").read_text())
    assert min(scores["accuracy"], (mapped == truth).mean()) > guessing + 0.05


def test_each_fields_ndvi_is_that_of_the_published_series(slovenia):
    slovenia.run("python ndvi.py ndvi --until 2015-09-10 --days 70")
    expected = np.ma.median(np.ma.stack(slovenia.looks), axis=0)
    rows = csv.DictReader((slovenia.folder / "ndvi/2015-09-10.csv").read_text().splitlines())
    assert {row["name"]: (float(row["ndvi"]), float(row["looks"])) for row in rows} == {
        name: pytest.approx((expected[where].mean(), 3), abs=1e-4) for name, where in FIELDS.items()
    }
