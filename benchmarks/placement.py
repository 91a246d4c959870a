"""How densely and how quickly pods are placed: `make bench-placement`. Times are this process's CPU time."""

import argparse
import gc
import random
import sys
import time
from collections import deque
from pathlib import Path
from statistics import fmean, median, stdev

from benchmarks.placement_rivals import BestFit, Fgd, RivalPlacer
from runrig.scheduling.books import NodeBook
from runrig.scheduling.learning import CARD, size_of
from runrig.scheduling.placer import Placer, Shape
from runrig.scheduling.queue import decide
from runrig.scheduling.snapshot import Snapshot
from runrig.simulation.filling import fill, snapshot_of
from runrig.simulation.traces import read_nodes, read_trace

TRACES = Path(__file__).parents[2] / "shared" / "data" / "traces"
NODES, DEMAND = "openb_node_list_gpu_node.csv", 1.3
PLACERS = {
    "Best Fit": lambda trace: RivalPlacer(BestFit(trace.nodes, [task.job for task in trace.tasks])),
    "FGD": lambda trace: RivalPlacer(Fgd(trace.nodes, [task.job for task in trace.tasks])),
    "runrig": lambda _: Placer(),
}


def cards_of(trace):
    return CARD * sum(len(node.cards) for node in trace.nodes)


def arrivals(trace, seed):
    """The paper's protocol: shuffle, then drop random pods or add random copies, up to 130% of the cards."""
    rng, tasks = random.Random(seed), list(trace.tasks)
    rng.shuffle(tasks)
    left = DEMAND * cards_of(trace) - sum(size_of(task.job.demand) for task in tasks)
    while left < 0:
        left += size_of(tasks.pop().job.demand)
    while (left := left - size_of((task := rng.choice(trace.tasks)).job.demand)) >= 0:
        tasks.append(task._replace(job=task.job._replace(name=f"copy-{len(tasks)}")))
    return tasks


def place(placer, trace, tasks):
    """With the placer and the books alone: the allocation in percent, the pods placed, and the seconds."""
    books = {node.name: NodeBook(node) for node in trace.nodes}
    for book in books.values():
        placer.touch(book)
    allocated = placed = 0
    gc.collect()
    began = time.process_time()
    for _, job, _ in tasks:
        placer.learn(shape := Shape(job.demand, job.only))
        if member := placer.place(shape):
            books[member.node].hold(job.name, job.demand, member)
            placer.touch(books[member.node])
            allocated, placed = allocated + size_of(job.demand), placed + 1
    return 100 * allocated / cards_of(trace), placed, time.process_time() - began


def schedule(placer, trace, tasks):
    """The same, as `runrig simulate` does it: with a pass of the queue for each pod."""
    snapshot = Snapshot()
    snapshot.placer = placer
    for node in trace.nodes:
        snapshot.set_node(node)
    gc.collect()
    began = time.process_time()
    filled = fill(snapshot, tasks)
    return filled.allocation, len(filled.placements), time.process_time() - began


def load(folder, name, times=1):
    nodes = read_nodes(folder / NODES)
    more = [node.but(name=f"{node.name}-{copy}") for copy in range(1, times) for node in nodes]
    return read_trace(folder / f"openb_pod_list_{name}.csv", nodes + more, times=False)


def verdict(target, met):
    print(f"  Target, {target}: {'met' if met else 'MISSED'}", flush=True)
    return met


def allocation(folder, seeds):
    print(f"Allocation at {DEMAND:.0%} demand, in percent: the mean of {seeds} seeds, and its standard error")
    leads = []
    for path in sorted(folder.glob("openb_pod_list_*.csv")):
        trace = load(folder, name := path.stem.removeprefix("openb_pod_list_"))
        lists = [arrivals(trace, seed) for seed in range(1, seeds + 1)]
        found = {who: [place(make(trace), trace, each)[0] for each in lists] for who, make in PLACERS.items()}
        found["lead"] = [ours - theirs for ours, theirs in zip(found["runrig"], found["FGD"], strict=True)]
        cells = (f"{who} {fmean(its):.2f} ± {stdev(its) / seeds**0.5:.2f}" for who, its in found.items())
        print(f"  {name:12}", *cells, sep="   ", flush=True)
        if name == "default":
            yield verdict("95.8", fmean(found["runrig"]) >= 95.8)
        else:
            leads.append(fmean(found["lead"]))
    if leads:
        yield verdict("ahead of FGD on each other, by 0.3 on average", min(leads) > 0 and fmean(leads) >= 0.3)


