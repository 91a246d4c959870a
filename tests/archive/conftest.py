import os
import socket
import subprocess
import sys
import time
import uuid

import boto3
import pytest

from runrig.archive import ee
from runrig.archive._io import http
from runrig.archive._raster import opening
from tests.archive.scenes import Series
from tests.archive.web import Web

KEYS = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing", "AWS_DEFAULT_REGION": "us-east-1"}


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """No test may reach a real host, or use the settings of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "RUNRIG_ARCHIVE", "CDSE_", "PC_SDK")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    files = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), str(tmp_path / "absent"))
    for name, value in {**KEYS, **files, "AWS_EC2_METADATA_DISABLED": "true", "PROJ_NETWORK": "OFF"}.items():
        monkeypatch.setenv(name, value)
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        assert host in ("127.0.0.1", "localhost", None), f"a test looked up {host}"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setattr(http, "FIRST_PAUSE", 0.001)
    opening.forget()
    ee.Reset()


@pytest.fixture
def web(tmp_path):
    with Web(tmp_path) as server:
        yield server


@pytest.fixture
def other_web(tmp_path):
    with Web(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def series_files(tmp_path_factory):
    return Series(tmp_path_factory.mktemp("series"))


@pytest.fixture
def series(series_files):
    """Five Sentinel-2 scenes on disk, as the current archive."""
    ee.Initialize(archive=series_files.catalog)
    return series_files


@pytest.fixture
def served_series(series_files):
    """The same scenes behind a STAC API."""
    with Web(series_files.folder) as server:
        server.items = series_files.items(server.url)
        ee.Initialize(archive=f"{server.url}/stac")
        yield server


@pytest.fixture(scope="session")
def moto():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


class Bucket:
    def __init__(self, endpoint, name):
        self.endpoint, self.name, self.url = endpoint, name, f"s3://{name}"
        self.client = boto3.Session("testing", "testing", region_name="us-east-1").client(
            "s3", endpoint_url=endpoint
        )
        self.client.create_bucket(Bucket=name)

    def put(self, key, path):
        self.client.put_object(Bucket=self.name, Key=key, Body=path.read_bytes())

    def keys(self):
        return [entry["Key"] for entry in self.client.list_objects_v2(Bucket=self.name).get("Contents", [])]


@pytest.fixture
def bucket(moto, monkeypatch):
    from runrig.archive._io import s3

    monkeypatch.setenv("AWS_ENDPOINT_URL", moto)
    s3.forget()
    made = Bucket(moto, f"bucket-{uuid.uuid4().hex[:12]}")
    yield made
    made.client.close()
