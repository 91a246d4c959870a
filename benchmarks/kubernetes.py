"""The agent's and the operator's targets, each beside its baseline: `make bench-cluster`.

It starts test clusters whose nodes take 1.1 s to start any pod, and exits with 1 if a target is missed.
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from lightkube.config.kubeconfig import KubeConfig

from benchmarks.one_machine import quietly, report, timed
from runrig.kube.api import NODE, POD, WORKLOAD, Api
from runrig.kube.informer import Informer, following
from runrig.operator.facts import parse_host, parse_pod
from tests.cluster import chart
from tests.cluster.driver import pod as bare_pod
from tests.cluster.harness import TEST_IMAGE, Cluster
from tests.kubernetes.lab import WHOLE, Lab

FLEET = """nodes:
  - {name: hgx, cpu: 192, memory: 2Ti, cards: {model: NVIDIA H100 80GB HBM3, count: 8}}
  - {name: mig, cpu: 192, memory: 2Ti, cards: {model: NVIDIA A100-SXM4-80GB, count: 8, mig: true}}
"""
NODES, CORES, BURST = 4, 128, 480
CPU_FLEET = json.dumps({"nodes": [{"name": f"n{n}", "cpu": CORES, "memory": "1Ti"} for n in range(NODES)]})
LIBRARIES = "import cyclopts, grpc, google.protobuf.message_factory, lightkube, pydantic.main, pynvml, psutil"
ROUNDS = 9
IDLE_SECONDS = 60


def agent_of(lab, node):
    [pid] = [pid for pod in lab.ours("agent", node) for pid in lab.stand_in.container_pids(lab.system, pod)]
    return psutil.Process(pid)


async def start_of_the_agent(lab, api):
    """From the start of its process, after a kill, to the API server's showing all eight cards again."""
    hosts, delays = Informer(api, NODE, parse_host, lambda: None), []
    lab.stand_in.configure("hgx", status_seconds=0.05)
    async with following(hosts):
        for _ in range(5):
            lab.kill("agent", "hgx")
            for count in (0, 8):
                await hosts.until(
                    lambda n=count: hosts.items and hosts.named("hgx").allocatable[WHOLE] == n, 60
                )
            now = time.clock_gettime(time.CLOCK_BOOTTIME)
            ticks = Path(f"/proc/{agent_of(lab, 'hgx').pid}/stat").read_text().rpartition(")")[2].split()[19]
            delays.append(now - int(ticks) / os.sysconf("SC_CLK_TCK"))
            await asyncio.sleep(2)
    lab.stand_in.configure("hgx", status_seconds=1)
    bare = median(timed(quietly, sys.executable, "-c", LIBRARIES) for _ in range(5))
    print(f"agent's start to allocatable cards: {median(delays):.2f} s; its imports alone take {bare:.2f} s")
    return True


async def start_of_a_pod(lab, api):
    """From the request that makes the object to the API server's showing its pod as running."""
    pods = Informer(api, POD, parse_pod, lambda: None, lab.namespace)
    kinds = {
        "plain": (POD, lab.plain("plain")),
        "whole": (WORKLOAD, lab.workload("whole", type="h100")),
        "slice": (WORKLOAD, lab.workload("slice", type="h100", slice=10)),
        "partition": (WORKLOAD, lab.workload("partition", type="a100", partition="1g.10gb")),
    }
    times = {name: [] for name in kinds}
    async with following(pods):
        for _ in range(ROUNDS):
            for name, (kind, document) in kinds.items():
                document["metadata"]["namespace"] = lab.namespace
                began = time.perf_counter()
                await api.create(kind, document)
                await pods.until(lambda: any(pod.phase == "Running" for pod in pods.items.values()), 60)
                times[name].append(time.perf_counter() - began)
                await asyncio.to_thread(lab.clear)
    plain, whole, first, partition = map(median, times.values())
    baseline = f"against {plain:.2f} s"
    print(f"a partition's Workload: {partition:.2f} s {baseline}")
    return all(
        [
            report(
                "a whole card's Workload over a plain pod",
                whole / plain,
                1.5,
                "x",
                f"{whole:.2f} s {baseline}",
            ),
            report(
                "a card's first slice over a plain pod", first / plain, 3, "x", f"{first:.2f} s {baseline}"
            ),
        ]
    )


