"""A group at work on two simulated clusters. `make screenshots` draws the docs' pictures from it."""

import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from runrig import Client
from tests.console.tools import chromium, enter, fill
from tests.estate import estate
from tests.git import Work
from tests.rig import FOREVER, HASTY, Rig, eventually

FLEETS = {
    "lab": """nodes:
  - {name: lab-1, cpu: 64, memory: 1Ti, cards: {model: NVIDIA L40S, count: 4}}
  - {name: lab-2, cpu: 32, memory: 512Gi, cards: {model: NVIDIA H100 80GB HBM3, count: 2, mig: true}}
""",
    "annex": "nodes: [{name: annex-1, cpu: 16, memory: 256Gi, cards: {model: NVIDIA L40S}}]",
}
TRAINING = """import time
for epoch in range(1, 9):
    print(f"epoch {epoch}  loss {2 / epoch:.3f}")
time.sleep(600)
"""
L40S = "nvidia-l40s"
WORK = [
    ("user-a", "train-unet", {"type": L40S, "gpus": 1}),
    ("user-b", "notebook", {"type": L40S, "slice": 25}),
    ("user-c", "evaluate", {"type": L40S, "slice": 40}),
    ("user-a", "tile-server", {"type": L40S, "slice": 10}),
    ("user-c", "embed", {"type": L40S, "shares": 3}),
    ("user-b", "debug", {"type": L40S, "shares": 2}),
    ("user-b", "fine-tune", {"type": "h100", "partition": "3g.40gb"}),
    ("user-a", "sweep-1", {"type": "h100", "partition": "1g.10gb"}),
    ("user-a", "sweep-2", {"type": "h100", "partition": "1g.10gb"}),
    ("user-c", "train-large", {"type": L40S, "gpus": 3}),
]
JOBS = """jobs:
  prepare: {cpus: 1, run: echo tiles > "$RUNRIG_OUTPUT/tiles"}
  baseline: {needs: [prepare], cpus: 1, run: echo 0.71 > "$RUNRIG_OUTPUT/score"}
  train:
    on: [push, cron: {schedule: "30 2 * * 1", timezone: Europe/Berlin}]
    needs: [prepare]
    type: l40s
    slice: 50
    matrix: {RATE: [0.1, 0.01, 0.001, 0.0001], DEPTH: [18, 34, 50, 101]}
    run: sh train.sh
    publish: land-cover
  evaluate: {needs: [train], run: python evaluate.py}
  report: {needs: [evaluate, baseline], run: python report.py}
"""
SWEEP = """echo "rate $RATE, depth $DEPTH"
[ $RATE$DEPTH != 0.1101 ] || { echo "the loss is not a number"; exit 1; }
for epoch in 1 2 3 4; do echo "epoch $epoch  loss 0.$((900 / epoch))"; done
echo $RATE > "$RUNRIG_OUTPUT/weights.pt"
[ $RATE = 0.1 -o $RATE = 0.01 ] || sleep 600
"""


@contextmanager
def scene(folder):
    with estate(folder) as site:
        replica = site.serve()
        admin, tokens = replica.client, {}
        for name, fleet in FLEETS.items():
            (folder / f"{name}.yaml").write_text(fleet)
            site.add_cluster(admin, name, folder / f"{name}.yaml")
        admin.add_project("land-cover", display_name="Land cover", clusters=list(FLEETS), trusted=True)
        for name in ("user-a", "user-b", "user-c"):
            admin.add_user(name, projects=["land-cover"])
            tokens[name] = admin.add_token(user=name).token
        admin.add_type(
            "lean", cluster="lab", flavor="l40s", cpu=4, memory="32Gi", display_name="L40S, small host"
        )
        (folder / "train.py").write_text(TRAINING)
        for user, name, size in WORK:
            with Client(replica.url, tokens[user]) as client:
                command = ["python3", "train.py"] if name.startswith("train") else FOREVER
                client.run(command, name=name, cluster="lab", directory=folder, **size)
        for command in ("true", "false"):
            admin.wait(admin.run([command], cluster="annex").name)
        eventually(lambda: "Starting" not in {run.phase for run in admin.runs()})
        yield site


@contextmanager
def training(folder):
    """One card trains, with a pause after each epoch, and the other is held by a notebook."""
    with Rig(folder) as rig:
        fleet = "nodes: [{name: lab-1, cpu: 32, memory: 512Gi, cards: {model: NVIDIA L40S, count: 2}}]"
        rig.up(fleet=fleet, launcher=HASTY)
        train, notebook = (rig.working(name=name, gpus=1) for name in ("train-unet", "notebook"))
        for epoch in range(1, 5):
            for step, use in enumerate((88, 96, 93, 97, 91, 35)):
                rig.load(train, 30_000 + 1000 * epoch + 100 * step, use)
            rig.load(notebook, 1500 * epoch, 30 * (epoch == 2))
        yield rig


