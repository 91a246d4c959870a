"""The three worked examples on a real server, against the truth that they were generated from."""

import csv
import json
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
import rasterio
import shapely
from rasterio.features import rasterize
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_geom

from runrig.server.pipelines.records import triggers
from tests.examples.story import Story, read
from tests.git import Work
from tests.rig import L40S, Rig, refused
from tests.storage.scene import failure, s3

pytestmark = pytest.mark.timeout(900)
BUCKET = "runrig-farms"


@pytest.fixture(scope="module")
def story(tmp_path_factory, postgresql):
    with Rig(tmp_path_factory.mktemp("story"), postgresql.new_database()) as rig:
        yield Story(rig)


def cog(path, like):
    """Its pixels over the ground of `like`, whose grid it must share."""
    with rasterio.open(path) as file, rasterio.open(like) as other:
        assert (file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"], file.overviews(1)) == ("COG", [2])
        overview, full = (int(file.get_tag_item("BLOCK_OFFSET_0_0", "TIFF", 1, at)) for at in (0, None))
        assert overview < full
        assert (file.crs, file.res) == (other.crs, other.res)
        assert not np.remainder(np.subtract(file.bounds, other.bounds), 10).any()
        with WarpedVRT(file, transform=other.transform, width=other.width, height=other.height) as aligned:
            return aligned.read(masked=True)


def covered(file, outline):
    """How much of each pixel lies inside it."""
    shape = shapely.geometry.shape(transform_geom("EPSG:4326", file.crs, outline))
    share, edge = (
        rasterize([part], file.shape, transform=file.transform, dtype="float32")
        for part in (shape, shape.boundary.buffer(8))
    )
    rows, columns = edge.nonzero()
    x, y = file.bounds.left + 10 * columns, file.bounds.top - 10 * rows
    share[rows, columns] = shapely.area(shapely.intersection(shapely.box(x, y - 10, x + 10, y), shape)) / 100
    return share


def test_a_push_trains_on_a_slice_and_keeps_a_version(story):
    member = story.member
    pushed = member.pipelines()[-1]
    build, train = pushed.steps
    assert (pushed.kind, build.builds, build.runs) == ("push", True, ())
    run, version = member.get_run(train.runs[0]), member.get_model("land-cover@production")
    assert (run.user, run.type, str(run.ask)) == (member.name, L40S, "25% slice")
    assert (version.version, version.run, version.commit) == (1, run.name, pushed.commit)
    assert not member.status().administrator
    scores = json.loads((story.results / "model/scores.json").read_text())
    assert scores["recall"].keys() == {"trees", "grass", "crops", "built", "water"}
    assert min(scores["accuracy"], *scores["recall"].values()) > 0.9


def test_each_scene_is_mapped_by_the_model_in_force(story):
    scene, truth = story.data / "scene.tif", read(story.data / "archive/cover/2021-01-01.tif")[0]
    first, second, third = (
        cog(story.results / f"maps/{name}.tif", scene)[0] for name in ("first", "second", "third")
    )
    cloudy = read(scene)[4] != 4
    assert all(np.array_equal(each.mask, cloudy) for each in (first, second, third))
    assert (first == truth).mean() > 0.95
    assert (second == truth).mean() < 0.8
    assert np.array_equal(third, first)


def test_the_schedule_makes_a_composite_and_a_table(story):
    member = story.member
    with story.rig.records() as connection:  # As if Monday had come.
        late = triggers.update().filter_by(kind="cron").values(next_at=datetime.now(UTC) - timedelta(8))
        connection.execute(late)
    assert story.settled(7)[-1].kind == "cron"
    for each in member.objects(BUCKET, "ndvi/"):
        (story.results / each.key).write_bytes(b"".join(member.read_object(BUCKET, each.key)))
    days = [date.fromisoformat(path.stem) for path in (story.results / "ndvi").glob("*.tif")]
    assert 0 in [day.weekday() for day in days]
    fields = json.loads((story.folder / "fields.geojson").read_text())["features"]
    true = story.data / "true-ndvi.tif"
    with rasterio.open(true) as file:
        shares = [covered(file, field["geometry"]) for field in fields]
    in_fields = sum(shares) > 0.5

    for day in days:
        looks = []
        for scene in story.scenes(day - timedelta(45), day):
            red, infrared, classes = (read(scene / f"{band}.tif")[0].data for band in ("B04", "B08", "SCL"))
            looks.append(np.ma.array((1.0 * infrared - red) / (1.0 * infrared + red), mask=classes != 4))
        expected = np.ma.median(np.ma.stack(looks), axis=0)
        ndvi, count = cog(story.results / f"ndvi/{day}.tif", true)
        assert np.array_equal(ndvi.mask[in_fields], expected.mask[in_fields])
        assert np.abs(ndvi - expected).max() < 1e-5
        assert np.array_equal(count.filled(0)[in_fields], np.ma.stack(looks).count(0)[in_fields])
        assert np.abs(ndvi - read(true)[0]).mean() < 0.03

        means = [np.average(expected.compressed(), weights=share[~expected.mask]) for share in shares]
        rows = list(csv.DictReader((story.results / f"ndvi/{day}.csv").read_text().splitlines()))
        assert [row["name"] for row in rows] == [field["properties"]["name"] for field in fields]
        assert [float(row["ndvi"]) for row in rows] == pytest.approx(means, abs=1e-4)


def test_another_project_reaches_none_of_it(story, tmp_path):
    rig, member, other = story.rig, story.member, story.rig.person()
    theirs = rig.client.add_project("others", owner=other.name, clusters=["local"]).name
    pushed, repository = member.pipelines()[-1], member.get_repository("farms")
    run = pushed.steps[-1].runs[0]

    for reach in (
        lambda who: who.get_run(run),
        lambda who: list(who.logs(run)),
        lambda who: who.outputs(run),
        lambda who: who.get_pipeline(pushed.name),
        lambda who: who.get_repository("farms", project="farms"),
        lambda who: who.fetch_model("land-cover", tmp_path / who.name, project="farms"),
        lambda who: who.bucket_keys(BUCKET),
        lambda who: list(who.read_object(BUCKET, "maps/first.tif")),
    ):
        assert reach(member)
        refused(404, reach, other)
    refused(404, other.rerun, run)
    refused(404, other.start_pipeline, "farms", "ndvi", project="farms")
    refused(404, other.promote_model, "land-cover@2", project="farms")
    assert not any([other.runs(), other.pipelines(), other.triggers(), other.models(), other.repositories()])
    assert BUCKET not in [bucket.name for bucket in other.buckets()]
    assert "server's own rights" in refused(403, other.run, ["ls", str(story.data)], directory="/")

    store = s3(other.bucket_keys(f"runrig-{theirs}"))
    assert failure(store.get_object, Bucket=BUCKET, Key="maps/first.tif") == "AccessDenied"
    assert failure(store.put_object, Bucket=BUCKET, Key="incoming/theirs.tif") == "AccessDenied"

    for who, allowed in (member, True), (other, False):
        cloned = Work(tmp_path / f"git-{who.name}", token=who.token).git("fetch", repository.url)
        assert (cloned.returncode == 0) == allowed

    with rig.http(member.token) as ours, rig.http(other.token) as others:
        [cover] = ours.get("/stac/search", params={"collections": "ESA/WorldCover/v200"}).json()["features"]
        [asset] = cover["assets"].values()
        assert [http.get(asset["href"]).status_code for http in (ours, others)] == [200, 404]
        assert others.get("/stac/collections").json()["collections"] == []
        assert others.get("/stac/search").json()["features"] == []