async def at_rest(lab, _):
    """With no card held, since the use of those that are is written down."""
    await asyncio.sleep(15)
    audit = lab.stand_in.audit_log
    before = len(audit.read_text())
    await asyncio.sleep(IDLE_SECONDS)
    writes = audit.read_text()[before:].splitlines()
    ours = sum(f'"username":"system:serviceaccount:{lab.system}:' in line for line in writes)
    others = f"Kubernetes itself made {len(writes) - ours}"
    return report(f"writes by the operator and agents in {IDLE_SECONDS} idle seconds", ours, 0, "", others)


async def under_load(lab, _):
    """With every card in use and work waiting."""
    sizes = [{"type": "h100", "slice": 30}] * 26 + [{"type": "a100", "partition": "2g.20gb"}] * 24
    lab.kubectl.create(*(lab.workload(f"job-{number}", **size) for number, size in enumerate(sizes)))
    lab.reach(Running=48, Queued=2)
    await asyncio.sleep(IDLE_SECONDS)
    used = max(agent_of(lab, node).memory_info().rss for node in lab.stand_in.nodes) / 2**20
    bare = (
        int(quietly(sys.executable, "-c", f"{LIBRARIES}; print(psutil.Process().memory_info().rss)")) / 2**20
    )
    return report("the larger agent", used, 100, " MiB", f"its libraries alone take {bare:.0f} MiB")


def burst_of(kind, namespace, count):
    """Each asks for a core and 2 GiB. A bare pod is pinned to a node, as the operator's are."""
    size = {"resources": {"limits": {"cpu": "1", "memory": "2Gi"}}}
    for number in range(count):
        metadata = {"namespace": namespace, "name": f"job-{number}"}
        if kind is POD:
            yield bare_pod("", container=size, node=f"n{number % NODES}") | {"metadata": metadata}
        else:
            yield WORKLOAD.new(metadata, spec={"image": TEST_IMAGE, "command": ["true"], "cpus": 1})


async def binding_rate(api, kind, namespace, count=BURST):
    """Pods a second, from the first of a burst's requests to the watch event of the last binding."""
    bound = Informer(api, POD, lambda pod: "nodeName" in pod["spec"], lambda: None, namespace)
    waiting = burst_of(kind, namespace, count)

    async def send():
        for document in waiting:
            await api.create(kind, document)

    async with following(bound):
        await bound.until(lambda: not bound.problem)
        began = time.perf_counter()
        await asyncio.gather(*(send() for _ in range(16)))
        await bound.until(lambda: sum(bound.items.values()) == count, 600)
        return count / (time.perf_counter() - began)


async def bursts(lab, api):
    """The nodes start none of these pods, whose processes would take the cores from what is measured."""
    for node in lab.stand_in.nodes:
        lab.stand_in.configure(node, start_seconds=3600)
    rates = {POD: [], WORKLOAD: []}
    for _ in range(3):
        for kind, seen in rates.items():
            seen.append(await binding_rate(api, kind, lab.namespace))
            await asyncio.to_thread(lab.clear)
    bare, ours = map(median, rates.values())
    figures = f"{ours:.0f} a second against {bare:.0f}"
    return report(
        "the time to bind a burst of Workloads over that of bare pods", bare / ours, 2, "x", figures
    )


async def measure(cluster, measures):
    lab = Lab(cluster)
    async with Api(KubeConfig.from_file(cluster.kubeconfig)) as api:
        return [await each(lab, api) for each in measures]


def on_cluster(nodes, *measures):
    with tempfile.TemporaryDirectory() as folder:
        fleet = Path(folder, "fleet.yaml")
        fleet.write_text(nodes)
        cluster = Cluster.up(Path(folder, "cluster"), chart.read_fleet(fleet).nodes, start_seconds=1.1)
        try:
            chart.install(cluster, fleet)
            return asyncio.run(measure(cluster, measures))
        finally:
            cluster.down()


if __name__ == "__main__":
    met = on_cluster(FLEET, at_rest, start_of_the_agent, start_of_a_pod, under_load)
    sys.exit(not all(met + on_cluster(CPU_FLEET, bursts)))
