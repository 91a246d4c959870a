"""Earth Engine's names and values over each provider's recorded items. Every href is rewritten first."""

import json

import numpy as np
import pytest

from runrig.archive import ArchiveWarning, ee
from tests.archive.scenes import S2, ids, item, read, same, use, write
from tests.shared_data import shared_data

CDSE_2020, CDSE_2026 = (
    "openeo/issue1043-api-proj-code.json",
    "openeo/issue1547-inconsistent-nodata-handling.json",
)
LANDSAT = "LANDSAT/LC08/C02/T1_L2"


def recorded(name, collection=None, href="absent.tif"):
    document = json.loads(shared_data(f"satellite/stac/{name}").read_text())
    found = document if isinstance(document, list) else document.get("features", [document])
    for each in found:
        each["links"] = []
        for asset in each["assets"].values():
            asset["href"] = str(href)
    return [each for each in found if collection in (None, each.get("collection"))]


@pytest.fixture
def stored(tmp_path):
    return write(tmp_path / "stored.tif", np.array([[0, 500, 3000]], "uint16"))


def red():
    return ee.ImageCollection(S2).first().select("B4").to_numpy().ravel().tolist()


@pytest.mark.parametrize(
    ("name", "collection", "subtracted"),
    [
        ("pc/sentinel-2-l2a-pc.json", None, True),
        ("pc/site2-2020_jun_jul-35MNM.geojson", None, False),
        (CDSE_2020, None, True),
        (CDSE_2026, None, True),
        ("earth-search/page-1.json", "sentinel-2-c1-l2a", True),
        ("earth-search/page-1.json", "sentinel-2-l2a", False),
    ],
)
def test_the_offset_goes_by_provider_and_baseline_never_by_date(
    tmp_path, stored, name, collection, subtracted
):
    use(tmp_path, recorded(name, collection, stored))
    assert red() == ([None, 0, 2000] if subtracted else [None, 500, 3000])
    assert ee.ImageCollection(S2).first().select("AOT").to_numpy().max() == 3000


def test_earth_searchs_flag_holds_for_its_cogs_alone(tmp_path, stored):
    (scene,) = recorded("earth-search/s2-and-landsat-0.json", "sentinel-2-l2a", stored)
    use(tmp_path, [scene | {"assets": {"red": scene["assets"]["red-jp2"]}}])
    assert red() == [None, 0, 2000]
    scene["properties"]["earthsearch:boa_offset_applied"] = False
    use(tmp_path, [scene])
    with pytest.warns(ArchiveWarning, match="sometimes has this wrong.*sentinel-2-c1-l2a"):
        assert red() == [None, 0, 2000]
    assert ee.ImageCollection("sentinel-2-l2a").first().select("red").to_numpy().max() == 3000


def test_an_unknown_baseline_is_said(tmp_path, stored):
    use(tmp_path, [item("a", {"B04": stored}, collection="sentinel-2-l2a")])
    with pytest.warns(ArchiveWarning, match="does not give its processing baseline"):
        assert red() == [None, 500, 3000]


def test_collection_1_is_preferred_and_its_gaps_are_filled(tmp_path):
    page = recorded("earth-search/page-1.json") + recorded("earth-search/s2-and-landsat-0.json")
    use(tmp_path, page)
    found = ids(ee.ImageCollection(S2))
    assert {"S2A_13TDE_20231008_0_L2A", "S2B_T20EPT_20250731T131905_L2A"} <= set(found)
    assert "S2B_20EPT_20250731_0_L2A" not in found
    assert "B10" in ee.ImageCollection("COPERNICUS/S2_HARMONIZED").first().bandNames().getInfo()


def test_the_newest_reprocessing_is_kept_and_so_are_split_datastrips(tmp_path):
    def version(name, start, baseline):
        strip = f"S2A_OPER_MSI_L2A_DS_X_20240101T000000_S20240601T{start}_N{baseline}"
        return item(
            name,
            collection="sentinel-2-l2a",
            s2__mgrs_tile="33TWK",
            s2__datastrip_id=strip,
            s2__processing_baseline=baseline,
        )

    use(
        tmp_path,
        [
            version("new", "100000", "05.00"),
            version("old", "100000", "02.14"),
            version("other half", "100412", "02.14"),
        ],
    )
    assert ids(ee.ImageCollection(S2)) == ["new", "other half"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "pc/sentinel-2-l2a-pc.json",
            {
                "MGRS_TILE": "47XML",
                "SPACECRAFT_NAME": "Sentinel-2B",
                "SENSING_ORBIT_NUMBER": 122,
                "PROCESSING_BASELINE": "05.10",
            },
        ),
        (
            "earth-search/s2-and-landsat-0.json",
            {
                "MGRS_TILE": "13TDE",
                "SPACECRAFT_NAME": "Sentinel-2A",
                "SENSING_ORBIT_NUMBER": 141,
                "MEAN_SOLAR_ZENITH_ANGLE": 90 - 42.6190810694869,
            },
        ),
        (
            CDSE_2020,
            {
                "MGRS_TILE": "36NYH",
                "PROCESSING_BASELINE": "05.00",
                "NODATA_PIXEL_PERCENTAGE": 0,
                "CLOUDY_PIXEL_PERCENTAGE": 87.94,
            },
        ),
    ],
)
def test_sentinel_2_names(tmp_path, name, expected):
    use(tmp_path, recorded(name)[:1])
    scene = ee.ImageCollection(S2).first()
    assert scene.toDictionary(list(expected)).getInfo() == expected
    assert scene.getString("PRODUCT_ID").match(r"^S2._MSIL2A_\w+\d$").size().getInfo() == 1
    bands = "B1 B2 B3 B4 B5 B6 B7 B8 B8A B9 B11 B12 AOT WVP SCL TCI_R TCI_G TCI_B QA60"
    assert scene.bandNames().getInfo() == bands.split()


