"""What an installed runrig must do. This Python sets each scene, and the installed one does the work."""

import asyncio
import pickle
import subprocess
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import httpx2
import numpy as np

from tests.agent.bench import Bench, settings_in
from tests.archive.scenes import noise, write
from tests.install.installs import run
from tests.rig import Rig, refusal

PACKED = {".py", ".typed", ".html", ".po", ".css", ".js", ".svg", ".toml"}
XTERM = "runrig/server/console/static/xterm"
BUILT = {
    "runrig/devices/nvidia/interposer/librunrig-slice.so",
    *(f"{XTERM}/{name}" for name in ("xterm.js", "xterm.css", "xterm.LICENSE", "fit.js", "fit.LICENSE")),
}
READ = """
import numpy
from runrig.archive import ee
ee.Initialize(archive="index")
scenes = ee.ImageCollection("own").filterDate("2024-06-02", "2024-07-01")
scenes.max().to_geotiff("max.tif")
[lazy] = scenes.to_xarray().data_vars.values()
numpy.save("read.npy", [ee.Image("max.tif").to_numpy()[0].filled(0), lazy.values.max(axis=0)])
"""
AGENT = """
import asyncio, pickle, sys
import runrig.agent.daemon, runrig.clusters.kubernetes.cluster, runrig.operator.daemon
from runrig.agent.serving import Serving
from runrig.devices.fleet import load_fleet
settings, orders = pickle.loads(bytes.fromhex(sys.argv[1]))
async def serve():
    await Serving(settings, orders, lambda: None, *load_fleet(settings.fleet)).run()
asyncio.run(serve())
"""


class InstalledRig(Rig):
    def __init__(self, folder, environment, database=None):
        super().__init__(folder, database)
        self.environment = environment
        self.env.pop("PYTHONPATH", None)

    def start(self, *arguments, env=None):
        command = [self.environment.runrig, *map(str, arguments)]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(command, cwd=self.folder, text=True, env=self.env | (env or {}), **pipes)


@contextmanager
def rig_of(environment, database=None):
    with tempfile.TemporaryDirectory() as folder, InstalledRig(Path(folder), environment, database) as rig:
        yield rig


def holds_the_package(wheel, checkout):
    """All of the source but the interposer's C, what the build adds, and nothing else."""
    source = checkout / "src"
    files = {str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()}
    wanted = {name for name in files if Path(name).suffix in PACKED} | BUILT
    with zipfile.ZipFile(wheel) as packed:
        names = [name for name in packed.namelist() if ".dist-info/" not in name]
    assert sorted(names) == sorted(wanted), set(names) ^ wanted
    left_out = {Path(name).suffix for name in files - wanted if "/interposer/" not in name}
    assert left_out <= {".pyc"}, f"the wheel lacks files of these kinds: {left_out}"


def demo(environment):
    with rig_of(environment) as rig:
        shown = rig.cli("demo")
    assert (shown.returncode, shown.stderr) == (0, ""), shown.stderr
    assert "waiting: sees" in shown.stdout


def without_extras(environment):
    """The console is whole, every command loads, and those that need an extra name it in one line."""
    with rig_of(environment) as rig:

        def cure(extra, *arguments, **options):
            [line] = refusal(rig.cli(*arguments, **options)).splitlines()
            assert f"pip install '.[{extra}]'" in line, line

        assert "archive" in rig.ok("completion", "bash")
        cure("postgresql", "up", env={"RUNRIG_DATABASE_URL": "postgresql://runrig@127.0.0.1:1/none"})
        cure("archive", "archive", "index", ".", "--out", "index")
        cure("kubernetes", "operator", "--namespace=a", "--pod=a", "--image=a")
        rig.up()
        (rig.folder / "kubeconfig").write_text("{}")
        cure("kubernetes", "clusters", "add", "lab", "--kubeconfig", "kubeconfig")
        cure("archive", "archives", "add", "scenes", ".")
        with httpx2.Client(base_url=rig.address["url"], trust_env=False, timeout=60) as browser:
            page = browser.get("/", headers={"Accept-Language": "ru"}, follow_redirects=True)
            assert "Пароль" in page.text
            assert browser.get("/static/xterm/xterm.js").is_success


def archive(environment):
    """Index three scenes, find two, and read their composite from a file and through dask."""
    with rig_of(environment) as rig:
        scenes = noise((3, 200, 200))
        for day, pixels in enumerate(scenes, 1):
            write(rig.folder / f"scenes/2024-06-0{day}.tif", pixels)
        rig.ok("archive", "index", "scenes", "--out", "index", "--collection", "own")
        found = rig.json("archive", "search", "own", "--archive", "index", "--start", "2024-06-02")
        assert [scene["datetime"][:10] for scene in found] == ["2024-06-02", "2024-06-03"]
        run(environment.python, "-I", "-c", READ, cwd=rig.folder, env=rig.env)
        np.testing.assert_array_equal(np.load(rig.folder / "read.npy"), [scenes[1:].max(axis=0)] * 2)


def postgresql(environment, server):
    with rig_of(environment, server.new_database()) as rig:
        assert (
            rig.up().ok("run", "--type", "l40s", "--gpus", "1", "--", "echo", "kept-there") == "kept-there\n"
        )
        assert rig.client.runs(all=True)[0].name in rig.stored()
        assert not (rig.home / "runrig.db").exists()


def kubernetes(environment):
    """The agent registers its cards with the stand-in kubelet's device manager, and a pod is given one."""

    async def admit(bench):
        await bench.start_kubelet()
        given = pickle.dumps((settings_in(bench.folder, bench.port), bench.orders)).hex()
        with subprocess.Popen([environment.python, "-I", "-c", AGENT, given], cwd=bench.folder) as agent:
            try:
                while bench.counts("nvidia.com/") != {"nvidia.com/gpu": 2}:
                    assert agent.poll() is None, "the agent ended"
                    await asyncio.sleep(0.05)
                return await bench.admit("one", {"nvidia.com/gpu": 1})
            finally:
                agent.kill()
                await bench.stop_kubelet()

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), "{model: L40S, count: 2}", "")
        [card] = asyncio.run(asyncio.wait_for(admit(bench), 150))
        assert card in {each.card.id for each in bench.cards}
