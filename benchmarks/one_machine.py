"""The speed and memory targets of one machine, each beside its baseline: `make bench`.

It starts real servers in temporary folders, and exits with 1 if a target is missed.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles

import psutil

from runrig import Client
from runrig.devices.fleet import load_fleet
from runrig.model.runs import NewRun
from runrig.scheduling.admission import admit
from runrig.scheduling.derivation import derive_types
from runrig.scheduling.jobs import Job
from runrig.scheduling.queue import decide
from runrig.scheduling.snapshot import Snapshot

RUNRIG = Path(sys.executable).with_name("runrig")
FLEET = Path(__file__).parents[1] / "examples" / "fleet.yaml"
NOW = ["date", "+%s.%N"]
SIZES = [
    {},
    {"type": "h100", "gpus": 1},
    {"type": "h100", "shares": 2},
    {"type": "h100", "slice": 30},
    {"partition": "1g.10gb"},
]


def report(what, figure, target, unit, baseline):
    verdict = "met" if figure <= target else "MISSED"
    print(f"{what}: {figure:.1f}{unit} (target {target}{unit}: {verdict}); {baseline}", flush=True)
    return figure <= target


def timed(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def quietly(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@contextmanager
def server(*flags):
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("RUNRIG_URL", None)
        os.environ["RUNRIG_HOME"] = home
        quietly(RUNRIG, "up", "--detach", "--port", "0", *flags)
        with Client() as client:
            try:
                yield client
            finally:
                for run in client.runs():
                    if run.node:  # Those that wait go with the folder.
                        client.deactivate_type(run.type)
                        client.wait(client.stop(run.name).name)
                quietly(RUNRIG, "down")


def start_of_a_run():
    """From the server's taking the request to the clock that the command itself reads."""
    delays, bare = [], []
    with server("--fleet", FLEET) as client:
        for size in islice(cycle(SIZES), 100):
            run = client.wait(client.run(NOW, **size).name)
            delays.append(1000 * (float(b"".join(client.logs(run.name))) - run.created_at.timestamp()))
            bare.append(1000 * (-time.time() + float(quietly(*NOW))))
    baseline = f"median {median(delays):.0f} ms; a bare subprocess takes {median(bare):.1f} ms"
    return report("run to process, 95th percentile", quantiles(delays, n=20)[-1], 150, " ms", baseline)


def listing():
    with server("--fleet", FLEET) as client:
        for size in islice(cycle(SIZES), 20):
            client.run(["sleep", "600"], **size)
        pairs = [
            (timed(quietly, RUNRIG, "ps"), timed(quietly, sys.executable, "-c", "import httpx2"))
            for _ in range(15)
        ]
    ps, bare = (1000 * median(times) for times in zip(*pairs, strict=True))
    return report("ps over importing httpx2", ps / bare, 5, "x", f"{ps:.0f} ms against {bare:.0f} ms")


def mixed_sizes(count):
    """Every slice and share that there is, so that the queue holds many kinds of run."""
    chance = random.Random(0)
    kinds = [("gpus", 1), ("shares", 10), ("slice", 100)]
    return [{"type": "l40s", size: chance.randint(1, most)} for size, most in chance.choices(kinds, k=count)]


def growth(what, cost, count, repeats):
    """The two sizes take turns, since the machine's speed drifts."""
    rounds = [(cost(count), cost(10 * count)) for _ in range(repeats)]
    small, large = map(median, zip(*rounds, strict=True))
    baseline = f"{count:,} in {small:.2f} s, {10 * count:,} in {large:.2f} s"
    return report(f"ten times the queue, {what}", large / small, 12, "x", baseline)


def queue_in_the_server():
    def cost(count):
        with server("--fleet", FLEET) as client:
            client.run(["sleep", "600"], type="l40s")
            submitting = sum(timed(client.run, ["true"], **size) for size in mixed_sizes(count))
            return submitting + timed(client.runs)

    return growth("submitted and listed through the server", cost, 200, 3)


def queue_in_the_scheduler():
    nodes = [machine.probe() for machine in load_fleet(FLEET)]

    def drain(count):
        snapshot, began = Snapshot(), time.process_time()
        snapshot.types = {kind.name: kind for kind in derive_types(nodes, [])}
        for node in nodes:
            snapshot.set_node(node)
        for number, size in enumerate(mixed_sizes(count)):
            demand = admit(snapshot, size["type"], NewRun(command=["true"], **size).ask)
            snapshot.arrive(Job(str(number), "default", f"user-{number % 5}", demand, number))
        running = list(decide(snapshot, now := count).placed)
        while running:
            snapshot.finish(running.pop(0), now := now + 1)
            running += decide(snapshot, now).placed
        assert not list(snapshot.lines())
        return time.process_time() - began

    return growth("of five users, drained by the scheduler, in CPU time", drain, 500, 3)


def idle_memory():
    with server() as client:
        client.wait(client.run(["true"]).name)
        time.sleep(5)
        used = psutil.Process(client.status().pid).memory_info().rss / 2**20
    libraries = "import alembic.command, fastapi, psutil, uvicorn; print(psutil.Process().memory_info().rss)"
    bare = int(quietly(sys.executable, "-c", libraries)) / 2**20
    return report("idle server", used, 150, " MiB", f"its libraries alone take {bare:.0f} MiB")


if __name__ == "__main__":
    everything = [start_of_a_run, listing, queue_in_the_server, queue_in_the_scheduler, idle_memory]
    chosen = [each for each in everything if each.__name__ in sys.argv] or everything
    missed = [each for each in chosen if not each()]
    sys.exit(bool(missed))