@contextmanager
def sweeping(folder):
    """A push has started a matrix that is too large for the two cards."""
    with Rig(folder) as rig:
        fleet = "nodes: [{name: lab-1, cpu: 32, memory: 512Gi, cards: {model: NVIDIA L40S, count: 2}}]"
        admin = rig.up(fleet=fleet).client
        admin.add_project("land-cover", clusters=["local"], trusted=True)
        admin.add_user("user-a", projects=["land-cover"])
        user = rig.client_with(token := admin.add_token(user="user-a").token)
        work = Work(folder / "work", user.add_repository("maps").url, token)
        work.commit({"runrig.yaml": JOBS, "train.sh": SWEEP}, "Try deeper networks")
        work.push()

        def settled():
            states = [step.state for step in user.pipelines()[0].steps]
            return (states.count("Succeeded"), states.count("Running")) == (9, 4)

        eventually(settled, 120)
        yield rig, user


@contextmanager
def queueing(folder):
    """A run on both nodes has the reservation, and a sweep fills the gap before it."""
    with Rig(folder) as rig:
        node = "{name: lab-%d, cpu: 64, memory: 1Ti, cards: {model: NVIDIA L40S, count: 4}}"
        admin, users = rig.up(fleet=f"nodes: [{node % 1}, {node % 2}]").client, {}
        for user, project, quota in [
            ("user-a", "land-cover", {"guarantee": 4, "limit": 6}),
            ("user-b", "speech", {"guarantee": 2}),
        ]:
            admin.add_project(project, clusters=["local"], trusted=True)
            admin.add_user(user, projects=[project])
            admin.set_project_quota(project, L40S, **quota)
            users[user] = rig.client_with(admin.add_token(user=user).token)
        a, b = users.values()
        rig.reaches(a.run(FOREVER, name="train-unet", gpus=4, time="3h"), "Running")
        rig.reaches(b.run(FOREVER, name="fine-tune", gpus=3, time="90m"), "Running")
        b.run(FOREVER, name="train-large", gpus=4, nodes=2, time="4h")
        rig.reaches(b.sweep(FOREVER, "0-2%1", name="rates", gpus=1, time="55m")[0], "Running")
        yield rig


def draw_queue(into):
    with tempfile.TemporaryDirectory() as folder, queueing(Path(folder)) as rig, chromium() as browser:
        size = {"width": 1380, "height": 1130}
        page = enter(browser.new_page(base_url=rig.address["url"], viewport=size), rig.client)
        page.goto("/queue")
        page.screenshot(path=into / "queue.png", full_page=True)


def draw_pipeline(into):
    with (
        tempfile.TemporaryDirectory() as folder,
        sweeping(Path(folder)) as (rig, user),
        chromium() as browser,
    ):
        size = {"width": 1380, "height": 860}
        page = enter(browser.new_page(base_url=rig.address["url"], viewport=size), user)
        page.goto(f"/pipelines/{user.pipelines()[0].name}")
        page.get_by_text("epoch 4").wait_for()
        page.set_viewport_size(size | {"height": int(page.locator("#steps").bounding_box()["y"]) - 12})
        page.screenshot(path=into / "pipeline.png")


def draw_charts(into):
    with tempfile.TemporaryDirectory() as folder, training(Path(folder)) as rig, chromium() as browser:
        size = {"width": 1380, "height": 900}
        page = enter(browser.new_page(base_url=rig.address["url"], viewport=size), rig.client)
        page.goto("/nodes/local/lab-1")
        page.screenshot(path=into / "charts.png", full_page=True)


def draw_instance_form(into):
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig, chromium() as browser:
        admin = rig.up().client
        rig.running(type=L40S, slice=40)
        admin.add_volume("scenes", "500Gi")
        admin.set_secret("HF_TOKEN", "unseen")
        page = enter(
            browser.new_page(base_url=rig.address["url"], viewport={"width": 1380, "height": 900}), admin
        )
        page.goto(f"/instances/-/new?type={L40S}-linux-amd64&size=slice&template=jupyter")
        fill(page, name="notebook", slice="50", **{"volume:scenes": True})
        page.get_by_text("50% slice").wait_for()
        page.evaluate("document.activeElement.blur(), scrollTo(0, 0)")
        page.screenshot(path=into / "add-instance.png", full_page=True)


def draw(into):
    pictures = [("overview", "/", "light", 963), ("instance-types", "/instance-types", "dark", 900)]
    with tempfile.TemporaryDirectory() as folder, scene(Path(folder)) as site, chromium() as browser:
        [replica] = site.replicas
        page = enter(browser.new_page(base_url=replica.url), replica.client)
        for name, path, scheme, height in pictures:
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": 1380, "height": height})
            page.goto(path)
            page.screenshot(path=into / f"{name}.png", full_page=True)


if __name__ == "__main__":
    draw(Path(sys.argv[1]))
    draw_charts(Path(sys.argv[1]))
    draw_queue(Path(sys.argv[1]))
    draw_pipeline(Path(sys.argv[1]))
    draw_instance_form(Path(sys.argv[1]))
