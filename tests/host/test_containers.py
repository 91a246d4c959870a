"""What runrig asks of a container engine. No engine runs here: a script prints what it was handed."""

import json

import pytest

from tests.rig import refusal

PRINTER = """#!/bin/sh
[ "$1" = rm ] && exit
printf '%s\\n' "$@" "secret=$SECRET"
cat {folder}/cdi/*.json 2>/dev/null | tr -d '\\n'
"""


@pytest.fixture
def printing(rig):
    engine = rig.folder / "docker-printer"
    engine.write_text(PRINTER.format(folder=rig.folder))
    engine.chmod(0o755)
    rig.env |= {"RUNRIG_ENGINE": str(engine), "RUNRIG_CDI_DIR": str(rig.folder / "cdi")}
    return rig.up()


def test_a_container_is_given_its_card_its_memory_and_its_folder(printing):
    output = printing.output(["python", "a b.py"], type="l40s", slice=25, image="lab/torch:2")
    *words, _, spec = output.splitlines()
    assert words[-3:] == ["--entrypoint=python", "lab/torch:2", "a b.py"]
    assert {f"--memory={32 << 30}", f"--shm-size={16 << 30}"} <= set(words)
    assert f"--volume={printing.folder}:/workspace" in words
    [device] = json.loads(spec)["devices"]
    assert f"--device=runrig.dev/gpu={device['name']}" in words
    assert [node["path"] for node in device["containerEdits"]["deviceNodes"]] == ["/dev/nvidia0"]
    assert not list((printing.folder / "cdi").iterdir())


def test_cpu_work_has_no_device_and_values_stay_off_the_command_line(printing):
    words = printing.output(["true"], image="alpine", env={"SECRET": "hunter2"}).splitlines()
    assert "--env=SECRET" in words
    assert [word for word in words if "hunter2" in word] == ["secret=hunter2"]
    assert not [word for word in words if word.startswith(("--device", "--network"))]


def test_each_member_of_a_gang_has_its_own_container_on_the_machines_network(printing):
    lines = printing.output(["true"], image="alpine", cpus=1, nodes=2).splitlines()
    assert {"[0] --network=host", "[1] --network=host", "[1] --env=PET_NODE_RANK"} <= set(lines)
    assert len({line[4:] for line in lines if "--name=" in line}) == 2


def test_a_folder_that_engines_cannot_mount_is_refused(printing):
    folder = printing.folder / "a:b"
    folder.mkdir()
    assert "has a colon" in refusal(printing.cli("run", "--image", "alpine", "--", "true", cwd=folder))


def test_a_missing_engine_is_refused_at_once(rig):
    rig.env["RUNRIG_ENGINE"] = "no-such-engine"
    assert "install it" in refusal(rig.up().cli("run", "--image", "alpine", "--", "true"))