def speed(folder, _):
    trace = load(folder, "default")
    print(f"Placements a second, default trace on {len(trace.nodes):,} nodes: the median of three seeds")
    for title, how in (("placer alone", place), ("whole scheduler", schedule)):
        rates = {who: [] for who in PLACERS}
        for seed in range(1, 4):
            for who, make in PLACERS.items():
                _, placed, seconds = how(make(trace), trace, arrivals(trace, seed))
                rates[who].append(placed / seconds)
        cells = (f"{who} {median(its):,.0f}" for who, its in rates.items())
        ratio = median(rates["Best Fit"]) / median(rates["runrig"])
        print(f"  {title:16}", *cells, f"{ratio:.2f} times Best Fit's time", sep="   ")
        yield verdict("1,000, within 3 times", median(rates["runrig"]) >= 1000 and ratio <= 3)


def more_nodes(folder, _):
    print("Seconds for the whole scheduler to fill the nodes, default trace")
    small, large = load(folder, "default"), load(folder, "default", times=10)
    costs = []
    for trace, tasks in ((small, small), (large, small), (large, large)):
        ratio, _, seconds = schedule(Placer(), trace, pods := arrivals(tasks, 1))
        costs.append(seconds)
        size = f"{len(trace.nodes):,} nodes, {len(pods):,} pods"
        print(f"  {size:30}{seconds:6.1f}   {seconds / costs[0]:.1f} times   allocation {ratio:.2f}%")
    yield verdict("12 times for the same pods", costs[1] <= 12 * costs[0])


def drain(full, tasks):
    """Seconds to queue these on full nodes, and then end one pod before each pass until all have started."""
    snapshot, running = full.copy(), deque(full.bookings)
    gc.collect()
    began = time.process_time()
    for number, task in enumerate(tasks):
        snapshot.arrive(task.job._replace(name=f"late-{number}", user=f"user-{number % 5}", arrived=number))
    now, passes = len(tasks), 0
    while snapshot.waiting:
        snapshot.finish(running.popleft(), now + (passes := passes + 1))
        running += decide(snapshot, now + passes).placed
    return time.process_time() - began, passes


def more_waiting(folder, _):
    trace = load(folder, "default")
    print(f"Seconds to start the waiting pods of five users on {len(trace.nodes):,} full nodes")
    fill(full := snapshot_of(trace.nodes), arrivals(trace, 1))
    costs = []
    for count in (500, 5000):
        seconds, passes = drain(full, arrivals(trace, 2)[:count])
        costs.append(seconds)
        print(f"  {count:5,} pods {seconds:6.1f}   {seconds / costs[0]:.1f} times   {passes:,} passes")
    yield verdict("12 times", costs[1] <= 12 * costs[0])


if __name__ == "__main__":
    parts = {each.__name__: each for each in (allocation, speed, more_nodes, more_waiting)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--traces", type=Path, default=TRACES, help="the folder of the openb_*.csv files")
    parser.add_argument("--seeds", type=int, default=10, choices=range(2, 101), metavar="N")
    options = parser.parse_args()
    if not (options.traces / NODES).exists():
        parser.error(f"there is no {options.traces / NODES}: see docs/queue-benchmarks.md, and give --traces")
    chosen = [parts[options.only]] if options.only else parts.values()
    verdicts = [met for part in chosen for met in part(options.traces, options.seeds)]
    sys.exit(not all(verdicts))
