import signal
import socket

import pytest

from tests.rig import EXAMPLE_FLEET, alive, refusal


def test_up_status_down(rig):
    assert "runrig up" in refusal(rig.cli("status"))
    rig.up()
    status = rig.json("status")
    assert status | rig.address | {"simulated": True, "system": False} == status
    assert status["token"] not in rig.ok("status")
    run = rig.running()
    rig.ok("down", "--stop-runs")
    assert not alive(status["pid"])
    assert "No server" in rig.cli("down").stderr
    assert rig.up().client.get_run(run.name).phase == "Stopped"


@pytest.mark.parametrize("flags", [[], ["--detach"]])
def test_a_second_up_on_the_same_home_is_refused(served, flags):
    assert "already running" in refusal(served.cli("up", "--port", 0, *flags))
    assert served.json("status")["pid"] == served.address["pid"]


def test_the_home_is_private(served):
    served.output(["true"])
    assert [path for path in [served.home, *served.home.rglob("*")] if path.stat().st_mode & 0o077] == []


def test_ctrl_c_ends_a_server_in_the_foreground_even_while_it_streams(rig):
    with rig.start("up", "--port", 0, "--fleet", EXAMPLE_FLEET) as server:
        assert "simulated fleet" in server.stderr.readline()
        with rig.start("run", "--", "sh", "-c", "echo $$; sleep 600") as attached:
            pid = attached.stdout.readline()
            server.send_signal(signal.SIGINT)
            assert (server.communicate()[1], server.returncode) == ("", 0)
            attached.kill()
    assert alive(pid)


def test_what_keeps_a_detached_server_from_starting_is_told(rig):
    (rig.folder / "bad.yaml").write_text("nodes:\n  - {name: a, cpu: many, memory: 1Gi}")
    assert "bad.yaml, line 2" in refusal(rig.cli("up", "--detach", "--fleet", "bad.yaml"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in refusal(rig.cli("up", "--detach", "--port", taken.getsockname()[1]))
    assert "not a port" in refusal(rig.cli("up", "--port", 70000))
    assert "set RUNRIG_HOME" in refusal(rig.cli("up", env={"RUNRIG_HOME": str(rig.folder / "bad.yaml")}))
