"""Presets, signing and tokens. Each preset is pointed at a server on loopback."""

import datetime

import pytest

from runrig.archive import ee
from tests.archive.scenes import S2, cells, ids, item, noise, same, write
from tests.archive.web import Web


def preset(tmp_path, name, **settings):
    lines = [f"[archives.{name}]", *(f'{key} = "{value}"' for key, value in settings.items())]
    (tmp_path / "names.toml").write_text("\n".join(lines))
    ee.Initialize(archive=name, names=tmp_path / "names.toml")


def authorised(server):
    return {request.headers.get("Authorization") for request in server.log}


def test_signed_urls_are_made_at_read_time_and_renewed_when_refused(series_files, tmp_path, web, monkeypatch):
    issued = []

    def token(request, reply):
        if not request.path.startswith("/token/"):
            return reply
        issued.append(request)
        expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=45)
        return 200, {}, {"token": f"sig={len(issued)}", "msft:expiry": expiry.isoformat()}

    monkeypatch.setenv("PC_SDK_SUBSCRIPTION_KEY", "key")
    with Web(series_files.folder) as blobs:
        oldest = 1
        blobs.tamper = lambda request, reply: (
            reply if int(request.query[4:] or 0) >= oldest else (403, {}, b"")
        )
        web.tamper, web.items = token, series_files.items(blobs.url.replace("127.0.0.1", "localhost"))
        preset(
            tmp_path,
            "planetary-computer",
            url=f"{web.url}/stac",
            sas_url=f"{web.url}/token",
            sas_hosts="localhost",
        )
        lazy = ee.ImageCollection(S2).first().select("B4").to_xarray()
        assert [request.path for request in issued] == ["/token/localhost/scene0"]
        oldest = 2
        assert lazy["B4"].values[599, 559] == series_files.truth["B4"][0, 599, 559]
        assert issued[-1].headers["Ocp-Apim-Subscription-Key"] == "key"
        assert not any("Ocp-Apim-Subscription-Key" in request.headers for request in blobs.log)
        oldest = 999
        with pytest.raises(ee.EEException, match="was refused") as refusal:
            ee.ImageCollection(S2).first().select("B8").to_numpy()
        assert "sig=" not in str(refusal.value)


def test_copernicus_keys_go_to_its_bucket(tmp_path, web, bucket, monkeypatch):
    values = noise((64, 64))
    bucket.put(
        "B04_10m.jp2",
        write(tmp_path / "a.jp2", values + 1000, driver="JP2OpenJPEG", reversible=True, quality=100),
    )
    asset = {"href": f"{bucket.url}/B04_10m.jp2", "type": "image/jp2"}
    web.items = [item("a", {"B04_10m": asset}, collection="sentinel-2-l2a", processing__version="05.00")]
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    preset(tmp_path, "copernicus", url=f"{web.url}/stac", s3_bucket=bucket.name, s3_endpoint=bucket.endpoint)
    with pytest.raises(ee.EEException, match="CDSE_S3_ACCESS_KEY and CDSE_S3_SECRET_KEY"):
        ee.ImageCollection(S2).first().to_numpy()
    monkeypatch.setenv("CDSE_S3_ACCESS_KEY", "own")
    monkeypatch.setenv("CDSE_S3_SECRET_KEY", "secret")
    same(ee.ImageCollection(S2).first().to_numpy()[0], values)


def test_paying_for_a_read_is_the_users_choice(tmp_path, web, monkeypatch):
    write(tmp_path / "pays/a.tif", noise((4, 4)))
    web.tamper = lambda request, reply: (
        reply if request.headers.get("x-amz-request-payer") else (403, {}, b"")
    )
    monkeypatch.setenv("AWS_ENDPOINT_URL", web.url)
    preset(tmp_path, "earth-search", url=f"{web.url}/stac")
    with pytest.raises(ee.EEException, match="AWS_REQUEST_PAYER=requester"):
        ee.Image("s3://pays/a.tif").to_numpy()
    monkeypatch.setenv("AWS_REQUEST_PAYER", "requester")
    assert ee.Image("s3://pays/a.tif").to_numpy().shape == (1, 4, 4)
    assert all(header.startswith("AWS4-HMAC-SHA256 Credential=testing/") for header in authorised(web))


def test_a_token_goes_only_to_its_own_host(tmp_path, web, other_web):
    path = write(tmp_path / "a.tif", noise((4, 4)))
    assets = {"own": f"{web.url}/a.tif", "other": f"{other_web.url}/a.tif", "moved": f"{web.url}/moved.tif"}
    web.items = [item("a", {key: {"href": href} for key, href in assets.items()})]
    web.tamper = lambda request, reply: (
        (302, {"Location": assets["other"]}, b"") if "moved" in request.path else reply
    )
    ee.Initialize(archive=f"{web.url}/stac", token="secret")
    assert ee.Image("scenes/a").to_numpy(cells(0, 0, 4, 4)).count() == 48
    ee.ImageCollection("scenes").download(tmp_path / "copy")
    assert (tmp_path / "copy/scenes/a/moved.tif").read_bytes() == path.read_bytes()
    assert (authorised(web), authorised(other_web)) == ({"Bearer secret"}, {None})


def test_the_environments_token_stays_with_the_environments_archive(web, other_web, monkeypatch):
    web.items = other_web.items = [item("a")]
    monkeypatch.setenv("RUNRIG_ARCHIVE", f"{web.url}/stac")
    monkeypatch.setenv("RUNRIG_ARCHIVE_TOKEN", "secret")
    assert ids(ee.ImageCollection("scenes")) == ["a"]
    ee.Initialize(archive=f"{other_web.url}/stac")
    assert ids(ee.ImageCollection("scenes")) == ["a"]
    assert (authorised(web), authorised(other_web)) == ({"Bearer secret"}, {None})


@pytest.mark.parametrize("spelling", ["file://{}", "{}", "/vsizip/{}"])
def test_a_remote_catalogue_cannot_name_a_local_file(tmp_path, web, spelling):
    path = write(tmp_path / "private.tif", noise((4, 4)))
    web.items = [item("a", {"red": {"href": spelling.format(path)}})]
    ee.Initialize(archive=f"{web.url}/stac")
    with pytest.raises(ee.EEException, match=r"may not link to the local file|HTTP 404"):
        ee.Image("scenes/a").to_numpy()
