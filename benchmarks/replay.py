"""Waits and start estimates on a crowded cluster: `make bench-replay`.

The default trace's pods that arrived from day 116 and ran, on three nodes of 8 cards, 128 cores and 1 TiB.
The trace has no time limits, so each row gives the pods limits in another way.
"""

import argparse
import random
import sys
import time
from pathlib import Path
from statistics import fmean

from benchmarks.placement import TRACES, verdict
from runrig.model.hardware import Card, Node
from runrig.scheduling.forecast import forecast
from runrig.scheduling.learning import size_of
from runrig.scheduling.placer import Shape
from runrig.scheduling.queue import decide
from runrig.scheduling.serving import Decisions
from runrig.simulation.filling import snapshot_of
from runrig.simulation.replay import padded, replay
from runrig.simulation.report import quantile
from runrig.simulation.traces import read_trace

HOUR, DAY, PODS = 3600, 86400, "openb_pod_list_default.csv"
ROUND_LIMITS = [HOUR * hours for hours in (0.25, 0.5, 1, 2, 4, 8, 12, 24, 48, 96, 168, 336, 720, 2160)]


def first_come(snapshot, now):
    """Strict order, with runrig's placement. Work for cores has a line of its own, as it has in runrig."""
    decisions, blocked = Decisions(), set()
    for job in list(snapshot.waiting.values()):
        if job.demand.flavor in blocked:
            continue
        if member := snapshot.placer.place(Shape(job.demand, job.only)):
            snapshot.book(job, [member], now)
            decisions.placed[job.name] = (member,)
        else:
            blocked.add(job.demand.flavor)
    return decisions


def as_people_guess(tasks):
    """From one to three times the true length, at random, and then up to a round figure."""
    rng = random.Random(1)
    guesses = [task.seconds * rng.uniform(1, 3) for task in tasks]
    limits = [next((limit for limit in ROUND_LIMITS if limit >= guess), guess) for guess in guesses]
    return [t._replace(job=t.job._replace(time=limit)) for t, limit in zip(tasks, limits, strict=True)]


class Estimating:
    """runrig's scheduler. It notes the estimate that every nth job which must wait gets on arrival."""

    def __init__(self, every):
        self.every, self.waited, self.estimates = every, 0, {}

    def __call__(self, snapshot, now):
        decisions = decide(snapshot, now, explain=False)
        for name in [job.name for job in snapshot.waiting.values() if job.arrived == now]:
            self.waited += 1
            if self.waited % self.every == 0:
                start = forecast(snapshot, now).outlooks[name].estimated_start
                self.estimates[name] = start and start.timestamp()
        return decisions


def tell_waits(title, outcomes, base=None):
    """Returns the mean wait of all, and the mean and the longest of the largest jobs."""
    assert not any(each.why for each in outcomes)
    most = max(size_of(each.job.demand) for each in outcomes)
    largest = [each.waited / HOUR for each in outcomes if size_of(each.job.demand) == most]
    mean = fmean(each.waited / HOUR for each in outcomes)
    print(
        f"{title:22} mean wait {mean:6.1f} h ({mean / (base[0] if base else mean):4.0%})   longest "
        f"{max(each.waited for each in outcomes) / HOUR:5.0f} h   the {len(largest)} largest jobs: mean "
        f"{fmean(largest):5.1f} h, longest {max(largest):4.0f} h",
        flush=True,
    )
    return mean, fmean(largest), max(largest)


def tell_errors(outcomes, estimates):
    told = [(each, estimates[each.job.name]) for each in outcomes if estimates.get(each.job.name)]
    print(f"{'':22} {len(told)} of {len(estimates)} sampled jobs had an estimate", end="" if told else "\n")
    if told:
        errors = [(each.runs[0][0] - start) / HOUR for each, start in told]
        sizes = sorted(map(abs, errors))
        print(
            f": error median {quantile(sizes, 0.5):.1f} h, mean {fmean(sizes):.1f} h, 90th percentile "
            f"{quantile(sizes, 0.9):.1f} h; {fmean(error <= 1 / 60 for error in errors):.0%} on time; "
            f"their mean wait {fmean(each.waited for each, _ in told) / HOUR:.1f} h",
            flush=True,
        )


def crowded(folder):
    cards = tuple(Card(vendor="", index=n, id=str(n), model="any", memory_mib=1000) for n in range(8))
    nodes = [
        Node(name=name, cpu=128, memory="1Ti", cards=tuple(card.but(id=name + card.id) for card in cards))
        for name in "abc"
    ]
    trace = read_trace(folder / PODS, nodes)
    return trace.nodes, [t for t in trace.tasks if t.job.arrived >= 116 * DAY and t.seconds is not None]


def main(folder, every):
    nodes, tasks = crowded(folder)
    work = sum(size_of(task.job.demand) * task.seconds for task in tasks) / 1000
    span = max(task.job.arrived + task.seconds for task in tasks) - 116 * DAY
    print(f"{len(tasks)} pods over {span / DAY:.0f} days, at {work / 24 / span:.0%} load")
    base = tell_waits("strict first-come", replay(snapshot_of(nodes), tasks, first_come))
    found = []
    for title, limited in {
        "exact limits": padded(tasks, 1),
        "limits twice as long": padded(tasks, 2),
        "guessed limits": as_people_guess(tasks),
        "no limits": tasks,
    }.items():
        outcomes = replay(snapshot_of(nodes), limited, scheduler := Estimating(every))
        found.append(tell_waits(title, outcomes, base))
        tell_errors(outcomes, scheduler.estimates)
    print(f"{time.process_time():.0f} s of CPU time")
    mean, largest, longest = map(max, zip(*found, strict=True))
    return [
        verdict("half of first-come's mean wait", mean <= base[0] / 2),
        verdict("the largest jobs no worse off", largest <= base[1] and longest <= base[2]),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=Path, default=TRACES, help="the folder of the openb_*.csv files")
    parser.add_argument("--every", type=int, default=50, metavar="N", help="estimate each Nth job that waits")
    options = parser.parse_args()
    if not (options.traces / PODS).exists():
        parser.error(f"there is no {options.traces / PODS}: see docs/queue-benchmarks.md, and give --traces")
    sys.exit(not all(main(options.traces, max(1, options.every))))
