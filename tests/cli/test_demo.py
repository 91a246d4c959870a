import re
import signal

import psutil
import pytest

from tests.rig import refusal
from tests.shared_data import shared_data


@pytest.fixture
def scratch(rig):
    """Where anything that the demo left would be."""
    (folder := rig.folder / "scratch").mkdir()
    rig.env |= {"TMPDIR": str(folder), "HOME": str(folder)}
    yield folder
    assert list(rig.folder.rglob("*")) == [folder]
    assert [p for p in psutil.process_iter(["cwd"]) if str(folder) in (p.info["cwd"] or "")] == []


def test_the_demo_tells_its_story_and_leaves_nothing(rig, scratch):
    result = rig.cli("demo")
    assert (result.returncode, result.stderr) == (0, "")
    for expected in (
        r"slice-a +Running",
        r"slice-b +Running",
        r"waiting +Queued .* waiting for",
        r"waiting: sees",
    ):
        assert re.search(expected, result.stdout)
    if "simulated" in result.stdout:
        views = re.findall(r"^nvidia-l40s\S+ +\S+ +(\S+)", result.stdout, re.MULTILINE)
        assert views == ["2/2", "0/0", "2/2"]


def test_an_interrupted_demo_leaves_nothing(rig, scratch):
    with rig.start("demo") as demo:
        next(line for line in demo.stdout if "--slice" in line)
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.communicate()[1]
    assert demo.returncode == 130


INTERRUPTED_SUBMIT = """
import asyncio, os, sys
from runrig.server.runs import routes

async def late(*arguments, submit=routes.submit, number=int(sys.argv.pop())):
    os.kill(os.getpid(), number)
    await asyncio.sleep(0.5)
    run = await submit(*arguments)
    await asyncio.sleep(0.5)
    return run

routes.submit = late
import runrig.__main__
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_demo_interrupted_as_it_submits_leaves_nothing(rig, scratch, number):
    result = rig.cli("demo", int(number), launcher=("-c", INTERRUPTED_SUBMIT))
    assert result.returncode == 128 + number, result.stderr


def test_devices_reads_a_capture_with_no_server(rig):
    [card] = rig.json("devices", "--from", shared_data("nvidia/smi/qx-t4.xml"))
    assert (card["vendor"], card["model"], card["memoryMiB"]) == ("nvidia", "Tesla T4", 15360)
    assert "Check the path" in refusal(rig.cli("devices", "--from", "missing.xml"))
