import json
import subprocess

import pytest
from jsonschema import Draft7Validator
from referencing import Registry
from referencing.jsonschema import DRAFT7

from runrig.devices import cdi
from runrig.devices.nvidia import containers
from runrig.model.errors import Unavailable
from runrig.model.hardware import Card, Partition
from tests.native import compile_library
from tests.shared_data import shared_data

CARD = Card(vendor="nvidia", index=0, minor=3, driver="580.105.08")


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A machine's files, with a linker cache that the real ldconfig wrote."""
    for folder in ("dev", "etc", "lib", "proc/driver/nvidia-caps"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("nvidiactl", "nvidia-uvm", "nvidia2", "nvidia3"):
        (tmp_path / "dev" / name).touch()
    (tmp_path / "proc/driver/nvidia-caps/mig-minors").write_text(
        "config 1\ngpu3/gi1/access 417\ngpu3/gi1/ci0/access 418\ngpu3/gi2/access 426\n"
    )
    (tmp_path / "empty.c").write_text("int nothing;")
    compile_library(tmp_path / "empty.c", tmp_path / "lib/libcuda.so.580.105.08", "-Wl,-soname,libcuda.so.1")
    (tmp_path / "lib/libcuda.so.1").symlink_to("libcuda.so.580.105.08")
    ldconfig = [
        "/sbin/ldconfig",
        "-X",
        "-i",
        "-f",
        "/dev/null",
        "-C",
        tmp_path / "etc/ld.so.cache",
        tmp_path / "lib",
    ]
    subprocess.run(ldconfig, check=True, capture_output=True)
    monkeypatch.setenv("PATH", "")  # A real machine's nvidia-modprobe must not be called.
    return tmp_path


def test_a_container_gets_its_own_card_and_the_drivers_libraries(root):
    edits = containers.edits([(CARD, None)], root)
    assert list(edits.nodes) == ["/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia3"]
    assert edits.files["/usr/lib64/libcuda.so.1"] == str(root / "lib/libcuda.so.580.105.08")
    assert not any("libc.so" in path for path in edits.files)


def test_a_partition_gets_its_two_capabilities(root):
    edits = containers.edits([(CARD, Partition(instance=1, compute_instance=0))], root)
    assert list(edits.nodes)[-2:] == ["/dev/nvidia-caps/nvidia-cap417", "/dev/nvidia-caps/nvidia-cap418"]


def test_missing_libraries_name_the_cure(root):
    with pytest.raises(Unavailable, match="sudo ldconfig"):
        containers.edits([(CARD.but(driver="1.2"), None)], root)


def test_the_spec_is_version_0_5_and_passes_cdis_schema(root, monkeypatch):
    schemas = {path.name: json.loads(path.read_text()) for path in shared_data("nvidia/cdi").iterdir()}
    registry = Registry().with_resource("defs.json", DRAFT7.create_resource(schemas["defs.json"]))
    monkeypatch.setenv("RUNRIG_CDI_DIR", str(root / "cdi"))
    assert cdi.publish("run-1", containers.edits([(CARD, None)], root)) == "runrig.dev/gpu=run-1"
    [path] = (root / "cdi").iterdir()
    spec = json.loads(path.read_text())
    Draft7Validator(schemas["schema.json"], registry=registry).validate(spec)
    assert spec["cdiVersion"] == "0.5.0"
    cdi.withdraw("run-1")
    assert not path.exists()