def test_qa60_says_that_it_is_a_substitute(tmp_path):
    scl = write(tmp_path / "scl.tif", np.array([[0, 4, 8, 9, 10]], "uint8"))
    use(tmp_path, recorded("pc/sentinel-2-l2a-pc.json", href=scl)[:1])
    with pytest.warns(ArchiveWarning, match="QA60 is a substitute"):
        assert ee.ImageCollection(S2).first().select("QA60").to_numpy().ravel().tolist() == [
            None,
            0,
            1024,
            1024,
            2048,
        ]


def test_no_chance_of_cloud_is_not_nodata(tmp_path):
    chance = write(tmp_path / "cloud.tif", np.array([[0, 40]], "uint8"), nodata=0)
    use(tmp_path, recorded("earth-search/page-1.json", "sentinel-2-c1-l2a", chance)[:1])
    assert ee.ImageCollection(S2).first().select("MSK_CLDPRB").to_numpy().ravel().tolist() == [0, 40]


def test_real_sentinel_2_pixels_follow_the_file_not_the_item(tmp_path):
    folder = shared_data("satellite/pixels/s2-l2a-29RKH")
    scene = json.loads((folder / "S2A_29RKH_20200219_0_L2A.json").read_text())
    for asset in scene["assets"].values():
        asset["href"] = str(folder / asset["href"].rpartition("/")[2])
    use(tmp_path, [scene | {"links": []}])
    nir, visible = (read(folder / f"{name}.tif").astype(float) for name in ("B08", "B04"))
    ndvi = ee.Image(f"{S2}/20200219T112111_20200219T112111_T29RKH").normalizedDifference(["B8", "B4"])
    same(ndvi.to_numpy(), (nir - visible) / (nir + visible), 1e-6)


def test_landsat(tmp_path):
    folder = shared_data("satellite/pixels/landsat-c2-l2")
    (scene,) = recorded("earth-search/s2-and-landsat-0.json", "landsat-c2-l2")
    for key, band in (("nir08", "SR_B5"), ("qa_pixel", "QA_PIXEL")):
        scene["assets"][key] = {"href": str(next(folder.glob(f"*_{band}.TIF")))}
    del scene["assets"]["lwir11"]
    use(tmp_path, [scene, *recorded("pc/landsat-c2-l2-pc.json")])
    assert ids(ee.ImageCollection(LANDSAT)) == [scene["id"]]
    assert all(
        name.startswith("LC09") and name.endswith("T1")
        for name in ids(ee.ImageCollection("LANDSAT/LC09/C02/T1_L2"))
    )
    found = ee.Image(f"{LANDSAT}/LC08_033032_20231008")
    assert found.toDictionary(["WRS_PATH", "SPACECRAFT_ID", "CLOUD_COVER"]).getInfo() == {
        "WRS_PATH": 33,
        "SPACECRAFT_ID": "LANDSAT_8",
        "CLOUD_COVER": 0.06,
    }
    nir, quality, thermal = found.select("SR_B5", "QA_PIXEL", "ST_B10").to_numpy()
    same(nir, np.ma.masked_equal(read(scene["assets"]["nir08"]["href"])[0], 0))
    same(quality, np.ma.masked_equal(read(scene["assets"]["qa_pixel"]["href"])[0], 1))
    assert thermal.mask.all()


def test_earlier_landsats_number_their_bands_differently(tmp_path):
    assets = {
        key: write(tmp_path / f"{key}.tif", np.array([[at]], "uint16"))
        for at, key in enumerate(["red", "nir08", "lwir"], 1)
    }
    scenes = [
        item(
            f"L{n}",
            assets,
            collection="landsat-c2-l2",
            platform=f"landsat-{n}",
            landsat__collection_category="T1",
        )
        for n in (4, 5, 7, 8)
    ]
    use(tmp_path, scenes)
    for code in ("LT04", "LT05", "LE07"):
        found = ee.ImageCollection(f"LANDSAT/{code}/C02/T1_L2").select("SR_B3", "SR_B4", "ST_B6")
        assert (ids(found), found.to_numpy().ravel().tolist()) == ([f"L{code[-1]}"], [1, 2, 3])


