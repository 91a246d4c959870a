import json
import subprocess

import pytest

from runrig.devices import cdi
from runrig.devices.nvidia import containers
from runrig.devices.nvidia.host_files import HostFiles
from runrig.model.errors import Unavailable
from runrig.model.hardware import Card, Partition
from tests.native import compile_library
from tests.shared_data import cdi_validator

CARD = Card(vendor="nvidia", index=0, minor=3, driver="580.105.08")
REAL = "/usr/lib/libcuda.so.580.105.08"


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


@pytest.fixture(params=["/", "/run/nvidia/driver"])
def host(request, tmp_path):
    """A host as a pod sees it, with a linker cache that the real ldconfig wrote."""
    host = HostFiles(tmp_path / "host", request.param)
    driver = host.seen(host.driver)
    for name in ("nvidiactl", "nvidia-uvm", "nvidia2", "nvidia3"):
        touch(host.seen(f"/dev/{name}"))
    touch(table := host.seen("/proc/driver/nvidia-caps/mig-minors"))
    table.write_text("config 1\ngpu3/gi1/access 417\ngpu3/gi1/ci0/access 418\ngpu3/gi2/access 426\n")
    touch(library := driver / REAL[1:])
    touch(driver / "etc/ld.so.conf")
    (tmp_path / "empty.c").write_text("int nothing;")
    compile_library(tmp_path / "empty.c", library, "-Wl,-soname,libcuda.so.1")
    (driver / "usr/lib/libcuda.so.1").symlink_to(REAL)  # Absolute, as Debian's alternatives are.
    subprocess.run(["/sbin/ldconfig", "-X", "-i", "-r", driver], check=True, capture_output=True)
    return host


def test_a_container_gets_its_own_card_and_the_drivers_libraries(host):
    edits = containers.edits([(CARD, None)], host)
    assert edits.nodes == {node: node for node in ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia3")}
    assert edits.files["/usr/lib64/libcuda.so.1"] == host.driver.rstrip("/") + REAL


def test_a_partition_gets_its_two_capabilities(host):
    edits = containers.edits([(CARD, Partition(instance=1, compute_instance=0))], host)
    assert list(edits.nodes)[-2:] == ["/dev/nvidia-caps/nvidia-cap417", "/dev/nvidia-caps/nvidia-cap418"]


def test_a_missing_node_or_library_names_the_cure(host):
    with pytest.raises(Unavailable, match="sudo ldconfig"):
        containers.edits([(CARD.but(driver="1.2"), None)], host)
    host.seen("/dev/nvidia-uvm").unlink()
    with pytest.raises(Unavailable, match="nvidia-modprobe"):
        containers.edits([(CARD, None)], host)


def test_ldconfig_refreshes_the_images_cache_unless_nvidias_hook_is_there(host, tmp_path):
    touch(host.seen("/bin/sh"))
    touch(host.seen("/sbin/ldconfig"))
    edits, image = containers.edits([(CARD, None)], host), tmp_path / "image"
    touch(image / "etc/ld.so.conf")
    for inside, outside in edits.files.items():
        touch(image / inside[1:])
        (image / inside[1:]).write_bytes(host.seen(outside).read_bytes())
    subprocess.run(edits.hooks[0], cwd=image, check=True)
    assert list(HostFiles(image).libraries()) == ["libcuda.so.1"]

    touch(host.seen("/usr/bin/nvidia-cdi-hook"))
    [hook] = containers.edits([(CARD, None)], host).hooks
    assert hook[:3] == ["/usr/bin/nvidia-cdi-hook", "update-ldcache", "--folder=/usr/lib64"]


def test_the_spec_is_version_0_5_and_passes_cdis_schema(host, tmp_path, monkeypatch):
    touch(host.seen("/usr/bin/nvidia-cdi-hook"))
    monkeypatch.setenv("RUNRIG_CDI_DIR", str(tmp_path / "cdi"))
    assert cdi.publish("run-1", containers.edits([(CARD, None)], host)) == "runrig.dev/gpu=run-1"
    [path] = (tmp_path / "cdi").iterdir()
    spec = json.loads(path.read_text())
    cdi_validator().validate(spec)
    assert (spec["cdiVersion"], len(spec["containerEdits"]["hooks"])) == ("0.5.0", 1)
    cdi.withdraw("run-1")
    assert not path.exists()
