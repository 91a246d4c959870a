import socket
import subprocess
import sys

import pytest

from runrig import Client, RunrigError
from runrig.model.servers import MAX_PER_PAGE
from tests.rig import refusal


def test_a_run_from_python(served):
    with Client(served.address["url"] + "/", served.address["token"]) as client:
        run = client.run(["sh", "-c", "echo $GREETING"], type="l40s", slice=30, env={"GREETING": "héllo"})
        assert b"".join(client.logs(run.name, follow=True)).decode() == "héllo\n"
        assert client.wait(run.name).exit_code == 0


@pytest.mark.parametrize("name", ["nothing", "", "..", "a/logs", "a?all=1", "a#b", "%2e%2e", "\n", "\udcff"])
def test_a_name_stays_a_name(served, name):
    with pytest.raises(RunrigError, match="name") as error:
        served.client.get_run(name)
    assert error.value.status == 404


def test_a_list_longer_than_a_page_comes_whole(rig):
    count = MAX_PER_PAGE + 1
    rig.up(fleet="nodes:\n" + "".join(f"- {{name: n{n}, cpu: 1, memory: 2Gi}}\n" for n in range(count)))
    assert len({node.name for node in rig.client.nodes()}) == count


def test_the_environment_names_a_server(served, tmp_path):
    env = {"RUNRIG_HOME": str(tmp_path), "RUNRIG_URL": served.address["url"]}
    assert "wants a token" in refusal(served.cli("ps", env=env))
    assert "stray characters" in refusal(served.cli("ps", env=env | {"RUNRIG_TOKEN": "a\nb"}))
    assert served.json("ps", env=env | {"RUNRIG_TOKEN": served.address["token"]}) == []
    assert "not a server's URL" in refusal(served.cli("ps", env={"RUNRIG_URL": "127.0.0.1"}))


def test_the_token_goes_neither_to_a_proxy_nor_to_a_dead_servers_port(rig):
    rig.up()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        assert (
            rig.json("ps", env={"http_proxy": url, "HTTP_PROXY": url, "no_proxy": "", "NO_PROXY": ""}) == []
        )
    rig.kill()
    with socket.create_server(("127.0.0.1", int(rig.address["url"].rpartition(":")[2]))) as squatter:
        assert "no server is running" in refusal(rig.cli("ps"))
        squatter.setblocking(False)
        with pytest.raises(BlockingIOError):
            squatter.accept()


def test_ps_loads_nothing_heavy(served):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import runrig.__main__"
    loaded = set(served.ok("ps", launcher=("-c", script)).split())
    assert "httpx2" in loaded
    assert not loaded & {"fastapi", "sqlalchemy", "pynvml", "psutil", "numpy", "rich.console"}


def test_importing_the_package_loads_nothing():
    script = "import sys, runrig; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_it_takes_values_in_the_form_that_it_returns_them(served):
    run = served.client.run(["ls", served.folder], time=90, dry_run=True)
    assert (run.command, run.time) == (("ls", str(served.folder)), 90)
    assert served.client.add_type("same", flavor="l40s", cpu=1, memory=3 << 30).unit.memory == 3 << 30
    served.client.delete_type("same")
    with pytest.raises(RunrigError, match="as a list"):
        served.client.run("echo hi")