def test_modis_gives_terra_alone_and_one_image_a_date(tmp_path):
    values = write(tmp_path / "ndvi.tif", np.array([[-3000, 4000]], "int16"))
    (terra,), (aqua,) = (
        recorded(f"modis/{name}.061.json", href=values)
        for name in ("MOD13Q1.A2022017.h12v11", "MYD13Q1.A2022009.h09v06")
    )
    use(tmp_path, [terra, aqua, terra | {"id": "MOD13Q1.A2022017.h13v11.061"}])
    scenes = ee.ImageCollection("MODIS/061/MOD13Q1")
    assert ids(scenes) == ["2022_01_17"]
    assert ids(scenes.filterDate("2022-01-18", "2022-03")) == []
    assert ee.Image("MODIS/061/MOD13Q1/2022_01_17").select("NDVI").getInfo()["bands"][0]["dimensions"] == [
        2,
        1,
    ]
    with pytest.raises(ee.EEException, match="daily product"):
        ids(ee.ImageCollection("MODIS/061/MOD09GA"))


def test_elevation_and_land_cover(tmp_path):
    classes = write(tmp_path / "map.tif", np.array([[10, 90]], "uint8"), "EPSG:4326", (7, 1), 0.001)
    (cover,) = recorded("worldcover/ESA_WorldCover_10m_2021_v200_N00E006.json", href=classes)
    use(tmp_path, [*recorded("pc/cop-dem-glo-30-pc.json"), cover])
    dem = ee.ImageCollection("COPERNICUS/DEM/GLO30").filterDate("2010", "2016")
    assert (dem.size().getInfo(), dem.first().bandNames().getInfo()) == (4, ["DEM"])
    assert set(
        ee.ImageCollection("ESA/WorldCover/v200").first().resample().to_numpy(scale=10).compressed()
    ) == {10, 90}
    assert ids(ee.ImageCollection("ESA/WorldCover/v100")) == []


def test_sentinel_1_is_read_only_if_its_substitute_is_accepted(tmp_path):
    scenes = recorded(
        "pc/sentinel-1-rtc-pc.json", href=write(tmp_path / "vv.tif", np.array([[-32768, 0.01]], "float32"))
    )
    use(tmp_path, scenes)
    with pytest.raises(ee.EEException, match=r"gamma0.*substitutes=True"):
        ids(ee.ImageCollection("COPERNICUS/S1_GRD"))
    use(tmp_path, scenes, substitutes=True)
    tests = [
        ee.Filter.listContains("transmitterReceiverPolarisation", "VV"),
        ee.Filter.eq("orbitProperties_pass", "DESCENDING"),
    ]
    with pytest.warns(ArchiveWarning, match="substitute"):
        assert ee.ImageCollection("COPERNICUS/S1_GRD").filter(tests).first().select(
            "VV"
        ).to_numpy().ravel().tolist() == [None, pytest.approx(-20)]


def test_every_recorded_collection_opens_under_its_own_name(tmp_path, stored):
    root = shared_data("satellite/stac")
    names = [
        path.relative_to(root)
        for path in root.glob("*/*json")
        if '"geometry"' in path.read_text() and "collection" not in str(path)
    ]
    assert len(names) > 25
    for name in names:
        scenes = recorded(name, href=stored)
        use(tmp_path, scenes)
        chosen = ee.ImageCollection(scenes[0].get("collection", "default")).filterBounds(
            scenes[0]["geometry"]
        )
        assert scenes[0]["id"] in ids(chosen), name
        assert chosen.first().bandNames().size().getInfo() > 0, name


def test_users_add_names(tmp_path, stored):
    names = tmp_path / "names.toml"
    names.write_text(
        '[collections."LAB/DRONE"]\nstac = ["scenes"]\nbands.R = { assets = ["red"], nodata = 500 }\n'
        'properties.PILOT = [{ stac = "crew", convert = "upper" }]\n'
    )
    use(tmp_path, [item("a", {"red": stored}, crew="first")], names=names)
    assert ee.ImageCollection("LAB/DRONE").filter(
        ee.Filter.eq("PILOT", "FIRST")
    ).to_numpy().ravel().tolist() == [0, None, 3000]
    assert ee.collections() == [{"id": "LAB/DRONE", "from": ["scenes"]}, {"id": "scenes", "from": []}]
    for text, message in (
        ("[collections.X]\nband = 1", r"collections\.X\.band: Extra"),
        ("[", "not a names file"),
        ('[collections.X]\nlike = "X"', "leads back"),
    ):
        names.write_text(text)
        with pytest.raises(ee.EEException, match=message):
            use(tmp_path, [], names=names)
